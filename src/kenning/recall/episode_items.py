"""Open the episode around a matching turn, and give its turns as items, the most telling first."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from kenning.mirrors.index.passages import pieces
from kenning.model.citation import RecalledCommit
from kenning.model.conversation import REFUSED_CALL, Turn
from kenning.model.entities import Source
from kenning.recall.code_survival import code_since
from kenning.recall.episodes import Episode, SourcedTurn, read_episodes
from kenning.recall.handles import citation_handle, turn_handle
from kenning.recall.items import EpisodeSummary, Item, item_of_turn
from kenning.recall.opening_words import standing_title
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.unconfirmed import UnconfirmedStatements
from kenning.recall.vocabulary import has_subject_terms
from kenning.sources.source_lookup import current_series
from kenning.store.redactions import masked_turn
from kenning.text.secrets import mask_label
from kenning.workspace.workspace import Workspace

#: A turn's source, id and line.
_TurnKey = tuple[int, str | None, int]

_MOST_FILES = 20
_OPENING = 500
#: A turn with one of these, and no subject, only steers the routine.
_ROUTINE = ("commit", "comit", "push", "continue", "thank")


class MatchedEpisode:
    """An episode, and the passages of it that a search has found, best first."""

    def __init__(
        self,
        episode: Episode,
        best: Item,
        store: Workspace,
        outdated: OutdatedTurns,
        unconfirmed: UnconfirmedStatements | None,
    ) -> None:
        self.episode = episode
        self._store = store
        self.unmerged = store.branches.of_turn(episode.last_on_branch)
        self._outdated = outdated
        self._unconfirmed = unconfirmed
        self.matches = [best]
        #: The handle of a sequel that says that it changes something.
        self.changed_by: str | None = None
        self.commits: list[RecalledCommit] = []
        self._masked: dict[_TurnKey, Turn] = {}
        self._pieces: dict[_TurnKey, list[Item]] = {}
        self._has_subject: dict[_TurnKey, bool] = {}

    @property
    def best(self) -> Item:
        return self.matches[0]

    @cached_property
    def handle(self) -> str:
        if self.best.commit:
            return self.best.commit.hash
        source, first = self.episode.turns[0]
        last = max(turn.line for _, turn in self.episode.turns)
        cited = self.best.citations[0]._replace(source_id=source.id, lines=(first.line, last))
        is_short = citation_handle(self.best.scope, cited) == cited.place
        return cited.place if is_short else turn_handle(self.best.scope, source.id, first.line)

    @cached_property
    def dialogue(self) -> list[SourcedTurn]:
        return self.episode.dialogue

    @cached_property
    def characters(self) -> int:
        return sum(len(turn.text) for _, turn in self.dialogue)

    @cached_property
    def _summary(self) -> EpisodeSummary:
        episode = self.episode
        title, outdated = standing_title(episode, self._outdated)
        return EpisodeSummary(
            self.handle,
            title if outdated is None else "",
            episode.started_at,
            episode.ended_at,
            episode.branch and mask_label(episode.branch),
            episode.files[:_MOST_FILES],
            len(self.dialogue),
            code_since=None if self.unmerged else code_since(self._store, episode),
        )

    def found(self) -> list[Item]:
        """The passages that matched. A refused call gives way to the person's reason."""
        parts = map(self.as_part, self.matches)
        return [item for part in parts for item in (*self._reason_for(part), part)]

    def _reason_for(self, part: Item) -> list[Item]:
        if not (part.episode and part.text.startswith(REFUSED_CALL)):
            return []
        following = self.episode.turns[part.episode.turn :][:1]
        reasons = [self._items(pair)[0] for pair in following if pair[1].role == "user"]
        return [reason._replace(score=part.score) for reason in reasons]

    def as_part(self, item: Item) -> Item:
        """Mark an item as part of this episode, if it is one of its turns."""
        if not item.is_turn or item.scope != self.best.scope:
            return item
        if (key := _key_of_item(item)) not in self._numbers:
            return item
        summary = None if item.commit else self._summary_at(key)
        item = self._marked(item)._replace(unmerged=item.unmerged or self.unmerged)
        return item._replace(episode=summary, changed_by=self.changed_by)

    def _marked(self, item: Item) -> Item:
        return self._unconfirmed.marked(item) if self._unconfirmed else item

    def lasting_words(self) -> Iterator[Item]:
        """The passages that confident proposals quote, latest first."""
        for pair in reversed(self.dialogue):
            if self._unconfirmed and self._unconfirmed.may_quote(pair[1].id):
                yield from (item for item in self._items(pair) if item.unconfirmed)

    def persons_words(self) -> Iterator[Item]:
        """The request, then what else the person said, latest first. Of a long turn, its start."""
        return (self._items(pair)[0] for pair in self._persons_turns())

    def conclusion(self) -> list[Item]:
        return self._items(self._outcome)[:1] if self._outcome else []

    def settling_words(self, most_remarks: int) -> list[str]:
        """The texts of `conclusion` and `persons_words`, which are quicker to get than items."""
        turns = [*filter(None, [self._outcome]), *islice(self._persons_turns(), most_remarks)]
        return [pieces(self._shown(pair)[1].text)[0] for pair in turns]

    @cached_property
    def _outcome(self) -> SourcedTurn | None:
        return self.episode.outcome

    @cached_property
    def _request(self) -> SourcedTurn | None:
        return self.episode.request

    def _persons_turns(self) -> Iterator[SourcedTurn]:
        said = [pair for pair in self.dialogue if pair[1].role == "user"]
        first = next(filter(self._stands_alone, said), None)
        if self._request and self._request != first:
            yield self._request
        if first:
            yield first
            yield from filter(self._stands_alone, said[: said.index(first) : -1])

    def _stands_alone(self, pair: SourcedTurn) -> bool:
        """Apart from what they answer, "yes" and "do both" mean nothing."""
        if (key := _key(pair)) not in self._has_subject:
            self._has_subject[key] = has_subject_terms(pair[1].text[:_OPENING])
        return self._has_subject[key]

    def whole(self) -> Iterator[Item]:
        """All of its dialogue, in order."""
        if self.episode.is_commit:
            yield from self.found()
            return
        for pair in self.dialogue:
            if pair[1].role != "user" or _matters(pair[1]):
                yield from self._items(pair)

    @cached_property
    def _numbers(self) -> dict[_TurnKey, int]:
        return {_key(pair): number for number, pair in enumerate(self.episode.turns, 1)}

    def _summary_at(self, key: _TurnKey) -> EpisodeSummary:
        return self._summary._replace(turn=self._numbers[key], commits=self.commits or None)

    def _shown(self, pair: SourcedTurn) -> SourcedTurn:
        if (key := _key(pair)) not in self._masked:
            self._masked[key] = masked_turn(pair[1])
        return pair[0], self._masked[key]

    def _items(self, pair: SourcedTurn) -> list[Item]:
        if (key := _key(pair)) not in self._pieces:
            self._pieces[key] = list(map(self._marked, self._cut(pair)))
        summary = self._summary_at(key)
        return [
            item._replace(episode=summary, changed_by=self.changed_by) for item in self._pieces[key]
        ]

    def _cut(self, pair: SourcedTurn) -> list[Item]:
        """Cut a turn as the index does, so that a piece that also matched is the same item."""
        source, turn = self._shown(pair)
        best = self.best
        whole = item_of_turn(best.scope, source, turn)
        cited = whole.citations[0]._replace(path=best.citations[0].path)
        whole = whole._replace(
            title=best.title,
            citations=(cited,),
            freshness=best.freshness,
            place=cited.place,
            handle=citation_handle(best.scope, cited),
            unmerged=self._store.branches.of_turn(turn) or self.unmerged,
        )
        texts = pieces(turn.text)
        if len(texts) == 1:
            return [whole]
        return [whole._replace(text=text, piece=number) for number, text in enumerate(texts, 1)]


