"""Turn ranked passages into items, with their author, date, place and evidence's freshness."""

import heapq
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from kenning.mirrors.index.index_schema import Excerpt, Shape, position_of
from kenning.mirrors.index.searcher import Hit, Searcher
from kenning.model.citation import PresentText, RecalledCommit
from kenning.model.commits import Unmerged
from kenning.model.conversation import Turn
from kenning.model.entities import Citation, Fact, Page, Source
from kenning.model.records import Literal, NamedTuple
from kenning.recall.fusion import MatchSignals
from kenning.recall.handles import citation_handle, page_handle, turn_handle
from kenning.recall.query import RecallQuery
from kenning.recall.ranking import Candidate, ranked
from kenning.recall.reasons import Reason, reasons_for
from kenning.sources.freshness import CheckedCitation, Freshness, FreshnessChecker, worst
from kenning.store.attachments import Judgment
from kenning.store.redactions import recallable_hits
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.pages.page_evidence import PageCitation
    from kenning.sources.recovery import RecoveringChecker

#: What is left of an item's score once its evidence no longer stands.
STALE = {"changed": 0.5, "missing": 0.4}

_PLACES_NAMED = 3
_LONGEST_QUOTE = 600
_SPEAKERS = ("user", "assistant")

CodeSince = Literal["rewritten", "deleted"]
HowOutdated = Literal["rejected", "replaced", "expired", "refused", "rewound"]


class EpisodeSummary(NamedTuple):
    """The piece of work that a turn is part of."""

    handle: str
    title: str
    started_at: str
    ended_at: str
    branch: str | None
    files: list[str]
    #: How many turns it has, less commands, edits and narration.
    turns: int
    #: Which of all its turns this one is, counting from 1.
    turn: int = 0
    #: The commits that it made.
    commits: list[RecalledCommit] | None = None
    #: Set if most of the code that it wrote is no longer in the project.
    code_since: CodeSince | None = None


class Item(NamedTuple):
    type: Literal["fact", "page", "source"]
    id: str
    title: str
    text: str
    date: str | None
    #: For a source, the first one locates the passage or turn.
    citations: tuple[Citation, ...]
    freshness: Freshness | None
    #: Who said or wrote it, where that is known.
    author: str | None
    #: Where the text stands, as `path:lines`.
    place: str | None
    scope: str
    score: float
    #: Set on a fact that is disputed, with the newer words that speak against it.
    status: Literal["disputed"] | None = None
    disputed_by: str | None = None
    #: Set on a passage that says what this fact has since replaced.
    replaced_by: str | None = None
    #: For a spoken turn, a number that is one more than that of the turn before it.
    position: int | None = None
    #: For a piece of a long turn, which it is, counting from 1.
    piece: int | None = None
    reasons: list[Reason] | None = None
    commit: RecalledCommit | None = None
    #: What `read` takes to open it.
    handle: str = ""
    #: Set on a passage that no longer holds. `replaced_by` then names the fact that does, if any.
    outdated: HowOutdated | None = None
    #: The sentences that no longer hold, if the rest of the passage still does.
    outdated_sentences: list[str] | None = None
    #: Set on the turns of an episode that is given as one.
    episode: EpisodeSummary | None = None
    #: The handle of a later episode or commit on this subject that says that it changes something.
    changed_by: str | None = None
    #: How near it is to the query in meaning, if a model was asked. An answer has about 0.8.
    similarity: float | None = None
    #: What stands today in place of evidence that has changed.
    now: list[PresentText] | None = None
    #: Set on a turn that a confident proposal quotes: its statement, which nobody has confirmed.
    unconfirmed: str | None = None
    #: Set if it comes from work that hasn't reached the caller's branch.
    unmerged: Unmerged | None = None

    @property
    def is_abandoned(self) -> bool:
        return self.unmerged is not None and self.unmerged.is_abandoned

    @property
    def part(self) -> str | None:
        """For a passage of a document: its page, slide, sheet, section or cell."""
        return self.citations[0].part if self.type == "source" and self.citations else None

    @property
    def is_turn(self) -> bool:
        """Whether it is part of an episode: something said or done, or a commit."""
        return self.type == "source" and self.citations[0].turn_id is not None


def items(
    workspace: Workspace, searcher: Searcher, question: RecallQuery, *, is_explained: bool = False
) -> Iterator[Item]:
    """Yield the items that match a query, lazily and best first."""
    candidates = ranked(workspace.view, searcher, question)
    return _items_of(workspace, searcher, question, candidates, is_explained)


