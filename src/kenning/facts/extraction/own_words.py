"""Separate a person's own words from the code, logs and documents that they paste among them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kenning.facts.extraction.cue_words import ORDERING, masked, plain

OWN, CODE, PASTED = "own", "code", "pasted text"

#: People type before and after what they paste, so only this much of each end is read.
_END_LENGTH = 5000
_LONGEST_TYPED_LINE = 2000

_LINE = re.compile(r"[^\r\n]+")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_CODE = re.compile(
    r"(?: {4}|\t)(?!\s*(?:[-*]|\d+\.) )|\s*(?://|/\*|\*/|<!--|\"\"\"|'''|-- |#!|[{}\]]|@\w+\()"
    r"|\s*(?:def|class|const|var|func|fn|function|let|async def) \w+ ?[(:={]"
    r"|\s*(?:import [\w.]+$|from [\w.]+ import |[\w.\[\]]+ [+:]?= |[\w.]+\(.*\)$|\"[\w-]+\":)"
    r"|.*(?:[{}]|\);|\s(?://|#) .{0,200})$"
)
_OUTPUT = re.compile(
    r"\s*(?:[>$|❯✓✗✖×⚠│╭╰●⎿]|\+|@@|---|===|\[(?![ x]\]|Image)|\d\d:\d\d|\d{4}-\d\d-\d\d|\d+ +\|"
    r"|Traceback|File \"|at \S+ \(|npm (?:ERR|WARN|warn|error)|E  |PS \w:|\w+@[\w.-]+[: ]"
    r"|(?:WARN|WARNING|ERROR|INFO|DEBUG|FAIL|FAILED|FATAL)\b|[\w./\\-]+:\d+[: ]"
    r"|(?:\w*(?:[Ee]rror|Exception|[Ww]arning)|hint|help|fatal|remote|Tip|Hint)(?:\[\w+\])?:)"
)
_DOCUMENT = re.compile(
    r"\s*(?:#{1,6} |(?:[-*] |\d+\. )?\*\*[^*]{2,60}(?::\*\*|\*\*:|\*\*$)"
    r"|You(?: are|'re) (?:an?|the(?! one)) "
    r"|(?:From|Subject|User|Assistant|Human|System|Copyright):|(?:Hi|Dear|Hello) (?:team|all)\b"
    r"|(?:Critical|High|Medium|Low) Severity$)"
)
_IDENTIFIER = re.compile(r"\b\w*(?:[a-z][A-Z]|[a-z]_[a-z])\w*|\b\w+\.\w{2,}\b")
_ADDRESSING = re.compile(
    r"(?i)\b(?:i|me|my|we|us|our|you|your|lets?|please|always|must|don.?t|do not)\b"
)
_SHORTEST_REVIEW_COMMENT = 25
_TAG = re.compile(r"\s*<([a-zA-Z][\w-]*)[^<>]{0,200}>")
#: "here is the readme:", "their docs say:", "translate this:".
_INTRODUCTION = re.compile(
    r"\b(?:here'?s|here (?:is|are)|this is (?:from|what)|says?|said|wrote|reads|sent|replied|states"
    r"|past(?:e|ed|ing)|cop(?:y|ied)|(?:got|get|getting|found|see|saw) this|following|below"
    r"|translate|summari[sz]e|proofread|rephrase|reword|from (?:the|their|a|an|my|our)|output"
    r"|error|logs?|readme|docs?|guide|prompt|ticket|e-?mail|message|comments?|feedback|article"
    r"|clarify|text|contents?|excerpt|snippet|changelog|\w+\.(?:md|txt|mdc))\b"
    r"[^:?!]{0,60}(?::(?:\s|$))"
    r"|\b(?:here'?s|here is|this is from|pasted|pasting|copied|below|following)\b[^:.?!]{0,60}\.?$"
    r"|\b(?:here'?s|here is|this is) what [^:.?!]{0,60}(?:told|said|says|wrote|sent"
    r"|gave)(?: me)?\. |^[\w./-]+\.(?:md|mdc|txt|rst)$",
    re.IGNORECASE,
)
#: "here are my rules:" introduces the person's own words.
HOUSE_RULES = re.compile(
    r"\b(?:(?:ground|house|my|our|standing|general|some|few|two|three|project|repo) "
    r"(?:rules|conventions|preferences)|remember|from now on|going forward|future reference"
    r"|(?:rules|conventions) for (?:this|our) (?:repo|project|codebase)|^(?:rules|conventions) ?:)",
    re.IGNORECASE,
)
_OWN_VOICE = re.compile(
    r"(?:also|btw|anyway|anyways|oh|ok|okay|pls|can (?:you|u)|could you|from now on|going forward"
    r"|fix (?:it|this|that)|please fix|side note|and (?:remember|please|from))\b",
    re.IGNORECASE,
)
_LOOKING_BACK = re.compile(
    r"\b(?:the above|that'?s (?:from|what)|th(?:is|at) (?:is|was) (?:from|what)"
    r"|what does (?:this|that|it|.{1,30} mean)"
    r"|(?:is|does) (?:this|that) (?:true|right|apply)|summari[sz]e th|do you agree|thoughts\?)|^\^",
    re.IGNORECASE,
)

#: Claude Code marks a paste. It ends at the last closing tag, since it may hold a forged one.
_MARKED_PASTE = re.compile(
    r"<pasted_content\b([^<>]{0,100})>(?:.*</pasted_content\1>|.*</pasted_content>|.*)", re.DOTALL
)
_SLASH_COMMAND = re.compile(r"\A/[\w:-]+ ")
_MOST_TYPED_LINES = 2
_LONGEST_TYPED_REMARK = 600
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
#: A greeting that isn't for the agent, a signature, or a speaker's name and time in a chat.
_LETTER = re.compile(
    r"^\W*(?i:hi|hello|hey|dear|good (?:morning|afternoon))"
    r"(?:[,!]?[ \t]*$| (?!(?i:claude|codex|gemini|there|remember)\b)[\w. ]{1,30}[,!:])"
    r"|(?:^|[.!] )(?i:thanks|thank you|cheers|best|(?:\w+ )?regards|sincerely)"
    r"(?:,[ \t]*$|[,!]?\s+[A-Z][a-z]+\.?[ \t]*$)"
    r"|^[ \t]*(?:--|[–—-] ?[A-Z][a-z]+)[ \t]*$|^Sent from my |^.{1,40}\d:\d\d ?(?:[AP]M)?\]?$",
    re.MULTILINE,
)
_CORRESPONDENCE = re.compile(
    r"(?i)\b(?:(?:this|that|his|her|their|an?|the|\w+['’]s) (?:e-?mail|mail|letter)|fwd?"
    r"|forward(?:ed|ing)|wrote|writes|subject ?:|past(?:ed|ing))(?!\w)"
)


class Stretch(NamedTuple):
    """A line, or part of one, and whose words it holds."""

    start: int
    end: int
    origin: str


def stretches(text: str) -> list[Stretch]:
    """The lines of a turn, in order. What they leave out is blank, or the middle of a paste."""
    marked = [Stretch(*paste.span(), PASTED) for paste in _MARKED_PASTE.finditer(text)]
    return sorted([*marked, *_unmarked_stretches(_without_marked_pastes(text))])


def may_be_pasted(text: str, quote: str) -> bool:
    """Whether a quote could be someone else's words, pasted into a turn without a mark.

    Most hosts mark no paste, so only a short turn with no trace of another voice is beyond doubt.
    """
    text = _without_marked_pastes(text)
    if quote not in text:
        return True
    text = re.sub(r"\n{2,}", "\n\n", text)
    found = _unmarked_stretches(text)
    if any(stretch.origin != OWN and stretch.end > stretch.start for stretch in found):
        return True
    lines = [text[start:end] for start, end, _ in found if end > start]
    paragraphs = [line for line in lines if not _LIST_ITEM.match(line)]
    if len(paragraphs) > _MOST_TYPED_LINES or sum(map(len, paragraphs)) > _LONGEST_TYPED_REMARK:
        return True
    return bool(_LETTER.search(text) or _CORRESPONDENCE.search(text.replace(quote, "")))


def _without_marked_pastes(text: str) -> str:
    """Blank out pastes and a slash command's name, so that every offset stays as it is."""
    text = _SLASH_COMMAND.sub(lambda name: "\n" * len(name[0]), text)
    return _MARKED_PASTE.sub(lambda paste: "\n" * len(paste[0]), text)


