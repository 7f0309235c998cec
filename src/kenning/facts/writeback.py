"""`writeback`: keep a block of verified facts in an instruction file such as AGENTS.md."""

import os
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from kenning.commit.change import change
from kenning.model.entities import Writeback
from kenning.model.errors import InvalidError, RefusedError
from kenning.operation import CliOption, Path, operation
from kenning.workspace.workspace import Workspace

_DEFAULT_FILE = "AGENTS.md"
_DEFAULT_BUDGET = 1000
_CLAUDE_FILES = ("CLAUDE.md", "CLAUDE.local.md")
_CODEX_OVERRIDE = "AGENTS.override.md"
_CODEX_BYTES = 32 * 1024


class WritebackResult(NamedTuple):
    path: str
    #: How many facts the block holds, and how many more didn't fit.
    facts: int
    omitted: int
    removed: bool


def _text(result: WritebackResult) -> str:
    if result.removed:
        return f"Took the block out of {result.path}"
    omitted = f", and {result.omitted} didn't fit" if result.omitted else ""
    return f"{result.path} has {result.facts} fact(s){omitted}"


@operation("writeback", "batched", text=_text, is_located=False, takes_draft=False)
def writeback(
    workspace: Workspace,
    *,
    to: Annotated[Path | None, CliOption(metavar="FILE")] = None,
    budget: int | None = None,
    include_file_facts: bool = False,
    remove: bool = False,
) -> WritebackResult:
    """Keep a block of verified facts in an instruction file, for hosts that have no hooks.

    From then on the block follows the store. Text outside its markers is never touched.

    Args:
        to: The file, such as CLAUDE.md or GEMINI.md. By default, the project's AGENTS.md.
        budget: The most tokens that the block may take: 1000 at first, and 0 for no bound.
        include_file_facts: Add facts that cite files. The block can't flag them when those change.
        remove: Take the block out, and stop keeping it.
    """
    location = workspace.location
    if not remove:
        workspace.check_confirmed()
    if (budget or 0) < 0 or (to is None and location.root is None):
        raise InvalidError(
            "invalid_input", "budget can't be negative" if budget else "name the file with --to"
        )
    name = location.tracked(location.on_disk(_DEFAULT_FILE) if to is None else workspace.path(to))
    if to is None and os.path.isabs(name):
        raise RefusedError(
            "project_root_escape",
            f"{_DEFAULT_FILE} is a link to {name}",
            hint="To write there, name it with --to.",
        )
    path = location.on_disk(name)
    workspace.database.check_writable()
    with workspace.folder.lock(), workspace.writing():
        old = workspace.live.get(Writeback, name)
        kept = old.budget if old else _DEFAULT_BUDGET
        budget = kept if budget is None else budget
        new = None if remove else Writeback(name, budget, include_file_facts)
        block = workspace.instructions.block(new) if new else None
        if new != old:
            # A bare undo passes this by: it would leave a block that nothing keeps current.
            workspace.commit("writeback", name, [change(old, new)], nature="captured")
        text = block.text if block else None
        workspace.instructions.write(name, text, may_add=not remove, opening=_opening(path))
    if not block:
        return WritebackResult(path, 0, 0, remove)
    workspace.warnings += _advice(path)
    if not block.facts and not block.omitted:
        workspace.warnings.append(
            "only verified facts are written, and there are none yet; see `kenning inbox`"
        )
    return WritebackResult(path, block.facts, block.omitted, remove)


def _opening(path: str) -> bytes:
    """Start a new CLAUDE.md by importing AGENTS.md, which Claude Code would otherwise skip."""
    folder, name = os.path.split(path)
    hides = name in _CLAUDE_FILES and os.path.exists(os.path.join(folder, _DEFAULT_FILE))
    return f"@{_DEFAULT_FILE}\n".encode() if hides else b""


def _advice(path: str) -> Iterator[str]:
    """Why a host might not read the block."""
    folder, name = os.path.split(path)
    if name in (_DEFAULT_FILE, _CODEX_OVERRIDE) and os.path.getsize(path) > _CODEX_BYTES:
        yield f"Codex drops the end of a file as long as {name}: keep the block near its top"
    if name != _DEFAULT_FILE:
        return
    if os.path.isfile(os.path.join(folder, _CODEX_OVERRIDE)):
        yield f"Codex reads {_CODEX_OVERRIDE} and not {name}"
    for own in _CLAUDE_FILES:
        if os.path.isfile(other := os.path.join(folder, own)) and not os.path.samefile(other, path):
            with open(other, "rb") as file:
                if f"@{name}".encode() not in file.read():
                    yield f"Claude Code reads {own} and not {name}, unless it has the line @{name}"
                    return