def items_of_hits(
    workspace: Workspace, searcher: Searcher, question: RecallQuery, hits: Sequence[Hit]
) -> Iterator[Item]:
    """Make items of those hits that may be shown, with the index's own scores."""
    owners = recallable_hits(workspace.view, [hit.version for hit in hits], searcher.operation)
    candidates = (
        Candidate(hit.score, hit, *owners[hit.version], MatchSignals(hit.score), Judgment())
        for hit in hits
        if hit.version in owners
    )
    return _items_of(workspace, searcher, question._replace(embedding=None), candidates, False)


def _items_of(
    workspace: Workspace,
    searcher: Searcher,
    question: RecallQuery,
    candidates: Iterable[Candidate],
    is_explained: bool,
) -> Iterator[Item]:
    """Staleness only lowers a score, so cited files are read as late as can be."""
    builder = _Builder(workspace)
    commit_notes = None
    long_commits = set()
    waiting: list[tuple[float, int, Item]] = []
    for order, candidate in enumerate(candidates):
        while waiting and -waiting[0][0] >= candidate.score:
            yield heapq.heappop(waiting)[2]
        excerpt = searcher.excerpt(candidate.hit)
        if excerpt.role == "commit" and excerpt.piece:
            if candidate.hit.place in long_commits:
                continue
            long_commits.add(candidate.hit.place)
            excerpt = _whole_message(searcher, candidate.hit.place)
        item = builder.build(candidate, excerpt)
        if excerpt.role == "commit":
            if commit_notes is None:
                from kenning.recall.commit_notes import CommitNotes

                commit_notes = CommitNotes(workspace.view, searcher, question)
            if commit_notes.is_copy(excerpt):
                continue
            commit = commit_notes.describe(excerpt)
            item = item._replace(commit=commit, handle=commit.hash)
        staleness = STALE.get(item.freshness or "", 1)
        score = candidate.score * staleness
        if question.embedding:
            item = item._replace(similarity=question.embedding.similarity(candidate.hit))
        if is_explained:
            item = item._replace(reasons=reasons_for(searcher, question, candidate, staleness))
        heapq.heappush(waiting, (-score, order, item._replace(score=round(score, 4))))
    while waiting:
        yield heapq.heappop(waiting)[2]


def _whole_message(searcher: Searcher, place: int) -> Excerpt:
    """Join the pieces of a long commit message."""
    parts = sorted(map(searcher.excerpt, searcher.at([place], [])), key=lambda part: part.piece)
    return parts[0]._replace(text=joined([part.text for part in parts]), piece=0)


def joined(pieces: Sequence[str]) -> str:
    """Join consecutive pieces of one turn, without the ellipses that marked the cuts."""
    text = pieces[0]
    for piece in pieces[1:]:
        text = f"{text.removesuffix('…')}\n{piece.removeprefix('…')}"
    return text


def item_of_fact(workspace: Workspace, fact: Fact) -> Item:
    scope, statement = workspace.location.scope, _masked(fact.text)
    item = Item("fact", fact.id, "", statement, None, (), None, None, None, scope, 0)
    return _Builder(workspace).fact(item, fact)


def item_of_turn(scope: str, source: Source, turn: Turn) -> Item:
    """Make an item of a turn that no search has found. Its text must be masked already."""
    cited = Citation(source.id, source.origin, (turn.line, turn.line), None, turn.id, turn.role)
    return Item(
        type="source",
        id=str(source.id),
        title=source.title,
        text=turn.text,
        date=turn.ts or source.created_at,
        citations=(cited,),
        freshness=None,
        author=_author(turn.speaker or turn.role, source.shared_by),
        place=cited.place,
        scope=scope,
        score=0.0,
        handle=turn_handle(scope, source.id, turn.line),
    )


def _masked(text: str) -> str:
    """Mask the rare statement that isn't from the index, which is masked already."""
    from kenning.text.secrets import mask_statement

    return mask_statement(text)


def _quoted(fact: Fact) -> Iterator[str]:
    """Give the words behind a decision that an agent put in its own, so a reader can judge it."""
    if fact.rationale and not fact.verified:
        said = [cited for cited in fact.citations if cited.role in _SPEAKERS and cited.quote]
        for cited in said[-_PLACES_NAMED:]:
            words = one_line(_masked(cited.quote or ""), _LONGEST_QUOTE)
            yield f'The {cited.role} said: "{words}"'


