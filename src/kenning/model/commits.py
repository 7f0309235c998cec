"""Git commits as stored turns: their ids, and what they say of each other."""

import re
from collections.abc import Callable, Iterable

from kenning.model.conversation import Turn

COMMIT = "commit"
#: A commit's turn has this much of its hash as its id, and labels show the shorter form.
ID_LENGTH = 12
SHORT_LENGTH = 7

#: As `git revert` writes it. A squash indents the messages that it quotes.
_REVERTS = r"(?m)^\s*This reverts commit ([0-9a-f]{7,64})\b"


def reverted_ids(commit: Turn) -> list[str]:
    """List the commits that one reverts. An id may be shorter than a stored one."""
    named = re.findall(_REVERTS, commit.text) if "This reverts" in commit.text else []
    return [*(commit_hash[:ID_LENGTH] for commit_hash in named), *(commit.reverts or ())]


def abbreviations(commit_id: str) -> list[str]:
    return [commit_id[:length] for length in range(SHORT_LENGTH, len(commit_id) + 1)]


def standing_revert(
    commit_id: str, reverts_of: Callable[[str], Iterable[str]], passed: tuple[str, ...] = ()
) -> str | None:
    """Find the revert of a commit that has not been reverted in its turn."""
    passed = (*passed, commit_id)
    for revert in reverts_of(commit_id):
        if revert not in passed and not standing_revert(revert, reverts_of, passed):
            return revert
    return None
