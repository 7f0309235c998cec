"""The Markdown copies of conversations that SpecStory saves in `.specstory/history`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from kenning.sources.transcripts import claude_code, codex
from kenning.sources.transcripts.events import Dialogue, Did, Said
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import answer, refusal
from kenning.sources.transcripts.rows import without_tags

#: A speaker's line, or a whole tool call, whose output may quote such lines.
_SPEAKER_OR_CALL = re.compile(
    r"(?m)^_\*\*(User|Assistant|Agent)\b(.*)\*\*_[ \t]*$|^<tool-use (?s:.*?)</tool-use>"
)
_CALL = re.compile(r'(?s)<tool-use [^<>]*data-tool-name="([^"]*)"[^<>]*>(.*?)</tool-use>')
_SESSION = re.compile(r"<!-- (?:[^<>\n]* )?Session ([\w-]+)")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_RULE = re.compile(r"(?m)^---$")
#: Older versions write a file's reading, or a command and its output, between two rules.
_UNTAGGED_CALL = re.compile(r"Read file: .*|(?s:```bash\n.*?\n```\n\n```\n.*```)")


def recognise(file: File) -> list[Dialogue] | None:
    text = file.text()
    speakers = [found for found in _SPEAKER_OR_CALL.finditer(text) if found[1]]
    if not speakers:
        is_only_header = not re.sub(r"(?m)^(?:<!--|#).*", "", text).strip()
        return [] if is_only_header else None
    header = text[: speakers[0].start()]
    session, title = _SESSION.search(header), re.search(r"(?m)^#+ (.+)", header)
    turns = _turns(text, speakers, _time_in(header), file.stem)
    return [Dialogue("specstory", session[1] if session else file.stem, turns, title and title[1])]


def _turns(
    text: str, speakers: list[re.Match[str]], time: datetime | None, name: str
) -> Iterator[Said | Did]:
    zone = _zone(time, name)
    ends = [speaker.start() for speaker in speakers[1:]]
    line = text.count("\n", 0, speakers[0].start()) + 1
    is_template_next = False
    for speaker, end in zip(speakers, [*ends, len(text)], strict=True):
        time = _time_in(speaker[2]) or time
        if time and time.tzinfo is None:
            time = time.replace(tzinfo=zone) if zone else time.astimezone()
        body = text[speaker.end() : end].rstrip().removesuffix("\n---").strip()
        events: list[Said | Did] = []
        if speaker[1] != "User":
            events += [Said(None, "assistant", _agents_words(body)), *_replies(body, line)]
        elif "sidechain" not in speaker[2] and not is_template_next:
            events += _prompt(body, line)
        # Claude Code records a custom command, and then its expanded template as a prompt.
        is_template_next = speaker[1] == "User" and body.startswith("<command-message>")
        for event in events:
            yield event._replace(time=time and time.isoformat(), line=line)
        line += text.count("\n", speaker.start(), end)


def _prompt(body: str, line: int) -> Iterator[Said]:
    """Read a prompt, which is copied with all that its host added to it."""
    openings = ("Caveat: The messages below", "Base directory for this skill:")
    words = codex.typed_in(without_tags(body, "environment_context", "local-command-caveat"))
    if not words.startswith(openings):
        yield from claude_code.events_of_prompt(f"line-{line}", words)


def _agents_words(body: str) -> str:
    parts = map(str.strip, _RULE.split(without_tags(body, "tool-use", "think", "details")))
    return "\n\n".join(part for part in parts if part and not _UNTAGGED_CALL.fullmatch(part))


def _replies(body: str, line: int) -> Iterator[Said | Did]:
    """Read what a person said to tool calls: their answers, and why they refused one."""
    for number, (tool, shown) in enumerate(_CALL.findall(body), start=1):
        id, shown = f"line-{line}.{number}", shown.removesuffix("</details>").strip()
        asked, _, given = shown.partition("\n**Answer:** ")
        if given and tool.startswith("AskUser"):
            questions = re.findall(r"(?m)^\*\*(.+)\*\*$", asked)
            options = [{"label": label} for label in re.findall(r"(?m)^- \*\*(.+?)\*\*", asked)]
            question = {"question": "\n".join(questions), "options": options}
            yield from answer(id, question | {"multiSelect": True}, [given], is_typed=False)
        elif result := re.search(r"(?s)```text\n((?:(?!```text\n).)*)\n```\Z", shown):
            yield from refusal(id, tool, None, claude_code.reason_in(result[1]), is_typed=False)


def _time_in(text: str) -> datetime | None:
    found = _TIME.search(text)
    try:
        return datetime.fromisoformat(found[0]) if found else None
    except ValueError:
        return None


def _zone(start: datetime | None, name: str) -> tzinfo | None:
    """Find the writer's zone. Older files give local time inside, and UTC in their names."""
    named = re.match(r"(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)", name)
    utc = named and _time_in(f"{named[1]} {named[2]}:{named[3]}Z")
    if not (start and utc):
        return None
    quarters = round((start.replace(tzinfo=UTC) - utc) / timedelta(minutes=15))
    offset = timedelta(minutes=15 * quarters)
    return timezone(offset) if abs(offset) <= timedelta(hours=14) else None
