"""Tell an agent's running commentary ("Now let me run the tests") from what it found or decided."""

import re
from functools import cache

from kenning.model.conversation import WORK, Turn

#: Commentary is brief. A longer turn has something to say, however it starts.
_LONGEST_NARRATION = 600
#: What is longer than this is a report or a plan, whatever follows it.
_SHORTEST_REPORT = 800
#: A finding takes about this many words. "All tests pass" and "Found it" take fewer.
_FEWEST_WORDS_OF_A_FINDING = 9

_SENTENCE_END = r"(?<=[.!?:…])\s+|\n+|\s[—–-]\s"
_ANNOUNCEMENT = (
    r"(?i)(?:(?:ok|okay|good|great|perfect|now|next|first|then|finally|also|so)\b[,!]? )*"
    r"(?:let me|let['’]s|i['’]ll|i will|i need to|i want to|i['’]m going to"
    r"|i(?:['’]m| am) (?:now |also )?\w+ing|i (?:now )?have (?:all|a|the|every))\b"
    r"|(?:now|next)\b,? (?!i\b|it\b|we\b|the\b)"
)
_REASON = r"(?i)\b(?:because|since|so that|instead of|rather than|otherwise|due to)\b"


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    return tuple(map(re.compile, (_SENTENCE_END, _ANNOUNCEMENT, _REASON)))


def is_in_mid_work(turn: Turn, following: Turn | None) -> bool:
    """Whether an agent said this and then went on working, unlike an answer or a plan."""
    goes_on = following is not None and following.role in (WORK, "assistant")
    return goes_on and turn.role == "assistant" and len(turn.text) < _SHORTEST_REPORT


def is_narration(text: str) -> bool:
    """Whether words that an agent said in the middle of its work only announce or report steps.

    Don't ask this of an agent's last words before the person speaks: those are its answer.
    """
    if len(text) > _LONGEST_NARRATION:
        return False
    sentence_end, announcement, reason = _patterns()
    findings = (
        sentence
        for sentence in sentence_end.split(text)
        if not announcement.match(sentence) or reason.search(sentence)
    )
    return sum(len(sentence.split()) for sentence in findings) < _FEWEST_WORDS_OF_A_FINDING and (
        text.isascii() or len(text.encode()) < 2 * len(text)  # other scripts may have no spaces
    )
