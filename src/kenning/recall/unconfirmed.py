"""Put confident proposals to use before anyone has reviewed them.

A proposal is never an item of its own. It marks the turn that it quotes and raises that turn's
score, so it reaches only a reader who may see the turn, and only as something that was said.
"""

import heapq
import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cached_property
from itertools import chain, islice

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Clause, Within
from kenning.model.commits import Unmerged
from kenning.model.conversation import Turn
from kenning.model.entities import Citation, Proposal, Redaction, Source
from kenning.model.records import NamedTuple
from kenning.recall.items import Item, item_of_turn
from kenning.recall.query import RecallQuery
from kenning.recall.reasons import Reason
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.vocabulary import subject_terms
from kenning.sources.source_lookup import current_series
from kenning.store.redactions import masked_turn, recallable_hits, redactor_of, unmasked_turns_of
from kenning.store.waiting import waiting_statements
from kenning.text.replies import RETRACTION
from kenning.text.secrets import mask_said
from kenning.text.terms import terms_of
from kenning.workspace.searching import Opened

#: Less than a fact gets, since nobody has chosen to keep it.
LIFT = 1.3
#: A turn rises past at most so many others.
_LOOKAHEAD = 10
_MOST_LATER = 40
#: A later sentence is on a statement's subject if they share this much of the longer one's terms.
_LEAST_SHARED = 0.25
#: With this much of the statement's, it is enough that it chooses something else.
_NEAR = 0.5
_SENTENCE_END = r"(?<=[.!?])\s+|\n+"
_TAKES_BACK = (
    rf"(?i)\W*(?:(?:actually|wait|no|oh|hm+|ok|sorry)\W+)*(?:{RETRACTION}|let['’]?s not"
    r"|(?:forget|ignore|undo|revert) (?:that|it|what i)|(?:actually|wait)\W+don['’]?t)\b"
)
#: Only a sentence that chooses or forbids can put something else in a statement's place.
_DIRECTS = (
    r"(?i)\b(?:us(?:e|ing)|should\w*|must|let['’]?s|prefer|go with|rename|call it|always|never"
    r"|don['’]?t|do not|stop|actually)\b"
)
_CHANGES = (
    r"(?i)\b(?:instead|no longer|any ?more|after all|(?:go|going|went|it) back to"
    r"|revert\w*|undo|scrap\w*|scratch"
    r"|drop(?:ped)?|get rid of|switch\w*|replac\w+|forget (?:about|what)|changed my mind)\b"
)


class _Waiting(NamedTuple):
    """The columns of a proposed fact that are needed here. Few are ever decoded further."""

    statement: str
    said_at: str
    is_confident: bool
    citations_json: str

    @property
    def citations(self) -> list[Citation]:
        return [Citation(**cited) for cited in json.loads(self.citations_json)]


