"""The results of extracting facts from a conversation."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kenning.model.conversation import Turn

FindingKind = Literal["rule", "preference", "decision", "correction", "note"]
#: The confidence of a question, a doubt or a complaint, which disputes no fact.
DOUBTFUL = 0.3
#: The classifier's progress is kept under this name. Under a new one, all is read again.
LOCAL_PROGRESS = "classifier"


class Finding(NamedTuple):
    """A statement worth remembering, with the quote that supports it."""

    statement: str
    #: The words of the turn that it rests on, exactly as they stand there.
    quote: str
    kind: FindingKind
    #: The person asked for it to be remembered.
    is_explicit: bool = False
    #: It is about the person, in whatever project.
    is_personal: bool = False
    #: How likely it is to be worth keeping, from 0 to 1, if the extractor can tell.
    confidence: float | None = None
    #: The agent's turn that it replies to, and the words there without which it means nothing.
    offer: tuple[Turn, str] | None = None
    #: It counts only if it repeats or reverses what was said before.
    is_faint: bool = False


class Extracted(NamedTuple):
    """The findings in a run of turns, and counts of the rejected candidates."""

    findings: list[tuple[Turn, Finding]]
    #: How many candidates were turned down, by reason, such as "question" or "pasted text".
    dropped: Counter[str]
    faint: Sequence[tuple[Turn, Finding]] = ()
