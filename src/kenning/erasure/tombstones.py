"""What an erasure does to the memory branch: a tombstone, and a history that starts afresh."""

import shutil
from collections.abc import Iterator

from kenning.commit.change import Change, change
from kenning.commit.erasing import HistoryRewrite
from kenning.erasure.scan import is_in
from kenning.erasure.store_history import StoreHistory
from kenning.mirrors.branch.branch import Taint, Tree
from kenning.model.entities import Entity, Fact, Page, Share, Source, Tombstone
from kenning.model.erasure import Copy
from kenning.model.identity import new_id, now
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.shares import exchanged_version
from kenning.store.view import View
from kenning.workspace.sync_links import links_of
from kenning.workspace.workspace import Workspace

FRESH_START = "Start afresh after an erasure"


def erased_revisions(history: StoreHistory, rewrite: HistoryRewrite) -> set[str]:
    """Find the memory branch's revisions of every shared document that this erasure changes."""
    rewritten = {old.id: (old.state, new.state) for old, new in rewrite.versions}
    removed = {old.state for old, new in rewrite.versions if new.state is None}
    buried = {
        revision for tombstone in history.live.find(Tombstone) for revision in tombstone.revisions
    }
    shares = [share for share in history.states(Share) if not buried.issuperset(share.revisions)]
    reached = set()
    for share in shares:
        version, _ = exchanged_version(history.live.database, share)
        old, new = rewritten.get(version, (None, None))
        if share in removed or _what_left(share, old) != _what_left(share, new):
            reached.add(share.id)
    return {id for share in shares if share.id in reached for id in share.revisions} - buried


def _what_left(share: Share, state: Entity | None) -> object:
    if isinstance(state, Fact):
        quoted = list(filter(share.lets_out, state.citations))
        return state.statement, state.kind, state.subject, quoted
    return state if isinstance(state, Page | Source) else None


def bury(store: Workspace, revisions: set[str]) -> None:
    if changes := burial(store.live, revisions):
        store.commit("tombstone", changes[0].id, changes, nature="note")


def burial(live: View, revisions: set[str]) -> list[Change]:
    """Plan a tombstone for these revisions, and mark their documents to be sent again."""
    if not revisions:
        return []
    tombstone = Tombstone(new_id("erasure"), tuple(sorted(revisions)), now())
    renewed = [
        change(share, share._replace(revisions=(), as_of=0))
        for share in live.find(Share)
        if not revisions.isdisjoint(share.revisions)
    ]
    return [change(None, tombstone), *renewed]


def shared_copies(store: Workspace) -> Iterator[Copy]:
    if branch := store.branch:
        for remote in branch.remotes or ["REMOTE"]:
            yield Copy(
                f"{remote}/{branch.name}",
                f"the remote's branch, if it was synced: its files until `kenning sync {remote}`,"
                f" and its history until `kenning sync {remote} --rewrite`",
            )
        yield Copy(branch.name, "teammates' stores and clones, until each of them syncs")
        yield Copy(branch.git.top, "objects that Git has packed, until `git gc --prune=now`")


def personal_copies(store: Workspace) -> Iterator[Copy]:
    if link := links_of(store.location).get("personal"):
        command = f"`{store.location.program} sync --personal`"
        yield Copy(
            link.addresses[0], f"your remote until {command}, and each machine until it syncs"
        )


def taint_of(erasure_filter: ErasureFilter | None) -> Taint | None:
    """Make a predicate for branch files that hold erased text, or None if none is banned."""
    return (
        (lambda content: is_in(content, erasure_filter))
        if erasure_filter and erasure_filter.strings
        else None
    )


def clear_branch(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Start the local memory branch afresh, if its history holds erased text."""
    branch = store.branch
    if branch is None or not (store.live.first(Share) or shutil.which("git")):
        return
    tip, taint = branch.tip(), taint_of(erasure_filter)
    tree = Tree({}, {tombstone.id: tombstone for tombstone in store.live.find(Tombstone)})
    if tip and branch.is_memory(tip):
        found, _ = branch.salvage(tip)
        tree = Tree(found.records, found.tombstones | tree.tombstones).unerased(taint).closed()
        if branch.remembers_erased(tip, tree, taint):
            branch.check_movable()
            branch.move(tip, branch.commit(tree, None, FRESH_START))
    branch.shed_past(tree, taint)
