"""List the sentences that a person typed, each with what it needs to be understood later."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kenning.facts.extraction import clauses, own_words
from kenning.facts.extraction.clauses import Sentence
from kenning.facts.extraction.cue_words import plain
from kenning.facts.extraction.offers import PICKED, offer_in
from kenning.model.conversation import Turn
from kenning.text.replies import ASSENT

#: A reply of no more words than this says little without its question.
_LONGEST_BARE_REPLY = 4
#: Fewer words than this may be the agent's by chance, or name one of its options.
_SHORTEST_COPY = 8
_ANSWERING = re.compile(rf"(?:{ASSENT}|no|nope|nah)\b")
_ASSENT = re.compile(
    rf"(?:(?:{ASSENT}|good|sense|please|lets|do|go|with|for|it|that|this|then|,)(?: |$))++"
)
_POINTING = re.compile(
    r"\b(?:(?:do|go with|go for|try|like) (?:it|that|this|so|those|both)(?: one| way| then)?"
    r"(?= ,| but| and| please|$)|(?:option|approach|alternative) [1-9a-f]\b"
    r"|the (?:first|second|third|last|former|latter)(?: one| option| approach)?(?= ,|$)"
    r"|your (?:suggestion|recommendation|approach|proposal))|^(?:i think )?[1-9a-f]\b(?= ,| is|$)"
)


class CandidateSentence(NamedTuple):
    """One sentence that may be worth keeping."""

    turn: Turn
    #: All that was typed in the turn, and this sentence's place there.
    typed: Sequence[Sentence]
    number: int
    #: Its range in the turn, without an errand that comes before or after it.
    start: int
    end: int
    #: The agent's last words before the turn.
    previous: Turn | None
    #: It says little without what it replies to.
    is_reply: bool = False
    #: The part of `previous` that it replies to, if that could be found.
    offer: str = ""

    @property
    def sentence(self) -> Sentence:
        return self.typed[self.number]

    @property
    def text(self) -> str:
        return self.turn.text[self.start : self.end]

    @property
    def is_answer(self) -> bool:
        """Whether the turn answers a question that the agent put in a form."""
        return self.turn.id.endswith((".answer", ".picked"))

    @property
    def is_assent(self) -> bool:
        return bool(self.offer) and bool(_ASSENT.fullmatch(plain(self.text)))

    @property
    def is_agents_words(self) -> bool:
        """Whether it is copied from the agent's message, which people do to object to it too."""
        words = plain(self.text)
        if self.previous is None or self.is_answer or len(words.split()) < _SHORTEST_COPY:
            return False
        return words in plain(self.previous.text)

    @property
    def is_refusal(self) -> bool:
        return self.turn.id.endswith(".reason")

    @property
    def follows_question(self) -> bool:
        return self.previous is not None and "?" in self.previous.text[-200:]


def candidates_in(turn: Turn, previous: Turn | None) -> list[CandidateSentence]:
    typed = list(clauses.sentences(turn.text, own_words.stretches(turn.text)))
    found = []
    for number, sentence in enumerate(typed):
        start, end = (sentence.start + at for at in clauses.without_errands(sentence.text))
        found.append(CandidateSentence(turn, typed, number, start, end, previous))
    if found and _is_reply(first := found[0]):
        offer = offer_in(previous.text, first.text) if previous else ""
        found[0] = first._replace(is_reply=True, offer=offer)
    return found


def prompts_in(turns: Sequence[Turn], previous: Turn | None) -> Iterator[tuple[Turn, Turn | None]]:
    """Pair each prompt with what the agent last said since the one before."""
    for turn in turns:
        if turn.role == "assistant":
            previous = turn
        elif turn.role == "user":
            yield turn, previous
            # Picked options and the words typed beside them answer the same question.
            previous = previous if turn.text.startswith(PICKED) else None


def _is_reply(candidate: CandidateSentence) -> bool:
    words = plain(candidate.text)
    said = plain(candidate.text[clauses.after_lead_in(candidate.text, 0) :]).split()
    if candidate.is_answer or _POINTING.search(words):
        return True
    if candidate.follows_question or candidate.is_refusal:
        return len(said) <= _LONGEST_BARE_REPLY
    return bool(_ANSWERING.match(words)) and len(said) <= _LONGEST_BARE_REPLY // 2
