"""Answer "what did I do last week" from the timeline, as items that `recall` and hooks can give."""

from collections.abc import Sequence

from kenning.model.citation import RecalledCommit
from kenning.model.commits import DROPPED_MARK
from kenning.recall.handles import turn_handle
from kenning.recall.items import Item, item_of_turn
from kenning.recall.opening_words import opening_words, standing_title
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.work_history import EpisodeFilter, ListedEpisode, latest_episodes
from kenning.workspace.searching import Opened

#: With no more episodes than this, there is room to say how each ended.
_MOST_WITH_OUTCOMES = 15
_LONGEST_OUTCOME = 240
_COMMITS_NAMED = 4


def episodes_as_items(
    opened: Sequence[Opened], wanted: EpisodeFilter, most: int = 300
) -> tuple[list[Item], bool]:
    """Give the latest episodes as items, the biggest first, and say whether there are more."""
    listed, has_more = latest_episodes(opened, wanted, most)
    outdated = {str(store.location.scope): OutdatedTurns.of(store) for store, _ in opened}
    has_outcomes = len(listed) <= _MOST_WITH_OUTCOMES
    found = [
        _item(entry, outdated[entry.scope], has_outcome=has_outcomes)._replace(
            unmerged=entry.unmerged
        )
        for entry in listed
    ]
    return sorted(found, key=lambda item: -item.score), has_more


def by_date(found: Sequence[Item]) -> list[Item]:
    return sorted(found, key=lambda item: item.date or "")


def _item(listed: ListedEpisode, outdated_turns: OutdatedTurns, *, has_outcome: bool) -> Item:
    episode = listed.episode
    title, outdated = standing_title(episode, outdated_turns)
    source, turn = episode.request or episode.turns[0]
    lines = [title]
    if has_outcome and episode.outcome:
        outcome = opening_words(episode.outcome, outdated_turns, _LONGEST_OUTCOME)
        lines += [f"Outcome: {outcome}"] if outcome else []
    if listed.made:
        names = [_named(commit) for commit in listed.made[-_COMMITS_NAMED:]]
        lines.append(f"Commits: {' '.join(names)}")
    opened_in, first = episode.turns[0]
    handle = turn_handle(listed.scope, opened_in.id, first.line)
    size = len(episode.turns)
    return item_of_turn(listed.scope, source, turn)._replace(
        title=title,
        text="\n".join(lines),
        date=listed.at,
        author=turn.speaker,
        score=round(size / (size + 1), 4),
        commit=listed.commit,
        handle=listed.commit.hash if listed.commit else handle,
        outdated=outdated.how if outdated else None,
    )


def _named(commit: RecalledCommit) -> str:
    if commit.reverted_by:
        return f"{commit.hash} (REVERTED)"
    return f"{commit.hash} ({DROPPED_MARK})" if commit.is_dropped else commit.hash
