"""`tidy`: retire the facts that repeat others, or that only mattered within a conversation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.commit.change import change
from kenning.facts.comparison import compare, keywords
from kenning.facts.extraction.trivia import passing_words
from kenning.facts.fact_lookup import distinct, find_fact
from kenning.facts.statement_index import index_keys
from kenning.model.entities import Fact
from kenning.model.identity import now
from kenning.operation import CliOption, operation
from kenning.store import facts
from kenning.workspace.workspace import Workspace


class Duplicate(NamedTuple):
    id: str
    statement: str
    #: The fact that stays, and its statement.
    of: str
    kept: str


class TrivialFact(NamedTuple):
    id: str
    statement: str
    #: The words that tie it to a moment.
    because: str


class TidyResult(NamedTuple):
    duplicates: list[Duplicate]
    trivia: list[TrivialFact]
    applied: bool


def _text(tidied: TidyResult) -> str:
    lines = []
    for duplicate in tidied.duplicates:
        lines += [
            f"duplicate {duplicate.id}  {duplicate.statement}",
            f"       of {duplicate.of}  {duplicate.kept}",
        ]
    lines += [f"trivia    {id}  {statement}  ({words!r})" for id, statement, words in tidied.trivia]
    if not lines:
        return "Nothing to tidy."
    advice = "`kenning undo` brings them back." if tidied.applied else "--apply retires these."
    return "\n".join([*lines, advice])


@operation("tidy", "batched", text=_text, is_located=False, served="admin")
def tidy(
    workspace: Workspace,
    *,
    apply: bool = False,
    keep: Annotated[Sequence[str], CliOption(metavar="ID")] = (),
) -> TidyResult:
    """Find duplicate facts, and facts about the passing state of a conversation.

    Of duplicates the longest stays, and gets the others' evidence. A reversal or a changed value is
    never a duplicate, and what a person has verified is never trivia.

    Args:
        apply: Retire them. Otherwise they are only listed.
        keep: A fact to leave as it is.
    """
    protected = {find_fact(workspace.view, id).id for id in keep}
    before = {fact.id: fact for fact in facts.current(workspace.view) if fact.status == "active"}
    trivia = [
        TrivialFact(fact.id, fact.statement, words)
        for fact in before.values()
        if fact.id not in protected
        and not fact.verified
        and (words := passing_words(fact.statement))
    ]
    time = now()
    after = {trivial.id: before[trivial.id]._replace(status="forgotten") for trivial in trivia}
    duplicates = []
    remaining = [fact for fact in before.values() if fact.id not in after]
    for kept, repeat in _repeats(remaining, protected):
        duplicates.append(Duplicate(repeat.id, repeat.statement, kept.id, kept.statement))
        after[kept.id] = _with_repeat(after.get(kept.id, kept), repeat)
        after[repeat.id] = repeat._replace(status="superseded", replaced_by=kept.id, valid_to=time)
    changes = [
        change(before[id], fact._replace(updated_at=time))
        for id, fact in after.items()
        if fact != before[id]
    ]
    if apply and changes:
        workspace.commit("tidy", f"{len(duplicates) + len(trivia)} fact(s)", changes)
    return TidyResult(duplicates, trivia, apply)


def _repeats(known: list[Fact], protected: set[str]) -> Iterator[tuple[Fact, Fact]]:
    """Yield (kept, repeat) pairs, where the kept fact says all that the repeat does."""
    staying: dict[str, list[Fact]] = defaultdict(list)
    for fact in sorted(known, key=lambda fact: (-len(fact.statement), fact.created_at)):
        words = index_keys(fact.statement)
        # A fact that covers it has every word of it, and so has its rarest.
        nearest = min((staying[word] for word in words if staying[word]), key=len, default=[])
        kept = next((other for other in nearest if _covers(other, fact)), None)
        if kept and fact.id not in protected:
            yield kept, fact
        else:
            for word in words:
                staying[word].append(fact)


def _covers(longer: Fact, other: Fact) -> bool:
    if (longer.expires_at or "9") < (other.expires_at or "9"):
        return False
    if compare(longer.statement, other.statement) != "same":
        return False
    # What a person stood behind mustn't lend their word to more than they said.
    would_vouch = other.verified and not longer.verified
    return not would_vouch or (
        compare(other.statement, longer.statement) == "same"
        and keywords(longer.statement) <= keywords(other.statement)
        and len(longer.statement.split()) <= len(other.statement.split()) + 2
    )


def _with_repeat(kept: Fact, repeat: Fact) -> Fact:
    is_vouched = repeat.verified and not kept.verified
    is_promoted = repeat.kind in facts.STANDING_KINDS and kept.kind not in facts.STANDING_KINDS
    takes_kind = is_vouched or (is_promoted and repeat.verified == kept.verified)
    return kept._replace(
        statement=repeat.statement if is_vouched else kept.statement,
        citations=distinct(kept.citations, repeat.citations),
        verified=kept.verified or repeat.verified,
        provenance=repeat.provenance if is_vouched else kept.provenance,
        kind=repeat.kind if takes_kind else kept.kind,
    )
