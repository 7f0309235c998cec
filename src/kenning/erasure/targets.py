"""Turn what a person asks to erase into an order: the entities to remove, and the text to ban."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kenning.erasure.forget import cited_passages, redaction_of
from kenning.erasure.store_history import Key, StoreHistory, key_of
from kenning.markdown.frontmatter import read_front_matter
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import KINDS, Fact, Page, Proposal, Revision, Root, Source
from kenning.model.erasure import ERASED, Mark
from kenning.model.errors import InvalidError
from kenning.pages.page_lookup import page_named
from kenning.store import sources
from kenning.store.database import Database
from kenning.store.erasure_filter import (
    line_mark,
    session_mark,
    statement_mark,
    string_mark,
    turn_mark,
)
from kenning.store.redactions import last_asked, redactor_of
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines
from kenning.text.wording import is_distinctive, sentences_in, words_of
from kenning.workspace.workspace import Workspace

#: So many of a document's lines are also sought inside other text, and by the final scan.
_SOUGHT_LINES = 8
_LONGEST_SOUGHT_LINE = 2000
#: A line of fewer words, such as a heading or an import, may well be written again by chance.
_FEWEST_WORDS = 6
_NO_PROSE = re.compile(r"\s*(?:#|import |from |use |using )")
_FEWEST_BYTES = 4
_FEWEST_DIGITS = 8
_OTHER_OWN_WORDS = "SQLite format 3 kenning assistant user-provided agent-observed source-grounded"


class ErasureOrder(NamedTuple):
    """What to erase. Only `removed` is particular to one store."""

    removed: set[Key]
    marks: set[Mark]


def order_for_claims(history: StoreHistory, ids: set[str]) -> ErasureOrder:
    """The order that erases facts and proposals, with the turns and lines that they cite."""
    claims = [claim for claim in history.claims if claim.id in ids]
    order = ErasureOrder({key_of(claim) for claim in claims}, set())
    order.marks.update(_wording_marks(claims))
    for claim in claims:
        for citation in claim.citations:
            order.marks.update(_sought([citation.quote or ""]))
    redactions = tuple(dict.fromkeys(redaction_of(history.live, claim) for claim in claims))
    for passage in (found for claim in claims for found in cited_passages(history.live, claim)):
        if passage.turn_id is not None:
            continue
        order.marks.update(_sought([passage.text]))
        lines = [line for line in split_lines(passage.text) if words_of(line)]
        chosen = list(filter(is_distinctive, lines)) or lines
        order.marks.update(line_mark(line, passage.path) for line in chosen)
    redactor = redactor_of(redactions)
    for source in history.sources.values():
        if source.format == "conversation":
            turns = list(read_turns(history.content(source)))
            shown = redactor.over_turns(turns, last_asked(history.live, source))
            for turn, left in zip(turns, shown, strict=True):
                if turn.text and not left.text:
                    order.marks.add(turn_mark(turn))
                if turn != left and turn.role == "assistant":
                    echoes = set(sentences_in(turn.text)) - set(sentences_in(left.text))
                    order.marks.update(_sought(filter(redactor.is_restated_in, echoes)))
    return order


def linked_claims(histories: Sequence[StoreHistory], id: str) -> set[str]:
    """The ids of a fact and of the proposals that it came from, in whichever store each is."""
    links = [
        proposal
        for history in histories
        for proposal in history.states(Proposal)
        if proposal.fact_id
    ]
    ids = {id, *(proposal.fact_id or id for proposal in links if proposal.id == id)}
    return ids | {proposal.id for proposal in links if proposal.fact_id in ids}


def order_for_page(history: StoreHistory, page_id: str) -> ErasureOrder:
    versions = [page for page in history.states(Page) if page.id == page_id]
    order = ErasureOrder({("page", page_id)}, set(_content_marks(history, versions)))
    lines = [line for version in versions for line in _lines(history, version)]
    surviving = [document for document in history.documents if document.id != page_id]
    order.marks.update(_own_marks(history, lines, [], surviving))
    return order


def order_for_sources(history: StoreHistory, ids: set[int], paths: set[str]) -> ErasureOrder:
    """The order that erases sources, all that `paths` held, and the claims that cite only them."""
    revisions = history.states(Revision)
    elsewhere = {revision.source_id for revision in revisions if revision.path not in paths}
    ids = ids | {revision.source_id for revision in revisions if revision.path in paths} - elsewhere
    gone = [source for source in history.sources.values() if source.id in ids]
    claims = history.claims
    latest = {claim.id: claim for claim in claims}.values()
    resting = {
        claim.id
        for claim in latest
        if claim.citations and all(citation.source_id in ids for citation in claim.citations)
    }
    claims = [claim for claim in claims if claim.id in resting]
    placed = [revision for revision in revisions if revision.path in paths]
    roots = [root for root in history.states(Root) if root.id in paths]
    order = ErasureOrder({*map(key_of, [*gone, *claims, *placed, *roots])}, set())
    order.removed.update(
        ("session", id) for id in {*paths, *(source.session for source in gone)} if id
    )
    order.marks.update(Mark("origin", path) for path in paths)
    order.marks.update(_content_marks(history, gone))
    surviving = [source for source in history.sources.values() if source.id not in ids]
    sessions = {source.session for source in gone} - {source.session for source in surviving}
    order.marks.update(session_mark(session) for session in sessions if session)
    transcripts = [history.content(source) for source in gone if source.format == "conversation"]
    # A fork that stays in the store keeps the turns that it shares.
    turns = {
        turn_mark(turn) for content in transcripts for turn in read_turns(content) if turn.text
    }
    for source in surviving:
        if turns and source.format == "conversation":
            turns.difference_update(map(turn_mark, read_turns(history.content(source))))
    order.marks.update(turns)
    lines = [line for source in gone for line in _lines(history, source)]
    said = [
        text for claim in claims for text in (claim.statement, *(c.quote for c in claim.citations))
    ]
    order.marks.update(_own_marks(history, lines, list(filter(None, said)), surviving))
    return order


def paths_of(history: StoreHistory, source: Source) -> set[str]:
    """The paths that are erased with a source. A file's old version has none."""
    held = {
        revision.path for revision in history.states(Revision) if revision.source_id == source.id
    }
    if source.format == "conversation":
        return held
    anywhere = View(history.live.database)
    standing = {path: sources.current_at(anywhere, path) for path in held}
    return {path for path, now in standing.items() if not now or source in now}


