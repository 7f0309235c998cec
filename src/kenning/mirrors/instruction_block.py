"""The block that kenning keeps in an instruction file. Nothing outside its markers is touched."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kenning.model.entities import Fact
from kenning.model.errors import InvalidError
from kenning.text.fences import defuse
from kenning.text.printable import printable
from kenning.text.secrets import mask_statement
from kenning.text.tokens import count_tokens

_BEGIN = "<!-- kenning:begin (kept up to date by `kenning writeback`; edits here are lost) -->"
_END = "<!-- kenning:end -->"
_HEADING = "## What this project has settled"
_MARK = re.compile(
    rb"^(?: {0,3}(?P<fence>`{3,}+(?![^\r\n]*`)|~{3,})"  # a later backtick makes it a code span
    rb"|<!-- kenning:(?P<side>begin|end)\b)[^\r\n]*",
    re.MULTILINE,
)


class InstructionBlock(NamedTuple):
    text: str
    facts: int
    omitted: int


def block_of(facts: Sequence[Fact], budget: int) -> InstructionBlock:
    """Render whole facts in order, within a budget that counts the markers. 0 is unlimited."""

    def framed(lines: list[str], omitted: int) -> str:
        rest = f"{omitted} more didn't fit. `kenning recall` finds them." if omitted else ""
        paragraphs = [f"{_BEGIN}\n{_HEADING}", "\n".join(lines), rest]
        return "\n\n".join(filter(None, paragraphs)) + f"\n{_END}"

    room = budget - count_tokens(framed([], len(facts))) - 1
    if budget and room < 0:
        raise InvalidError(
            "invalid_input",
            f"a budget of {budget} has no room even for the markers",
            hint=f"Give at least {budget - room}.",
        )
    lines = []
    for fact in facts:
        line = f"- {_inert(fact.statement)} ({fact.id})"
        if not budget or (cost := count_tokens(line + "\n")) <= room:
            room -= cost if budget else 0
            lines.append(line)
    omitted = len(facts) - len(lines)
    return InstructionBlock(framed(lines, omitted), len(lines), omitted)


def _inert(statement: str) -> str:
    """Escape a statement, so it can't end the block, open a comment or be an `@file` import."""
    line = defuse(printable(" ".join(mask_statement(statement).split())))
    line = line.replace("<!--", "&lt;!--")
    return re.sub(r"(?<!\S)@[^\s`]+", lambda match: f"`{match[0]}`", line)


def block_span(content: bytes, name: str) -> tuple[int, int] | None:
    """Find the block's byte range, ignoring markers inside code fences."""
    fence, marks = b"", []
    for match in _MARK.finditer(re.sub(rb"\A\xef\xbb\xbf", b"\n\n\n", content)):
        if not match["fence"]:
            marks += [] if fence else [match]
        elif not fence:
            fence = match["fence"]
        elif match["fence"].startswith(fence):
            fence = b""
    if not marks and not fence:
        return None
    if [mark["side"] for mark in marks] != [b"begin", b"end"]:
        problem = (
            "kenning's markers don't make one pair" if marks else "a code fence is never closed"
        )
        raise InvalidError(
            "invalid_input", f"in {name}, {problem}", hint="Correct that, and try again."
        )
    # What follows the last marker on its line is someone else's, as after `echo text >> FILE`.
    marker, closing, _ = marks[1][0].partition(b"-->")
    return marks[0].start(), marks[1].start() + len(marker + closing)


def with_block(content: bytes, block: str | None, name: str) -> bytes:
    """Insert or replace the block. None removes it, with the blank line before it."""
    if b"\0" in content:
        raise InvalidError("invalid_utf8", f"{name} is not UTF-8", hint="Save it as UTF-8.")
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    span = block_span(content, name)
    if block is None:
        if span is None:
            return content
        before, after = content[: span[0]], content[span[1] :].removeprefix(newline)
        return (before.removesuffix(newline) if before.endswith(2 * newline) else before) + after
    written = block.encode().replace(b"\n", newline)
    if span:
        return content[: span[0]] + written + content[span[1] :]
    gap = newline * (1 if content.endswith(b"\n") else 2) if content else b""
    return content + gap + written + newline
