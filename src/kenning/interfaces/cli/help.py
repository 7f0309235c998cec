"""The program's short and full help, and that of a command with subcommands."""

import shutil
import textwrap
from collections.abc import Sequence

from kenning.interfaces.catalog import (
    ALIASES,
    COMMANDS,
    EVERYDAY,
    GROUPS,
    TWINS,
    is_twin,
    operation_named,
    operations_under,
)
from kenning.interfaces.cli.arguments import COMMON_OPTIONS

_NAME_WIDTH = 10
_OPENING = (
    "kenning: memory for coding agents that can show its evidence",
    "usage: kenning COMMAND [ARGUMENTS]",
)
_BEGINNING = "To begin: `kenning init`, `kenning add PATH`, then `kenning recall QUESTION`."
_ON_A_COMMAND = "`kenning COMMAND --help` says more about a command."


def short_help() -> str:
    closing = [_BEGINNING, _ON_A_COMMAND, "`kenning --help-all` lists every command."]
    return "\n\n".join([*_OPENING, _group_section(EVERYDAY), "\n".join(closing)])


def full_help() -> str:
    options = [(flag, settings["help"]) for flag, settings in COMMON_OPTIONS.items()]
    return "\n\n".join(
        [
            *_OPENING,
            *map(_group_section, GROUPS),
            *_twin_sections(""),
            _section(
                "IWE's longer names",
                [(alias, f"See `kenning {name}`.") for alias, name in ALIASES.items()],
            ),
            _section("Options", [*options, ("--version", "Print the version.")]),
            _ON_A_COMMAND,
        ]
    )


def family_help(words: list[str]) -> str:
    """List the subcommands that start with `words`."""
    prefix = " ".join(words) + " "
    rows = [
        (name.removeprefix(prefix), operation.summary)
        for name, operation in operations_under(words[0]).items()
        if name.startswith(prefix) and not is_twin(name)
    ]
    usage = f"usage: kenning {prefix}COMMAND [ARGUMENTS]"
    about = COMMANDS[words[0]].about
    return "\n\n".join([usage, about, _section("Commands", rows), *_twin_sections(prefix)])


def _group_section(title: str) -> str:
    rows = [
        (word, command.about or operation_named(word).summary)
        for word, command in GROUPS[title].items()
        if not is_twin(word)
    ]
    return _section(title, rows)


def _twin_sections(prefix: str) -> list[str]:
    sections = []
    for program, twins in TWINS.items():
        rows = [
            (name.removeprefix(prefix), f"{operation_named(name).summary} See `kenning {own}`.")
            for name, own in twins.items()
            if name.startswith(prefix)
        ]
        if rows:
            sections.append(_section(f"{program}'s spellings", rows))
    return sections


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