class UnconfirmedStatements:
    """Marks the turns that confident proposals quote. Make one for each read of a store."""

    def __init__(self, opened: Opened) -> None:
        self._store, self._searcher = opened
        self._view = opened.store.view
        self._turns: dict[int, list[Turn]] = {}
        self._verdicts: dict[tuple[str, int, str | None], bool] = {}

    @cached_property
    def _waiting(self) -> list[_Waiting]:
        return [_Waiting(*row) for row in waiting_statements(self._view)]

    @cached_property
    def _confident(self) -> list[_Waiting]:
        is_trusted = self._store.location.is_confirmed
        return [waiting for waiting in self._waiting if waiting.is_confident and is_trusted]

    @property
    def exist(self) -> bool:
        return bool(self._confident)

    def _quoting(self, turn_id: str | None) -> list[_Waiting]:
        named = f'"turn_id": {json.dumps(turn_id, ensure_ascii=False)}'
        return [waiting for waiting in self._confident if named in waiting.citations_json]

    def may_quote(self, turn_id: str) -> bool:
        """Whether any may quote a turn with this id. It is quicker than `marked`."""
        return bool(self._quoting(turn_id))

    def marked(self, item: Item, terms: Iterable[str] | None = None) -> Item:
        """Mark a turn with the statement that it makes, if that holds and has one of `terms`."""
        own = item.citations[0] if item.is_turn else None
        if own is None or own.role != "user" or item.unconfirmed:
            return item
        for waiting in self._quoting(own.turn_id):
            if terms is not None and set(terms_of(waiting.statement)).isdisjoint(terms):
                continue
            is_quoted = any(_is_of(cited, item) for cited in waiting.citations)
            if is_quoted and self._holds(waiting, own):
                return item._replace(unconfirmed=mask_said(waiting.statement, "user"))
        return item

    def lifted(self, question: RecallQuery, ranking: Iterable[Item]) -> Iterator[Item]:
        """Mark and raise the turns whose statements bear on a query, keeping the best first."""
        if not self._confident:
            yield from ranking
            return
        held: list[tuple[float, int, Item]] = []
        for order, item in enumerate(ranking):
            while held and (-held[0][0] >= item.score * LIFT or len(held) > _LOOKAHEAD):
                yield heapq.heappop(held)[2]
            marked = self.marked(item, question.terms)
            if marked is not item:
                reason = Reason(
                    "it seems meant to last, and waits in the inbox", "multiplies", LIFT
                )
                reasons = item.reasons and [*item.reasons, reason]
                marked = marked._replace(score=round(item.score * LIFT, 4), reasons=reasons)
            heapq.heappush(held, (-marked.score, order, marked))
        while held:
            yield heapq.heappop(held)[2]

    def saying(self, is_relevant: Callable[[str, int], bool]) -> Iterator[Item]:
        """Yield the last turn that made each statement which passes a test, the surest first.

        The test is also told how many statements there are.
        """
        for waiting in self._confident:
            if not is_relevant(waiting.statement, len(self._confident)):
                continue
            places = filter(None, map(self._place, waiting.citations))
            for source, turn in sorted(places, key=lambda pair: pair[1].ts or "", reverse=True):
                item = item_of_turn(self._store.location.scope, source, masked_turn(turn))
                if self._holds(waiting, item.citations[0]):
                    statement = mask_said(waiting.statement, "user")
                    yield item._replace(
                        unconfirmed=statement, unmerged=self._unmerged(waiting, turn)
                    )
                    break

    def _unmerged(self, waiting: _Waiting, turn: Turn) -> Unmerged | None:
        """Judge a turn by its statement, which may be a preference and outlive the branch."""
        branches = self._store.branches
        if unmerged := branches.of_turn(turn):
            proposal = self._view.first(Proposal, statement=waiting.statement, status="pending")
            if proposal and proposal.branch == turn.branch:
                return branches.of_fact(proposal)
        return unmerged

    def _turns_of(self, source: Source) -> list[Turn]:
        if source.id not in self._turns:
            self._turns[source.id] = unmasked_turns_of(self._view, source)
        return self._turns[source.id]

    def _onwards(self, cited: Citation) -> Iterator[tuple[Source, Turn]]:
        """A conversation as it may be shown now, from the source that has the cited turn."""
        source = self._view.get(Source, cited.source_id)
        series = current_series(self._view, source)[1] if source else []
        for run in series[series.index(source) if source in series else 0 :]:
            if self._view.recallable_version("source", str(run.id)) is not None:
                yield from ((run, turn) for turn in self._turns_of(run))

    def _place(self, cited: Citation) -> tuple[Source, Turn] | None:
        return next((pair for pair in self._onwards(cited) if pair[1].id == cited.turn_id), None)

    def _holds(self, waiting: _Waiting, own: Citation) -> bool:
        if (key := (waiting.statement, own.source_id, own.turn_id)) not in self._verdicts:
            self._verdicts[key] = self._may_show(waiting) and self._still_stands(waiting, own)
        return self._verdicts[key]

    def _may_show(self, waiting: _Waiting) -> bool:
        """A statement may have words from beyond the turn, which must be visible too."""
        if not all(self._view.get(Source, cited.source_id) for cited in waiting.citations):
            return False
        redactions = tuple(self._view.find(Redaction))
        said = [Turn("", "user", waiting.statement, 0)]
        return not redactions or redactor_of(redactions).over_turns(said) == said

    def _still_stands(self, waiting: _Waiting, own: Citation) -> bool:
        onwards = self._onwards(own)
        source, turn = next((pair for pair in onwards if pair[1].id == own.turn_id), (None, None))
        if source is None or turn is None or not turn.is_typed:
            return False
        for text in dict.fromkeys([turn.text, waiting.statement]):
            if self._outdated.of_turn(source, turn._replace(text=text)):
                return False
        prompts = (later.text for _, later in onwards if later.role == "user")
        following = list(islice(prompts, 1))
        if following and re.match(_TAKES_BACK, following[0]):
            return False
        said_at = turn.ts or source.created_at
        proposed = (other.statement for other in self._waiting if other.said_at > said_at)
        subject = _Subject(waiting.statement)
        indexed = self._said_after(" ".join([waiting.statement, *sorted(subject.rivals)]), said_at)
        return not any(map(subject.is_contradicted_in, chain(following, proposed, indexed)))

    @cached_property
    def _outdated(self) -> OutdatedTurns:
        return OutdatedTurns.of(self._store)

    def _said_after(self, words: str, said_at: str) -> Iterator[str]:
        """The later prompts and facts that best match some words."""
        clauses = [Clause("words", term) for term in dict.fromkeys(terms_of(words))]
        since = date.fromisoformat(said_at[:10]).toordinal(), date.max.toordinal()
        within = Within([Shape.TURN, Shape.FACT], period=since)
        searcher = self._searcher
        hits = searcher.best(clauses, within, _MOST_LATER) if clauses else []
        visible = recallable_hits(self._view, [hit.version for hit in hits], searcher.operation)
        for hit in hits:
            if hit.version not in visible:
                continue
            excerpt = searcher.excerpt(hit)
            if hit.shape == Shape.FACT or excerpt.role == "user":
                source = (
                    None if excerpt.said_at else self._view.get(Source, visible[hit.version][1])
                )
                if (excerpt.said_at or (source.created_at if source else "9")) > said_at:
                    yield excerpt.text


