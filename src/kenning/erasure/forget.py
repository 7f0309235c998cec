"""`forget`: hide a fact and the turns that made it, and leave files and teammates' words alone."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kenning.commit.change import Change, change
from kenning.commit.validators import ENTRY_VALIDATORS
from kenning.facts.fact_lookup import find_fact
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import Citation, Fact, Proposal, Redacted, Redaction, Source
from kenning.model.errors import NotFoundError
from kenning.model.identity import now
from kenning.operation import operation
from kenning.operation.linked_operations import link_detail
from kenning.store import pages
from kenning.store.redactions import last_asked, redacted_among, redactor_of
from kenning.store.redactor import is_said, trimmed
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines, storable
from kenning.text.wording import Phrase, is_distinctive, words_of
from kenning.workspace.workspace import Workspace


class Hidden(NamedTuple):
    """What a `forget` affected."""

    facts: list[str]
    #: The conversations in which turns are now hidden.
    sources: list[int]
    #: Pending proposals that said the same, and have left the inbox.
    proposals: list[str]
    #: Your other facts and proposals, whose quotes of a hidden turn have lost the claim.
    quotes: list[str]


class ForgetResult(NamedTuple):
    fact: Fact
    reached: Hidden
    #: Pages that hold the same words. Someone wrote those, so they are left as they are.
    pages_to_review: list[str]
    #: The lines of files that it cited. They are still recalled, so edit any that are wrong.
    lines_to_review: list[str]
    #: The commands that take it back.
    undo: list[str]


def _text(reply: ForgetResult, *, dry_run: bool = False) -> str:
    if not (reply.undo or any(reply.reached)):
        return f"{reply.fact.id} was forgotten already."
    lines = [f"{'Would forget' if dry_run else 'Forgot'} {reply.fact.id}."]
    for place, names in reply.reached._asdict().items():
        if names:
            lines.append(f"  {place}: {', '.join(map(str, names))}")
    if reply.pages_to_review:
        lines.append(f"These pages still say it: {', '.join(reply.pages_to_review)}")
    if reply.lines_to_review:
        lines.append(
            f"The lines that it cited are still recalled: {', '.join(reply.lines_to_review)}"
        )
    lines += [f"`{' && '.join(reply.undo)}` brings it back."] if reply.undo else []
    return "\n".join(lines)


@operation("forget", "batched", text=_text, is_located=False, takes_draft=False, served="write")
def forget(workspace: Workspace, id: str, *, dry_run: bool = False) -> ForgetResult:
    """Hide a fact and the turns that it was drawn from, also if they are added again.

    Files and teammates' evidence stay as they are. Nothing is deleted, and `undo` brings it back.
    To remove the text itself, use `erase`.

    Args:
        id: The fact's id. Unless --scope says otherwise, it may be in the global store.
        dry_run: List all that it would reach, and change nothing.
    """
    stores = workspace.stores(both_by_default=True)
    owner = next((store for store in stores if store.live.get(Fact, id)), None)
    if owner is None:
        hint = "See `kenning fact list`. Pages and sources can be removed or erased."
        raise NotFoundError("fact_not_found", f"there is no fact {id}", hint=hint)
    reached = Hidden([], [], [], [])
    undo = []
    redaction, link = None, None
    # A fact in the global store may have been drawn from a conversation in this project.
    for store in dict.fromkeys([owner, workspace]):
        with store.writing():
            redaction = redaction or redaction_of(store.live, find_fact(store.live, id))
            redaction = _with_originals(store.live, redaction)
            changes = list(forgetting(store.live, redaction, reached))
            if changes and not dry_run:
                entry = store.commit("forget", id, changes, detail=link, waived=ENTRY_VALIDATORS)
                link = link_detail(entry)
                undo.append(f"{store.location.program} undo {entry.id}")
    assert redaction
    fact = find_fact(owner.live, id)
    cited = [citation.place for citation in fact.citations if citation.turn_id is None]
    keys = {key for store in {owner, workspace} for key in pages_saying(store.live, redaction)}
    return ForgetResult(fact, reached, sorted(keys), cited, undo)


def redaction_of(view: View, claim: Fact | Proposal) -> Redaction:
    """Build the redaction that hides a claim and the turns that it cites."""
    turns = filter(is_said, cited_passages(view, claim))
    return Redaction(claim.id, claim.statement, tuple(turns))


def _with_originals(view: View, redaction: Redaction) -> Redaction:
    """Add the turns behind the facts that this one corrected, which would else count again."""
    passages = list(redaction.passages)
    replaced = [fact for fact in view.find(Fact) if fact.replaced_by]
    ids = [redaction.id]
    for id in ids:
        for original in replaced:
            if original.replaced_by == id and original.id not in ids:
                ids.append(original.id)
                passages += redaction_of(view, original).passages
    return redaction._replace(passages=tuple(dict.fromkeys(passages)))


def cited_passages(view: View, claim: Fact | Proposal) -> list[Redacted]:
    """The whole text of each turn and each range of lines that a claim cites."""
    passages = (_passage(view, citation) for citation in claim.citations)
    return list(dict.fromkeys(filter(None, passages)))


def _cited_turn(turns: Iterable[Turn], citation: Citation) -> Turn | None:
    named = [turn for turn in turns if turn.id == citation.turn_id]
    return min(named, key=lambda turn: turn.line != citation.lines[0], default=None)


def _passage(view: View, citation: Citation) -> Redacted | None:
    text, said_at = citation.quote or "", None
    if source := view.get(Source, citation.source_id):
        content = view.content(source.content_hash)
        if source.format != "conversation":
            first, last = citation.lines
            text = storable("\n".join(split_lines(decode(content).text)[first - 1 : last]))
        elif turn := _cited_turn(read_turns(content), citation):
            text, said_at = turn.text, turn.ts
    # A long quote was cut, perhaps within a word.
    quote = citation.quote if citation.quote and Phrase(citation.quote).is_in(text) else text
    return Redacted(citation.path, text, quote, citation.turn_id, said_at) if text else None


def forgetting(
    view: View, redaction: Redaction, reached: Hidden, *, by_teammate: bool = False
) -> Iterator[Change]:
    """Yield the changes that forget a fact, and record what they affect in `reached`.

    A teammate's forgetting never trims the evidence of this store's other facts and proposals.
    """
    if view.get(Redaction, redaction.id) is None:
        yield change(None, redaction)
        reached.sources.extend(
            source.id for source in redacted_among(view, view.find(Source, "id"), [redaction])
        )

    def evidence_left(claim: Fact | Proposal) -> tuple[Citation, ...]:
        if by_teammate or (isinstance(claim, Fact) and claim.shared_by):
            return claim.citations
        return tuple(_without_claim(view, citation, redaction) for citation in claim.citations)

    dropped = set()
    for proposal in view.find(Proposal, status="pending"):
        if _says(proposal.statement, redaction) or (
            not by_teammate and _rests_on(view, proposal, redaction)
        ):
            reached.proposals.append(proposal.id)
            dropped.update([proposal.statement, *(cited.quote for cited in proposal.citations)])
            reason = f"{redaction.id} was forgotten"
            yield change(proposal, proposal._replace(status="dropped", reason=reason))
        elif (citations := evidence_left(proposal)) != proposal.citations:
            reached.quotes.append(proposal.id)
            yield change(proposal, proposal._replace(citations=citations))
    for fact in view.find(Fact):
        if fact.status == "forgotten":
            continue
        # An earlier fact in the same words would still be recalled as of its own time.
        if fact.id == redaction.id or (
            fact.status != "active" and _says(fact.statement, redaction)
        ):
            reached.facts.append(fact.id)
            yield change(fact, fact._replace(status="forgotten", updated_at=now()))
            continue
        after = fact._replace(citations=evidence_left(fact))
        if fact.status == "disputed" and fact.disputed_by and fact.disputed_by in dropped:
            after = after._replace(status="active", disputed_by=None)
        if after != fact:
            reached.quotes.append(fact.id)
            yield change(fact, after)


def _says(statement: str, redaction: Redaction) -> bool:
    return words_of(statement) == words_of(redaction.statement) != []


def _rests_on(view: View, proposal: Proposal, redaction: Redaction) -> bool:
    """Whether a proposal's only evidence is the words that made the forgotten claim."""
    return bool(proposal.citations) and all(
        citation.quote and _without_claim(view, citation, redaction).quote is None
        for citation in proposal.citations
    )


def _without_claim(view: View, citation: Citation, redaction: Redaction) -> Citation:
    """Trim a quote of one of this store's own turns. Any other citation stays as it is."""
    if citation.turn_id is None or citation.quote is None:
        return citation
    source = view.get(Source, citation.source_id)
    if source is None or source.shared_by:
        return citation
    redactor = redactor_of((redaction,))
    content, asked = view.content(source.content_hash), last_asked(view, source)
    if not redactor.may_hide(decode(content).text + (asked.text if asked else "")):
        return citation
    turns = list(read_turns(content))
    if (turn := _cited_turn(turns, citation)) is None:
        return citation
    hidden = redactor.unquotable(turns, asked)[turns.index(turn)]
    return citation._replace(quote=trimmed(citation.quote, turn, hidden))


def pages_saying(view: View, redaction: Redaction) -> list[str]:
    """List the keys of the pages that hold a redaction's words."""
    texts = [redaction.statement, *(passage.quote for passage in redaction.passages)]
    phrases = [Phrase(text) for text in texts if is_distinctive(text)]
    return sorted(
        key
        for key, content in pages.contents(view, pages.all_keys(view))
        if any(phrase.is_in(decode(content).text) for phrase in phrases)
    )
