"""`completions`: a script that teaches a shell the commands and their flags."""

import argparse
from collections.abc import Sequence
from typing import Any

import shtab

from kenning.interfaces.catalog import COMMANDS, PROTOCOLS, operations_under
from kenning.interfaces.cli.arguments import COMMON_OPTIONS, add_arguments
from kenning.operation import Operation


def add_own_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="The shell to write it for.")


def run(arguments: argparse.Namespace) -> int:
    print(shtab.complete(_whole_parser(), arguments.shell))
    return 0


def _whole_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="kenning")
    parser.add_argument("--version", action="store_true", help="Print the version.")
    parser.add_argument("--help-all", action="store_true", help="List every command.")
    for flag, settings in COMMON_OPTIONS.items():
        parser.add_argument(flag, **settings)
    commands = parser.add_subparsers()
    for word, command in COMMANDS.items():
        _add_command(commands, [word], operations_under(word), command.about)
    for word, protocol in PROTOCOLS.items():
        protocol.load().add_own_arguments(commands.add_parser(word, help=protocol.about))
    return parser


def _add_command(
    commands: Any, words: Sequence[str], family: dict[str, Operation[..., Any]], about: str
) -> None:
    """Add a command's parser and those below it. `stats` both runs and has subcommands."""
    name = " ".join(words)
    operation = family.get(name)
    parser = commands.add_parser(words[-1], help=operation.summary if operation else about)
    if operation:
        add_arguments(parser, operation)
    below = [member.split()[len(words)] for member in family if member.startswith(f"{name} ")]
    if below:
        subcommands = parser.add_subparsers()
        for word in dict.fromkeys(below):
            _add_command(subcommands, [*words, word], family, about)