class _Builder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._view = workspace.view
        self._checker = FreshnessChecker(workspace.view, workspace.location)
        self._passages = FreshnessChecker(workspace.view, workspace.location, of_passages=True)
        self._page_evidence: dict[str, list[PageCitation]] = {}

    @cached_property
    def _recovering(self) -> "RecoveringChecker":
        from kenning.sources.recovery import RecoveringChecker

        return RecoveringChecker(self._view, self._workspace.location)

    def build(self, candidate: Candidate, excerpt: Excerpt) -> Item:
        scope = self._workspace.location.scope
        item = Item(
            "source", candidate.entity, "", excerpt.text, None, (), None, None, None, scope, 0
        )
        if candidate.kind == "source" and (source := self._passages.source(int(candidate.entity))):
            is_turn = candidate.hit.shape == Shape.TURN
            position = position_of(candidate.hit.place) + 1 if is_turn else None
            item = item._replace(position=position, piece=excerpt.piece or None)
            return self._source(item, source, excerpt)
        document = self._view.document(candidate.kind, candidate.entity)
        if isinstance(document, Fact):
            return self.fact(item, document)
        assert isinstance(document, Page)
        return self._page(item, document, excerpt)

    def fact(self, item: Item, fact: Fact) -> Item:
        fact = self._workspace.branches.as_seen(fact)
        checks = [self._checker.check(citation) for citation in fact.citations]
        claim = fact.provenance in ("user-provided", "hypothesis") and not fact.verified
        author = f"{fact.author} ({fact.provenance}, unverified)" if claim else fact.author
        if fact.shared_by:
            author = f"shared by {fact.shared_by}" + ("" if fact.verified else ", unverified")
        if not self._workspace.location.is_confirmed:
            author = "from a copied store, unverified"
        return item._replace(
            type="fact",
            title=fact.kind,
            text="\n".join([item.text, *_quoted(fact)]),
            date=fact.valid_from or fact.updated_at,
            status="disputed" if fact.status == "disputed" else None,
            disputed_by=_masked(fact.disputed_by) if fact.disputed_by else None,
            citations=tuple(check.citation for check in checks),
            freshness=worst(checks),
            now=self._checker.present_texts(checks),
            author=author,
            place=_places(checks),
            handle=fact.id,
            unmerged=self._workspace.branches.of_fact(fact),
        )

    def _page(self, item: Item, page: Page, excerpt: Excerpt) -> Item:
        from kenning.pages.page_evidence import check_entries, entries_of
        from kenning.store import pages, shares

        described = pages.describe(self._view, page.id)
        if page.id not in self._page_evidence:
            entries = entries_of(described)
            self._page_evidence[page.id] = check_entries(self._view, self._recovering, entries)
        cited = self._page_evidence[page.id]
        checks = [citation.check for citation in cited if citation.check]
        freshness = worst(checks)
        file = os.path.normpath(self._workspace.folder.path_of(page.key))
        provenance = ", ".join(described.provenance)
        if "user-provided" in described.provenance:
            provenance += ", unverified"  # any file can say that of itself
        if any(citation.is_unchecked for citation in cited):
            provenance += ", evidence not checked"
            freshness = freshness if freshness in STALE else None
        own = Citation(0, self._workspace.location.tracked(file), excerpt[1:3])
        return item._replace(
            type="page",
            id=described.slug,
            title=described.title,
            date=page.updated_at,
            citations=tuple(citation.shown for citation in cited if citation.check),
            freshness=freshness,
            now=self._recovering.present_texts(checks),
            author=_author(provenance, shares.teammate_of(self._view, page)),
            place=own.place,
            handle=page_handle(item.scope, described.slug, excerpt.first_line),
        )

    def _source(self, item: Item, source: Source, excerpt: Excerpt) -> Item:
        turn = {"turn_id": excerpt.turn_id, "role": excerpt.role}
        stored = Citation(source.id, source.origin, excerpt[1:3], None, **turn)
        citation, freshness = self._passages.check_where_held(stored)
        # A handle opens the snapshot, so it has the snapshot's lines.
        opened = citation._replace(lines=stored.lines)
        title = source.title if source.title != source.origin else citation.path
        return item._replace(
            title=title if excerpt.heading in (None, title) else f"{title} › {excerpt.heading}",
            date=excerpt.said_at or source.created_at,
            citations=(citation,),
            freshness=freshness,
            now=self._passages.present_texts([CheckedCitation(citation, freshness)]),
            author=_author(excerpt.speaker or excerpt.role, source.shared_by),
            place=citation.place,
            handle=citation_handle(
                item.scope, opened, has_moved=opened != citation, piece=excerpt.piece
            ),
            unmerged=self._workspace.branches.of_excerpt(source, excerpt),
        )


def _author(said: str | None, teammate: str | None) -> str | None:
    return ", ".join(filter(None, [teammate and f"shared by {teammate}", said])) or None


def _places(checks: list[CheckedCitation]) -> str | None:
    """Name the first few cited places, stale ones first, since a reader must look at those."""
    ordered = sorted(checks, key=lambda check: check.freshness not in STALE)
    more = [f"{len(checks) - _PLACES_NAMED} more"] if len(checks) > _PLACES_NAMED else []
    return ", ".join([check.citation.place for check in ordered[:_PLACES_NAMED]] + more) or None
