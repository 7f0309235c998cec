"""Declare an operation once. The command line, MCP, HTTP and the Python API are built from it.

An operation is a function whose first parameter is the workspace. On the command line the
parameters before `*` are positional and those after it are flags; their help is the docstring's
`Args:` section.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import combinations, islice
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    TypeVar,
    get_args,
    get_origin,
)

from kenning.model.codec import plain, typed
from kenning.model.errors import ConflictError, InvalidError, RefusedError, io_error
from kenning.model.identity import sha256
from kenning.operation.parameters import (
    REQUIRED,
    CliOption,
    Parameter,
    TokenLimit,
    ToolOption,
    Words,
    checked,
    parameters_of,
)
from kenning.store import log
from kenning.workspace.caller import Caller, Scope
from kenning.workspace.workspace import Workspace

__all__ = [
    "OPERATIONS",
    "REQUIRED",
    "CliOption",
    "Operation",
    "Parameter",
    "Parameters",
    "Path",
    "Result",
    "TokenLimit",
    "ToolOption",
    "Words",
    "operation",
]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

Path = str | os.PathLike[str]

#: How an operation locks the store. A `read` sees one snapshot, and a `write` is one transaction.
#: `batched` work locks as it goes, so that others get a turn. The rest open what they need
#: themselves: a `setup` may run before there is a store, a `multi-store` may cover both stores,
#: and a `window` operation acts in a context window, which no mirror follows.
Mode = Literal["read", "write", "batched", "setup", "multi-store", "window"]

#: What an operation can do to a store. `changes` covers replacing and removing.
Effect = Literal["reads", "adds", "changes"]

#: How many forms of a request are held against a receipt: all, with up to ten unused parameters.
_MOST_FORMS = 1024

if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    from kenning.model.errors import InvalidCode
    from kenning.model.remote_caller import Access

    class OperationTraits(TypedDict, total=False):
        """All that the core and the interfaces know of an operation, beyond its signature."""

        #: Renders the result for people, where a table of its fields won't do. Its keyword
        #: parameters are the operation's of the same name, or else further flags of the command.
        text: Callable[..., str]
        #: Whether a result makes the command exit with status 1.
        fails: Callable[[Any], bool]
        #: Text is the default output even into a pipe.
        prints_text: bool
        #: The JSON reply also says which store answered. True by default.
        is_located: bool
        #: Output as IWE's commands give it: `prints_text`, and not `is_located`.
        bare_output: bool
        #: In an IWE workspace that has no store yet, it makes one from the notes.
        adopts: bool
        #: Given a write's arguments, the keys of the only pages that it needs, if it can tell. If
        #: their files are unedited, a large folder isn't scanned. See `Workspace.require_scan`.
        only_pages: Callable[[Mapping[str, Any]], Sequence[str]]
        #: Given a write's arguments, does reading that needs no lock. A server runs it before it
        #: takes the lock, for which all servers wait, and leaves the result in `workspace.ahead`.
        reads_ahead: Callable[[Workspace, Mapping[str, Any]], object]
        #: A write may search, so a server's index catches up before it. True by default.
        searches: bool
        #: It can run in a changeset. True by default.
        takes_draft: bool
        #: The error code with which it refuses a changeset, if not the usual one.
        draft_error: InvalidCode
        #: By default a `read` or a `multi-store` only reads, and the others may change anything.
        effect: Effect
        #: The parameters that make a reading operation write. Roles and MCP tools can't use them.
        writes_with: Sequence[str]
        #: The parameters with which it runs even where there is no store.
        storeless_with: Sequence[str]
        #: A window's role may run it. It must read documents only through `workspace.view`, which
        #: is then narrowed to the role's grants.
        for_roles: bool
        #: With it an agent could approve its own writes or turn review off, so MCP refuses it in
        #: a store under review.
        bypasses_review: bool
        #: Its result holds no secret, and so needn't be searched for any.
        masks_itself: bool
        #: The least access with which a token may run it on a server. Without this it isn't
        #: offered there, and it mustn't be if it touches files outside the store or runs a
        #: command. A parameter that is a `Path` is held back even so.
        served: Access
        #: The only parameters that a server takes, where others would be unsafe.
        served_with: Sequence[str]
        #: With a store on a server it runs on the client, since it is about that machine's files
        #: or agents. It reaches the store only through the `SourceStore` seam.
        runs_on_client: bool


class Operation(Generic[Parameters, Result]):
    """A declared function. Calling it runs the function with the locks that its mode needs."""

    def __init__(
        self,
        function: Callable[Concatenate[Workspace, Parameters], Result],
        name: str,
        mode: Mode,
        traits: "OperationTraits",
    ) -> None:
        self.function = function
        self.name = name
        self.mode = mode
        self.text = traits.get("text")
        self.fails = traits.get("fails")
        is_bare = traits.get("bare_output", False)
        self.prints_text = traits.get("prints_text", is_bare)
        self.is_located = traits.get("is_located", not is_bare) and mode != "window"
        self.adopts = traits.get("adopts", False)
        self.only_pages = traits.get("only_pages")
        self.reads_ahead = traits.get("reads_ahead")
        self.searches = traits.get("searches", True)
        self.takes_draft = traits.get("takes_draft", True) and mode != "window"
        self.draft_error = traits.get("draft_error", "changeset_command_unsupported")
        usual_effect: Effect = "reads" if mode in ("read", "multi-store") else "changes"
        self.effect = traits.get("effect", usual_effect)
        self.writes_with = traits.get("writes_with", ())
        self.storeless_with = traits.get("storeless_with", ())
        self.for_roles = traits.get("for_roles", False)
        self.bypasses_review = traits.get("bypasses_review", False)
        self.masks_itself = traits.get("masks_itself", False)
        self.served = traits.get("served")
        self.served_with = traits.get("served_with")
        self.runs_on_client = traits.get("runs_on_client", False)

    @property
    def description(self) -> str:
        lines = (self.function.__doc__ or "").partition("Args:")[0].strip().splitlines()
        return "\n".join(line.removeprefix("    ") for line in lines)

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list(parameters_of(self.function))

    @cached_property
    def text_parameters(self) -> list[Parameter]:
        """The options that matter only to the text form."""
        own = {parameter.name for parameter in self.parameters}
        options = parameters_of(self.text) if self.text else ()
        return [option for option in options if not option.is_positional and option.name not in own]

    def render(self, result: Result, arguments: Mapping[str, Any]) -> str:
        """Format a result as text, given the arguments of the call and any text options."""
        assert self.text
        names = [
            parameter.name for parameter in parameters_of(self.text) if parameter.name in arguments
        ]
        return self.text(result, **{name: arguments[name] for name in names})

    @property
    def result_type(self) -> Any:
        return self.function.__annotations__["return"]

    @property
    def result_types(self) -> tuple[Any, ...]:
        """Each class that the result may have."""
        return get_args(self.result_type) or (self.result_type,)

    def __call__(
        self, workspace: Workspace, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        result = self._run(workspace, self.bind(args, kwargs))
        if self.masks_itself:
            return result
        from kenning.text.secrets import mask_result

        # Every interface shows this, and the store may hold text that is older than today's rules.
        workspace.warnings[:] = mask_result(workspace.warnings)
        return mask_result(result)

    def _run(self, workspace: Workspace, arguments: dict[str, Any]) -> Result:
        try:
            self.check_reach(workspace.caller)
            if self.mode == "window":
                return self._once(workspace, arguments)
            if workspace.caller.handle is not None or workspace.caller.role is not None:
                from kenning.operation.roles import restrict_to_role

                writes = any(arguments[name] for name in self.writes_with)
                restrict_to_role(workspace, self.name, is_allowed=self.for_roles and not writes)
            if self.mode in ("setup", "multi-store"):
                return self._call(workspace, arguments)
            is_storeless = any(arguments[name] is not None for name in self.storeless_with)
            if is_storeless and not workspace.location.exists:
                return self._call(workspace, arguments)
            if self.adopts and not workspace.location.exists:
                from kenning.workspace.creation import adopt_iwe_workspace

                adopt_iwe_workspace(workspace)
            if self.mode == "read":
                workspace.absorb_to_read()
                with workspace.database.reading():
                    return self._call(workspace, arguments)
            if self._may_skip_scan(workspace, arguments):
                with workspace.skipping_scan():
                    return self._write(workspace, arguments)
            workspace.absorb()
            return self._write(workspace, arguments)
        except OSError as error:
            raise io_error(error) from error

    def _may_skip_scan(self, workspace: Workspace, arguments: dict[str, Any]) -> bool:
        keys = self.only_pages(arguments) if self.only_pages else ()
        if not keys or workspace.caller.changeset is not None or not workspace.database.writable:
            return False
        return workspace.folder.is_large and all(map(workspace.folder.is_unedited, keys))

    def _write(self, workspace: Workspace, arguments: dict[str, Any]) -> Result:
        """Run a write. If the store requires review, run it again as a proposal."""
        if workspace.caller.remote_caller and self.searches:
            workspace.follow_index()  # with other servers' writes, before the lock is held
            if self.reads_ahead:
                workspace.ahead = self.reads_ahead(workspace, arguments)
        warned = len(workspace.warnings)
        try:
            with workspace.writing() if self.mode == "write" else nullcontext():
                return self._once(workspace, arguments)
        except RefusedError as error:
            if error.code != "review_required" or not self.takes_draft:
                raise
        from kenning.operation.review_queue import hold, new_proposal, warn_of_waiting

        del workspace.warnings[warned:]

        def propose(workspace: Workspace, arguments: dict[str, Any]) -> Result:
            proposal = new_proposal(workspace, "", "change", self.name)
            result = hold(workspace, proposal, lambda: self._call(workspace, arguments))
            warn_of_waiting(workspace)
            return result

        return self._once(workspace, arguments, propose)

    def check_reach(self, caller: Caller) -> None:
        """Refuse a scope or a changeset that this operation doesn't support."""
        if caller.scope not in (None, *get_args(Scope)):
            raise InvalidError("invalid_input", f"there is no scope {caller.scope!r}")
        if caller.changeset is not None and not self.takes_draft:
            raise InvalidError(
                self.draft_error,
                f"{self.name} acts on the store as a whole, and can't be part of a changeset",
                hint="Leave out --changeset.",
            )
        if caller.scope == "all" and (self.mode != "multi-store" or caller.changeset is not None):
            raise InvalidError(
                "scope_not_supported",
                f"{'a changeset' if self.mode == 'multi-store' else self.name} needs one store",
                hint="Use --scope project or --scope global.",
            )

    def _call(self, workspace: Workspace, arguments: dict[str, Any]) -> Result:
        return self.function(workspace, **arguments)  # type: ignore[call-arg]

    def _once(
        self,
        workspace: Workspace,
        arguments: dict[str, Any],
        call: Callable[[Workspace, dict[str, Any]], Result] | None = None,
    ) -> Result:
        """Run idempotently: a repeated request id gets the first answer, and changes nothing."""
        request_id, call = workspace.caller.request_id, call or self._call
        if request_id is None:
            return call(workspace, arguments)
        from kenning.commit.path import keep_receipt

        hashes = self._request_hashes(workspace.caller, arguments)
        payload_hash = next(hashes)
        if receipt := log.receipt(workspace.database, request_id):
            if receipt[0] != payload_hash and receipt[0] not in islice(hashes, _MOST_FORMS):
                raise ConflictError(
                    "request_conflict",
                    f"request id {request_id} was used for a different request",
                    hint="Use a new id for each new request.",
                )
            return self._replayed(json.loads(receipt[1]))
        result = call(workspace, arguments)
        has_held_lock = workspace.database.is_writing
        with workspace.writing():
            if has_held_lock or log.receipt(workspace.database, request_id) is None:
                keep_receipt(workspace.live, request_id, payload_hash, json.dumps(plain(result)))
        return result

    def _replayed(self, stored: Any) -> Result:
        """Rebuild a receipt's result. A list that results have gained since is empty."""
        for name in getattr(self.result_type, "_fields", ()):
            if get_origin(self.result_type.__annotations__[name]) is list:
                stored.setdefault(name.rstrip("_"), [])
        result: Result = typed(self.result_type, stored)
        return result

    def _request_hashes(self, caller: Caller, arguments: dict[str, Any]) -> Iterator[str]:
        """Hash a request, and then the forms that it had before some parameters were added.

        Any parameter that is at its default may be newer than a receipt. The fewest go first.
        """
        given = plain(arguments)
        optional = (one for one in self.parameters if one.default is not REQUIRED)
        unused = [one.name for one in optional if arguments[one.name] == checked(one, one.default)]
        for count in range(len(unused) + 1):
            for added in combinations(unused, count):
                older = {name: value for name, value in given.items() if name not in added}
                request = [self.name, caller.changeset, older, *filter(None, [caller.handle])]
                yield sha256(json.dumps(request, sort_keys=True).encode())

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Match a call's arguments to the parameters, fill in defaults and validate the values."""
        parameters = self.parameters
        positional = [parameter.name for parameter in parameters if parameter.is_positional]
        if len(args) > len(positional) or not kwargs.keys().isdisjoint(positional[: len(args)]):
            raise TypeError(f"{self.name} takes by position only: {', '.join(positional)}")
        arguments = dict(zip(positional, args, strict=False)) | kwargs
        if unknown := arguments.keys() - {parameter.name for parameter in parameters}:
            raise TypeError(f"{self.name} takes no {', '.join(sorted(unknown))}")
        for parameter in parameters:
            value = arguments.get(parameter.name, parameter.default)
            if value is REQUIRED:
                raise TypeError(f"{self.name} needs {parameter.name}")
            arguments[parameter.name] = checked(parameter, value)
        return arguments


#: Filled as the modules that `interfaces.catalog` lists are imported.
OPERATIONS: dict[str, Operation[..., Any]] = {}


def operation(
    name: str, mode: Mode, **traits: "Unpack[OperationTraits]"
) -> Callable[
    [Callable[Concatenate[Workspace, Parameters], Result]], Operation[Parameters, Result]
]:
    """Declare the decorated function as the command `name`. List it in `interfaces.catalog` too."""

    def declare(
        function: Callable[Concatenate[Workspace, Parameters], Result],
    ) -> Operation[Parameters, Result]:
        declared = Operation(function, name, mode, traits)
        OPERATIONS[name] = declared
        return declared

    return declare
