"""Parse a command line against the one operation that it names."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from kenning.mirrors.files import check_size, read_file
from kenning.model.errors import InvalidError
from kenning.model.limits import MAX_FILE_BYTES
from kenning.operation import REQUIRED, Operation, Parameter
from kenning.text.encoding import decode_unicode
from kenning.workspace.caller import Scope

#: The options that every command takes, before or after its name.
COMMON_OPTIONS: dict[str, dict[str, Any]] = {
    "--scope": {"choices": get_args(Scope), "help": "Which store to use. `all` reads both."},
    "--changeset": {"metavar": "NAME", "help": "Read and write in this draft."},
    "--request-id": {
        "metavar": "ID",
        "help": "Makes a write safe to retry: a repeat gets the first answer.",
    },
    "--handle": {
        "metavar": "HANDLE",
        "help": "Act as a context window's host or role. By default, KENNING_HANDLE.",
    },
    "--json": {"action": "store_true", "help": "Print JSON, even on a terminal."},
}

_COMMON_PREFIX = "common_"

# argparse comes with no translations, and looking for them would cost every command 2 ms.
vars(argparse)["_"] = lambda message: message


class _PlainTheme:
    def __getattr__(self, style: str) -> str:
        return ""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # With a width given, argparse doesn't import shutil, which would cost every command 5 ms.
        super().__init__(prog, max_help_position=30, width=100)

    if sys.version_info[:2] == (3, 14):

        def _set_color(self, color: bool) -> None:
            # This version's own imports dataclasses and inspect, though no help is being shown.
            self._theme, self._decolor = _PlainTheme(), str


class _StoreOnce(argparse.Action):
    """Refuses a repeated flag, of which argparse would silently keep only the last value."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} is given twice")
        setattr(namespace, self.dest, value)


def word_positions(argv: Sequence[str]) -> list[int]:
    """Find the leading words that may name a command, skipping common options."""
    positions = []
    position = 0
    while position < len(argv):
        name, equals, _ = argv[position].partition("=")
        if name in COMMON_OPTIONS:
            if not equals and "action" not in COMMON_OPTIONS[name]:
                position += 1  # its value
        elif name.startswith("-"):
            break
        else:
            positions.append(position)
        position += 1
    return positions


def flag_of(parameter: Parameter) -> str:
    return parameter.cli.flag or "--" + parameter.name.rstrip("_").replace("_", "-")


def command_parameters(operation: Operation[..., Any]) -> list[Parameter]:
    return [*operation.parameters, *operation.text_parameters]


def _flags(parameter: Parameter) -> list[str]:
    """List a parameter's flags, short ones first."""
    return sorted([flag_of(parameter), *parameter.cli.also], key=lambda flag: flag.startswith("--"))


def add_arguments(parser: argparse.ArgumentParser, operation: Operation[..., Any]) -> None:
    for parameter in command_parameters(operation):
        names = [parameter.name] if parameter.is_positional else _flags(parameter)
        parser.add_argument(*names, **_settings(parameter))
    group = parser.add_argument_group("common options")
    for flag, settings in COMMON_OPTIONS.items():
        group.add_argument(flag, dest=_COMMON_PREFIX + flag[2:].replace("-", "_"), **settings)


def usage_of(parameter: Parameter) -> str:
    """Format a parameter as a usage line shows it."""
    value = "|".join(map(str, parameter.choices)) or _metavar(parameter)
    if parameter.is_positional:
        return f"{value}..." if parameter.is_repeated else value
    flags = ", ".join(_flags(parameter))
    if parameter.cli.bare is not None:
        return f"{flags} [{value}]"
    return flags if parameter.type is bool else f"{flags} {value}"


def help_of(parameter: Parameter) -> str:
    notes = [parameter.help]
    if parameter.cli.from_file:
        notes.append("A file, or - for standard input.")
    if parameter.cli.takes_dash:
        notes.append("- reads it from standard input.")
    if parameter.is_repeated and not parameter.is_positional:
        notes.append("May be repeated.")
    if parameter.default is not REQUIRED and parameter.default and parameter.type is not bool:
        notes.append(f"Default: {parameter.default}.")
    return " ".join(notes)


