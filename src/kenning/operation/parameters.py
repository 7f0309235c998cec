"""An operation's parameters, read from its signature and its docstring."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from kenning.model.errors import InvalidError
from kenning.model.records import NamedTuple
from kenning.text.encoding import storable

REQUIRED: Any = object()

_LARGEST_INTEGER = 2**53
_TAKES_ANY_KEYWORD = 0x08  # a flag of code objects


class CliOption(NamedTuple):
    """How a parameter appears on the command line, where the default won't do."""

    flag: str | None = None
    metavar: str | None = None
    #: The command line names a file, or `-` for standard input, and the operation gets its text.
    from_file: bool = False
    #: Several words are joined, so that a sentence needs no quotes.
    words: bool = False
    #: Those words may be left out if a parameter of one of these names is given.
    unless: tuple[str, ...] = ()
    #: Other flags for it, such as `-k`.
    also: tuple[str, ...] = ()
    #: The value of the flag when none follows it.
    bare: Any = None
    #: The value `-` stands for the text on standard input.
    takes_dash: bool = False
    #: If it is left out, and this holds of the other arguments, it is whatever was piped in.
    piped_if: Callable[[Mapping[str, Any]], bool] | None = None
    #: A path that only names a file, which is never opened. So a server may take it.
    only_names: bool = False
    #: It is `PATH:FIRST-LAST`, so a client sends that file along.
    cites: bool = False
    #: Its paths are added to the store first, so a client uploads them.
    adds: bool = False
    #: Giving the flag twice is an error, since silently keeping the last would lose the first.
    once: bool = False
    #: The flag opens an editor afterwards, on the file that this field of the result names.
    edits: str = ""


class ToolOption(NamedTuple):
    """How a parameter differs when the operation is an MCP tool."""

    #: An agent may not give it.
    withheld: bool = False
    #: A default in place of the function's own.
    default: Any = None
    #: It is true whenever one of these other parameters is given.
    forced_by: tuple[str, ...] = ()


_PLAIN_CLI = CliOption()
_PLAIN_TOOL = ToolOption()

Words = Annotated[str, CliOption(words=True)]
#: A limit on a read's tokens. An agent's context is small, so a tool is never unbounded by default.
TokenLimit = Annotated[int, ToolOption(default=8000)]


class Parameter(NamedTuple):
    """One parameter of an operation, as every interface sees it."""

    name: str
    #: Its whole type, without `Annotated`.
    annotation: Any
    #: The type of one value.
    type: Any
    #: Every type of JSON value that one may be.
    accepts: tuple[Any, ...]
    choices: tuple[Any, ...]
    is_repeated: bool
    is_positional: bool
    default: Any
    cli: CliOption
    tool: ToolOption
    help: str


def parameters_of(function: Any) -> Iterator[Parameter]:
    """Describe each parameter of `function` but the first.

    `**group: Unpack[Group]` stands for the fields of that TypedDict. The code object is read
    directly: importing `inspect` would add a tenth to every command.
    """
    code = function.__code__
    positional = code.co_varnames[1 : code.co_argcount]
    defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    helps = _argument_helps(function.__doc__ or "")
    count = code.co_argcount + code.co_kwonlyargcount
    for name in code.co_varnames[1:count]:
        annotation, default = function.__annotations__[name], defaults.get(name, REQUIRED)
        yield _parameter(name, annotation, default, helps, is_positional=name in positional)
    if code.co_flags & _TAKES_ANY_KEYWORD:
        [group] = get_args(function.__annotations__[code.co_varnames[count]])
        helps = _argument_helps(group.__doc__ or "")
        for name, annotation in group.__annotations__.items():
            yield _parameter(name, annotation, None, helps, is_positional=False)


def _parameter(
    name: str, annotation: Any, default: Any, helps: dict[str, str], *, is_positional: bool
) -> Parameter:
    options = {}
    if get_origin(annotation) is Annotated:
        annotation, *metadata = get_args(annotation)
        options = {type(option): option for option in metadata}
    members = _members(annotation)
    repeated = [get_args(member)[0] for member in members if get_origin(member) is Sequence]
    one = _members(repeated[0])[0] if repeated else members[0]
    choices = get_args(one) if get_origin(one) is Literal else ()
    return Parameter(
        name=name,
        annotation=annotation,
        type=type(choices[0]) if choices else one,
        accepts=tuple(map(_json_type, _members(repeated[0]) if repeated else members)),
        choices=choices,
        is_repeated=bool(repeated),
        is_positional=is_positional,
        default=default,
        cli=options.get(CliOption, _PLAIN_CLI),
        tool=options.get(ToolOption, _PLAIN_TOOL),
        help=helps.get(name, ""),
    )


def _json_type(annotation: Any) -> Any:
    origin = get_origin(annotation)
    if origin is Literal:
        return type(get_args(annotation)[0])
    return dict if origin is Mapping else annotation


def _members(annotation: Any) -> list[Any]:
    is_union = get_origin(annotation) in (Union, UnionType)
    members = get_args(annotation) if is_union else (annotation,)
    return [member for member in members if member is not NoneType]


def _argument_helps(docstring: str) -> dict[str, str]:
    helps: dict[str, str] = {}
    lines = [line for line in docstring.partition("Args:")[2].splitlines() if line.strip()]
    name = ""
    for line in lines:
        if len(line) - len(line.lstrip()) == len(lines[0]) - len(lines[0].lstrip()):
            name, _, line = line.strip().partition(":")
        helps[name] = f"{helps.get(name, '')} {line.strip()}".strip()
    return helps


def checked(parameter: Parameter, value: Any) -> Any:
    """Validate and normalise an argument, the same way for every interface."""
    if not parameter.is_repeated:
        return _checked_value(parameter, value)
    values = [value] if isinstance(value, str | int | os.PathLike | dict) else value or ()
    return tuple(_checked_value(parameter, item) for item in values)


def _checked_value(parameter: Parameter, value: Any) -> Any:
    name = parameter.name.rstrip("_")
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if value is not None and parameter.choices and value not in parameter.choices:
        choices = ", ".join(map(str, parameter.choices))
        raise InvalidError("invalid_input", f"{name} must be one of {choices}, not {value!r}")
    if isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
        raise InvalidError("invalid_input", f"{name} is too large")
    return storable(value) if isinstance(value, str) else value