def _is_of(cited: Citation, item: Item) -> bool:
    """Whether a citation quotes this turn, or this piece of it, perhaps in an earlier copy."""
    own = item.citations[0]
    is_same = cited.source_id == own.source_id or cited.path == own.path
    opening = " ".join((cited.quote or "").split()[:6])
    is_in_piece = bool(opening) and opening in " ".join(item.text.split())
    return is_same and cited.turn_id == own.turn_id and is_in_piece


class _Subject:
    """What a statement is about, for finding later words against it."""

    def __init__(self, statement: str) -> None:
        from kenning.facts.comparison.compare import rivals_of

        self._statement = statement
        self._terms = _telling_terms(statement)
        #: Other answers to the same question, such as "postgres" for "sqlite".
        self.rivals = rivals_of(statement)
        # A stem nearly always starts as its word does, and this spares analysing most sentences.
        self._clues = {term[:4] for term in self._terms}

    def is_contradicted_in(self, text: str) -> bool:
        """Whether a text may say otherwise. A false alarm only costs the statement its mark."""
        lowered = text.lower()
        if not any(clue in lowered for clue in (*self._clues, *self.rivals)):
            return False
        sentences = (part for part in re.split(_SENTENCE_END, text) if not part.endswith("?"))
        return any(map(self._is_contradicted_by, sentences))

    def _is_contradicted_by(self, sentence: str) -> bool:
        from kenning.facts.comparison import compare

        statement, terms, lowered = self._statement, self._terms, sentence.lower()
        has_rival = not self.rivals.isdisjoint(re.findall(r"\w+", lowered))
        if has_rival and compare(statement, sentence) == "changed":
            return True
        if sum(clue in lowered for clue in self._clues) < _LEAST_SHARED * len(self._clues):
            return False
        own = _telling_terms(sentence)
        shared = len(own & terms)
        if not shared or shared < _LEAST_SHARED * max(len(own), len(terms)):
            return False
        is_near = shared >= _NEAR * len(terms)
        if (change := re.search(_CHANGES, sentence)) and not re.search(_CHANGES, statement):
            changed = " ".join(sentence[change.end() :].split()[:3])
            if is_near or not terms.isdisjoint(terms_of(changed)):
                return compare(sentence, statement) != "same"
        if not is_near or (shared == 1 and len(own) > 2):
            return False
        if (relation := compare(statement, sentence)) != "unrelated":
            return relation == "changed"
        from kenning.recall.restatements import StatementChange, wording_of

        is_rival = bool(re.search(_DIRECTS, sentence))
        return is_rival and StatementChange(wording_of(statement), sentence).is_contradiction


def _telling_terms(text: str) -> set[str]:
    text = re.sub(r"(?i)\w+n['’]t\b|['’]\w+|https?://\S+", "", text)
    return set(subject_terms(text) or terms_of(text))
