"""Search the stores as they stand, and put recalled items into a briefing."""

from collections.abc import Iterable, Iterator

from kenning.interfaces.hooks.briefing import Briefing
from kenning.mirrors.index.searcher import Searcher
from kenning.model.conversation import Turn
from kenning.model.entities import Fact, Page, Source
from kenning.model.errors import InvalidError, StoreError
from kenning.recall.injections import InjectedItem, Injection, Reason, in_context
from kenning.recall.items import Item, item_of_fact
from kenning.recall.labels import render_item
from kenning.recall.replaced import OutdatedTurns, current_item
from kenning.store import log, sources
from kenning.store.facts import STANDING_KINDS, recorded_from
from kenning.store.redactions import unmasked_turns_of
from kenning.text.terms import query_terms
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

_LONGEST_PASSAGE = 900
_RECENT_SOURCES = 3


class ItemPresenter:
    def __init__(self, briefing: Briefing, query: str) -> None:
        self._briefing = briefing
        self._query = query
        self._own_sources: dict[str, set[int]] = {}
        self._outdated: dict[str, OutdatedTurns] = {}

    def searchable(self) -> Iterator[Opened]:
        """Open each store's index as it is. A lagging one is safe: its hits are checked."""
        for store in self._briefing.stores():
            try:
                index, (operation, _) = store.index.open()
            except StoreError as error:
                # A store that is still empty may have no index.
                if store.view.recallable_ids() and not store.index.is_on_its_way:
                    error.hint = "Any `kenning recall` rebuilds it."
                    self._briefing.fault = error
                continue
            with store.database.reading():
                layers = log.open_layers(store.database)
                yield Opened(store, Searcher(index, operation, store.view.layer, layers))

    def may_show(self, store: Workspace, item: Item) -> bool:
        if item.is_abandoned:
            return False
        if item.type == "page":
            return _is_still_in_file(store, item)
        if item.commit and (made_at := item.commit.command):
            item = item._replace(id=str(made_at.source_id))  # its conversation knows it
        return item.type == "fact" or not self._is_in_context(store, item)

    def own_turns(self, store: Workspace) -> list[Turn]:
        """The last turns of this conversation that have been captured, and not compacted away."""
        last = (store.view.get(Source, id) for id in sorted(self._own(store))[-_RECENT_SOURCES:])
        return [
            turn
            for source in filter(None, last)
            for turn in unmasked_turns_of(store.view, source)
            if not self._is_compacted_away(turn.ts or source.created_at)
        ]

    def _own(self, store: Workspace) -> set[int]:
        event, scope = self._briefing.event, store.location.scope
        if scope not in self._own_sources:
            path = store.location.tracked(event.transcript) if event.transcript else ""
            own = sources.of_conversation(store.view, event.conversation, path)
            self._own_sources[scope] = set() if event.agent else own
        return self._own_sources[scope]

    def _is_in_context(self, store: Workspace, item: Item) -> bool:
        """Whether an item is one of this conversation's own turns, and not yet compacted away."""
        return int(item.id) in self._own(store) and not self._is_compacted_away(item.date or "")

    def _is_compacted_away(self, said_at: str) -> bool:
        earlier = self._briefing.earlier
        return bool(earlier) and earlier[0].is_compacted and said_at <= earlier[0].at

    def show(self, items: Iterable[Item], reason: Reason, earlier: Iterable[Injection]) -> None:
        """Add those of `items` that neither `earlier` nor this briefing has given."""
        briefing = self._briefing
        before = [*briefing.given, *in_context(earlier)]
        known = {given.key for given in before if given.reason not in ("no-room", "policy")}
        texts = set()
        for item in items:
            store = briefing.workspace.personal() if item.scope == "global" else briefing.workspace
            given = _given(store, item, reason)
            is_whole_page_known = item.type == "page" and given._replace(line=None).key in known
            is_new = given.key not in known and item.text not in texts and not is_whole_page_known
            texts.add(item.text)
            if not is_new or item.is_abandoned:
                continue
            fact = store.view.get(Fact, item.id) if item.type == "fact" else None
            if fact and fact.verified and fact.kind in STANDING_KINDS:
                if briefing.add_rule(store, fact, given):
                    briefing.add_rationale(fact)
            elif standing := self.still_standing(store, item):
                cut = self._cut(standing, reason)
                if not briefing.add_masked(render_item(cut), given) and cut.now:
                    briefing.add_masked(render_item(cut._replace(now=None)), given)

    def show_recorded(self, store: Workspace, reason: Reason) -> None:
        """Add the decisions that were recorded from the turns which this briefing gives."""
        turns = {
            (int(given.id), given.line)
            for given in self._briefing.given
            if given.type == "source" and given.line and given.scope == store.location.scope
        }
        recorded = [item_of_fact(store, fact) for fact in recorded_from(store.view, turns)]
        self.show(recorded, reason, self._briefing.earlier)

    def still_standing(self, store: Workspace, item: Item) -> Item | None:
        """Take what is outdated out of a turn, and give the facts that hold in its place.

        A file's passage stays whole, with its mark.
        """
        if not item.is_turn:
            return item
        if item.scope not in self._outdated:
            self._outdated[item.scope] = OutdatedTurns.of(store)
        outdated = self._outdated[item.scope].of_item(item)
        if outdated is None:
            return item
        self.show(
            [current_item(store, fact) for fact in outdated.facts], "later", self._briefing.earlier
        )
        rest = item._replace(
            text=outdated.rest, outdated=None, outdated_sentences=None, replaced_by=None
        )
        return rest if rest.text else None

    def _cut(self, item: Item, reason: Reason) -> Item:
        # Half a fact may say the opposite of the whole, and an error's cure is at its end.
        if item.type == "fact" or reason == "error" or len(item.text) <= _LONGEST_PASSAGE:
            return item
        from kenning.text.excerpts import around_match

        terms = query_terms(self._query)
        return item._replace(text=around_match(item.text, terms, _LONGEST_PASSAGE))


def _given(store: Workspace, item: Item, reason: Reason) -> InjectedItem:
    given = InjectedItem(item.type, item.id, item.scope, reason, None, item.score)
    if item.type == "fact":
        return given
    line = int((item.place or "").rpartition(":")[2].partition("-")[0])
    return given._replace(id=_page(store, item).id if item.type == "page" else item.id, line=line)


def _page(store: Workspace, item: Item) -> Page:
    from kenning.pages.page_lookup import find_page

    return find_page(store.view, item.id)


def _is_still_in_file(store: Workspace, item: Item) -> bool:
    """Whether a page's file still has the item's text. Hooks don't scan for outside edits."""
    from kenning.interfaces.hooks.page_files import text_now
    from kenning.text.encoding import decode, unix_lines

    try:
        page = _page(store, item)
        text = text_now(store, page)
    except InvalidError:
        return False
    stored = decode(store.view.content(page.content_hash)).text
    return text is not None and (text == stored or item.text in unix_lines(text))