def _settings(parameter: Parameter) -> dict[str, Any]:
    settings: dict[str, Any] = {"help": help_of(parameter).replace("%", "%%")}
    if not parameter.is_positional:
        settings |= {"dest": parameter.name, "required": parameter.default is REQUIRED}
    if parameter.cli.bare is not None:
        settings |= {"nargs": "?", "const": parameter.cli.bare}
    elif parameter.type is bool:
        return settings | {"action": "store_true"}
    if parameter.type in (int, float, bool):
        settings["type"] = _truth if parameter.type is bool else parameter.type
    if parameter.choices:
        settings["choices"] = parameter.choices
    else:
        settings["metavar"] = _metavar(parameter)
    if not parameter.is_positional:
        settings["action"] = "append" if parameter.is_repeated else "store"
        if parameter.cli.once:
            settings["action"] = _StoreOnce
    elif parameter.is_repeated or parameter.cli.words:
        settings["nargs"] = "+" if parameter.default is REQUIRED and parameter.is_repeated else "*"
    elif parameter.default is not REQUIRED:
        settings["nargs"] = "?"
    return settings


def _truth(word: str) -> bool:
    if word not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"it takes true or false, not {word!r}")
    return word == "true"


def _metavar(parameter: Parameter) -> str:
    if parameter.cli.metavar:
        return parameter.cli.metavar
    if parameter.cli.from_file:
        return "FILE"
    if parameter.type is int and not parameter.is_positional:
        return "N"
    name = parameter.name.rstrip("_").upper()
    return name.removesuffix("S") if parameter.is_repeated else name


def parse(
    operation: Operation[..., Any], argv: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Parse the operation's arguments and the common options. A usage error exits with status 2."""
    parser = argparse.ArgumentParser(
        prog=f"kenning {operation.name}",
        description=operation.description,
        formatter_class=_Formatter,
        allow_abbrev=False,
    )
    add_arguments(parser, operation)
    argv = list(_with_values_joined(operation, argv))
    namespace, unknown = parser.parse_known_args(argv)
    # The parser that allows flags between words is slow, and before Python 3.12 mishandles `--`.
    if unknown and "--" not in argv:
        namespace, unknown = parser.parse_known_intermixed_args(argv)
    given = vars(namespace)
    for parameter in operation.parameters:
        if parameter.cli.words and not given[parameter.name]:
            # A query such as `--no-verify` looks like a flag, but there is nothing else it can be.
            given[parameter.name], unknown = unknown[:1], unknown[1:]
            is_needed = all(given.get(other) is None for other in parameter.cli.unless)
            if not given[parameter.name] and is_needed:
                parser.error(f"the following arguments are required: {_metavar(parameter)}")
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments = {}
    for parameter in command_parameters(operation):
        value = given.pop(parameter.name)
        if value is not None:
            arguments[parameter.name] = " ".join(value) if parameter.cli.words else value
    return arguments, {name.removeprefix(_COMMON_PREFIX): value for name, value in given.items()}


def _with_values_joined(operation: Operation[..., Any], argv: Sequence[str]) -> Iterator[str]:
    """Join text values to their flags with `=`, or argparse takes `-c '-x'` for two flags."""
    flags = {
        flag: parameter
        for parameter in operation.parameters
        if parameter.cli.takes_dash
        for flag in _flags(parameter)
    }
    words = iter(argv)
    for word in words:
        value = next(words, None) if word in flags else None
        yield word if value is None else f"{flag_of(flags[word])}={value}"


def read_files(operation: Operation[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Replace file names and `-` with their text, and read piped input, before any lock is held."""
    read = {}
    for parameter in operation.parameters:
        option, value = parameter.cli, arguments.get(parameter.name)
        if value is None or (value == [] and option.piped_if):
            is_piped = sys.stdin is not None and not sys.stdin.isatty()
            if is_piped and option.piped_if and option.piped_if(arguments) and (text := _read("-")):
                read[parameter.name] = (
                    list(filter(None, map(str.strip, text.splitlines())))
                    if parameter.is_repeated
                    else text
                )
        elif option.from_file or (option.takes_dash and value == "-"):
            read[parameter.name] = _read(value)
        else:
            read[parameter.name] = value
    return read


def _read(path: str) -> str:
    if path not in ("-", "/dev/stdin"):
        return decode_unicode(read_file(path, path), path)
    if sys.stdin is None:
        raise InvalidError("invalid_input", "standard input is closed")
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    check_size("standard input", len(content))
    return decode_unicode(content, "standard input")
