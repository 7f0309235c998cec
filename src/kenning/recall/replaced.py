"""Find what no longer holds in a turn: what was rejected, replaced, refused or rewound.

Hooks leave such words out. Recall marks them, and puts the current fact ahead of them.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from kenning.model.conversation import REFUSED_CALL, WORK, Turn, read_turns
from kenning.model.entities import Fact, Source
from kenning.model.records import NamedTuple
from kenning.recall.items import HowOutdated, Item, item_of_fact
from kenning.recall.query import RecallQuery
from kenning.recall.reasons import Reason
from kenning.store import facts
from kenning.store.view import View
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.recall.retired_statements import CheckedPassage, RetiredStatements

_REFUSED_PLAN = f"{REFUSED_CALL}ExitPlanMode"
#: The last sentence before a call, if it says that the call is coming.
_ANNOUNCEMENT = (
    r"(?:^|(?<=[.!?] )|(?<=\n))(?:Now,? )?(?:I['’]ll|I will|I['’]m going to|[Ll]et me|[Ll]et['’]s) "
    r"(?:(?![.!?] ).)*\Z"
)
#: What is left of a turn must have this many words, or it is only "Got it".
_FEWEST_WORDS = 4
_GAP = "[…]"


class Outdated(NamedTuple):
    """What is wrong with one turn or passage."""

    how: HowOutdated
    #: The facts that hold in its place, if any do. One may be from the global store.
    facts: tuple[Fact, ...]
    #: The sentences that are outdated, in order, as offsets into the text that was checked.
    spans: tuple[tuple[int, int], ...]
    #: That text with `[…]` for those sentences. Empty if nothing worth reading is left.
    rest: str

    @property
    def fact_id(self) -> str | None:
        return self.facts[0].id if self.facts else None

    def sentences_of(self, text: str) -> list[str] | None:
        """The outdated sentences of the text that was checked, or None if it all is."""
        return [text[start:end] for start, end in self.spans] if self.rest else None


class OutdatedTurns:
    """Says which turns are outdated. Make one for each read of a store: it keeps what it loads.

    `personal` is the global store's view, since a fact that was said here may be kept there.
    """

    def __init__(
        self,
        view: View,
        personal: View | None = None,
        is_held_back: Callable[[Fact], bool] = lambda _: False,
    ) -> None:
        self._is_held_back = is_held_back
        self._views = [view, personal] if personal else [view]
        self._view = view
        self._sources: dict[int, Source | None] = {}
        self._contents: dict[int, bytes] = {}
        self._turns: dict[int, list[Turn]] = {}
        self._steps: dict[int, list[Turn]] = {}
        self._rewinds: dict[str, list[tuple[int, str, str]]] = {}

    @classmethod
    def of(cls, store: Workspace) -> "OutdatedTurns":
        """Make one for a store, with the global store if the caller may read that."""
        personal = _personal(store)
        return cls(store.view, personal.view if personal else None, store.branches.is_held_back)

    def of_turn(self, source: Source, turn: Turn) -> Outdated | None:
        self._sources[source.id] = source
        return self.check(source.id, turn.line, turn.role, turn.text, turn.ts or source.created_at)

    def of_item(self, item: Item) -> Outdated | None:
        if item.type != "source":
            return None
        cited = item.citations[0]
        first, last = cited.lines
        return self.check(cited.source_id, first, cited.role, item.text, item.date, last)

    def check(
        self,
        source_id: int,
        line: int,
        role: str | None,
        text: str,
        date: str | None,
        last_line: int | None = None,
    ) -> Outdated | None:
        """Check a turn or a piece of one. Without a role, it is a range of a file's lines."""
        if role and (taken_back := self._taken_back(source_id, line, role, text, date or "")):
            return taken_back
        if role == WORK or self._retired is None:
            return None
        from kenning.recall.retired_statements import CheckedPassage

        passage = CheckedPassage(source_id, (line, last_line or line), role, text, date or "")
        matches = list(self._retired.matches(passage, cache(lambda: self._asked(source_id, line))))
        if not matches:
            return None
        current = {match.current.id: match.current for match in matches if match.current}
        first = next((match for match in matches if match.current), matches[0])
        spans = tuple(sorted({span for match in matches for span in match.spans}))
        return Outdated(first.retired.how, tuple(current.values()), spans, _without(text, spans))

    @cached_property
    def _retired(self) -> "RetiredStatements | None":
        old = [facts.retired(view) for view in self._views]
        rejected = [known for known in facts.proposals(self._view, "rejected") if known.is_fact]
        reworded = facts.reworded(self._view)
        verified = [fact for view in self._views for fact in facts.verified(view)]
        decisions = [
            fact
            for fact in facts.with_rejected_alternatives(self._view)
            if fact.verified or any(cited.role == "user" for cited in fact.citations)
        ]
        verified = [fact for fact in verified if not self._is_held_back(fact)]
        decisions = [fact for fact in decisions if not self._is_held_back(fact)]
        if not (any(old) or rejected or reworded or verified or decisions):
            return None
        from kenning.recall.retired_statements import RetiredStatements

        return RetiredStatements(self._views, old, rejected, reworded, verified, decisions)

    def _taken_back(
        self, source_id: int, line: int, role: str, text: str, date: str
    ) -> Outdated | None:
        """Check for what the conversation itself took back, by a rewind or a refusal."""
        source = self._source(source_id)
        if source is None or role == "commit":
            return None
        whole = ((0, len(text)),)
        if any(at >= source_id and start <= date < end for at, start, end in self._rewound(source)):
            return Outdated("rewound", (), whole, "")
        if role != "assistant":
            return None
        if text.startswith(REFUSED_CALL):
            return Outdated("refused", (), whole, "")
        refusal = self._refusal_after(source, line)
        if refusal and refusal.text.startswith(_REFUSED_PLAN):
            return Outdated("refused", (), whole, "")
        if refusal and (found := re.search(_ANNOUNCEMENT, text)):
            return Outdated("refused", (), (found.span(),), _without(text, [found.span()]))
        return None

    def _refusal_after(self, source: Source, line: int) -> Turn | None:
        """Find the refused call that directly follows a turn, if one does."""
        if source.id not in self._steps:
            has_refusal = REFUSED_CALL.encode() in self._content(source)
            turns = self._turns_of(source) if has_refusal else []
            # A plan is written to a file between being told and being put to the person.
            self._steps[source.id] = [turn for turn in turns if not _edits_plan(turn)]
        steps = self._steps[source.id]
        position = bisect_right(steps, line, key=attrgetter("line"))
        if position == len(steps) or steps[position].role != "assistant":
            return None
        return steps[position] if steps[position].text.startswith(REFUSED_CALL) else None

    def _rewound(self, source: Source) -> list[tuple[int, str, str]]:
        """List a conversation's rewinds: the source that records each, and the times it undid."""
        if source.session is None:
            return []
        if source.session not in self._rewinds:
            self._rewinds[source.session] = [
                (run.id, turn.rewinds_to, turn.ts)
                for run in self._view.find(Source, session=source.session)
                if b'"rewinds_to": ' in self._content(run)
                for turn in self._turns_of(run)
                if turn.rewinds_to and turn.ts
            ]
        return self._rewinds[source.session]

    def _asked(self, source_id: int, line: int) -> "CheckedPassage | None":
        """Find the prompt that a turn answers, which may be in an earlier source."""
        from kenning.recall.retired_statements import CheckedPassage

        source = self._source(source_id)
        if source is None:
            return None
        for run in self._back_from(source):
            for turn in reversed(self._turns_of(run)):
                if turn.role == "user" and (run.id != source_id or turn.line < line):
                    date = turn.ts or run.created_at
                    return CheckedPassage(run.id, (turn.line, turn.line), "user", turn.text, date)
        return None

    def _back_from(self, source: Source) -> Iterator[Source]:
        yield source
        if source.thread is not None:
            sql = "FROM sources e WHERE (e.thread = ? OR e.id = ?) AND e.id < ? ORDER BY e.id DESC"
            yield from self._view.select(Source, sql, source.thread, source.thread, source.id)

    def _source(self, source_id: int) -> Source | None:
        if source_id not in self._sources:
            self._sources[source_id] = self._view.get(Source, source_id)
        return self._sources[source_id]

    def _content(self, source: Source) -> bytes:
        """A conversation as it is stored. Its words are only compared here, and never shown."""
        if source.id not in self._contents:
            sql = "SELECT content FROM blobs WHERE hash = ?"
            is_conversation = source.format == "conversation"
            stored = self._view.database.value(sql, source.content_hash) if is_conversation else b""
            self._contents[source.id] = bytes(stored or b"")
        return self._contents[source.id]

    def _turns_of(self, source: Source) -> list[Turn]:
        if source.id not in self._turns:
            self._turns[source.id] = list(read_turns(self._content(source)))
        return self._turns[source.id]


