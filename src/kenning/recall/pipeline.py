"""The recall pipeline: query, candidates, ranking, episodes and packing, over one store or both.

Every stage is lazy, so only as much is retrieved and checked as the budget has room for.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from kenning.mirrors.index.searcher import Within
from kenning.recall.items import Item, items
from kenning.recall.packing import RecallResult, pack
from kenning.recall.past_failures import with_sequels
from kenning.recall.query import QueryParser
from kenning.recall.query_expansion import weighted_terms
from kenning.recall.reasons import Reason
from kenning.recall.repeats import without_repeats
from kenning.recall.replaced import current_first
from kenning.recall.unconfirmed import UnconfirmedStatements
from kenning.text.dates import ALL_TIME, TimeRange
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

#: So many of the best matches get their room before the rest of an episode does.
_LEADERS = 4


def _explained(item: Item) -> Item:
    """Give a reason to an item that the search itself didn't find."""
    text = "it came later, on this subject" if item.score else "it completes an episode"
    return item if item.reasons else item._replace(reasons=[Reason(text, "adds", item.score)])


class Recaller:
    """Runs queries against the open stores. `eval` scores the same ranking that `recall` packs."""

    def __init__(
        self,
        workspace: Workspace,
        opened: Sequence[Opened],
        *,
        words_only: bool = False,
        rerank: bool = False,
        period: TimeRange = ALL_TIME,
    ) -> None:
        self._workspace = workspace
        self._period = period
        self._parsers = [QueryParser(store, by_meaning=not words_only) for store in opened]
        self._unconfirmed = {store.store: UnconfirmedStatements(store) for store in opened}
        self._reranks = rerank or (
            not words_only and workspace.may_set("rerank") and workspace.settings.rerank.always
        )

    @property
    def has_meaning(self) -> bool:
        return any(parser.has_meaning for parser in self._parsers)

    def _terms(self, query: str) -> list[str]:
        searchers = (parser.opened.searcher for parser in self._parsers)
        return [term for searcher in searchers for term in weighted_terms(query, searcher)[1]]

    def ranking(
        self,
        query: str,
        file: str | None = None,
        until: str | None = None,
        *,
        is_explained: bool = False,
    ) -> Iterator[Item]:
        """Yield the matching items, best first, optionally about one file or up to one time."""
        rankings = []
        for parser in self._parsers:
            opened = parser.opened
            # 1. Query: its terms, speakers and days, and its embedding if the store has vectors.
            question = parser.parse(query if file is None else "")
            if self._period.is_bounded:
                question = question._replace(within=Within(period=self._period.utc_days))

            # 2. Candidates: the passages that match and may be shown, each with a score.
            if file is None:
                found = items(*opened, question, is_explained=is_explained)
            else:
                from kenning.recall.file_history import items_about_file

                found = items_about_file(opened, file, query)
            if until:
                past = TimeRange(until=until)
                found = (
                    item for item in found if item.type == "fact" or past.holds(item.date or "")
                )
            if self._period.is_bounded:
                found = (item for item in found if self._period.holds(item.date or ""))

            # 3. Ranking: lift what seems meant to last, and add what came later. Then merge the
            # stores, drop repeats and rerank.
            if file is None and not until:
                found = self._unconfirmed[opened.store].lifted(question, found)
            found = with_sequels(opened.store.view, found, until or self._period.until)
            rankings.append(current_first(opened, question, found))
        merged = heapq.merge(*rankings, key=lambda item: -item.score)
        ranking = without_repeats(merged, self._terms(query))
        if self._reranks and query.strip():
            from kenning.recall.reranking import reranked

            return reranked(self._workspace, query, ranking)
        return ranking

    def recall(
        self,
        query: str,
        file: str | None,
        until: str | None,
        budget: int,
        limit: int | None,
        *,
        is_explained: bool,
    ) -> RecallResult:
        ranking = self.ranking(query, file, until, is_explained=is_explained)
        # 4. Episodes: add the rest of the best one, and what changed it. A caller that counts
        # items, or asks about a file or a time, gets the matches alone.
        if budget and not (limit or file or until or self._period.is_bounded):
            ranking = self._with_best_episode(query, ranking, budget)
            ranking = map(_explained, ranking) if is_explained else ranking
        # 5. Packing: take items in order while they fit the token budget.
        return pack(ranking, self._terms(query), budget, limit)

    def _with_best_episode(
        self, query: str, ranking: Iterator[Item], budget: int
    ) -> Iterator[Item]:
        leaders = list(islice(ranking, _LEADERS))
        best = next((item for item in leaders if item.is_turn), None)
        if best is None:
            return chain(leaders, ranking)
        from kenning.recall.best_episode import with_best_episode

        stores = (parser.opened for parser in self._parsers)
        opened = next(opened for opened in stores if opened.store.location.scope == best.scope)
        unconfirmed = self._unconfirmed[opened.store]
        return with_best_episode(opened, query, leaders, ranking, budget, unconfirmed)
