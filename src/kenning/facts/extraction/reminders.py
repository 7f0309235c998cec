"""Recognise a request to remember something, as in "remember that staging resets every night"."""

import re

from kenning.facts.extraction import clauses
from kenning.facts.extraction.candidates import CandidateSentence
from kenning.facts.extraction.cue_words import plain
from kenning.facts.extraction.objections import HABITUAL, is_request
from kenning.facts.extraction.scope import first_phrase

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


def to_remember(candidate: CandidateSentence) -> tuple[int, int] | None:
    """Find the range of the turn that a sentence asks to have remembered."""
    sentence, typed = candidate.sentence, candidate.typed
    text = sentence.text
    starts = clauses.clause_starts(text)
    for at in starts:
        if asked := _BEFORE.match(text, at):
            first = clauses.after_lead_in(text, asked.end())
            end = clauses.statement_end(text, starts, first)
            words = plain(text[first:end])
            # Beside a request, "keep in mind" mostly gives a detail of that request.
            is_detail = _CAUTION.fullmatch(plain(asked[0])) and any(
                is_request(plain(other.text[clauses.after_lead_in(other.text, 0) :]))
                for other in typed
            )
            if not HABITUAL.search(words) and (asked["to"] or is_detail or not _asserts(words)):
                continue
            start = clauses.statement_start(text, starts, at)
            return sentence.start + (first if start == at else start), sentence.start + end
    following = typed[candidate.number + 1].text if sentence is not typed[-1] else ""
    after = plain(text[candidate.end - sentence.start :] or following).strip(" ,;-")
    start = clauses.after_lead_in(text, candidate.start - sentence.start)
    words = plain(text[start : candidate.end - sentence.start])
    is_asked = _AFTER.match(after) or _BEFORE.fullmatch(sentence.heading)
    if is_asked and (HABITUAL.search(words) or _asserts(words)):
        return sentence.start + start, candidate.end
    return None


def _asserts(words: str) -> bool:
    return not _REMINISCENCE.match(words) and bool(_ASSERTION.match(first_phrase(words)))