class EpisodeReader:
    """Groups one store's matches by episode. It reads each conversation once."""

    def __init__(self, store: Workspace, unconfirmed: UnconfirmedStatements | None = None) -> None:
        self._store = store
        self._view = store.view
        self._unconfirmed = unconfirmed
        self._outdated = OutdatedTurns.of(store)
        self._episodes: dict[_TurnKey, Episode] = {}
        #: For each source that has been read, the episodes of its conversation still to be cut.
        self._read: dict[int, Iterator[Episode]] = {}
        self._matched: dict[_TurnKey, MatchedEpisode] = {}

    def add(self, item: Item) -> MatchedEpisode | None:
        """Add a matching turn or commit to its episode, and return that."""
        episode = self._holding(item)
        if episode is None:
            return None
        matched = self._matched.get(first := _key(episode.turns[0]))
        if matched is None:
            matched = MatchedEpisode(episode, item, self._store, self._outdated, self._unconfirmed)
            self._matched[first] = matched
        elif item_key(item) not in map(item_key, matched.matches):
            matched.matches.append(item)
        return matched

    def has_read(self, item: Item) -> bool:
        return item.citations[0].source_id in self._read

    def _holding(self, item: Item) -> Episode | None:
        cited = item.citations[0]
        source = self._view.get(Source, cited.source_id)
        if source is None or cited.turn_id is None:
            return None
        if item.commit:  # it needs none of the thousand commits that are stored beside it
            turn = Turn(cited.turn_id, "commit", item.text, cited.lines[0], item.date)
            return Episode([(source, turn)])
        if source.id not in self._read:
            series = current_series(self._view, source)[1]
            ids = [source.id, *(part.id for part in series)]
            self._read |= dict.fromkeys(ids, read_episodes(self._view, series))
        key = _key_of_item(item)
        while key not in self._episodes and (episode := next(self._read[source.id], None)):
            self._episodes |= dict.fromkeys(map(_key, episode.turns), episode)
        return self._episodes.get(key)


def item_key(item: Item) -> tuple[object, ...]:
    """What is the same for two items that are the same piece of the same turn."""
    return item.scope, *_key_of_item(item), item.piece


def _key_of_item(item: Item) -> _TurnKey:
    cited = item.citations[0]
    return cited.source_id, cited.turn_id, cited.lines[0]


def _key(pair: SourcedTurn) -> _TurnKey:
    return pair[0].id, pair[1].id, pair[1].line


def _matters(turn: Turn) -> bool:
    """Whether a person's turn is more than "commit this"."""
    lowered = turn.text.lower()
    return not any(word in lowered for word in _ROUTINE) or has_subject_terms(turn.text)