def _edits_plan(turn: Turn) -> bool:
    return bool(turn.files) and all("/plans/" in file for file in turn.files or ())


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept: list[str] = []
    position = 0
    for start, end in spans:
        if not kept or text[position:start].strip():
            kept.append(text[position:start])
        position = end
    kept.append(text[position:])
    return _GAP.join(kept) if len(" ".join(kept).split()) >= _FEWEST_WORDS else ""


def _personal(store: Workspace) -> Workspace | None:
    caller = store.caller
    # A hook names its store's scope, and yet reads both.
    is_confined = caller.scope == "project" and caller.interface != "hook"
    if caller.remote_caller or caller.role or is_confined:
        return None
    personal = store.personal()
    return personal if personal is not store and personal.location.exists else None


def current_item(store: Workspace, fact: Fact) -> Item:
    """Make an item of one of `Outdated.facts`, from whichever store has it."""
    return item_of_fact(store if store.view.get(Fact, fact.id) else store.personal(), fact)


def _marked(item: Item, outdated: Outdated) -> Item:
    sentences = outdated.sentences_of(item.text)
    return item._replace(
        outdated=outdated.how, outdated_sentences=sentences, replaced_by=outdated.fact_id
    )


def current_first(opened: Opened, question: RecallQuery, ranking: Iterable[Item]) -> Iterator[Item]:
    """Mark outdated passages, and put the current fact before each, even if it doesn't match."""
    store = opened.store
    turns = OutdatedTurns.of(store)
    given = set()
    for item in ranking:
        if item.type == "source":
            outdated = turns.of_item(item)
            for fact in outdated.facts if outdated else ():
                if fact.id not in given:
                    given.add(fact.id)
                    reason = Reason("it replaces what the next item says", "adds", item.score)
                    current = current_item(store, fact)
                    yield current._replace(score=item.score, reasons=item.reasons and [reason])
            item = _marked(item, outdated) if outdated else item
        elif item.type == "fact":
            if item.id in given:
                continue
            given.add(item.id)
        yield item
