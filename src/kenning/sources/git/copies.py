"""Find the commits that a new one is a copy of: after a rebase, amend, cherry-pick or squash."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from kenning.model.commits import ID_LENGTH, reverted_ids
from kenning.model.conversation import Turn


class CopyFinder:
    """Links commits to their earlier copies. Give it new commits oldest first."""

    def __init__(self, known: Iterable[Turn], parents: Mapping[str, Sequence[str]]) -> None:
        self._parents = {
            child[:ID_LENGTH]: [parent[:ID_LENGTH] for parent in own]
            for child, own in parents.items()
        }
        self._by_authorship: dict[object, list[Turn]] = defaultdict(list)
        self._by_subject: dict[str, list[Turn]] = defaultdict(list)
        self._replacement: dict[str, str] = {}
        for commit in known:
            self._note(commit)

    def linked(self, commit: Turn) -> Turn:
        """Fill in what a commit replaces, and the later copies of what it reverts."""
        copies = [*self._rewritten_as(commit), *self._squashed_into(commit)]
        replaces = dict.fromkeys(
            old for copy in copies for old in (copy.id, *(copy.replaces or ()))
        )
        reverts = [self._replacement.get(target) for target in reverted_ids(commit)]
        commit = commit._replace(
            replaces=list(replaces) or None,
            reverts=[target for target in reverts if target] or None,
        )
        self._note(commit)
        return commit

    def _note(self, commit: Turn) -> None:
        if commit.text:
            self._by_authorship[commit.speaker, commit.ts].append(commit)
            self._by_subject[commit.text.partition("\n")[0].strip()].append(commit)
            self._replacement |= dict.fromkeys(commit.replaces or (), commit.id)

    def _rewritten_as(self, commit: Turn) -> list[Turn]:
        """Git keeps the author and date through a rewrite. A script can give many the same."""
        twins = self._by_authorship.get((commit.speaker, commit.ts), [])
        same = [old for old in twins if old.text == commit.text and _share_files(old, commit)]
        reworded = [
            old for old in twins if old.id not in self._parents and _share_files(old, commit)
        ]
        current = [old for old in same or reworded if old.id not in self._replacement]
        return self._outside_history(commit, current)

    def _squashed_into(self, commit: Turn) -> list[Turn]:
        """A squash quotes the messages of its commits, which are not among its ancestors."""
        lines = commit.text.splitlines()
        subjects = {line.strip().removeprefix("* ").removeprefix("- ") for line in lines[1:]}
        # A hosting service adds the number of the pull request to a lone commit's subject.
        subjects.add(lines[0].rpartition(" (#")[0])
        quoted = [
            old
            for subject in sorted(subjects)
            for old in self._by_subject.get(subject, ())
            if old.id not in self._replacement and _share_files(old, commit)
        ]
        if not quoted:
            return []
        # A commit whose body was dropped still says something that the squash doesn't.
        words = " ".join(commit.text.split())
        whole = [old for old in quoted if " ".join(old.text.split("\n", 1)[-1].split()) in words]
        return self._outside_history(commit, whole)

    def _outside_history(self, commit: Turn, others: list[Turn]) -> list[Turn]:
        """Select those that are not the commit's ancestors."""
        unseen = {other.id for other in others if other.id in self._parents}
        visited, waiting = set(), [commit.id]
        while waiting and unseen:
            for parent in self._parents.get(waiting.pop(), ()):
                if parent not in visited:
                    visited.add(parent)
                    unseen.discard(parent)
                    waiting.append(parent)
        return [other for other in others if other.id not in visited]


def _share_files(one: Turn, other: Turn) -> bool:
    if not one.files and not other.files:
        return True
    return not set(one.files or ()).isdisjoint(other.files or ())
