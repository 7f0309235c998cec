"""`publish` and `sync`: write shared documents to the memory branch, and fetch and push it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, NamedTuple

from kenning.mirrors.branch.branch import Branch
from kenning.mirrors.branch.sealed import BRANCH_PREFIX
from kenning.model.errors import InvalidError, KenningError, NotFoundError, RefusedError, io_error
from kenning.model.identity import now
from kenning.operation import CliOption, Path, operation
from kenning.sharing.exchange import (
    NO_REMOTE,
    STAYS_PRIVATE,
    BranchSide,
    exchange,
    merge_trees,
    shed_past,
)
from kenning.sharing.exchange_report import (
    ExchangeReport,
    SkippedTransfer,
    Transfer,
    differences,
    new_report,
    report_lines,
)
from kenning.sharing.marking import check_project
from kenning.sharing.remotes import remote_named, shown_address
from kenning.sharing.unmerged_facts import AWAITS_MERGE
from kenning.store.sqlite import locked
from kenning.text.printable import one_line
from kenning.text.secrets import mask_secrets
from kenning.workspace.creation import ensure_store
from kenning.workspace.location import global_location
from kenning.workspace.sync_links import (
    AUDIENCES,
    Audience,
    SyncLink,
    SyncOutcome,
    agree_to_unmarked,
    claim_report,
    links_of,
    outcome_of,
    sent_unmarked,
    set_link,
    set_outcome,
    unmarked_in,
)
from kenning.workspace.workspace import Workspace

#: How often a sync starts over because a teammate has pushed first.
_ATTEMPTS = 8
#: How long a personal sync waits for one that is at work.
_WAIT_SECONDS = 120.0
_MOST_NOTES, _LONGEST_NOTE = 10, 600
_MOST_LISTED = 50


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
    #: Whether sync with this remote now runs by itself.
    automatic: bool = False


def _text(reply: SyncResult, *, dry_run: bool = False) -> str:
    report = ExchangeReport._make(getattr(reply, name) for name in ExchangeReport._fields)
    lines = report_lines(report)
    if len(report.sent) + len(report.received) > _MOST_LISTED and not dry_run:
        lines = [f"  sent {len(report.sent):,} documents, and received {len(report.received):,}"]
        lines += report_lines(report._replace(sent=[], received=[]))
    if reply.automatic:
        lines.append("It also syncs by itself, at each conversation's start and end.")
    if dry_run:
        headline = "Nothing was written. This would be done:" if lines else "Nothing is new."
    elif reply.remote and (reply.commit or reply.branch.startswith(BRANCH_PREFIX)):
        headline = f"In step with {reply.remote}."
    elif reply.commit:
        headline = f"The branch {reply.branch} is at {reply.commit[:12]}."
    else:
        headline = "Nothing is shared yet. `kenning share ID` marks a fact."
    return "\n".join([headline, *lines])


def _sync_text(reply: SyncResult, *, stop: bool = False, personal: bool = False) -> str:
    if stop and personal:
        return "The personal sync no longer runs by itself."
    return "Sync no longer runs by itself." if stop else _text(reply)


@operation("publish", "batched", text=_text, is_located=False, takes_draft=False)
def publish(workspace: Workspace, *, dry_run: bool = False) -> SyncResult:
    """Write what is shared to the local memory branch. The work tree and index aren't touched.

    Pages are shared unless a setting says otherwise. Facts and sources are marked with `share`.

    Args:
        dry_run: Only say what would be written.
    """
    branch, report = _branch(workspace), new_report()
    if not dry_run:
        _keep_to_agreement(workspace)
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


@operation(
    "sync",
    "batched",
    text=_sync_text,
    is_located=False,
    takes_draft=False,
    storeless_with=("remote",),
)
def sync(
    workspace: Workspace,
    remote: str | None = None,
    *,
    rewrite: bool = False,
    auto: bool = False,
    stop: bool = False,
    personal: bool = False,
    key: Annotated[Path | None, CliOption(metavar="FILE")] = None,
    name: str | None = None,
    insist: bool = False,
) -> SyncResult:
    """Fetch a remote's memory branch, merge it document by document, publish, and push.

    Where you and a teammate have changed one thing, theirs stands and yours waits in the inbox.

    Args:
        remote: A Git remote's name, address or path. By default the one that is linked, or origin,
            or the only one.
        rewrite: If the remote's history holds something that was erased, replace that history.
            With --personal, write a damaged branch anew.
        auto: From now on, also sync at each conversation's start and end. Only a person can.
        stop: Don't sync, and stop this store's automatic syncs: with --personal, only that one.
        personal: Sync private memory, encrypted, with your other machines. Only a person can name
            the remote, which must be one that only you use. The global store syncs no other way.
        key: With --personal, a copy of the key that your first machine made.
        name: With --personal, what the project is called on all your machines. By default it is
            known by its origin, its first commit or its folder's name.
        insist: With --personal, use a remote although it seems to be a project's.
    """
    is_personal = personal or workspace.location.scope == "global"
    audience: Audience = "personal" if is_personal else "team"
    if (key or name or insist) and not is_personal:
        raise InvalidError("invalid_input", "--key, --name and --insist go with --personal")
    location, link = workspace.location, links_of(workspace.location).get(audience)
    if stop:
        if auto or rewrite or remote:
            raise InvalidError("invalid_input", "--stop takes no remote, --auto or --rewrite")
        links = links_of(location)
        for stopped in ("personal",) if personal else AUDIENCES:
            if stopped in links:
                set_link(location, stopped, links[stopped]._replace(is_automatic=False))
        return SyncResult(link.branch if link else "", None, None, False, *new_report())
    if auto:
        _require_person(workspace, "turn automatic sync on")
    if not is_personal:
        result, link = _sync_with_team(workspace, remote, link, rewrite, auto)
    else:
        from kenning.sharing.personal.linking import new_link

        if location.scope == "global" and not location.exists:
            _require_person(workspace, "choose where your private memory goes")
            ensure_store(workspace)  # nothing else makes it on a new machine
        workspace.check_confirmed()
        workspace.database.check_writable()
        known = link
        if link is None or remote not in (None, link.remote) or key or name:
            _require_person(workspace, "choose where your private memory goes")
            link = new_link(workspace, remote, workspace.path(key) if key else None, name, insist)
            set_link(location, audience, link)
        result = _sync_with_own_machines(workspace, link, rewrite, is_new=link != known)
    if auto and link:
        set_link(location, audience, link := link._replace(is_automatic=True))
    return result._replace(automatic=bool(link and link.is_automatic))


def _hear_from_own_machines(workspace: Workspace) -> None:
    """Before a store's first sync with a team, learn what the person's other machines keep back."""
    link = links_of(workspace.location).get("personal")
    if link and link.is_automatic and not outcome_of(workspace.location, "team").worked_at:
        with suppress(KenningError):
            _sync_with_own_machines(workspace, link, rewrite=False, is_new=False)


def _keep_to_agreement(workspace: Workspace) -> None:
    """Narrow what was agreed to the settings of today, and say if those are wider."""
    location, settings = workspace.location, workspace.settings.sharing
    agree_to_unmarked(location, agreed := sent_unmarked(location, settings))
    for kind in unmarked_in(settings):
        if kind not in agreed:
            workspace.warn(
                f"sharing.{kind} has become `all`, but only marked {kind} are sent until you run"
                " `kenning sync --auto` again"
            )


def _require_person(workspace: Workspace, action: str) -> None:
    if workspace.caller.actor != "person":
        hint = "Ask the user to run this in a terminal of their own."
        raise RefusedError("confirmation_required", f"only a person can {action}", hint=hint)


def _is_unattended(workspace: Workspace) -> bool:
    return workspace.caller.interface == "hook"


@contextmanager
def _recording(
    workspace: Workspace, audience: Audience, remote: str, report: ExchangeReport
) -> Iterator[None]:
    """Note how a sync went, for `status`, `doctor` and the next conversation."""
    location, is_unattended = workspace.location, _is_unattended(workspace)
    try:
        yield
    except Exception as raised:
        error = io_error(raised) if isinstance(raised, OSError) else raised
        problem = type(error).__name__  # an unforeseen error may quote anything
        if isinstance(error, KenningError):
            problem = " ".join(filter(None, [_noted(error.message), error.hint]))
        last = outcome_of(location, audience)
        since = last.failing_since or now()
        if is_unattended or last.remote == remote:
            failed = last._replace(remote=remote, failing_since=since, problem=problem)
            set_outcome(location, audience, failed)
        if not is_unattended:
            claim_report(location, audience, since)
        raise
    notes = outcome_of(location, audience).notes
    if is_unattended:
        meant = AWAITS_MERGE, STAYS_PRIVATE
        faults = [held for held in report.kept_back if held.reason not in meant]
        skipped = ExchangeReport([], [], [], [], [], faults, report.refused)
        new = (_noted(note) for note in [*workspace.warnings, *report_lines(skipped)])
        notes = tuple(dict.fromkeys([*notes, *new]))[:_MOST_NOTES]
    else:
        said = {_noted(note) for note in [*workspace.warnings, *report_lines(report)]}
        workspace.warnings += [f"an earlier sync said: {old}" for old in notes if old not in said]
        notes = ()
    set_outcome(location, audience, SyncOutcome(remote, now(), notes=notes))


def _noted(text: str) -> str:
    return one_line(mask_secrets(shown_address(text)).strip(), _LONGEST_NOTE)


def _sync_with_own_machines(
    workspace: Workspace, link: SyncLink, rewrite: bool, *, is_new: bool
) -> SyncResult:
    from kenning.sharing.personal.linking import open_branch
    from kenning.sharing.personal.rounds import exchange_personal

    report, shown = new_report(), link.addresses[0]
    with (
        locked(workspace.location.inside("sync-personal.lock"), _WAIT_SECONDS),
        _recording(workspace, "personal", shown, report),
    ):
        branch = open_branch(workspace, link)
        branch.transport.git.is_unattended = _is_unattended(workspace)
        tip, pushed = exchange_personal(workspace, branch, report, rewrites=rewrite, is_new=is_new)
    return SyncResult(link.branch, tip, shown, pushed, *report)


def _sync_with_team(
    workspace: Workspace, remote: str | None, link: SyncLink | None, rewrite: bool, auto: bool
) -> tuple[SyncResult, SyncLink | None]:
    """Return the result, and the link of the remote that was used, if it has or gets one."""
    report = new_report()
    if link and _is_unattended(workspace):
        with _recording(workspace, "team", shown_address(link.remote), report):
            branch = _branch(workspace)
            branch.git.is_unattended = True
            if _link_to(branch, link.remote)[:3] != link[:3]:
                raise RefusedError(
                    "confirmation_required",
                    "the remote's address, or the branch, is no longer the one that you agreed to.",
                    hint="Run `kenning sync --auto` again.",
                )
            return _exchange_with(workspace, branch, link.remote, report, rewrite), link
    branch = _branch(workspace)
    is_linked = link and link.is_automatic and (link.remote in branch.remotes or not auto)
    address = link.remote if link and is_linked and remote is None else None
    address = address or remote_named(workspace, branch, remote)
    if address not in branch.remotes and _is_personal_remote(workspace, address):
        raise InvalidError(
            "invalid_input",
            f"{shown_address(address)} is your personal remote, which takes no team's branch",
            hint="Add --personal.",
        )
    _hear_from_own_machines(workspace)
    if auto:
        agree_to_unmarked(workspace.location, unmarked_in(workspace.settings.sharing))
    if link and link.remote != address and not auto:
        return _exchange_with(workspace, branch, address, report, rewrite), None
    with _recording(workspace, "team", shown_address(address), report):
        result = _exchange_with(workspace, branch, address, report, rewrite)
    if auto:
        link = _link_to(branch, address)._replace(unmarked=unmarked_in(workspace.settings.sharing))
    return result, link


def _is_personal_remote(workspace: Workspace, address: str) -> bool:
    links = (links_of(store).get("personal") for store in (workspace.location, global_location()))
    return any(link and link.remote == address for link in links)


def _link_to(branch: Branch, remote: str) -> SyncLink:
    return SyncLink(remote, branch.name, tuple(map(shown_address, branch.addresses(remote))))


def _exchange_with(
    workspace: Workspace, branch: Branch, address: str, report: ExchangeReport, rewrite: bool
) -> SyncResult:
    _keep_to_agreement(workspace)
    shown = shown_address(address)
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
