"""The help for the program and for a command with subcommands."""

import shutil
import textwrap
from collections.abc import Sequence

from kenning.interfaces.catalog import COMMANDS, GROUPS, operations_under
from kenning.interfaces.cli.arguments import COMMON_OPTIONS

_NAME_WIDTH = 12


def program_help() -> str:
    sections = [
        "kenning: memory for coding agents that can show its evidence",
        "usage: kenning COMMAND [ARGUMENTS]",
    ]
    for title, commands in GROUPS.items():
        rows = [
            (word, command.about or operations_under(word)[word].summary)
            for word, command in commands.items()
        ]
        sections.append(_section(title, rows))
    options = [(flag, settings["help"]) for flag, settings in COMMON_OPTIONS.items()]
    sections.append(_section("Options", [*options, ("--version", "Print the version.")]))
    sections.append(
        "To begin: `kenning init`, `kenning add PATH`, then `kenning recall QUESTION`.\n"
        "`kenning COMMAND --help` says more about a command."
    )
    return "\n\n".join(sections)


def family_help(words: list[str]) -> str:
    """List the subcommands that start with `words`."""
    prefix = " ".join(words) + " "
    rows = [
        (name.removeprefix(prefix), operation.summary)
        for name, operation in operations_under(words[0]).items()
        if name.startswith(prefix)
    ]
    usage = f"usage: kenning {prefix}COMMAND [ARGUMENTS]"
    return "\n\n".join([usage, COMMANDS[words[0]].about, _section("Commands", rows)])


def _section(title: str, rows: Sequence[tuple[str, str]]) -> str:
    margin = max(_NAME_WIDTH, *(len(name) for name, _ in rows)) + 4
    width = max(shutil.get_terminal_size((120, 0)).columns, margin + 20)
    lines = [
        textwrap.fill(
            about, width, initial_indent=f"  {name}".ljust(margin), subsequent_indent=" " * margin
        )
        for name, about in rows
    ]
    return "\n".join([f"{title}:", *lines])
