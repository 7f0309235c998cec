"""Aider's `.aider.chat.history.md`, which holds all of a project's chats."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from kenning.sources.transcripts.events import Dialogue, Did, Event, Said
from kenning.sources.transcripts.file import File

_HEADING = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\s*$")
_CHAT_COMMAND = re.compile(r"^/(?:ask|code|architect|context|help)\b\s*")
_EDIT_BLOCK = re.compile(r"(?ms)^<{7} SEARCH$.*?(?:^>{7} REPLACE$|\Z)")

_NumberedLines = list[tuple[int, str]]


def recognise(file: File) -> list[Dialogue]:
    chats: dict[str, _NumberedLines] = {}
    lines: _NumberedLines = []
    text = file.text().replace("\r\n", "\n")
    if "  \n" not in text:  # an editor has trimmed the spaces that mark Aider's own lines
        text = re.sub(r"(?m)^(?:####|>) .*", r"\g<0>  ", text)
    for number, line in enumerate(text.split("\n"), start=1):
        if heading := _HEADING.match(line):
            lines = chats.setdefault(f"{heading[1]}T{heading[2]}", [])
        else:
            lines.append((number, line))
    return [
        Dialogue("aider", re.sub(r"\W", "", start), _events(lines, start), is_one_of_many=True)
        for start, lines in chats.items()
    ]


def _events(lines: _NumberedLines, start: str) -> Iterator[Event]:
    time = datetime.fromisoformat(start).astimezone().isoformat()  # Aider writes local time
    last_prompt = None
    for author, group in groupby(lines, key=lambda line: _author(line[1])):
        numbers, texts = zip(*group, strict=True)
        if author == "user":
            prompt = _CHAT_COMMAND.sub("", "\n".join(text[5:].rstrip() for text in texts).strip())
            # Aider logs the words after `/ask` a second time, as a prompt of their own.
            if prompt != last_prompt and not re.match(r"/[a-z-]+(?:\s|$)|!", prompt):
                yield Said(None, "user", prompt, time, line=numbers[0])
            last_prompt = prompt
        elif author == "tool":
            for number, text in zip(numbers, texts, strict=True):
                if edited := re.match(r"> Applied edit to (.+)", text):
                    yield Did(None, time, files=[edited[1].strip()], line=number)
                elif command := re.match(r"> Running (.+)", text):
                    yield Did(None, time, command[1], line=number)
        elif answer := _EDIT_BLOCK.sub("…", "\n".join(texts)).strip():
            last_prompt = None
            # A tool's message of several lines has `>` only on the first, and ends in two spaces.
            if not (texts[0] and next(text for text in reversed(texts) if text).endswith("  ")):
                yield Said(None, "assistant", answer, time, line=numbers[0] + (not texts[0]))


def _author(line: str) -> str:
    """Tell Aider's own markup from a model's heading or quote by the two spaces that end it."""
    if line.endswith("  ") and line.startswith(("#### ", "> ")):
        return "user" if line.startswith("#") else "tool"
    return "assistant"
