"""Recognise statements about where a conversation stood, which are stale once it ends."""

import re

from kenning.facts.extraction.clauses import after_lead_in, is_imperative
from kenning.facts.extraction.cue_words import masked, plain
from kenning.facts.extraction.cues import plain_kind
from kenning.facts.extraction.scope import STANDING, is_general

_WHO = r"(?:i|we|im|were|(?:the )?(?:user|assistant|agent))"
_WORK = (
    r"(?:working on|debugging|fixing|investigating|refactoring|implementing|looking (?:at|into))"
)
_NOW = r"(?:currently|now|still|busy)"
_PASSING = re.compile(
    r"\b(?:in|during|for) this (?:session|conversation|chat)(?= ,|$| (?:we|i|the) )"
    rf"|^(?:{_WHO} (?:is |are )?(?:{_NOW} )?|{_NOW} ){_WORK}\b"
    rf"|^{_WHO} (?:is |are )?(?:about to|in the middle of|halfway through)\b"
    rf"|^(?:{_WHO} )?just (?:\w+ed|ran|wrote|made|did)\b"
    r"|^(?:the )?user (?:just )?(?:asked (?:me |us )?(?:to|for|about|how|why|what)|said thanks)\b"
    r"|^(?:the )?(?:next step|current task)s? (?:is to|are to|:)"
    r"|^(?:all |the |\d+ )*(?:tests|build|ci)(?: is| are)? (?:now pass\w*"
    r"|currently (?:pass|fail)\w*|(?:pass\w*|fail\w*|green|red) (?:now|right now|at the moment))\b"
    r"|^(?:still )?waiting (?:for|on) (?:the )?(?:user|ci|build|review|tests)\b"
)
#: A reason, a rule or a lesson outlasts the moment that it came from.
_LASTING = re.compile(
    r"\b(?:always|never|must|should|because|decided|prefers?|learn\w*|found that|turn\w* out"
    r"|showed|revealed|caused?|instead|from now on|going forward|when|whenever|if|dont|avoid"
    r"|every|use|only)\b"
)
#: Thanks, a go-ahead, a report of how things stand, or a remark on what was just done.
_CHATTER = re.compile(
    r"(?:looks?|sounds?|seems?|works?|sure|done|thank|thanks|do|lets|way better|much better"
    r"|there(?:s| is| are) (?:no|not|still)|(?:you|i) (?:\w+ed|didnt|seem|went|did|can|cant|see)"
    r"|im \w+ing|ill|were good|no change)\b"
    r"|.*\b(?:still|again|(?:is|are|isnt|arent)(?: not)? (?!using)\w+ing|needs? to be)\b|$"
)


def is_chatter(quote: str) -> bool:
    """Whether words with no sign of being durable are also of a passing kind.

    The classifier gives these a low score, but a language model may take anything.
    """
    text = masked(quote)
    words = plain(text[after_lead_in(text, 0) :])
    if _LASTING.search(words) or STANDING.search(words) or plain_kind(words):
        return False
    return bool(_CHATTER.match(words)) or (is_imperative(words) and not is_general(words))


def passing_words(statement: str) -> str | None:
    """The words that tie a statement to its moment, if nothing in it outlasts that."""
    words = plain(masked(statement))
    match = None if _LASTING.search(words) else _PASSING.search(words)
    return match[0] if match else None
