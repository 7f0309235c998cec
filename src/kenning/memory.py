"""The Python API: `Memory`, with a method for each operation in the catalog."""

import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from kenning.interfaces.catalog import listed_operations, operation_named
from kenning.model.errors import InvalidError
from kenning.model.progress import Progress
from kenning.workspace.caller import Caller, Scope, inherited_handle

if TYPE_CHECKING:
    from kenning.interfaces.python_stub import TypedMethods
else:
    TypedMethods = object


class KenningWarning(UserWarning):
    """Something that the caller should know about an operation that succeeded."""


class Memory(TypedMethods):
    """Every command as a method with a typed result: `page put` is `page_put`.

    A `Memory` holds nothing open between calls, so it needs no closing, always sees what other
    processes have committed, and can be shared between threads.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".", *, scope: Scope | None = None) -> "Memory":
        """Use the store at or above `path`, from which relative paths are taken too.

        If there is no store yet, call `init` first.
        """
        folder = os.path.abspath(os.path.expanduser(path))
        if not os.path.isdir(folder):
            raise InvalidError("invalid_input", f"{folder} is not a folder")
        return cls(Caller(folder, scope, handle=inherited_handle()))

    def using(
        self,
        *,
        scope: Scope | None = None,
        changeset: str | None = None,
        request_id: str | None = None,
        progress: Progress | None = None,
        handle: str | None = None,
    ) -> "Memory":
        """The same memory with what the command line's common options would set.

        Args:
            scope: Which store to use.
            changeset: The draft to read and write in.
            request_id: Makes one write safe to retry: a repeat gets the first answer.
            progress: Called during long work with the steps done, their total and the current one.
            handle: Act as the host of a context window, or as one of its roles.
        """
        caller = self._caller
        return Memory(
            caller._replace(
                scope=scope or caller.scope,
                changeset=caller.changeset if changeset is None else changeset,
                request_id=request_id or caller.request_id,
                progress=progress or caller.progress,
                handle=caller.handle if handle is None else handle,
            )
        )

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is held open, but a `with` block reads well and does no harm."""


class _LazyMethod:
    """A descriptor that imports its operation on first use, and is replaced by the method."""

    def __init__(self, command: str) -> None:
        self._command = command

    def __get__(self, memory: Memory | None, owner: type | None = None) -> Any:
        method = _method(self._command)
        setattr(Memory, method.__name__, method)
        return method.__get__(memory, owner)


def _method(command: str) -> Callable[..., Any]:
    from kenning.interfaces.python_signatures import signature_of
    from kenning.workspace.workspace import Workspace

    operation = operation_named(command)

    def method(self: Memory, /, *args: Any, **kwargs: Any) -> Any:
        with Workspace(self._caller) as workspace:
            result = operation(workspace, *args, **kwargs)
        for warning in workspace.warnings:
            warnings.warn(warning, KenningWarning, stacklevel=2)
        return result

    method.__name__ = method_name(command)
    method.__qualname__ = f"Memory.{method.__name__}"
    method.__doc__ = operation.function.__doc__
    vars(method).update(__wrapped__=operation.function, __signature__=signature_of(operation))
    return method


def method_name(command: str) -> str:
    return command.replace(" ", "_").replace("-", "_")


for _command in listed_operations():
    setattr(Memory, method_name(_command), _LazyMethod(_command))
