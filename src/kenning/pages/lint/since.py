"""`lint --since`: find the facts and pages that a change makes stale."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from difflib import unified_diff
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kenning.mirrors.branch.branch import Tree
from kenning.model.entities import Share
from kenning.model.errors import InvalidError, NotFoundError
from kenning.pages.lint.claims import (
    CitedClaim,
    Evidence,
    long_quote_claims,
    shared_claims,
    stored_claims,
)
from kenning.pages.lint.git_change import Files, GitChange
from kenning.pages.lint.issue import Issue, warning
from kenning.sources.recovery import RecoveringChecker, is_all_of
from kenning.sources.tracking.languages import family_of
from kenning.sources.tracking.matching import CitedText, FileVersion, LineMatch
from kenning.store.erasures import erasure_filter_of
from kenning.store.schema import create_store, open_store
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines
from kenning.text.secrets.files import mask_file
from kenning.workspace.workspace import Workspace

_MOST_DIFF_LINES = 80
_LONGEST_DIFF_LINE = 300


def stale_since(workspace: Workspace, ref: str) -> tuple[str, list[Issue]]:
    """Return the commit that the change starts from, and an issue for each citation it broke."""
    change = GitChange(workspace.location.root, ref)
    with ExitStack() as stack:
        view = workspace.view if workspace.location.exists else _empty_view(stack)
        checker = RecoveringChecker(view, workspace.location)
        before = {path: blob for path, blob in change.before.items() if blob}
        change.load(list(before.values()))
        for path, blob in before.items():
            checker.note_holder(path, change.content(blob))
        judge = _Judge(change, checker)
        issues = [
            issue
            for claim in _claims(workspace, view, checker, change)
            for evidence in claim.evidence
            if (issue := judge.issue(claim, evidence))
        ]
    return change.base or ref, sorted(
        set(issues), key=lambda issue: (issue.page or "", issue.message)
    )


def _empty_view(stack: ExitStack) -> View:
    path = os.path.join(stack.enter_context(TemporaryDirectory()), "empty.db")
    create_store(path)
    return View(stack.enter_context(closing(open_store(path))))


def _claims(
    workspace: Workspace, view: View, checker: RecoveringChecker, change: GitChange
) -> Iterator[CitedClaim]:
    """A clone that has never synced is judged by the memory branch too, which is only read."""
    tree = _memory_tree(workspace, change)
    if tree is None and not workspace.location.exists:
        name = workspace.branch.name if workspace.branch else "memory"
        raise NotFoundError(
            "store_not_found",
            f"there is no store at or above {workspace.caller.folder}, and no branch {name}",
            hint=f"In a fresh clone, run `git fetch origin {name}:refs/remotes/origin/{name}`.",
        )
    claims = list(stored_claims(view, checker))
    if tree and (view.count(Share) or erasure_filter_of(view.database)):
        claims += long_quote_claims(view, checker, tree)
    elif tree:
        claims += shared_claims(view, checker, tree)
    if not any(claim.evidence for claim in claims):
        workspace.warnings.append("no fact or page cites a file, so nothing was checked")
    yield from claims


def _memory_tree(workspace: Workspace, change: GitChange) -> Tree | None:
    branch = workspace.branch
    if branch is None:
        return None
    remotes = sorted(branch.remotes, key=lambda remote: remote != "origin")
    refs = [branch.ref, *(f"refs/remotes/{remote}/{branch.name}" for remote in remotes)]
    tips = filter(None, map(change.commit_named, refs))
    return next((branch.read(tip) for tip in tips if branch.is_memory(tip)), None)


class _Sighting(NamedTuple):
    """The cited lines, or their heir, in one version of a file."""

    version: FileVersion
    match: LineMatch


class _Judge:
    """Decides whether evidence held at some point since the base, and no longer does."""

    def __init__(self, change: GitChange, checker: RecoveringChecker) -> None:
        self._change = change
        self._checker = checker

    def issue(self, claim: CitedClaim, evidence: Evidence) -> Issue | None:
        citation, change = evidence.citation, self._change
        if citation.turn_id is not None or not (change.before or change.committed):
            return None
        today = self._checker.follow(citation)
        is_staged_apart = today.path in change.unstaged and today.path in change.staged
        if not (evidence.is_stale or is_staged_apart):
            return None
        if (cited := self._checker.cited_text(citation)) is None:
            return None
        names = {citation.path, *self._checker.former_names(today.path or citation.path)}
        names.update(filter(None, [today.path]))
        held = self._held(evidence, cited, names, change.before.items())
        for version in (*change.committed, *change.staged.items()):
            if held is None and version[0] in names and evidence.is_stale:
                held = self._held(evidence, cited, names, [version])  # it was cited since
        if held is None:
            return None
        path, first = today.path, today.lines[0] if today.lines else 1
        after: list[str] | None
        if not evidence.is_stale:
            if self._held(evidence, cited, names, change.staged.items()):
                return None
            state, (first, after) = (
                "changed in the index",
                self._staged(evidence, cited, path or ""),
            )
        elif evidence.is_whole_file:
            state, first = "changed" if path else "missing", 1
            after = self._checker.whole_today(path) if path else []
        else:
            state = today.freshness or "changed"
            after = split_lines(today.text) if today.text else None if today.lines else []
        lines = held.match.lines
        place = citation._replace(path=held.version.path, lines=lines).place
        place = held.version.path if evidence.is_whole_file else place
        message = f"{claim.fact or 'it'} cites {place}, which is {state}"
        before = _masked(held.version)[lines[0] - 1 : lines[1]]
        diff = _diff((held.version.path, lines[0], before), (path, first, after or []))
        issue = warning("changed_evidence", claim.page, place, message)
        return issue._replace(
            fact=claim.fact, statement=claim.statement, diff=None if after is None else diff
        )

    def _held(
        self,
        evidence: Evidence,
        cited: CitedText,
        names: set[str],
        files: Iterable[tuple[str, str | None]],
    ) -> _Sighting | None:
        """Find the lines unchanged in some files: in their own, or else in one that they left."""
        blobs: Files = dict(files)
        own = [path for path in sorted(names) if blobs.get(path)]
        sightings = [self._find(evidence, cited, path, blobs[path], True) for path in own]
        for sighting in filter(None, sightings):
            if sighting.match.is_same:
                return sighting
        if any(sightings) or (not own and self._has_heir(evidence)):
            return None
        clue = max(re.findall(r"\w+", "\n".join(cited.text)), key=len, default="").encode()
        for path, blob in blobs.items():
            is_related = path not in names and family_of(path) == family_of(cited.old.path)
            if not (blob and is_related and clue in self._change.content(blob)):
                continue
            found = self._find(evidence, cited, path, blob, False)
            is_there = found and found.match.is_same
            if is_there and not (evidence.is_stale and self._is_still_in(cited, path)):
                return found
        return None

    def _has_heir(self, evidence: Evidence) -> bool:
        """Whether an edit of the lines stands in a file that the change didn't touch."""
        today = self._checker.follow(evidence.citation)
        is_untouched = today.path not in self._change.before
        return evidence.is_stale and bool(today.lines) and is_untouched

    def _is_still_in(self, cited: CitedText, path: str) -> bool:
        """Whether a file has the lines today too, so that they are only a copy."""
        path = self._checker.present_name(path) or path
        today = FileVersion(path, self._checker.whole_today(path) or [])
        match = cited.find_in(today, is_same_file=False)
        return bool(match and match.is_same)

    def _find(
        self, evidence: Evidence, cited: CitedText, path: str, blob: str | None, is_own: bool
    ) -> _Sighting | None:
        content = self._change.content(blob) if blob else b""
        version = self._checker.version(path, content, evidence.citation)
        match = cited.find_in(version, is_same_file=is_own)
        if match and evidence.is_whole_file and not is_all_of(version.lines, match.lines):
            match = LineMatch((1, len(version.lines)), False)
        return _Sighting(version, match) if match else None

    def _staged(self, evidence: Evidence, cited: CitedText, path: str) -> tuple[int, list[str]]:
        """The first line and the text of what the index has in place of the cited lines."""
        sighting = self._find(evidence, cited, path, self._change.staged[path], True)
        if sighting is None:
            return 1, []
        first, last = sighting.match.lines
        return first, _masked(sighting.version)[first - 1 : last]


def _masked(version: FileVersion) -> list[str]:
    content = "".join(f"{line}\n" for line in version.lines).encode(errors="replace")
    try:
        return split_lines(decode(mask_file(content, version.path)).text)
    except InvalidError:
        return []


def _diff(old: tuple[str, int, list[str]], new: tuple[str | None, int, list[str]]) -> str:
    """A unified diff of two excerpts, each given with its path and its first line's number."""

    def renumbered(hunk: re.Match[str]) -> str:
        first, second = int(hunk[1]) + old[1] - 1, int(hunk[3]) + new[1] - 1
        return f"@@ -{first}{hunk[2]} +{second}{hunk[4]} @@"

    after = f"b/{new[0]}" if new[0] else "/dev/null"
    lines = [
        re.sub(r"^@@ -(\d+)(\S*) \+(\d+)(\S*) @@", renumbered, line)[:_LONGEST_DIFF_LINE]
        for line in unified_diff(old[2], new[2], f"a/{old[0]}", after, lineterm="")
    ]
    if len(lines) > _MOST_DIFF_LINES:
        lines[_MOST_DIFF_LINES:] = [f"… and {len(lines) - _MOST_DIFF_LINES} more lines"]
    return "\n".join(lines)
