"""Report what an erasure changes, and the copies that are out of kenning's reach."""

import os
from collections import Counter
from collections.abc import Iterator

from kenning.commit.erasing import HistoryRewrite
from kenning.erasure.store_history import StoreHistory
from kenning.model.entities import OWN_WIKI, Page, Revision, Source
from kenning.model.erasure import Copy
from kenning.model.log import LIVE
from kenning.workspace.checkout import find_checkout
from kenning.workspace.workspace import Workspace


def reached_by(rewrite: HistoryRewrite) -> dict[str, int]:
    """Count what a rewrite changes, by kind."""
    entities = {(old.kind, old.entity) for old, _ in rewrite.versions}
    reached = Counter(f"{kind}s" for kind, _ in sorted(entities))
    reached["history"] = len(rewrite.versions)
    reached["drafts"] = len({old.layer for old, _ in rewrite.versions} - {LIVE})
    reached["log"] = len(rewrite.operations)
    reached["receipts"] = len(rewrite.receipts)
    return dict(+reached)


def removed_by(rewrite: HistoryRewrite) -> list[str]:
    """Name the documents and proposals that are removed entirely."""
    gone = (old for old, new in rewrite.versions if old.state and not new.state)
    kinds = ("source", "page", "fact", "proposal")
    return sorted({f"{source.kind} {source.entity}" for source in gone if source.kind in kinds})


def copies_beyond(
    store: Workspace, history: StoreHistory, rewrite: HistoryRewrite
) -> Iterator[Copy]:
    """Yield the places outside kenning's files where the text may remain."""
    location = store.location
    yield from (Copy(store.database.path, what) for what in store.database.remnants)
    states = [old.state for old, _ in rewrite.versions]
    changed = {state.id: state for state in states if isinstance(state, Source)}
    files = []
    for revision in history.states(Revision):
        if source := changed.get(revision.source_id):
            if location.remote_caller:
                yield Copy(revision.path, "the original, on each machine that has it")
                continue
            path = location.on_disk(revision.path)
            path = path if os.path.exists(path) else path.rpartition("#")[0]
            if os.path.exists(path):
                files.append(path)
                is_said = source.format == "conversation"
                yield Copy(path, "the transcript" if is_said else "the original file")
    trees = {state.tree for state in states if isinstance(state, Page)} - {OWN_WIKI}
    if trees - {store.live.tree}:
        what = "the same folder in other worktrees, until a command of kenning's runs in each"
        yield Copy(store.folder.path, what)
    checkouts = filter(None, map(find_checkout, [*files, *([store.folder.path] if trees else [])]))
    for checkout in checkouts:
        yield Copy(checkout.common, "Git history, if the text was ever committed")
