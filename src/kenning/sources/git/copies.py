"""Link a new commit to those that it is a copy of, and to those that it reverts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from kenning.model.commits import ID_LENGTH, reverted_ids
from kenning.model.conversation import Turn
from kenning.sources.git.ancestry import Ancestry
from kenning.sources.git.repository import Repository

#: A revert that gives only a pull request's title is matched with merges among so many ancestors.
_ANCESTORS_SEARCHED = 1000


class CopyFinder:
    """Links commits to their earlier copies. Give it new commits oldest first."""

    def __init__(self, known: Iterable[Turn], ancestry: Ancestry, repository: Repository) -> None:
        self._ancestry = ancestry
        self._repository = repository
        self._by_authorship: dict[object, list[Turn]] = defaultdict(list)
        self._by_subject: dict[str, list[Turn]] = defaultdict(list)
        #: Each commit's earlier and later copies.
        self._copies: dict[str, set[str]] = defaultdict(set)
        self._merge_messages: dict[str, str] = {}
        for commit in known:
            self._note(commit)

    def linked(self, commit: Turn) -> Turn:
        """Fill in what a commit is a copy of, and what it reverts if its message misleads."""
        copies = [*self._rewritten_as(commit), *self._squashed_into(commit)]
        replaces = dict.fromkeys(
            old for copy in copies for old in (copy.id, *(copy.replaces or ()))
        )
        named = reverted_ids(commit)
        reverts = [
            target
            for name in named or self._merges_named_by_title(commit)
            for target in self._undone(commit, self._ancestry.full_id(name))
        ]
        commit = commit._replace(
            replaces=list(replaces) or None, reverts=None if reverts == named else reverts
        )
        self._note(commit)
        return commit

    def _note(self, commit: Turn) -> None:
        if commit.text:
            self._by_authorship[commit.speaker, commit.ts].append(commit)
            self._by_subject[commit.text.partition("\n")[0].strip()].append(commit)
            for old in commit.replaces or ():
                self._copies[old].add(commit.id)
                self._copies[commit.id].add(old)

    def _undone(self, revert: Turn, named: str) -> list[str]:
        """List what a revert undoes: a merge's commits, or the copy in the revert's own history."""
        parents = self._ancestry.parents.get(named, [])
        if len(parents) > 1:
            kept = re.findall(r"changes made to ([0-9a-f]{7,64})", revert.text)
            stated = (parent for parent in parents if parent in map(self._ancestry.full_id, kept))
            return self._ancestry.merged_by(named, next(stated, parents[0]))
        copies = self._copies.get(named)
        if not copies or self._ancestry.in_history([revert.id], [named]):
            return [named]
        return sorted(self._ancestry.in_history([revert.id], copies)) or [named]

    def _merges_named_by_title(self, commit: Turn) -> list[str]:
        """Find the merged pull request that `Revert "TITLE"` means, if it gives no hash."""
        title = re.fullmatch(r'Revert "(.+)"(?: \(#\d+\))?', commit.text.partition("\n")[0])
        if not title:
            return []
        nearest = islice(self._ancestry.history([commit.id]), _ANCESTORS_SEARCHED)
        merges = [near for near in nearest if len(self._ancestry.parents.get(near, ())) > 1]
        unread = [merge for merge in merges if merge not in self._merge_messages]
        for merge in self._repository.commits(unread):
            self._merge_messages[merge.hash[:ID_LENGTH]] = merge.message.strip()
        wanted = rf"Merge pull request #\d+ from \S+\n\n{re.escape(title[1])}"
        found = [
            merge for merge in merges if re.fullmatch(wanted, self._merge_messages.get(merge, ""))
        ]
        return found if len(found) == 1 else []

    def _rewritten_as(self, commit: Turn) -> list[Turn]:
        """Git keeps the author and date through a rewrite. A script can give many the same."""
        twins = self._by_authorship.get((commit.speaker, commit.ts), [])
        same = [old for old in twins if old.text == commit.text and _share_files(old, commit)]
        reworded = [
            old for old in twins if old.id not in self._ancestry and _share_files(old, commit)
        ]
        return self._outside_history(commit, same or reworded)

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
            if _share_files(old, commit)
        ]
        if not quoted:
            return []
        # A commit whose body was dropped still says something that the squash doesn't.
        words = " ".join(commit.text.split())
        whole = [old for old in quoted if " ".join(old.text.split("\n", 1)[-1].split()) in words]
        outside = self._outside_history(commit, whole)
        # Words can match by chance, so a commit that is still on a branch takes more than words.
        live = [old for old in outside if old.id in self._ancestry]
        proven = [old.id for old in live if old.id in commit.text or self._ends_alike(old, commit)]
        squashed = self._ancestry.in_history(proven, (old.id for old in live))
        return [old for old in outside if old.id in squashed or old.id not in self._ancestry]

    def _ends_alike(self, one: Turn, other: Turn) -> bool:
        """Whether two commits leave a file that both changed with the same content."""
        shared = set(one.files or ()).intersection(other.files or ())
        return bool(shared - self._repository.differing_files(one.id, other.id))

    def _outside_history(self, commit: Turn, others: list[Turn]) -> list[Turn]:
        """Select those that are not the commit's ancestors."""
        ancestors = self._ancestry.in_history([commit.id], (other.id for other in others))
        return [other for other in others if other.id not in ancestors]


def _share_files(one: Turn, other: Turn) -> bool:
    if not one.files and not other.files:
        return True
    return not set(one.files or ()).isdisjoint(other.files or ())
