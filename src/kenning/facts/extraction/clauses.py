"""Split run-on prose into sentences, and find where a statement in one begins and ends."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from kenning.facts.extraction.cue_words import VERBS, WORK_VERBS, is_plural, listed, masked, plain
from kenning.facts.extraction.own_words import OWN, Stretch
from kenning.text.replies import RETRACTION

_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
_STOP = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<![.!?])[.!?]+(?:\s+|$)")
#: A sentence or a line that opens so limits the one before it, and stays with it.
_QUALIFIER = re.compile(
    r"\s*\(?(?:unless|except|(?:the )?(?:only |one )?exception|only (?:if|when|for|in)|because"
    r"|but (?:only|not|never|if|when|for|in)|otherwise|instead|not even|as long as|until"
    r"|(?:at least |just )?for (?:now|today|this (?:task|one|pr))\W*$)\b",
    re.IGNORECASE,
)
_UNFINISHED = listed(", a an and are as be by for from in is not of on or the to with never dont")

_MOST_CLAUSES = 30
_LONGEST_ERRAND = 12
_TOKEN = re.compile(r"\S+")
_JOINERS = listed("and also but so btw plus - -- – — anyway oh ok okay because")
#: These begin a statement even when nothing marks the end of the one before.
_FRESH_START = re.compile(
    r"(?:always|never|remember|dont|stop \w+ing|from (?:now|here) on|going forward"
    r"|i (?:prefer|always|never|hate)|we (?:always|never|use|dont|only|decided)"
    r"|whenever you|in this (?:repo|project|codebase)|for future reference|keep in mind)\b"
)
#: A word that ties the next one to it: "should never", "says always", "if we use".
_BINDING = listed("""
    i we you they he she it that which who is are was were be am im its will would should must can
    could may might do does did dont doesnt didnt not wont cant shouldnt to almost nearly have has
    had ive if when whether why how where what since say says said think thought or than the a an
    as of like prefer please just and now sure
""")
_LEAD_IN = re.compile(
    rf"(?:{RETRACTION}\s*[,:;]\s*|"
    r"(?:ok|okay|also|and|but|so|oh|btw|by the way|fyi|hey|yes|yeah|yep|great|thanks|cool|good"
    r"|nice|perfect|please|pls|plz|well|hmm+|ugh|anyway|alright|actually|again|plus|ps|honestly"
    r"|personally|seriously|nope|nah|wait|sorry|dude|look|just so you know|heads up|one more thing"
    r"|that'?s wrong|side note|note that|for the record|(?:no)+(?=\s*[,!.–—-]| no\b| we\b| i\b"
    r"| the\b| use\b(?! of)| don.?t| never| always| stop)|(?:note|important|reminder|correction"
    r"|wrong)(?=\s*[:,-]))(?![\w'’-])[\s,:;!.–—-]*|[\s(*–—-]+)*",
    re.IGNORECASE,
)
#: Opening words that say when or where the rest holds.
FRAME = re.compile(
    r"(?:if|when|whenever|unless|before|after(?! (?:some|much|a lot of|talking|discussing))"
    r"|while|until|once|except|for|in|on|inside|within|under"
    r"|outside|during|with|without|at|across|as long as|as a|only|by default|where|wherever"
    r"|anywhere|(?:every|any|each|next) ?time|from (?:now|here) on|(?:going|moving) forward|today"
    r"|tonight|this (?:time|week|sprint)|right now|just (?:for|this))\b"
)
_LIMIT = re.compile(r"\b(?:unless|except|only|if|when|until)\b")
_BY_THE_WAY = re.compile(r"\b(?:btw|by the way|fyi)(?: [,:-])?(?: please)?$")
_JOINT = re.compile(r"(?:[,;]|\b(?:and|also))(?: please)?$")
#: After an errand, "don't" and "we only" may be about that errand, and these are not.
_FOR_GOOD = re.compile(
    r"(?:(?:we )?(?:always|never)|remember|from now on|going forward|in this (?:repo|project))\b"
)
_ABOUT_THE_REST = re.compile(r"(?<!remember )(?<!got )\b(?:it|that|this|them|why)\b")
_BACK_TO_WORK = re.compile(
    r"(?:now|anyway|can you|could you|would you|go ahead|carry on|try again|lets|next ,|what|why"
    r"|how (?:do|does|can|is)|is (?:it|that|there)|thanks|thx|got it|remember (?:that|this|it)$)\b"
)


class Sentence(NamedTuple):
    start: int
    #: Its text, with quotations masked.
    text: str
    #: The line that introduces the list which it is in.
    heading: str = ""
    heading_range: tuple[int, int] | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def sentences(text: str, stretches: list[Stretch]) -> Iterator[Sentence]:
    """The sentences that the person typed."""
    heading, heading_range = "", None
    for start, end in _unwrapped(text, stretches):
        if item := _ITEM.match(text, start, end):
            start = item.end()
        line = masked(text[start:end])
        stops = [stop.end() for stop in _STOP.finditer(line)]
        cuts = [0, *(stop for stop in stops if not _QUALIFIER.match(line, stop)), len(line)]
        pieces = [(first, line[first:last].rstrip()) for first, last in pairwise(cuts)]
        found = [
            Sentence(start + at, piece, heading, heading_range) for at, piece in pieces if piece
        ]
        yield from found
        if found and found[-1].text.endswith(":"):
            heading, heading_range = found[-1].text, (found[-1].start, found[-1].end)
        elif not item:
            heading, heading_range = "", None


def _unwrapped(text: str, stretches: list[Stretch]) -> list[tuple[int, int]]:
    """The person's lines, joined where a sentence runs over the break."""
    lines: list[tuple[int, int]] = []
    last_word = ""
    for start, end, origin in stretches:
        if origin != OWN:
            continue
        gap = text[lines[-1][1] : start] if lines else "none"
        runs_over = last_word in _UNFINISHED and not _ITEM.match(text, start, end)
        if gap.isspace() and (runs_over or _QUALIFIER.match(text, start, end)):
            lines[-1] = (lines[-1][0], end)
        else:
            lines.append((start, end))
        last_word = plain(text[max(start, end - 20) : end]).rpartition(" ")[2]
    return lines