def _unmarked_stretches(text: str) -> list[Stretch]:
    if len(text) <= 2 * _END_LENGTH:
        found = list(_read(text, 0, len(text)))
    else:
        found = list(_read(text, 0, _END_LENGTH))
        if tail := text.find("\n", -_END_LENGTH) + 1:
            found += _read(text, tail, len(text))
    return _without_other_voices(text, found)


def _read(text: str, start: int, end: int) -> Iterator[Stretch]:
    #: What ends the fence, tag or quotation that is open.
    closer = "```" if text.count("```", 0, start) % 2 else ""
    #: What the paste that is under way last held: "output", "prose", or nothing yet.
    paste = "prose" if start else None
    previous_end = start
    for match in _LINE.finditer(text, start, end):
        line = match[0].rstrip()
        if not line:
            continue
        whole = Stretch(match.start(), match.start() + len(line), PASTED)
        is_set_off = bool(_BLANK_LINE.search(text, previous_end, whole.start))
        previous_end = whole.end
        if closer:
            yield whole._replace(origin=CODE if closer in ("```", "~~~") else PASTED)
            if closer in line:
                closer, paste = "", None
        elif line.count("```") % 2 or line.startswith("~~~"):
            closer = "```" if "```" in line else "~~~"
            fence = whole.start + line.index(closer)
            if fence > whole.start and paste is None:
                yield Stretch(whole.start, fence, OWN)
            yield Stretch(fence, whole.end, CODE)
        elif tag := _TAG.match(line):
            if f"</{tag[1]}>" not in line and text.find(f"</{tag[1]}>", whole.end, end) >= 0:
                closer = f"</{tag[1]}>"
            yield whole
        elif line.startswith('"') and line.count('"') == 1 and text.find('"', whole.end, end) >= 0:
            closer = '"'
            yield whole
        elif _DOCUMENT.match(line):
            paste = "prose"
            yield whole
        elif _is_review_comment(line[:_LONGEST_TYPED_LINE]):
            yield whole
        elif origin := _machine_origin(line):
            paste = "prose" if paste == "prose" else "output"
            yield whole._replace(origin=origin)
        elif paste is not None and not _resumes(line, paste, is_set_off, text, whole.end):
            paste = paste or "prose"
            yield whole
        elif (cut := _introduction_end(line)) is not None:
            yield Stretch(whole.start, whole.start + cut, OWN)
            yield whole._replace(start=whole.start + cut)
            paste = "prose" if cut < len(line) else ""
        else:
            paste = None
            yield whole if len(line) > _LONGEST_TYPED_LINE else whole._replace(origin=OWN)


