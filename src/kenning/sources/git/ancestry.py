"""Answer which commits are on a branch, and which descend from which, without running Git again."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kenning.model.commits import ID_LENGTH


class Ancestry:
    """The graph of the commits that a branch or HEAD reaches, by their stored ids."""

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        self.parents = {
            child[:ID_LENGTH]: [parent[:ID_LENGTH] for parent in own]
            for child, own in parents.items()
        }

    def __contains__(self, commit_id: str) -> bool:
        return commit_id in self.parents

    def full_id(self, name: str) -> str:
        """Expand an abbreviated hash. An unknown one is returned as it is."""
        if len(name) >= ID_LENGTH:
            return name[:ID_LENGTH]
        return next((commit_id for commit_id in self.parents if commit_id.startswith(name)), name)

    def history(self, tips: Iterable[str]) -> Iterator[str]:
        """Yield these commits and their ancestors, nearest first."""
        waiting = deque(tips)
        visited = set(waiting)
        while waiting:
            yield (commit_id := waiting.popleft())
            for parent in self.parents.get(commit_id, ()):
                if parent not in visited:
                    visited.add(parent)
                    waiting.append(parent)

    def in_history(self, tips: Iterable[str], others: Iterable[str]) -> set[str]:
        """Select those of `others` that are among the tips or their ancestors."""
        wanted = {other for other in others if other in self}
        unseen = set(wanted)
        for commit_id in self.history(tips):
            unseen.discard(commit_id)
            if not unseen:
                break
        return wanted - unseen

    def merged_by(self, merge: str, mainline: str) -> list[str]:
        """List the commits that a merge brought to its parent `mainline`, less other merges."""
        before = set(self.history([mainline]))
        brought = (commit_id for commit_id in self.history([merge]) if commit_id not in before)
        return [commit_id for commit_id in brought if len(self.parents.get(commit_id, ())) < 2]
