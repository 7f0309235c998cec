"""Put a brief together: the best episode, whole if it fits, and what later changed it.

matching turns --> their episodes --> later work on each subject --> the parts that fit
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice

from kenning.model.records import NamedTuple
from kenning.recall.episode_items import EpisodeReader, MatchedEpisode, item_key
from kenning.recall.items import Item
from kenning.recall.labels import render_run, runs_of
from kenning.recall.later_work import later_work
from kenning.recall.query import RecallQuery
from kenning.recall.unconfirmed import UnconfirmedStatements
from kenning.workspace.searching import Opened

#: The best episode is given whole if it takes at most this share of the room; any other, this.
_WHOLE_BEST, _WHOLE_OTHER = 0.7, 0.25
#: Of a longer one, so many of the person's turns come before the other episodes.
_FIRST_REMARKS = 4
_SEQUELS_FOLLOWED = 2
#: So many matches come before the rest of the best episode, if they have this share of its score.
_FIRST_MATCHES, _RIVAL = 4, 0.6
_LATE_RIVAL = 0.55
#: Texts that take this share of the room nearly always fit, with their labels and speakers.
_LIKELY_TO_FIT = 0.8


class Subject(NamedTuple):
    """What the store has on one subject."""

    #: The best match first.
    episodes: list[MatchedEpisode]
    #: Later work that takes up one of those, and may be among them too.
    sequels: list[MatchedEpisode]
    #: Facts that have been recorded about it since.
    facts: list[Item]

    def is_amendment(self, sequel: MatchedEpisode) -> bool:
        return any(_outdates(sequel, earlier) for earlier in (*self.episodes, *self.sequels))


def gather(
    opened: Opened,
    question: RecallQuery,
    matches: Iterable[Item],
    is_wanted: Callable[[Item], bool],
    most: int,
    unconfirmed: UnconfirmedStatements,
) -> Subject:
    """Group matching turns and commits into episodes, and look for what came after each."""
    reader = EpisodeReader(opened.store, unconfirmed)
    episodes: list[MatchedEpisode] = []
    for item in matches:
        # Once there are enough, no further conversation is read.
        if len(episodes) < most or reader.has_read(item):
            matched = reader.add(item)
            is_new = matched not in episodes and len(episodes) < most
            if matched and is_new and is_wanted(matched.best._replace(unmerged=matched.unmerged)):
                episodes.append(matched)
    sequels: list[MatchedEpisode] = []
    facts: dict[str, Item] = {}
    # What changed an episode may have been changed in its turn.
    for matched in chain(episodes, islice(sequels, _SEQUELS_FOLLOWED)):
        later = later_work(opened, reader, matched, question, is_wanted)
        # Of a lesser episode's sequels, only the one that outdates it is worth the room.
        sequels += [
            sequel
            for sequel in later.episodes
            if sequel not in sequels and (matched is episodes[0] or _outdates(sequel, matched))
        ]
        facts |= {fact.id: fact for fact in later.facts}
    return Subject(episodes, sequels, list(facts.values()))


def _outdates(sequel: MatchedEpisode, matched: MatchedEpisode) -> bool:
    commits = [matched.best.commit] if matched.best.commit else matched.commits
    return sequel.handle in (matched.changed_by, *(commit.reverted_by for commit in commits))


def _latest_rival(matches: Sequence[Item]) -> list[Item]:
    """Pick the newest of the good matches, if it is newer than the best: it may be what holds."""
    best = matches[0]
    rivals = [item for item in matches if item.is_turn and item.score >= _LATE_RIVAL * best.score]
    latest = max(rivals, key=lambda item: (item.date or "")[:13], default=best)
    return [latest] if (latest.date or "") > (best.date or "") else []


def parts_by_worth(subject: Subject, characters: int) -> Iterator[Item]:
    """Yield the turns of a subject in the order in which they deserve room. Some come twice."""
    best, *others = subject.episodes
    found = chain.from_iterable(episode.found() for episode in subject.episodes)
    matches = sorted(found, key=lambda item: -item.score)
    yield matches[0]
    for sequel in subject.sequels:
        if sequel.characters <= characters * _WHOLE_OTHER * (
            2 if subject.is_amendment(sequel) else 1
        ):
            yield from _essentials(sequel, characters)
        yield sequel.found()[0]
    rivals = [item for item in matches[:_FIRST_MATCHES] if item.score >= _RIVAL * matches[0].score]
    yield from (*rivals, *_latest_rival(matches))
    yield from _essentials(best, characters * _WHOLE_BEST)
    yield from matches
    for other in (*subject.sequels, *others):
        yield from _essentials(other, characters * _WHOLE_OTHER)
    yield from best.persons_words()


def _essentials(matched: MatchedEpisode, most_if_whole: float) -> Iterator[Item]:
    """A short episode whole. Of a long one the matching part, the conclusion and the request."""
    yield matched.found()[0]
    if matched.characters <= most_if_whole:
        yield from matched.persons_words()
        yield from matched.whole()
    else:
        yield from islice(matched.lasting_words(), _FIRST_REMARKS)
        yield from matched.conclusion()
        yield from islice(matched.persons_words(), _FIRST_REMARKS)


def fitted(parts: Iterable[Item], room: int, size_of: Callable[[str], int]) -> list[list[Item]]:
    """Take the parts that fit in `room`, as runs to render, the oldest episode first."""
    parts = list(parts)
    chosen, sizes = _first_that_fit(parts, room, size_of)
    matches_tried: set[str] = set()
    for part in parts:
        if (key := item_key(part)) in chosen:
            continue
        name = _episode_of(part)
        if part.score:
            matches_tried.add(name)
        elif name in matches_tried and name not in sizes:
            continue  # its match didn't fit, and without that the rest is beside the point
        left = room - sum(sizes.values())
        if len(part.text) > left and not chosen:  # only a commit's message can be so long
            part = _cut(part, room, size_of)
        if len(part.text) > left:
            continue
        size = _size_of_episode(name, [*chosen.values(), part], size_of)
        if size - sizes.get(name, 0) <= left:
            chosen[key], sizes[name] = part, size
    return sorted(runs_of(list(chosen.values())), key=_started_at)


def _first_that_fit(
    parts: Sequence[Item], room: int, size_of: Callable[[str], int]
) -> tuple[dict[object, Item], dict[str, int]]:
    """Try the first parts together, which saves rendering an episode again for each of them.

    Return them by their keys, with the size of each episode, or nothing if they don't all fit.
    """
    totals = accumulate(size_of(part.text) for part in parts)
    count = sum(total <= _LIKELY_TO_FIT * room for total in totals)
    chosen: dict[object, Item] = {}
    for part in parts[:count]:
        chosen.setdefault(item_key(part), part)
    names = set(map(_episode_of, chosen.values()))
    sizes = {name: _size_of_episode(name, chosen.values(), size_of) for name in names}
    return (chosen, sizes) if sum(sizes.values()) <= room else ({}, {})


def _size_of_episode(name: str, parts: Iterable[Item], size_of: Callable[[str], int]) -> int:
    own = [part for part in parts if _episode_of(part) == name]
    return sum(map(size_of, map(render_run, runs_of(own))))


def _cut(part: Item, room: int, size_of: Callable[[str], int]) -> Item:
    text = part.text[:room]
    while text and size_of(render_run([part._replace(text=f"{text}…")])) > room:
        text = text[: len(text) * 9 // 10]
    return part._replace(text=f"{text}…")


def _episode_of(item: Item) -> str:
    return item.episode.handle if item.episode else item.handle


def _started_at(run: Sequence[Item]) -> str:
    return run[0].episode.started_at if run[0].episode else run[0].date or ""