def _is_review_comment(line: str) -> bool:
    """Whether a line is a long, finished paragraph about code, in which nobody speaks or orders."""
    return (
        line.endswith(".")
        and len(line.split()) >= _SHORTEST_REVIEW_COMMENT
        and not _ADDRESSING.search(line)
        and len(set(_IDENTIFIER.findall(line))) > 1
    )


def _machine_origin(line: str) -> str | None:
    if _OUTPUT.match(line):
        return PASTED
    if _CODE.match(line[:_LONGEST_TYPED_LINE]):
        return CODE
    start = masked(line[:_LONGEST_TYPED_LINE])
    symbols = sum(map(start.count, "{}[]<>=|\\;()"))
    return CODE if symbols > 4 and symbols * 10 > len(start) else None


def _resumes(line: str, paste: str, is_set_off: bool, text: str, end: int) -> bool:
    """Whether the person is typing again, after a paste."""
    if not paste:
        return False
    rest = text[end : end + _END_LENGTH].rstrip()
    if _OWN_VOICE.match(line):
        return is_set_off or not rest
    if _BLANK_LINE.search(rest):
        return False
    if paste == "output":
        return is_set_off or (not rest and line[0].islower())
    return is_set_off and line[0].islower()


def _introduction_end(line: str) -> int | None:
    start = masked(line[:_LONGEST_TYPED_LINE])
    found = _INTRODUCTION.search(start)
    if not found or HOUSE_RULES.search(start, 0, found.end()):
        return None
    is_order = found[0].startswith("following") and ORDERING.match(plain(start))
    return None if is_order else found.end()


def _without_other_voices(text: str, found: list[Stretch]) -> list[Stretch]:
    """Edited paragraphs beside a hasty line, or before "what does this mean", were pasted."""
    own = [text[start:end] for start, end, origin in found if origin == OWN]
    if len(own) < 2:
        return found
    looks_back = bool(_LOOKING_BACK.search(own[-1]))
    if not (looks_back or own[0][0].islower() or own[-1][0].islower()):
        return found
    shortest = 20 if looks_back else 70
    return [
        stretch._replace(origin=PASTED)
        if stretch.origin == OWN and _is_edited(text[stretch.start : stretch.end], shortest)
        else stretch
        for stretch in found
    ]


def is_quoted_in_question(sentence: str, last: str) -> bool:
    """Whether a line looks like a pasted, edited sentence followed by a hasty question about it."""
    return _is_edited(sentence, 20) and last[0].islower() and bool(_LOOKING_BACK.search(last))


def _is_edited(line: str, shortest: int) -> bool:
    return len(line) >= shortest and line.lstrip("-*• ")[:1].isupper() and line.endswith(".")
