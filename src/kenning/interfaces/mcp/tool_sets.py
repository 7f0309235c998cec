"""Which operations are tools, and with which of their arguments."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from kenning.interfaces.catalog import COMMANDS, GROUPS, operation_named, operations_under
from kenning.interfaces.json_requests import arguments_schema, checked_arguments, name_of
from kenning.model.errors import InvalidError
from kenning.operation import Operation

_NAMES = """
    add, attach, backfill, capture exclude, capture include, capture pause, capture resume,
    capture status, changeset begin, changeset commit, changeset diff, changeset discard,
    changeset list, changeset rollback, changeset show, checkpoint create, checkpoint list,
    checkpoint restore, config set, config show, config unset, consolidate, context, count, create,
    delete, digest, doctor, embed, enable, erase, erasure finish, erasure lift, erasure list, eval,
    evidence, export, extract, fact confirm, fact list, fact show, find, forget, gc, graph explore,
    graph impact, graph neighbors, graph node, graph overview, graph path, graph query,
    graph related, graph relation list, graph relation retract, graph relation set, graph status,
    graph verify, history, import lwc, inbox accept, inbox list, inbox reject, inbox review,
    inbox show, ingest analyze, ingest claim, ingest complete, ingest fail, ingest list,
    ingest next, ingest retry, init, inline, lint, load tag, log, loops agents, loops catalog,
    loops check, loops concepts, loops crosswindow create, loops crosswindow ingest,
    loops crosswindow report, loops crosswindow run, loops crosswindow status, loops menu,
    loops remove, loops route, loops save, loops show, loops skills, maintenance compact,
    maintenance materialize, maintenance reindex, new, normalize, observe attempts, observe events,
    observe gate-activity, observe gate-mode, observe gate-policy, observe isolation-level,
    observe studio, observe traces, page links, page list, page put, page remove, page show, policy,
    prompt, purpose set, purpose show, query, recall, reflect, remember, rename, retrieve, schema,
    schema set, schema show, schema validate, search, session adopt, session brief,
    session complete, session inbox, session list, session read, session stage, source add,
    source add-dir, source add-manifest, source diff, source list, source refs, source remove,
    source show, source status, span expand, span get, squash, stats, stats similarity, status,
    tag autoload, tag delete, tag list, tag remove, tag set, task add, task edit, task finish,
    task list, tidy, tree, undo, update, weight clear, weight feedback, weight feedback-clear,
    weight list, weight set, why, window admit, window assert admitted, window assert can-read,
    window assert cannot-read, window assert disjoint, window assert scope-closed,
    window bridge close, window bridge open, window bridge promote, window close, window create,
    window criterion pin, window criterion repin, window disjointness, window evidence attest,
    window formation build, window handle, window harness call, window harness create,
    window inspect, window ledger, window list, window prompt create, window prompt render,
    window prompt revise, window propose, window region close, window region create,
    window region fill, window region read, window region write, window render, window reset,
    window route bind, window scope bind, window scope closure, window scope tick,
    window scope unbind, window seal, window verdict submit, window verify, work cancel, work list,
    work resume, work status, work watch, writeback