def _wording_marks(claims: Iterable[Fact | Proposal]) -> Iterator[Mark]:
    for claim in claims:
        # A change's statement only names the commands that were staged.
        if isinstance(claim, Fact) or claim.is_fact:
            yield statement_mark(claim.statement)
            yield from _sought([claim.statement])


def _sought(texts: Iterable[str]) -> Iterator[Mark]:
    """Yield marks for the distinctive texts. Others are removed only where they are known to be."""
    for text in texts:
        if is_distinctive(text.replace(ERASED, "")):
            yield string_mark(text.strip().strip(".!,;:#>*-").strip())


def _content_marks(history: StoreHistory, documents: Iterable[Source | Page]) -> Iterator[Mark]:
    for document in documents:
        if isinstance(document, Source) or any(map(is_distinctive, _lines(history, document))):
            yield Mark("content", document.content_hash)


def _own_marks(
    history: StoreHistory, lines: list[str], said: list[str], surviving: Iterable[Source | Page]
) -> Iterator[Mark]:
    """Yield marks for the lines and statements that no surviving document has too."""
    own = {line_mark(line): line for line in lines if is_distinctive(line.replace(ERASED, ""))}
    surviving = list({document.content_hash: document for document in surviving}.values())
    for document in surviving:
        for line in _lines(history, document):
            own.pop(line_mark(line), None)
    unusual = {mark: line for mark, line in own.items() if not _is_commonplace(line)}
    longest = sorted(
        (line for line in own.values() if len(line) <= _LONGEST_SOUGHT_LINE),
        key=lambda line: (_is_commonplace(line), -len(line)),
    )
    prose = [line for line in longest if not (_is_commonplace(line) and _NO_PROSE.match(line))]
    sought = set(_sought([*prose[:_SOUGHT_LINES], *said]))
    for document in surviving:
        if not sought:
            break
        text = string_mark("\n".join(_lines(history, document))).text
        sought = {mark for mark in sought if mark.text not in text}
    yield from unusual
    yield from sought


