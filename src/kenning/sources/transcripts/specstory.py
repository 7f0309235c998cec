"""The Markdown copies of conversations that SpecStory saves in `.specstory/history`."""

import re
from collections.abc import Iterator

from kenning.sources.transcripts.events import Dialogue, Said
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import without_tags

_SPEAKER = re.compile(r"(?m)^_\*\*(User|Assistant|Agent)\b(.*)\*\*_[ \t]*$")
_SESSION = re.compile(r"<!-- (?:[^<>\n]* )?Session ([\w-]+)")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?")
_WORK_TAGS = ("tool-use", "think", "details")
_HOST_TAGS = (
    *("system-reminder", "ide_opened_file", "ide_selection"),
    *("command-name", "command-message", "local-command-stdout", "local-command-caveat"),
    *("environment_context", "task-notification"),
)
_HOST_OPENINGS = (
    *("[Request interrupted", "Caveat: The messages below", "# AGENTS.md instructions"),
    "This session is being continued from",
)


def recognise(file: File) -> list[Dialogue] | None:
    text = file.text()
    speakers = list(_SPEAKER.finditer(text))
    if not speakers:
        return None
    header = text[: speakers[0].start()]
    session, title = _SESSION.search(header), re.search(r"(?m)^#+ (.+)", header)
    turns = _turns(text, speakers, _time_in(header))
    return [Dialogue("specstory", session[1] if session else file.stem, turns, title and title[1])]


def _turns(text: str, speakers: list[re.Match[str]], time: str | None) -> Iterator[Said]:
    ends = [speaker.start() for speaker in speakers[1:]]
    line = text.count("\n", 0, speakers[0].start()) + 1
    for speaker, end in zip(speakers, [*ends, len(text)], strict=True):
        time = _time_in(speaker[2]) or time
        tags = _HOST_TAGS if speaker[1] == "User" else _WORK_TAGS
        words = without_tags(text[speaker.end() : end], *tags)
        words = re.sub(r"(?m)^---$|</?command-args>", "", words).strip()
        if speaker[1] != "User":
            yield Said(None, "assistant", words, time, line=line)
        elif "sidechain" not in speaker[2] and not words.startswith(_HOST_OPENINGS):
            yield Said(None, "user", words, time, line=line)
        line += text.count("\n", speaker.start(), end)


def _time_in(text: str) -> str | None:
    found = _TIME.search(text)
    return f"{found[1]}T{found[2]}{found[3] or ''}" if found else None
