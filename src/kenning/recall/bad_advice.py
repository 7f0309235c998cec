"""Find the lines of a project's instruction files that recommend a command that keeps failing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from kenning.mirrors.files import read_file
from kenning.model.errors import KenningError
from kenning.model.records import NamedTuple
from kenning.recall.lessons import Lesson
from kenning.text.fences import without_own_words
from kenning.text.shell_calls import calls_in
from kenning.workspace.location import is_inside

_FILES = (
    *("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md", "AGENTS.override.md"),
    *("GEMINI.md", ".cursorrules", ".github/copilot-instructions.md"),
)
_FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions")
_MOST_FILES = 40
#: Before a command, in its clause.
_AGAINST = r"(?i)(?:\b(?:not|never|avoid|instead of|rather than|no longer)|n['\u2019]t)\b[^.;,]*$"
#: After it.
_BROKEN = (
    r"(?i)^\W*(?:is |will )?(?:fails?|broken|deprecated|wrong|(?:does|won|is)\W?n?\W?(?:o?t))\b"
)


class Advice(NamedTuple):
    #: From the top of the project.
    path: str
    line: int
    text: str


def advice_behind(lesson: Lesson, root: str) -> list[Advice]:
    """Give each file's first line that has the command.

    Failing that, give its first that names the program by itself, as in "prefix every command with
    `x`", if the way round does without that program.
    """
    if lesson.way_round.is_preparation:
        return []  # the command itself is the right one
    program = lesson.pattern.name[0]
    is_dropped = lesson.way_round.call.words[:1] == lesson.way_round.after.call.words[1:2]
    found = []
    for path, text in _instructions(root):
        whole, partial = [], []
        for number, line in enumerate(text.split("\n"), start=1):
            if program in line:
                commands = list(_recommended(line, program))
                if any(lesson.applies_to(calls_in(command)) for command in commands):
                    whole.append(Advice(path, number, line.strip()))
                elif is_dropped and f"`{program}`" in line and program in commands:
                    partial.append(Advice(path, number, line.strip()))
        found += (whole or partial)[:1]
    return found


def _recommended(line: str, program: str) -> Iterator[str]:
    """Yield a line's code spans or, if it has none, its words from the program's name on."""
    plain = (
        rf"(?:^\s*(?:[$*>-] )?|(?i:run|use|with|:) )((?:cd \S+ && )?{re.escape(program)}\b[^#,]*)"
    )
    for found in re.finditer(r"`([^`]+)`" if "`" in line else plain, line):
        is_against = re.search(_AGAINST, line[: found.start(1)])
        if not is_against and not re.search(_BROKEN, line[found.end() :]):
            yield found[1].strip().removesuffix(".")


def _instructions(root: str) -> Iterator[tuple[str, str]]:
    """Yield each file's path and text, once. A link out of the project isn't followed."""
    paths = list(_FILES)
    for folder in _FOLDERS:
        with suppress(OSError):
            paths += [f"{folder}/{name}" for name in sorted(os.listdir(os.path.join(root, folder)))]
    seen = set()
    for path in paths[:_MOST_FILES]:
        real = os.path.realpath(os.path.join(root, path))
        if real not in seen and is_inside(real, os.path.realpath(root)) and os.path.isfile(real):
            seen.add(real)
            with suppress(OSError, KenningError):
                yield path, without_own_words(read_file(real, path).decode(errors="replace"))
