"""Queries on the Git commits that a store holds."""

from collections import defaultdict

from kenning.model.commits import (
    LIVE,
    SHORT_LENGTH,
    abbreviations,
    latest_fates,
    reverted_ids,
    standing_revert,
)
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import Source
from kenning.store.redactions import unmasked_turns_of
from kenning.store.view import View


def stored_commits(view: View) -> list[Turn]:
    """List every commit that was ever stored, hidden ones too, so that none is taken twice."""
    sql = "SELECT content_hash FROM sources WHERE host = 'git' ORDER BY id"
    return [turn for found in view.column(sql) for turn in read_turns(view.content(found))]


def reverts_in(view: View, source: Source) -> dict[str, str]:
    """Map the id of each reverted commit in a source to the short hash of its revert."""
    if source.host != "git":
        return {}
    held = view.select(Source, "FROM current_sources e WHERE e.host = 'git' ORDER BY e.id DESC")
    runs = [unmasked_turns_of(view, run) for run in held]
    fates = latest_fates(turn for run in reversed(runs) for turn in run)
    reverts = defaultdict(list)
    for run in runs:
        for commit in run:
            for target in reverted_ids(commit):
                reverts[target].append(commit.id)

    def reverts_of(commit_id: str) -> list[str]:
        return [revert for form in abbreviations(commit_id) for revert in reverts.get(form, ())]

    return {
        commit.id: revert[:SHORT_LENGTH]
        for commit in read_turns(view.content(source.content_hash))
        if (revert := standing_revert(commit.id, reverts_of, lambda name: fates.get(name, LIVE)))
    }
