"""Aider's `.aider.chat.history.md`, which holds all of a project's chats."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, takewhile

from kenning.sources.transcripts.events import Dialogue, Did, Event, Said
from kenning.sources.transcripts.file import File

_HEADING = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\s*$")
_CHAT_COMMAND = re.compile(r"^/(?:ask|code|architect|context|help)\b\s*")
_SHELL_COMMAND = re.compile(r"(?s)(?:!|/run\s|/test\s|/(?=git\s))(.+)")
#: Commands that hold no words of the person's, and what Aider logs as if they had typed it.
_NOT_TYPED = re.compile(
    r"/(?!(?:commit|ok) )[a-z-]+(?:\s|$)|!|<blank>$|[^\n]* \(Y\)es/\(N\)o[^\n]*\]: ?\w*$"
    r"|# Fix any errors below|# Question: |Ok, please go ahead and make those changes\."
    r"""|I've written your instructions in comments|Find the "AI" comments below"""
)
_REASONING = re.compile(r"(?s)\A\s*<(think|thinking-content-\w+)>.*?(?:</\1>|\Z)")
#: A search and its replacement, or a whole file under its name.
_EDIT = re.compile(
    r"(?ms)^<{7} SEARCH$.*?(?:^>{7} REPLACE$|\Z)"
    r"|^(?P<name>[\w./\\-]+\.\w+\n)(?P<fence>`{3,})\w*\n.*?(?:^(?P=fence)$|\Z)"
)

_NumberedLines = list[tuple[int, str]]


def recognise(file: File) -> list[Dialogue]:
    chats: dict[str, _NumberedLines] = {}
    lines: _NumberedLines = []
    text = file.text()
    if "  \n" not in text:  # an editor has trimmed the spaces that mark Aider's own lines
        text = re.sub(r"(?m)^(?:####|>)(?: .*)?$", r"\g<0>  ", text)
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
    # The words after `/ask`, and an architect's answer, are logged again as a prompt.
    last_words: list[str] = []
    for author, group in groupby(_with_authors(lines), key=lambda line: line[0]):
        _, numbers, texts = zip(*group, strict=True)
        if author == "user":
            prompt = _CHAT_COMMAND.sub("", "\n".join(text[5:].rstrip() for text in texts).strip())
            if command := _SHELL_COMMAND.match(prompt):
                yield Did(None, time, command[1], line=numbers[0])
            elif prompt.split() != last_words and not _NOT_TYPED.match(prompt):
                yield Said(None, "user", prompt, time, line=numbers[0])
            last_words = prompt.split()
        elif author == "tool":
            for number, text in zip(numbers, texts, strict=True):
                if edited := re.match(r"> Applied edit to (.+)", text):
                    yield Did(None, time, files=[edited[1].strip()], line=number)
                elif command := re.match(r"> Running (.+)", text):
                    yield Did(None, time, command[1], line=number)
        elif author == "assistant":
            answer = _REASONING.sub("", "\n".join(texts)).strip()
            last_words = answer.split()
            yield Said(None, "assistant", _EDIT.sub(r"\g<name>…", answer), time, line=numbers[0])


def _with_authors(lines: _NumberedLines) -> Iterator[tuple[str | None, int, str]]:
    """Tell Aider's own markup from a model's headings and quotes.

    Aider ends each of its messages, and each line of a prompt, with two spaces. A model may do so
    too, but two blank lines stand between an answer and the next prompt.
    """
    author, blank_lines, is_message_open = None, 0, False
    for position, (number, line) in enumerate(lines):
        is_marked, is_in_answer = line.endswith("  "), author == "assistant"
        if is_message_open:  # only the first line of a tool's message has a `>`
            is_message_open = not is_marked
        elif not line:
            author = author if is_in_answer else None
        elif line.startswith("#### ") and is_marked and (not is_in_answer or blank_lines > 1):
            author = "user"
        elif line.startswith("> ") and (author in ("user", "tool") or _is_closed(lines, position)):
            author, is_message_open = "tool", not is_marked
        else:
            author = "assistant"
        blank_lines = 0 if line else blank_lines + 1
        yield author, number, line


def _is_closed(lines: _NumberedLines, start: int) -> bool:
    """Whether two spaces end the line at `start`, or one of the next few in its paragraph."""
    paragraph = takewhile(bool, (line for _, line in lines[start : start + 5]))
    return any(line.endswith("  ") for line in paragraph)