def _is_commonplace(line: str) -> bool:
    return len(words_of(line)) < _FEWEST_WORDS


def _lines(history: StoreHistory, document: Source | Page) -> list[str]:
    content = history.content(document)
    if isinstance(document, Source) and document.format == "conversation":
        return [line for turn in read_turns(content) for line in split_lines(turn.text)]
    text = decode(content).text
    if isinstance(document, Source):
        return split_lines(text)
    front = read_front_matter(text)
    return [front.text("summary") or "", *split_lines(text[front.body_start :])]


def text_mark(text: str, database: Database) -> Mark:
    """The mark for `--text`. A string that no scan could ever find absent is refused."""
    mark = string_mark(text)
    hint = "Give more of the text around it."
    is_number = re.fullmatch("[0-9a-f]*", mark.text) is not None
    if len(mark.text.encode(errors="replace")) < (_FEWEST_DIGITS if is_number else _FEWEST_BYTES):
        message = "the text is so short that it would also be found in hashes and other words"
        raise InvalidError("invalid_input", message, hint=hint)
    fields = [field for kind in (*KINDS.values(), Turn) for field in kind._fields]
    own_words = [ERASED, _OTHER_OWN_WORDS, *fields, *database.tables().values()]
    if mark.text in string_mark("\1".join(own_words)).text:
        raise InvalidError("invalid_input", "the text is part of the store's own format", hint=hint)
    return mark


def orders_for(
    stores: Sequence[Workspace], histories: Sequence[StoreHistory], id: str
) -> list[ErasureOrder]:
    """One order for each store, or none if nothing has that id.

    A source number, key or path is looked up in the first store.
    """
    if any(claim.id == id for history in histories for claim in history.claims):
        ids = linked_claims(histories, id)
        return [order_for_claims(history, ids) for history in histories]
    store, history = stores[0], histories[0]
    kind, _, name = id.partition(":")
    kind, name = (kind, name) if kind in ("page", "source") else ("", id)
    page = _page(history, name) if kind != "source" else None
    source = _source(store, history, name) if kind != "page" else None
    if page and source:
        hint = f"Say page:{name} or source:{name}."
        raise InvalidError("invalid_input", f"{name} is both a page and a source", hint=hint)
    if page:
        return [
            order_for_page(history, page.id),
            *(ErasureOrder(set(), set()) for _ in histories[1:]),
        ]
    if source is None:
        return []
    paths = paths_of(history, source)
    orders = [order_for_sources(history, {source.id}, paths)]
    for other in histories[1:]:
        # The global store has its own copy of what a fact there quotes.
        origins = {store.location.on_disk(path) for path in paths}
        copies = {source.id for source in other.sources.values() if source.origin in origins}
        held = {
            revision.path for revision in other.states(Revision) if revision.source_id in copies
        }
        orders.append(order_for_sources(other, copies, held | origins))
    return orders


def _page(history: StoreHistory, name: str) -> Page | None:
    """Find a page by its id, key or name, even if it has been removed or renamed."""
    past = (page for page in reversed(history.states(Page)) if history.live.holds(page))
    named = (page for page in past if name in (page.id, page.key, page.name))
    return page_named(history.live, name) or next(named, None)


def _source(store: Workspace, history: StoreHistory, name: str) -> Source | None:
    for source in history.sources.values():
        if name.removeprefix("sha256:") in (str(source.id), source.content_hash):
            return source
    path = store.location.tracked(store.path(name))
    held = [revision for revision in history.states(Revision) if revision.path == path]
    latest = sources.head(history.live, path) or (held[-1] if held else None)
    return history.sources.get(latest.source_id) if latest else None
