"""Git commits as stored turns: their ids, and what they say of each other."""

import re
from collections.abc import Callable, Iterable

from kenning.model.conversation import Turn
from kenning.model.records import Literal, NamedTuple

COMMIT = "commit"
#: A commit's turn has this much of its hash as its id, and labels show the shorter form.
ID_LENGTH = 12
SHORT_LENGTH = 7

#: A commit's fate: it is on a branch, or on none, or on none and a copy stands for it.
LIVE, DROPPED, REPLACED = FATES = ("live", "dropped", "replaced")
#: How a dropped commit is marked. It may still have been squashed under another message.
DROPPED_MARK = "ON NO BRANCH"
#: The indexed text of a note of fates. It has no word, and isn't empty, which embedders refuse.
FATES_TEXT = "…"

#: As `git revert` writes it. A squash indents the messages that it quotes.
_REVERTS = r"(?m)^\s*This reverts commit ([0-9a-f]{7,64})\b"
#: A pattern for `git` and its own options, as in `git -C docs `.
BEFORE_SUBCOMMAND = r"\bgit (?:-\S+ (?:[^-\s]\S* )?)*"

#: Branches that work is merged into, and that are never abandoned.
TRUNKS = ("main", "master", "trunk", "develop", "dev")
MergeStatus = Literal["unmerged", "abandoned"]


class Unmerged(NamedTuple):
    """The branch of some work that hasn't reached the caller's, and whether it still can."""

    branch: str
    status: MergeStatus

    @property
    def is_abandoned(self) -> bool:
        return self.status == "abandoned"

    @property
    def mark(self) -> str:
        return (
            f"ABANDONED with {self.branch}"
            if self.is_abandoned
            else f"NOT MERGED from {self.branch}"
        )


def reverted_ids(commit: Turn) -> list[str]:
    """List the commits that one reverts. An id may be shorter than a stored one."""
    if commit.reverts:
        return list(commit.reverts)
    named = re.findall(_REVERTS, commit.text) if "This reverts" in commit.text else []
    return [commit_hash[:ID_LENGTH] for commit_hash in named]


def latest_fates(stored: Iterable[Turn]) -> dict[str, str]:
    """Map commits to their last noted fates, given turns oldest first. Any other is live."""
    return {name: fate for turn in stored if turn.fates for name, fate in turn.fates.items()}


def abbreviations(commit_id: str) -> list[str]:
    return [commit_id[:length] for length in range(SHORT_LENGTH, len(commit_id) + 1)]


def standing_revert(
    commit_id: str,
    reverts_of: Callable[[str], Iterable[str]],
    fate_of: Callable[[str], str],
    passed: tuple[str, ...] = (),
) -> str | None:
    """Find the revert of a commit that has not been reverted in its turn.

    A revert that is on no branch counts only if the commit is on none either.
    """
    passed = (*passed, commit_id)
    for revert in reverts_of(commit_id):
        fate = fate_of(revert)
        if revert in passed or fate == REPLACED or (fate == DROPPED and fate_of(commit_id) == LIVE):
            continue
        if not standing_revert(revert, reverts_of, fate_of, passed):
            return revert
    return None
