"""Extract facts by rules, with no model. What a person asks to have remembered may skip review."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kenning.facts.extraction import clauses, own_words
from kenning.facts.extraction.clauses import Sentence
from kenning.facts.extraction.cue_words import plain
from kenning.facts.extraction.cues import cue_of
from kenning.facts.extraction.objections import ONE_OFF, is_request, objection_in
from kenning.facts.extraction.scope import (
    PROJECT,
    Cue,
    Strength,
    first_phrase,
    is_about_practice,
    is_general,
)
from kenning.model.conversation import Turn
from kenning.model.extraction import Extracted, Finding

_BEFORE = re.compile(
    r"(?:(?:i want you to |always )?(?:rem[em]{0,3}n?be?r|memori[sz]e)(?: this(?=:| for))?"
    r"(?: for (?:later|next time|the future|future \w+))?"
    r"|(?:keep|bear) in mind|(?:don['’]?t|do not|never) forget|for future reference"
    r"|make a (?:mental )?note(?= that|:)|note (?:this )?for (?:later|next time|the future"
    r"|future \w+)|(?:add|save|commit|store) (?:this |it )?(?:to|in) (?:your )?memory(?= that|:))"
    r"\b[\s,:–—-]*(?:that\b[\s,:]*)?(?P<to>to )?",
    re.IGNORECASE,
)
_CAUTION = re.compile(r"(?:(?:keep|bear) in mind|dont forget)(?: that| [,:])*")
_AFTER = re.compile(
    r"(?:please |so |and )?(?:remember (?:that|this|it)|keep (?:that|this) in mind)"
    r"(?: please| for (?:later|next time|the future|future \w+)| going forward)?$"
)
#: A reminder of what has happened, or of where the work stands.
_REMINISCENCE = re.compile(
    r"(?:when|how|what|why|where|the time|earlier|yesterday|last|me|about|lets)\b"
    r"|(?:we|i|you|weve|ive|youve) (?:just |already |still )?"
    r"(?:\w+ed|had|did|made|wrote|was|were|havent|didnt|gave|need to|have to|want to)\b"
    r"|(?:were|im|youre|you are) (?:just |still |only |currently )?(?!using)\w+ing\b"
    r"|the (?:file|function|bug|error|issue|problem|page|task|goal|code) (?:is|was|has)\b"
    r"|the (?:bug|error|issue|problem|crash) (?:only|still|also|\w+s)\b|(?:you|i) have an? "
)
#: A subject and then a verb in the present, so that "remember the tests too" isn't a note.
_ASSERTION = re.compile(
    r"(?:(?:we|i|were|im) \S+|(?:(?!(?:to|that|which) )\S+ ){1,6}?(?:is|are|isnt|arent|has|have"
    r"|must|should|cant|cannot|can|doesnt|dont|wont|only|always|never|goes|go|(?:use|live|run|need"
    r"|require|expect|take|own|return|accept|expire|reset|deploy|listen|depend|come|mean|handle"
    r"|read|store|support|point|break|rotate|happen|belong|send|work|start)s?)) \S+"
)
#: The more that a person types at once, the more it is a brief for one task.
_LONGEST_REMARK = 280
_LONGEST_CHAT = 1200
_LONGEST_SENTENCE = 700
_PERSONAL = re.compile(
    r"\b(?:(?:all|any|every|across) (?:of )?(?:my )?(?:projects?|repos?)|my projects|globally"
    r"|(?:answer|reply|respond|talk|speak) (?:to me|in)|your (?:answers|responses|replies)"
    r"|apologi[sz]\w+|call me|my (?:name|timezone|editor|shell|laptop|machine))\b"
)
_OF_THE_PROJECT = re.compile(rf"\b(?:(?:this|our|the) (?:{PROJECT}|app|service)|here|we)\b")
_LOOKS_LASTING = re.compile(r"\b(?:always|never|from now on|i prefer|we decided)\b")
_ASIDE = re.compile(r"\b(?:btw|by the way|fyi|side note|ps|heads up|reminder|how many times)\b")
#: What follows these in a sentence says how the thing that is being built should behave.
_SPECIFYING = re.compile(
    r"\b(?:should|must|needs? to|supposed to|ensure|make sure|so that|verify)\b"
)
#: In a request for one of these, orders are addressed to its reader.
_DICTATING = re.compile(r"\b(?:prompt|(?:chat)?bot|persona|checklist|poem|slogan|tutorial|blog)\b")


def asked_before(sentence: str, at: int) -> re.Match[str] | None:
    """Matches "remember that" and its kin, up to the words that are to be remembered."""
    return _BEFORE.match(sentence, at)


def is_asked_after(following: str) -> bool:
    """Whether the words after a statement are "remember that"."""
    return bool(_AFTER.match(plain(following).strip(" ,;-")))


def cue_to_remember(words: str, asked: re.Match[str] | None = None) -> Cue | None:
    """What is to be remembered needs no cue of its own, unless it is a chore: "remember to"."""
    is_chore = bool(asked and asked["to"])
    cue = cue_of(words, words)
    if cue and (cue.strength > Strength.IMPLIED or not is_chore):
        return Cue(cue.kind, Strength.STATED)
    if is_chore or _REMINISCENCE.match(words) or not _ASSERTION.match(first_phrase(words)):
        return None
    # Beside a request, "keep in mind" mostly gives a detail of that request.
    if asked and _CAUTION.fullmatch(plain(asked[0])) and not is_about_practice(words):
        return Cue("note", Strength.IMPLIED)
    return Cue("note", Strength.STATED)


class _Candidate(NamedTuple):
    """Part of a sentence that is worded to last."""

    start: int
    end: int
    cue: Cue
    is_explicit: bool = False


def extract(turns: Sequence[Turn]) -> Extracted:
    """The rules, preferences, decisions and corrections in what a person typed."""
    extracted = Extracted([], Counter())
    for turn in turns:
        if turn.role != "user":
            continue
        for outcome in dict.fromkeys(_outcomes(turn.text)):
            if isinstance(outcome, str):
                extracted.dropped[outcome] += 1
            else:
                extracted.findings.append((turn, outcome))
    return extracted


def _outcomes(text: str) -> Iterator[Finding | str]:
    """A finding for each statement that lasts, and a reason for each that came near."""
    stretches = own_words.stretches(text)
    for start, end, origin in stretches:
        if origin != own_words.OWN and _LOOKS_LASTING.search(text[start:end].lower()):
            yield origin
    typed = list(clauses.sentences(text, stretches))
    needed = _strength_needed(typed)
    for index, sentence in enumerate(typed):
        following = typed[index + 1].text if index + 1 < len(typed) else ""
        found = _candidate(sentence, following)
        if found is None:
            if _LOOKS_LASTING.search(sentence.text.lower()):
                reason = objection_in(typed, index, sentence.start, sentence.end)
                yield reason or "not an instruction"
            continue
        start, end = sentence.start + found.start, sentence.start + found.end
        if reason := objection_in(typed, index, start, end):
            yield reason
        elif found.cue.strength < _strength_needed_at(sentence, found, needed):
            yield ONE_OFF
        else:
            yield _finding(text[start:end], found)


def _candidate(sentence: Sentence, following: str) -> _Candidate | None:
    """The first statement in a sentence."""
    text = sentence.text
    if text.endswith(":") or len(text) > _LONGEST_SENTENCE:
        return None
    starts = clauses.clause_starts(text)
    is_listed = bool(own_words.HOUSE_RULES.search(sentence.heading))
    for at in starts:
        start = clauses.statement_start(text, starts, at)
        asked = asked_before(text, at)
        first = clauses.after_lead_in(text, asked.end()) if asked else at
        end = clauses.statement_end(text, starts, first)
        clause = plain(text[first:end])
        if asked:
            if cue := cue_to_remember(clause, asked):
                return _Candidate(first if start == at else start, end, cue, is_explicit=True)
        elif is_asked_after(text[end:] or following):
            if cue := cue_to_remember(clause):
                return _Candidate(start, end, cue, is_explicit=True)
        # An item under "house rules:" is read as if it said so itself.
        elif cue := cue_of(clause, plain(text[start:end]) + (" from now on" if is_listed else "")):
            return _Candidate(start, end, cue, is_listed and "remember" in plain(sentence.heading))
    return None


def _strength_needed(typed: list[Sentence]) -> Strength:
    """How plainly a statement must say that it lasts, given the rest of its turn."""
    length = sum(len(sentence.text) for sentence in typed)
    if length > _LONGEST_CHAT:
        return Strength.STATED
    tasks = [sentence.text for sentence in typed if _sets_task(sentence.text)]
    if any(_DICTATING.search(task.lower()) for task in tasks):
        return Strength.STATED
    return Strength.HABITUAL if tasks or length > _LONGEST_REMARK else Strength.IMPLIED


def _strength_needed_at(sentence: Sentence, found: _Candidate, in_turn: Strength) -> Strength:
    if in_turn == Strength.STATED or _sets_task(sentence.heading):
        return Strength.STATED
    if _ASIDE.search(plain(sentence.text)):
        return Strength.IMPLIED
    before = plain(sentence.text[clauses.after_lead_in(sentence.text, 0) : found.start])
    if found.is_explicit and asked_before(before, 0):
        return in_turn
    is_purpose = before.endswith((" so", " checks", " check", " asserts"))
    is_next_step = before.endswith(" and") and not is_general(plain(sentence.text[found.start :]))
    is_of_request = is_request(before) and (is_purpose or is_next_step)
    if is_of_request or (_SPECIFYING.search(before) and not before.endswith("also")):
        return Strength.STATED
    is_beside_task = found.cue.kind == "rule" and _sets_task(sentence.text[found.end :].lstrip(","))
    return Strength.HABITUAL if before or is_beside_task else in_turn


def _sets_task(sentence: str) -> bool:
    """Two words, such as "redo it", apply what was just said and set no task of their own."""
    words = plain(sentence[clauses.after_lead_in(sentence, 0) :])
    return is_request(words) and len(words.split()) > 2


def _finding(quote: str, found: _Candidate) -> Finding:
    quote = quote.rstrip(" ,;:")
    if "(" not in quote:
        quote = quote.removesuffix(")")
    words = plain(quote)
    is_about_person = found.cue.kind == "preference" or bool(_PERSONAL.search(words))
    is_personal = is_about_person and not _OF_THE_PROJECT.search(words)
    return Finding(" ".join(quote.split()), quote, found.cue.kind, found.is_explicit, is_personal)
