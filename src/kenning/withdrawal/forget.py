"""`forget`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kenning.commit.change import Change, change
from kenning.commit.gates import ENTRY_GATES
from kenning.facts.lookup import find_fact
from kenning.model.conversation import read_turns
from kenning.model.entities import Citation, Fact, Proposal, Source, Veil, Veiled
from kenning.model.errors import NotFoundError
from kenning.model.identity import now
from kenning.operation import operation
from kenning.store import pages, sources
from kenning.store.veils import curtain_of, veiled_among
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines, storable
from kenning.text.wording import Phrase, is_distinctive, words_of
from kenning.workspace.workspace import Workspace


class Hidden(NamedTuple):
    """What was reached, by place."""

    facts: list[str]
    #: The sources in which passages are now hidden.
    sources: list[int]
    #: Pending proposals that said the same, and have left the inbox.
    proposals: list[str]
    #: Other facts and proposals that have lost their quote of a hidden passage.
    quotes: list[str]


class Forgotten(NamedTuple):
    fact: Fact
    reached: Hidden
    #: Pages that hold the same words. Someone wrote those, so they are left as they are.
    pages_to_review: list[str]
    #: The commands that take it back.
    undo: list[str]


def _text(reply: Forgotten) -> str:
    if not reply.undo:
        return f"{reply.fact.id} was forgotten already."
    lines = [f"Forgot {reply.fact.id}."]
    for place, names in reply.reached._asdict().items():
        lines += [f"  {place}: {', '.join(map(str, names))}"] if names else []
    if reply.pages_to_review:
        lines.append(f"These pages still say it: {', '.join(reply.pages_to_review)}")
    return "\n".join([*lines, f"`{' && '.join(reply.undo)}` brings it back."])


@operation("forget", "steps", text=_text, is_located=False, takes_draft=False, served="write")
def forget(workspace: Workspace, id: str) -> Forgotten:
    """Hide a fact and the passages that it was drawn from, also if they are added again.

    Nothing is deleted, and `undo` brings it back. To remove the text itself, use `erase`.

    Args:
        id: The fact's id. Unless --scope says otherwise, it may be in the global store.
    """
    stores = workspace.stores(both_by_default=True)
    owner = next((store for store in stores if store.live.get(Fact, id)), None)
    if owner is None:
        hint = "See `kenning fact list`. Pages and sources can be removed or erased."
        raise NotFoundError("fact_not_found", f"there is no fact {id}", hint=hint)
    reached = Hidden([], [], [], [])
    undo = []
    veil = None
    # A fact in the global store may have been drawn from a conversation in this project.
    for store in dict.fromkeys([owner, workspace]):
        with store.writing():
            veil = veil or veil_of(store.live, find_fact(store.live, id))
            if changes := list(forgetting(store.live, veil, reached)):
                entry = store.commit("forget", id, changes, waived=ENTRY_GATES)
                undo.append(f"{store.location.program} undo {entry.id}")
    assert veil
    fact = find_fact(owner.live, id)
    return Forgotten(fact, reached, _pages_saying(workspace.live, veil), undo)


def veil_of(view: View, claim: Fact | Proposal) -> Veil:
    passages = (_passage(view, citation) for citation in claim.citations)
    return Veil(claim.id, claim.statement, tuple(dict.fromkeys(filter(None, passages))))


def _passage(view: View, citation: Citation) -> Veiled | None:
    text, said_at = citation.quote or "", None
    if source := view.get(Source, citation.source_id):
        content = view.content(source.content_hash)
        if source.format != "conversation":
            first, last = citation.lines
            text = storable("\n".join(split_lines(decode(content).text)[first - 1 : last]))
        else:
            named = [turn for turn in read_turns(content) if turn.id == citation.turn_id]
            for turn in sorted(named, key=lambda turn: turn.line != citation.lines[0])[:1]:
                text, said_at = turn.text, turn.ts
    # A long quote was cut, perhaps within a word.
    quote = citation.quote if citation.quote and Phrase(citation.quote).is_in(text) else text
    return Veiled(citation.path, text, quote, citation.turn_id, said_at) if text else None


def forgetting(view: View, veil: Veil, reached: Hidden) -> Iterator[Change]:
    """The changes that forget a fact. `reached` is filled as they are worked out."""
    known = view.get(Veil, veil.id)
    if known is None:
        yield change(None, veil)
        for source in veiled_among(view, view.find(Source, "id"), [veil]):
            reached.sources.append(source.id)
            paths = sources.paths_that_held(view, source.id)
            if source.title != source.origin and not curtain_of((veil,)).over_file(
                source.title, paths
            ):
                yield change(source, source._replace(title=source.origin))
    dropped = set()
    for proposal in view.find(Proposal, status="pending"):
        if _says(proposal.statement, veil) or _rests_on(proposal, veil):
            reached.proposals.append(proposal.id)
            dropped.update([proposal.statement, *(each.quote for each in proposal.citations)])
            reason = f"{veil.id} was forgotten"
            yield change(proposal, proposal._replace(status="dropped", reason=reason))
        elif (citations := unquoted(proposal.citations, veil)) != proposal.citations:
            reached.quotes.append(proposal.id)
            yield change(proposal, proposal._replace(citations=citations))
    for fact in view.find(Fact):
        if (after := _fact_after(fact, veil, dropped)) != fact:
            (reached.facts if after.status == "forgotten" else reached.quotes).append(fact.id)
            yield change(fact, after)


def _fact_after(fact: Fact, veil: Veil, dropped: set[str | None]) -> Fact:
    if fact.status == "forgotten":
        return fact
    # An earlier fact in the same words would still be recalled as of its own time.
    if fact.id == veil.id or (fact.status != "active" and _says(fact.statement, veil)):
        return fact._replace(status="forgotten", updated_at=now())
    if fact.status == "disputed" and fact.disputed_by and fact.disputed_by in dropped:
        fact = fact._replace(status="active", disputed_by=None)
    return fact._replace(citations=unquoted(fact.citations, veil))


def _says(statement: str, veil: Veil) -> bool:
    return words_of(statement) == words_of(veil.statement) != []


def _rests_on(proposal: Proposal, veil: Veil) -> bool:
    """Whether all its evidence is what the fact quoted."""
    return bool(proposal.citations) and all(
        any(
            _is_near(citation, passage) and Phrase(citation.quote or "").is_in(passage.quote)
            for passage in veil.passages
        )
        for citation in proposal.citations
    )


def _is_near(citation: Citation, passage: Veiled) -> bool:
    is_there = (citation.path, citation.turn_id) == (passage.path, passage.turn_id)
    return is_there or is_distinctive(citation.quote or "")


def unquoted(citations: Iterable[Citation], *veils: Veil) -> tuple[Citation, ...]:
    """Those that quote a hidden passage keep only their place."""
    curtain = curtain_of(veils)

    def is_hidden(citation: Citation) -> bool:
        quote = citation.quote or ""
        if citation.turn_id is None:
            return curtain.over_file(quote, [citation.path]) != quote
        return curtain.may_hide(quote) and any(
            Phrase(each.quote).is_in(quote)
            for veil in veils
            for each in veil.passages
            if each.turn_id == citation.turn_id or is_distinctive(each.quote)
        )

    return tuple(each._replace(quote=None) if is_hidden(each) else each for each in citations)


def _pages_saying(view: View, veil: Veil) -> list[str]:
    texts = [veil.statement, *(each.quote for each in veil.passages)]
    phrases = [Phrase(text) for text in texts if is_distinctive(text)]
    return sorted(
        key
        for key, content in pages.contents(view, pages.all_keys(view))
        if any(phrase.is_in(decode(content).text) for phrase in phrases)
    )
