"""`publish` and `sync`: write shared documents to the memory branch, and fetch and push it."""

import os
import re
from typing import NamedTuple

from kenning.mirrors.branch.branch import Branch
from kenning.model.errors import InvalidError, NotFoundError
from kenning.operation import operation
from kenning.sharing.exchange import NO_REMOTE, BranchSide, exchange, merge_trees, shed_past
from kenning.sharing.exchange_report import (
    ExchangeReport,
    SkippedTransfer,
    Transfer,
    differences,
    new_report,
    report_lines,
)
from kenning.sharing.marking import check_project
from kenning.workspace.workspace import Workspace

#: How often a sync starts over because a teammate has pushed first.
_ATTEMPTS = 8
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/]*@")


class SyncResult(NamedTuple):
    branch: str
    #: Where the local branch stands. There is none until there is something to share.
    commit: str | None
    remote: str | None
    pushed: bool
    sent: list[Transfer]
    received: list[Transfer]
    #: The proposals that hold your side of a conflict.
    conflicts: list[str]
    #: The proposals that hold a teammate's change, in a store that reviews every write.
    waiting: list[str]
    #: Teammates' rules. They are recalled as data, and stand only after `fact confirm`.
    rules: list[str]
    kept_back: list[SkippedTransfer]
    refused: list[SkippedTransfer]


def _text(reply: SyncResult, *, dry_run: bool = False) -> str:
    report = ExchangeReport._make(getattr(reply, name) for name in ExchangeReport._fields)
    lines = report_lines(report)
    if dry_run:
        headline = "Nothing was written. This would be done:" if lines else "Nothing is new."
    elif reply.commit is None:
        headline = "Nothing is shared yet. `kenning share ID` marks a fact."
    elif reply.remote:
        headline = f"In step with {reply.remote}."
    else:
        headline = f"The branch {reply.branch} is at {reply.commit[:12]}."
    return "\n".join([headline, *lines])


@operation("publish", "batched", text=_text, is_located=False, takes_draft=False)
def publish(workspace: Workspace, *, dry_run: bool = False) -> SyncResult:
    """Write what is shared to the local memory branch. The work tree and index aren't touched.

    Pages are shared unless a setting says otherwise. Facts and sources are marked with `share`.

    Args:
        dry_run: Only say what would be written.
    """
    branch, report = _branch(workspace), new_report()
    if not dry_run:
        round = exchange(workspace, branch, NO_REMOTE, report)
        if round.was_local_tainted:
            shed_past(workspace, branch)
        return SyncResult(branch.name, round.local, None, False, *report)
    old = branch.read(commit := branch.tip())
    with workspace.database.rehearsing():
        report.sent[:] = differences(
            old, merge_trees(workspace, branch, old, NO_REMOTE.tree, report)
        )
    return SyncResult(branch.name, commit, None, False, *report)


@operation("sync", "batched", text=_text, is_located=False, takes_draft=False)
def sync(workspace: Workspace, remote: str | None = None, *, rewrite: bool = False) -> SyncResult:
    """Fetch a remote's memory branch, merge it document by document, publish, and push.

    Where you and a teammate have changed one thing, theirs stands and yours waits in the inbox.

    Args:
        remote: A Git remote's name, address or path. By default origin, or the only one.
        rewrite: If the remote's history holds something that was erased, replace that history.
    """
    branch, report = _branch(workspace), new_report()
    address = _address(workspace, branch, remote)
    shown = _USER_AND_PASSWORD.sub("", address)
    is_tainted = False
    try:
        for _ in range(_ATTEMPTS):
            for standing in (report.kept_back, report.refused, report.waiting):
                standing.clear()
            theirs = BranchSide(tip := branch.fetch(address), branch.read(tip, shown))
            branch.in_use.update(filter(None, [tip]))
            round = exchange(workspace, branch, theirs, report, rewrites=rewrite)
            branch.in_use.update(filter(None, [round.outgoing]))
            is_tainted |= round.was_local_tainted or round.was_remote_tainted
            if round.outgoing in (None, tip) or branch.push(address, tip, round.outgoing or ""):
                break
        else:
            raise branch.moved()
    finally:
        if is_tainted:
            shed_past(workspace, branch)
    if round.was_remote_tainted and not rewrite:
        workspace.warnings.append(
            f"the history of {branch.name} on {shown} holds something that was erased."
            " A sync with --rewrite replaces that history"
        )
    return SyncResult(branch.name, round.local, shown, round.outgoing not in (None, tip), *report)


def _branch(workspace: Workspace) -> Branch:
    check_project(workspace)
    workspace.check_confirmed()
    workspace.database.check_writable()
    if workspace.branch is None:
        raise NotFoundError(
            "repository_not_found",
            f"{workspace.location.root} is not in a Git repository",
            hint="Run `git init` there.",
        )
    workspace.branch.check_movable()
    return workspace.branch


def _address(workspace: Workspace, branch: Branch, remote: str | None) -> str:
    names = branch.remotes
    hint = "Give a remote's name, address or path, or add one with `git remote add origin URL`."
    if remote is None:
        if "origin" in names or len(names) == 1:
            return "origin" if "origin" in names else names[0]
        found = f"the remotes {', '.join(names)}, and no origin" if names else "no remote"
        raise NotFoundError("remote_not_found", f"this repository has {found}", hint=hint)
    if remote in names:
        return remote
    if not remote.strip() or remote.startswith("-") or not remote.isprintable():
        raise InvalidError("invalid_input", f"{remote!r} can't be a remote", hint=hint)
    if os.path.exists(path := workspace.path(remote)):
        return path
    if ":" not in remote:
        raise NotFoundError("remote_not_found", f"there is no remote {remote}", hint=hint)
    return remote
