"""What only a terminal gets: tables, progress bars and an editor. Importing rich takes 80 ms."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from kenning.model.progress import Progress
from kenning.text.dates import local_day
from kenning.text.printable import one_line, printable

if TYPE_CHECKING:
    import rich.progress
    from rich.console import RenderableType

_QUIET_SECONDS = 0.3
_LONGEST_CELL = 120
_MOST_COLUMNS = 6


def print_fields(reply: dict[str, Any]) -> None:
    """Show any reply: its fields one under another, and its lists as tables."""
    from rich.console import Console

    shown = {name: field for name, field in reply.items() if name not in ("limit", "offset")}
    if shown.pop("has_more", False):
        shown["more"] = "yes; see --limit and --offset"
    lone = next(iter(shown.values())) if len(shown) == 1 else None
    Console().print(_drawn(lone if isinstance(lone, list | dict) else shown))


def _drawn(value: Any) -> "RenderableType":
    from rich.table import Table
    from rich.text import Text

    if isinstance(value, dict) and value:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="dim", no_wrap=True)
        grid.add_column(overflow="fold")
        for name, field in value.items():
            grid.add_row(Text(printable(name).replace("_", " ")), _drawn(field))
        return grid
    if isinstance(value, list) and value and isinstance(value[0], dict):
        if any(isinstance(field, dict) for field in value[0].values()):
            return _drawn({str(number): row for number, row in enumerate(value, start=1)})
        filled = [name for name in value[0] if any(row.get(name) for row in value)]
        # A column of zeros is left out, unless it is all that a table has to say.
        names = list(filled if len(filled) > 1 else value[0])[:_MOST_COLUMNS]
        table = Table(box=None, pad_edge=False, header_style="dim")
        for name in names:
            table.add_column(name.replace("_", " "), overflow="fold")
        for row in value:
            table.add_row(*(Text(_cell(name, row.get(name))) for name in names))
        return table
    return Text(printable(_words(value)))


def _cell(name: str, value: Any) -> str:
    if value in (None, []):
        return ""
    return local_day(str(value)) if name.endswith("_at") else one_line(_words(value), _LONGEST_CELL)


def _words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_words, value)) or "none"
    return "none" if value in (None, {}) else str(value)


def ask(question: str, choices: Sequence[str]) -> str:
    """Ask a question. A first letter picks a choice, and the end of input picks the last."""
    options = f" [{'/'.join(choices)}]" if choices else ""
    while True:
        print(f"{printable(question)}{options} ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return choices[-1] if choices else ""
        answer = line.strip()
        if not choices:
            return answer
        if chosen := [choice for choice in choices if answer and choice.startswith(answer.lower())]:
            return chosen[0]
        question = "Please choose"


def open_editor(path: str) -> None:
    import shutil
    import subprocess

    from kenning.text.command_lines import split_command

    default = "notepad" if sys.platform == "win32" else "vi"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or default
    try:
        program, *options = split_command(editor)
        # Windows finds a script such as `code.cmd` only by its whole name.
        subprocess.run([shutil.which(program) or program, *options, path])
    except (OSError, ValueError) as error:
        print(f"warning: the editor {editor!r} wouldn't start: {error}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, which appears only once the work has gone on for a moment."""
    started = time.monotonic()
    bar: rich.progress.Progress | None = None
    with ExitStack() as stack:

        def report(done: int, total: int, step: str) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - started >= _QUIET_SECONDS:
                bar = stack.enter_context(_new_bar())
                bar.add_task("")
            if bar:
                bar.update(
                    bar.task_ids[0], completed=done, total=total, description=one_line(step, 50)
                )

        yield report


def _new_bar() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )
