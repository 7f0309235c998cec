"""Notice when a copied, reverted or reverting commit leaves the branches, or comes back."""

from collections.abc import Sequence

from kenning.model.commits import DROPPED, LIVE, REPLACED, latest_fates, reverted_ids
from kenning.model.conversation import Turn
from kenning.sources.git.ancestry import Ancestry


def changed_fates(stored: Sequence[Turn], ancestry: Ancestry, since: str | None) -> dict[str, str]:
    """Map commits to their fates, where the store says otherwise.

    If `ancestry` only goes back to the time `since`, an older commit isn't taken to be gone.
    """
    linked: set[str] = set()
    replaced: set[str] = set()
    for commit in stored:
        originals = commit.replaces or ()
        if others := [*originals, *reverted_ids(commit)]:
            linked.update([commit.id, *others])
        replaced.update(originals)
        # If the copy is gone and its original isn't, the rewrite was undone.
        if any(original in ancestry for original in originals):
            replaced.add(commit.id)
    fates = {}
    for commit in stored:
        if commit.id not in linked:
            continue
        if commit.id in ancestry:
            fates[commit.id] = LIVE
        elif since is None or (commit.ts or "") > since:
            fates[commit.id] = REPLACED if commit.id in replaced else DROPPED
    noted = latest_fates(stored)
    return {name: fate for name, fate in fates.items() if fate != noted.get(name, LIVE)}