"""

OFFERED = frozenset(name.strip() for name in _NAMES.split(","))


#: Every conversation pays for these schemas, so they are few, and have few arguments.
_EVERYDAY = {
    "recall": "query budget file as_of",
    "remember": "text cite replaces kind",
    "forget": "id",
    "add": "paths",
    "retrieve": "keys expand_includes max_tokens",
    "query": "operation document dry_run",
    "page put": "slug body title kind summary sources provenance if_version",
    "inbox list": "limit",
    "inbox review": "",
    "undo": "",
}
_SETS = {
    "wiki": (
        *("consolidate", "inbox", *GROUPS["Facts and pages"], *GROUPS["Keeping a wiki"]),
        *("log", "history", "undo", "checkpoint"),
    ),
    "docs": (*GROUPS["Querying documents"], *GROUPS["Changing documents"]),
    "windows": (*GROUPS["Context windows"],),
}
#: All that the subagent which distils a conversation may use.
READER_READS = ("session brief", "session read", "recall", "retrieve")
READER_WRITE = "session stage"
#: SCW's names for arguments, which the tools of windows take too.
_SCW_ARGUMENTS = {
    "scw_id": "region",
    "from_scw_id": "from_region",
    "to_scw_id": "to_region",
    "parent_scw_id": "parent",
    "loop_id": "role",
    "parent_loop_id": "parent",
    "loop_a": "role_a",
    "loop_b": "role_b",
    "maker_id": "maker",
    "judge_id": "judge",
}


class Tool(NamedTuple):
    operation: Operation[..., Any]
    arguments: tuple[str, ...]
    is_whole: bool = False
    takes_handle: bool = False

    @property
    def takes_changeset(self) -> bool:
        return self.is_whole and self.operation.takes_draft and "changeset" not in self.arguments

    @property
    def name(self) -> str:
        """Those of `window` are named as SCW's are: `window region read` is context_region_read."""
        words = self.operation.name.split()
        if words[0] == "window":
            words = ["context", *(words[1:] if len(words) > 2 or words[1] == "admit" else words)]
        return "_".join(words).replace("-", "_")

    @property
    def schema(self) -> dict[str, Any]:
        schema = arguments_schema(self.operation, self.arguments)
        if self.takes_changeset:
            schema["properties"]["changeset"] = {
                "type": "string",
                "description": "Work in this draft.",
            }
        if self.takes_handle:
            schema["properties"]["handle"] = {
                "type": "string",
                "description": "Your handle, if you are a window's host or one of its roles.",
            }
        return schema

    def narrowed_to(self, names: Collection[str]) -> "Tool":
        return self._replace(arguments=tuple(each for each in self.arguments if each in names))

    def handle_in(self, given: Mapping[str, Any]) -> str | None:
        return str(given["handle"]) if self.takes_handle and given.get("handle") else None

    def bind(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
        """The operation's arguments, and the changeset."""
        given = dict(given)
        if self.takes_handle:
            given.pop("handle", None)
        if "formation" in self.arguments and "loop_id" in given:  # here a loop is no role
            given.setdefault("formation", given.pop("loop_id"))
        for theirs, ours in _SCW_ARGUMENTS.items() if self.operation.mode == "window" else ():
            if theirs in given and theirs not in self.arguments and ours not in given:
                given[ours] = given.pop(theirs)
        changeset = given.pop("changeset", None) if self.takes_changeset else None
        arguments = checked_arguments(self.operation, self.arguments, given)
        for parameter in self.operation.parameters:
            if parameter.tool.default is not None:
                arguments.setdefault(parameter.name, parameter.tool.default)
            if any(name in arguments for name in parameter.tool.forced_by):
                arguments[parameter.name] = True
        return arguments, None if changeset is None else str(changeset)


def tools_in(sets: str) -> dict[str, Tool]:
    """The everyday tools, and the whole of each named set. `reader` stands alone."""
    if sets == "reader":
        reader = map(operation_named, (*READER_READS, READER_WRITE))
        return {tool.name: tool for tool in map(_whole, reader)}
    tools = [
        Tool(operation_named(name), tuple(arguments.split()))
        for name, arguments in _EVERYDAY.items()
    ]
    for name in filter(None, map(str.strip, sets.split(","))):
        if name not in (*_SETS, "all", "default"):
            raise InvalidError(
                "invalid_input",
                f"there is no set of tools {name!r}; there are {', '.join(_SETS)} and all"
                ", or else reader alone",
            )
        for word in COMMANDS if name == "all" else _SETS.get(name, ()):
            operations = operations_under(word).values()
            tools += [_whole(operation) for operation in operations if operation.name in OFFERED]
    has_windows = any(tool.operation.mode == "window" for tool in tools)
    return {tool.name: tool._replace(takes_handle=has_windows) for tool in tools}


def sandbox_advice(operation: Operation[..., Any]) -> str | None:
    """Name the tool that does what a command couldn't, if there is one."""
    for tools in ("default", *_SETS, "all"):
        for tool in tools_in(tools).values():
            if tool.operation is operation:
                advice = f"In a sandbox, call kenning's MCP tool `{tool.name}` instead"
                if tools == "default":
                    return f"{advice}."
                return f"{advice}, which `kenning serve --tools {tools}` offers."
    return None


def _whole(operation: Operation[..., Any]) -> Tool:
    names = tuple(
        name_of(parameter)
        for parameter in operation.parameters
        if not parameter.tool.withheld and parameter.name not in operation.writes_with
    )
    return Tool(operation, names, is_whole=True)
