"""Complete `recall`'s best match with the rest of its episode, and with what changed it later."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from kenning.recall.brief import gather
from kenning.recall.episode_items import MatchedEpisode, item_key
from kenning.recall.items import Item
from kenning.recall.query import parse_query
from kenning.recall.replaced import current_first
from kenning.recall.unconfirmed import UnconfirmedStatements
from kenning.workspace.searching import Opened

_CHARACTERS_A_TOKEN = 4
#: An episode is given whole if it takes at most this share of the budget.
_WHOLE = 0.4
#: Of a longer one, this share goes to its conclusion and the person's words.
_ESSENTIALS = 0.15
#: Those wait for so many more matches.
_RUNNERS_UP = 3


def with_best_episode(
    opened: Opened,
    query: str,
    leaders: Sequence[Item],
    rest: Iterator[Item],
    budget: int,
    unconfirmed: UnconfirmedStatements,
) -> Iterator[Item]:
    """Yield the leading matches, the parts that complete the best episode, and then the rest."""
    question = parse_query(query, opened.searcher)
    best = next(item for item in leaders if item.is_turn)
    subject = gather(opened, question, [best], lambda _: True, 1, unconfirmed)
    characters = budget * _CHARACTERS_A_TOKEN
    whole = _WHOLE * characters
    amendments = [
        part
        for sequel in filter(subject.is_amendment, subject.sequels)
        for part in (sequel.found()[0], *(sequel.whole() if sequel.characters <= whole else ()))
    ]
    is_short = bool(subject.episodes) and subject.episodes[0].characters <= whole
    completion = [part for matched in subject.episodes for part in _completion(matched, characters)]
    at = leaders.index(best) + 1
    runners_up = list(islice(rest, 0 if is_short else _RUNNERS_UP))
    ordered = chain(
        leaders[:at],
        current_first(opened, question, amendments),
        leaders[at:],
        subject.facts,
        runners_up,
        current_first(opened, question, (sequel.best for sequel in subject.sequels)),
        current_first(opened, question, completion),
        rest,
    )
    given: set[object] = set()
    for item in ordered:
        key = item_key(item) if item.is_turn else (item.scope, item.handle, item.text)
        words = item.scope, item.id, item.author, item.text
        if key not in given and (item.score or words not in given):
            given.update([key, words])
            for matched in (*subject.episodes, *subject.sequels):
                item = matched.as_part(item)
            yield item


def _completion(matched: MatchedEpisode, characters: int) -> Iterator[Item]:
    if matched.characters <= _WHOLE * characters:
        yield from matched.whole()
        return
    room = _ESSENTIALS * characters
    lasting, said = islice(matched.lasting_words(), 3), islice(matched.persons_words(), 8)
    parts = {item_key(part): part for part in chain(lasting, matched.conclusion(), said)}
    for part in parts.values():
        if len(part.text) <= room:
            room -= len(part.text)
            yield part
