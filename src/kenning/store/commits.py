"""Queries on the Git commits that a store holds."""

from collections import defaultdict

from kenning.model.commits import (
    DROPPED,
    DROPPED_MARK,
    LIVE,
    SHORT_LENGTH,
    abbreviations,
    latest_fates,
    reverted_ids,
    standing_revert,
)
from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import Source
from kenning.store.redactions import masked_turn, unmasked_turns_of
from kenning.store.view import View

#: A client is sent the messages of so many commits, among which it finds the originals of copies.
_MOST_OUTLINED_WHOLE = 1000


def stored_commits(view: View) -> list[Turn]:
    """List every commit that was ever stored, hidden ones too, so that none is taken twice."""
    sql = "SELECT content_hash FROM sources WHERE host = 'git' ORDER BY id"
    return [turn for found in view.column(sql) for turn in read_turns(view.content(found))]


def commit_outlines(view: View) -> list[Turn]:
    """Like `stored_commits`, for a client. Only the newest that may be shown have their words."""
    current = view.select(Source, "FROM current_sources e WHERE e.host = 'git' ORDER BY e.id")
    shown = [turn for source in current for turn in unmasked_turns_of(view, source) if turn.text]
    newest = sorted(shown, key=lambda commit: commit.ts or "")[-_MOST_OUTLINED_WHOLE:]
    whole = {commit.id: masked_turn(commit) for commit in newest}
    return [whole.get(commit.id) or _outline(commit) for commit in stored_commits(view)]


def _outline(commit: Turn) -> Turn:
    return Turn(commit.id, commit.role, "", commit.line, commit.ts)._replace(
        replaces=commit.replaces, reverts=reverted_ids(commit) or None, fates=commit.fates
    )


def marks_in(view: View, source: Source) -> dict[str, str]:
    """Map the id of each reverted or dropped commit in a source to the words that say so."""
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

    marks = defaultdict(list)
    for commit in read_turns(view.content(source.content_hash)):
        if revert := standing_revert(commit.id, reverts_of, lambda name: fates.get(name, LIVE)):
            marks[commit.id].append(f"REVERTED by {revert[:SHORT_LENGTH]}")
        if fates.get(commit.id) == DROPPED:
            marks[commit.id].append(DROPPED_MARK)
    return {commit_id: ", ".join(words) for commit_id, words in marks.items()}
