"""Notice when a stored commit leaves the branches, or comes back."""

from collections.abc import Sequence

from kenning.model.commits import COMMIT, DROPPED, LIVE, REPLACED, latest_fates
from kenning.model.conversation import Turn
from kenning.sources.git.ancestry import Ancestry
from kenning.sources.git.repository import Repository


def changed_fates(
    stored: Sequence[Turn], ancestry: Ancestry, repository: Repository, since: str | None
) -> dict[str, str]:
    """Map commits to their fates, where the store says otherwise.

    A commit that the repository lacks may be on a teammate's branch, or another repository's, so
    only a copy here changes its fate. If `ancestry` only goes back to the time `since`, an older
    commit isn't taken to be gone.
    """
    commits = [turn for turn in stored if turn.role == COMMIT and not turn.fates]
    copied: set[str] = set()
    copied_here: set[str] = set()
    for commit in commits:
        originals = commit.replaces or ()
        copied.update(originals)
        if commit.id in ancestry:
            copied_here.update(originals)
        # If the copy is gone and its original isn't, the rewrite was undone.
        if any(original in ancestry for original in originals):
            copied.add(commit.id)
    fates = {commit.id: LIVE for commit in commits if commit.id in ancestry}
    elsewhere = [
        commit.id
        for commit in commits
        if commit.id not in ancestry and (since is None or (commit.ts or "") > since)
    ]
    present = repository.present(elsewhere)
    unreachable = repository.unreachable(present - copied)
    for commit_id in elsewhere:
        if commit_id in copied_here or (commit_id in copied and commit_id in present):
            fates[commit_id] = REPLACED
        elif commit_id in present:
            fates[commit_id] = DROPPED if commit_id in unreachable else LIVE
    noted = latest_fates(stored)
    return {name: fate for name, fate in fates.items() if fate != noted.get(name, LIVE)}
