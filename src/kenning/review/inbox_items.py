"""Gather the waiting proposals into one item for each statement, and order those by worth."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from kenning.facts.comparison import compare, rough_keywords
from kenning.facts.plans import plan_of
from kenning.model.entities import CONFIDENT, Citation, Proposal
from kenning.recall.restatements import wording_of
from kenning.review.grounding import is_ungrounded
from kenning.text.wording import words_of

#: Two proposals say one thing if they share this much of what the lesser takes from their quote.
_SAME_STATEMENT = 0.5
#: Other words for one point share this much of the shorter statement, in at least so many terms.
_SAME_POINT, _FEWEST_SHARED = 0.6, 2
_MOST_COMPARED = 8
#: A turn id that is shorter than this is only a number within its conversation.
_SHORTEST_UNIQUE_ID = 8
_SAID_BEFORE = (
    r"(?i)\b(?:i(?:['’]ve| have)? (?:already |just )?(?:told you|asked you (?:not )?to)"
    r"|i already said|(?:as|like) i said|how many times|for the (?:second|third|last|\w+th) time"
    r"|you keep \w+ing)\b|^\W*(?:once )?again[,:]"
)


class InboxItem(NamedTuple):
    """One statement that waits."""

    #: The fact, if one was proposed, and otherwise the first page.
    proposal: Proposal
    #: The other proposals that were drawn from the same words.
    companions: list[Proposal]
    #: How often the person said it, in these words or others.
    times_said: int = 1
    #: The id of a waiting proposal, or a fact, in which they later said otherwise.
    overtaken_by: str | None = None


def grouped(proposals: Sequence[Proposal]) -> list[InboxItem]:
    """Group the fact and the pages that state one thing from the same words, keeping the order."""
    by_turn: dict[tuple[str, str | None], dict[str, Proposal]] = defaultdict(dict)
    for proposal in proposals:
        if proposal.is_fact or (proposal.session and not is_ungrounded(proposal)):
            for cited in proposal.citations:
                if cited.turn_id is not None:
                    by_turn[cited.path, cited.turn_id][proposal.id] = proposal
    groups = {proposal.id: [proposal] for proposal in proposals}
    for citing in by_turn.values():
        for one, other in combinations(citing.values(), 2):
            joined = [*groups[one.id], *groups[other.id]]
            # Two facts are two statements, even if one page covers both.
            has_one_fact = sum(member.is_fact for member in joined) <= 1
            if groups[one.id] is not groups[other.id] and has_one_fact and _say_one(one, other):
                groups |= {member.id: joined for member in joined}
    items: dict[str, InboxItem] = {}
    for proposal in proposals:
        first, *rest = sorted(groups[proposal.id], key=lambda member: not member.is_fact)
        items.setdefault(first.id, InboxItem(first, rest))
    return list(items.values())


def companions_of(proposal: Proposal, proposals: Sequence[Proposal]) -> list[Proposal]:
    """The others among `proposals` that are in one item with this one."""
    for item in grouped(proposals):
        members = [item.proposal, *item.companions]
        if any(member.id == proposal.id for member in members):
            return [member for member in members if member.id != proposal.id]
    return []


def _say_one(one: Proposal, other: Proposal) -> bool:
    """Whether two proposals quote the same words, and take the same point from them."""
    quotes = [
        f"{first.quote}\n{second.quote}"
        for first, second in product(one.citations, other.citations)
        if (first.path, first.turn_id) == (second.path, second.turn_id) and _overlap(first, second)
    ]
    plans = plan_of(one), plan_of(other)
    if not quotes or compare(plans[0].text, plans[1].text) == "changed":
        return False
    quoted = wording_of("\n".join(quotes)).terms
    first, second = (wording_of(f"{plan.title}\n{plan.text}").terms & quoted for plan in plans)
    return len(first & second) >= max(1, _SAME_STATEMENT * min(len(first), len(second)))


def _overlap(one: Citation, other: Citation) -> bool:
    """Whether two quotes of a turn have words in common: one is in the other, or runs into it."""
    first, second = (words_of(cited.quote or "") for cited in (one, other))
    size = min(3, len(first), len(second))
    runs = [
        {tuple(words[at : at + size]) for at in range(len(words) - size + 1)}
        for words in (first, second)
    ]
    return size > 0 and not runs[0].isdisjoint(runs[1])


def by_worth(
    proposals: Sequence[Proposal], outdated: Mapping[str, str] | None = None
) -> list[InboxItem]:
    """Group proposals, which come oldest first, and put those most worth deciding first.

    `outdated` gives, by a proposal's id, a fact in which the person later said otherwise.
    """
    heard = [proposal for proposal in proposals if _is_heard(proposal)]
    turns = {proposal.id: _turns(proposal) for proposal in heard}
    echoes = {id: set(own) for id, own in turns.items()}
    overtaken = dict(outdated or {})
    for earlier, later in _on_one_subject(heard):
        if compare(earlier.statement, later.statement) == "changed":
            overtaken[earlier.id] = later.id
        elif _make_one_point(earlier.statement, later.statement):
            echoes[later.id] |= turns[earlier.id]
    items = []
    for item in grouped(proposals):
        proposal = item.proposal
        times = len(echoes.get(proposal.id, ()))
        if times == 1 and any(re.search(_SAID_BEFORE, c.quote or "") for c in proposal.citations):
            times = 2
        items.append(
            item._replace(times_said=max(times, 1), overtaken_by=overtaken.get(proposal.id))
        )
    return sorted(items, key=_worth, reverse=True)


def _worth(item: InboxItem) -> tuple[float, ...]:
    proposal = item.proposal
    is_sure = not proposal.is_from_doubtful_prompt
    confidence = CONFIDENT if proposal.confidence is None else proposal.confidence
    is_corrective = proposal.kind in ("correction", "rule", "preference")
    # A choice or a remark that recurs is only worth more if it was worth something.
    is_repeated = item.times_said > 1 and is_sure and (is_corrective or confidence >= CONFIDENT)
    # Until these are decided, a fact is in dispute or someone's write has no effect.
    is_blocking = bool(proposal.conflicts_with) or proposal.draft is not None
    is_blocking |= proposal.origin in ("remember", "sync")
    return (
        item.overtaken_by is None,
        is_repeated and is_corrective,
        item.times_said if is_repeated else 0,
        is_blocking,
        is_sure,
        confidence,
    )


def _is_heard(proposal: Proposal) -> bool:
    """Whether an extractor drew it from a prompt."""
    is_extracted = proposal.is_fact and proposal.origin not in ("remember", "sync")
    return is_extracted and any(cited.role == "user" for cited in proposal.citations)


def _turns(proposal: Proposal) -> set[tuple[str | None, ...]]:
    """The prompts that it cites. A resumed or copied conversation repeats a turn with its id."""
    return {
        (cited.turn_id, None if len(cited.turn_id or "") >= _SHORTEST_UNIQUE_ID else cited.path)
        for cited in proposal.citations
        if cited.role == "user"
    }


def _on_one_subject(proposals: Iterable[Proposal]) -> Iterator[tuple[Proposal, Proposal]]:
    """Pair each proposal with the few earlier ones that share most of its keywords."""
    earlier: list[Proposal] = []
    having: dict[str, list[int]] = defaultdict(list)
    for proposal in proposals:
        words = sorted(rough_keywords(proposal.statement))
        shared = Counter(at for word in words for at in reversed(having[word]))
        for at, count in shared.most_common(_MOST_COMPARED):
            if 3 * count >= len(words):
                yield earlier[at], proposal
        for word in words:
            having[word].append(len(earlier))
        earlier.append(proposal)


def _make_one_point(one: str, other: str) -> bool:
    first, second = wording_of(one), wording_of(other)
    shared = first.terms & second.terms
    return (
        len(shared) >= _FEWEST_SHARED
        and not shared.isdisjoint(first.telling)
        and max(first.share_in(shared), second.share_in(shared)) >= _SAME_POINT
        and first.denies(shared) == second.denies(shared)
    )
