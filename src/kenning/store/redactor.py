"""Hide the passages of a conversation that state a forgotten fact. Files are never redacted.

Passages are matched by their words and not by position, so a redaction also holds for a copy or a
fork. Nothing moves: a hidden turn stays in place, with no text.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from kenning.model.citation import UNPLACED
from kenning.model.conversation import Turn
from kenning.model.entities import Redacted, Redaction
from kenning.text.wording import SENTENCE, Phrase, Stretch, is_distinctive, words_of

_NEGATED = re.compile(r"(?i)(?:\b(?:not|never|dont|stop|no longer)|n['\u2019]t)\s+$")
#: A sentence of the reply that has this share of a statement's terms restates it.
_RESTATED = 0.6
#: With fewer words than this besides what it restates, a reply says nothing else.
_FEWEST_OWN_WORDS = 8


def is_said(passage: Redacted) -> bool:
    """Whether a passage is a turn. A stored redaction may list file lines, which hide nothing."""
    return passage.turn_id not in (None, UNPLACED)


class Redactor:
    def __init__(self, redactions: Sequence[Redaction]) -> None:
        self._passages = [
            _Passage(redaction, passage)
            for redaction in redactions
            for passage in redaction.passages
            if is_said(passage)
        ]
        self._statements = [
            Phrase(redaction.statement)
            for redaction in redactions
            if is_distinctive(redaction.statement)
        ]

    def may_hide(self, text: str) -> bool:
        """A cheap test of whether a text may need redacting. It also works on raw JSON."""
        lowered = text.lower()
        phrases = self._statements + [passage.quote for passage in self._passages]
        return any(phrase.clue in lowered for phrase in phrases)

    def over_teammates_turns(self, turns: Sequence[Turn]) -> list[Turn]:
        """Hide only the very turns that were cited: the rest is the teammate's own evidence."""
        return [
            turn.blank if any(passage.is_cited(turn) for passage in self._passages) else turn
            for turn in turns
        ]

    def unquotable(self, turns: Sequence[Turn], asked: Turn | None = None) -> list[list[Stretch]]:
        """List each turn's ranges that state or restate a forgotten claim. See `trimmed`."""
        found: list[list[Stretch]] = []
        for turn, shown in zip(turns, self.over_turns(turns, asked), strict=True):
            if shown.text == turn.text:
                found.append([])
            elif cited := self._passages_in(turn):
                claims = [place for passage in cited for place in passage.claimed(turn.text)]
                found.append(claims or [(0, len(turn.text))])
            else:
                sentences = SENTENCE.finditer(turn.text)
                found.append([match.span() for match in sentences if match[0] not in shown.text])
        return found

    def over_turns(self, turns: Sequence[Turn], asked: Turn | None = None) -> list[Turn]:
        """Redact turns. `asked` is the user's last turn before them."""
        answered = self._passages_in(asked) if asked else []
        shown = []
        for turn in turns:
            cited = self._passages_in(turn)
            answered = cited if turn.role == "user" else answered
            text = "" if cited else self._without_repeats(turn, answered)
            shown.append(turn._replace(text=text) if text or not turn.text else turn.blank)
        return shown

    def is_restated_in(self, sentence: str) -> bool:
        """Whether a sentence restates a forgotten statement or quote."""
        return any(passage.is_restated(sentence) for passage in self._passages)

    def _passages_in(self, turn: Turn) -> list["_Passage"]:
        lowered = turn.text.lower()
        near = (passage for passage in self._passages if passage.quote.clue in lowered)
        return [passage for passage in near if passage.is_turn(turn)]

    def _without_repeats(self, turn: Turn, answered: Sequence["_Passage"]) -> str:
        text, lowered = turn.text, turn.text.lower()
        phrases = [passage.quote for passage in self._passages if passage.is_distinctive]
        if turn.role == "assistant":
            phrases += self._statements
        hidden = [
            (start, end)
            for phrase in phrases
            if phrase.clue in lowered
            for start, end in phrase.places(text)
            # A person who now says the opposite is not repeating it.
            if turn.role != "user" or not _NEGATED.search(text[max(0, start - 20) : start])
        ]
        if answered and turn.role == "assistant":
            for sentence in SENTENCE.finditer(text):
                if any(passage.is_restated(sentence[0]) for passage in answered):
                    hidden.append(sentence.span())
        if not hidden:
            return text
        rest = SENTENCE.sub(lambda part: "" if _touches(part.span(), hidden) else part[0], text)
        only_repeats = turn.role == "assistant" and len(words_of(rest)) < _FEWEST_OWN_WORDS
        return "" if only_repeats else rest.strip()


class _Passage:
    def __init__(self, redaction: Redaction, redacted: Redacted) -> None:
        self._redacted = redacted
        self._statement = redaction.statement
        self._whole = Phrase(redacted.text)
        self.quote = Phrase(redacted.quote)
        #: Words that aren't distinctive are hidden only where they were cited.
        self.is_distinctive = is_distinctive(redacted.quote)

    def is_cited(self, turn: Turn) -> bool:
        return turn.id == self._redacted.turn_id and self.is_turn(turn)

    def is_turn(self, turn: Turn) -> bool:
        redacted = self._redacted
        if self.quote.clue not in turn.text.lower():
            return False
        if words_of(turn.text) == self._whole.words:
            is_same = turn.id == redacted.turn_id or (
                redacted.said_at and turn.ts == redacted.said_at
            )
            return bool(is_same) or is_distinctive(redacted.text)
        return turn.id == redacted.turn_id and self.is_distinctive and self.quote.is_in(turn.text)

    def claimed(self, text: str) -> list[Stretch]:
        """Find the ranges of the cited turn that make the forgotten claim.

        A fact may quote a whole turn of which only one sentence is about it.
        """
        places = list(self.quote.places(text))
        stating = [
            sentence.span()
            for sentence in SENTENCE.finditer(text)
            if _touches(sentence.span(), places) and _restates(sentence[0], self._statement)
        ]
        return stating or places

    def is_restated(self, sentence: str) -> bool:
        return _restates(sentence, self._statement) or _restates(sentence, self._redacted.quote)


def _restates(sentence: str, original: str) -> bool:
    from kenning.text.terms import terms_of

    wanted = _terms_of_claim(original)
    return bool(wanted) and len(wanted.intersection(terms_of(sentence))) >= _RESTATED * len(wanted)


@lru_cache(maxsize=16)
def _terms_of_claim(original: str) -> frozenset[str]:
    from kenning.text.terms import query_terms

    return frozenset(query_terms(original))


def trimmed(quote: str, turn: Turn, unquotable: Sequence[Stretch]) -> str | None:
    """Cut a fact's quote of a turn down to the part that may still be shown.

    A quote has to be verbatim, so that is its longest run of sentences between the unquotable
    stretches, or None if there is none.
    """
    offset = max(turn.text.find(quote), 0)
    hidden = [(start - offset, end - offset) for start, end in unquotable]
    if not _touches((0, len(quote)), hidden):
        return quote
    runs, start = [], 0
    for sentence in SENTENCE.finditer(quote):
        if _touches(sentence.span(), hidden):
            runs.append(quote[start : sentence.start()].strip())
            start = sentence.end()
    longest = max([*runs, quote[start:].strip()], key=len)
    return longest if words_of(longest) else None


def _touches(stretch: Stretch, others: Iterable[Stretch]) -> bool:
    return any(start < stretch[1] and stretch[0] < end for start, end in others)