def clause_starts(sentence: str) -> list[int]:
    """Where a clause may begin: after a comma or a joining word, or at "never" in mid-flow."""
    tokens = list(_TOKEN.finditer(sentence))
    words = [plain(token[0]) or token[0] for token in tokens]
    starts = [0]
    for index in range(1, len(tokens)):
        before = words[index - 1]
        if (
            before in _JOINERS
            or tokens[index - 1][0].endswith((",", ";", ":", ".", "—"))
            or tokens[index][0].startswith("(")
            or words[index] in ("please", "btw")
            or _starts_afresh(words, index)
        ):
            starts.append(tokens[index].start())
    openings = {after_lead_in(sentence, start) for start in starts[:_MOST_CLAUSES]}
    return sorted(openings - {len(sentence)})


def _starts_afresh(words: list[str], index: int) -> bool:
    if words[index - 1] in _BINDING or not _FRESH_START.match(" ".join(words[index : index + 4])):
        return False
    # In "the backup jobs never run" and "it helps us always have", the word before is the subject.
    may_be_subject = is_plural(words[index - 1]) or words[index - 1] in ("us", "me", "them")
    if may_be_subject and words[index] in ("always", "never", "dont"):
        return bool(FRAME.match(" ".join(words[:4]))) or words[index - 1] in ("times", "thanks")
    return True


def after_lead_in(sentence: str, start: int) -> int:
    """Skips "ok so also please"."""
    lead_in = _LEAD_IN.match(sentence, start)
    return lead_in.end() if lead_in else start


def statement_start(sentence: str, starts: list[int], cue: int) -> int:
    """Goes back from the cue to take in a condition, or the "don't" that it completes."""
    for start in starts:
        if start >= cue:
            break
        words = plain(sentence[start:])
        if FRAME.match(words) or (words.startswith(("dont ", "use ")) and cue - start < 40):
            return start
    return cue


def statement_end(sentence: str, starts: list[int], cue: int) -> int:
    """Find a statement's end: after its reasons and exceptions, and before a return to the task."""
    for start in starts:
        kept, rest = sentence[cue:start], plain(sentence[start:])
        if not (_BACK_TO_WORK.match(rest) or is_errand(rest)):
            continue
        if len(kept.split()) < 4 or _LIMIT.search(rest):
            continue
        is_list = plain(kept).endswith((" and", " or")) and "," not in kept[-7:]
        is_routine = FRAME.match(plain(kept)) and kept.count(",") < 2
        if _BACK_TO_WORK.match(rest) or not (is_list or is_routine):
            return cue + len(_without_joiners(kept))
    return len(sentence)


def without_errands(sentence: str) -> tuple[int, int]:
    """The range of a sentence that is left without a task before an aside, or one after it."""
    starts = clause_starts(sentence)
    if not starts:
        return 0, len(sentence)
    start = 0
    if is_errand(plain(sentence[starts[0] :])):
        asides = (later for later in starts[1:] if _begins_aside(sentence, starts[0], later))
        start = next(asides, 0)
    end = statement_end(sentence, starts, max(start, starts[0]))
    # In "we keep sessions in memory, fix that", the errand shows that the rest is a fault.
    tail = plain(sentence[end:])
    is_apart = len(tail.split()) <= _LONGEST_ERRAND and not _ABOUT_THE_REST.search(tail)
    return start, end if is_apart else len(sentence)


def _begins_aside(sentence: str, errand: int, at: int) -> bool:
    before = plain(sentence[errand:at])
    is_joined = _JOINT.search(before) and _FOR_GOOD.match(plain(sentence[at:]))
    return bool(is_joined or _BY_THE_WAY.search(before)) and not _LIMIT.search(before)


def _without_joiners(clause: str) -> str:
    while True:
        head, _, last = clause.rstrip(" ,;:(").rpartition(" ")
        if not head or last.lower() not in _JOINERS | {"please", "pls"}:
            return clause.rstrip(" ,;:(")
        clause = head


def is_errand(words: str) -> bool:
    """Whether plain words ask for work on a thing at hand: "fix the login page"."""
    verb, *rest = words.removeprefix("just ").removeprefix("then ").split()[:3] or [""]
    if verb in ("fix", "continue", "proceed", "redo", "revert", "undo", "retry"):
        return True
    at_hand = listed("the this that these those it them me")
    return verb in WORK_VERBS and not at_hand.isdisjoint(rest) and rest[0] != "sure"


def is_imperative(words: str) -> bool:
    return words.partition(" ")[0] in VERBS
