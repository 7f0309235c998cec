"""`doctor`'s checks and repairs of the mirrors. They absorb no edits, so the store is unchanged."""

import os
from collections.abc import Iterator
from contextlib import suppress

from kenning.erasure.tombstones import taint_of
from kenning.mirrors.branch.branch import Tree
from kenning.model.check import Check, verdict
from kenning.model.entities import Page, Share, Tombstone, Writeback
from kenning.model.errors import KenningError, ModelError, StoreError
from kenning.pages.graph.engine_commands import engine_mirror
from kenning.store.erasures import erasure_filter_of
from kenning.workspace import vector_access
from kenning.workspace.workspace import Workspace

REPAIR = "Run `kenning doctor --repair`."


def check_index(workspace: Workspace) -> Iterator[Check]:
    whole = f"{len(workspace.live.recallable_ids()):,} documents"
    yield verdict("index", workspace.index.problems(), whole, REPAIR)


def check_page_files(workspace: Workspace) -> Iterator[Check]:
    if not workspace.database.writable:
        yield Check("page files", True, "files aren't compared with a read-only store")
        return
    folder, problems = workspace.folder, workspace.local.database.damage()
    detail = f"{workspace.live.count(Page):,} in {folder.path}"
    if not os.path.isdir(folder.path) and workspace.adopted is None:
        problems.append(f"{folder.path} is missing")
    elif not problems and _is_mirrored(workspace):
        problems += [f"page {page.key} hasn't reached its file" for page in folder.unwritten()]
        sightings = folder.look_at(folder.changed_keys(), workspace.caller.progress)
        if edited := sum(sighting.is_edited for sighting in sightings):
            detail += f"; the next command takes in {edited:,} outside edit(s)"
    yield verdict("page files", problems, detail, REPAIR)


def _is_mirrored(workspace: Workspace) -> bool:
    """Whether the page folder is being mirrored. An adopted one is only after its first absorb."""
    return workspace.adopted is None or workspace.folder.cursor is not None


def check_generated_files(workspace: Workspace) -> Iterator[Check]:
    has_wiki = workspace.adopted is not None or os.path.isdir(workspace.folder.path)
    # Writing these into a lost wiki would make its pages look deleted.
    if workspace.database.writable and has_wiki:
        problems = workspace.generated.problems(workspace.caller.progress)
        yield verdict("generated files", problems, "each is what the store says", REPAIR)


def check_instruction_blocks(workspace: Workspace) -> Iterator[Check]:
    names = [writeback.id for writeback in workspace.live.find(Writeback)]
    if names and workspace.database.writable:
        problems = (
            f"{name} has an old or edited one" for name in workspace.instructions.outdated()
        )
        yield verdict("instruction blocks", problems, ", ".join(names), REPAIR)


def check_graph_engine(workspace: Workspace) -> Iterator[Check]:
    if mirror := engine_mirror(workspace):
        problems = (
            f"it differs at {difference}" for some in mirror.verify() for difference in some
        )
        yield verdict("graph engine", problems, "it holds the store's graph", REPAIR)


def check_memory_branch(workspace: Workspace) -> Iterator[Check]:
    """Check the shared branch. Repair skips it: publishing is a write, and a person's choice."""
    live = workspace.live
    shares = [share for share in live.find(Share) if share.revisions]
    if not (shares or live.first(Tombstone)) or (branch := workspace.branch) is None:
        return
    tree, problems = branch.read(tip := branch.tip()), []
    tombstones = tree.tombstones | {tombstone.id: tombstone for tombstone in live.find(Tombstone)}
    taint = taint_of(erasure_filter_of(live.database))
    if tip and branch.remembers_erased(tip, Tree(tree.records, tombstones), taint):
        problems.append("its history may hold what was erased")
    held = {revision for record in tree.records.values() for revision in record.revisions}
    behind = len({share.revisions[-1] for share in shares} - held - tree.erased)
    detail = f"{len(tree.records):,} documents on {branch.name}"
    if behind:
        detail += f"; `kenning publish` writes {behind:,} that it lacks"
    yield verdict("memory branch", problems, detail, "Run `kenning publish`.")


MIRROR_CHECKS = [
    check_index,
    check_page_files,
    check_generated_files,
    check_instruction_blocks,
    check_graph_engine,
    check_memory_branch,
]


def check_repair(workspace: Workspace) -> Iterator[Check]:
    """Rebuild every mirror, going on past any that fails."""
    workspace.database.check_writable()
    repairs = {
        "page files": _repair_page_files,
        "generated files": lambda store: store.generated.rewrite(store.caller.progress),
        "instruction blocks": lambda store: store.instructions.catch_up(),
        "index": lambda store: store.index.rebuild(store.caller.progress),
        "graph engine": _repair_graph_engine,
        "vectors": _repair_vectors,
    }
    problems = []
    for name, repair in repairs.items():
        try:
            repair(workspace)
        except (KenningError, OSError) as error:
            problems.append(f"{name}: {error}")
    yield verdict("repair", problems, "the mirrors have been rebuilt", "Mend that, and try again.")


def _repair_page_files(workspace: Workspace) -> None:
    try:
        is_damaged = bool(workspace.local.database.damage())
    except StoreError as error:
        is_damaged = error.code == "corrupt_store"
    if is_damaged:
        path = workspace.local.database.path
        workspace.reopen()
        with suppress(FileNotFoundError):
            os.remove(path)
    if _is_mirrored(workspace):
        workspace.folder.mend()


def _repair_graph_engine(workspace: Workspace) -> None:
    if mirror := engine_mirror(workspace):
        mirror.discard()
        mirror.catch_up(workspace.caller.progress)


def _repair_vectors(workspace: Workspace) -> None:
    """Embed again only if the vectors are damaged: it is slow. The model has its own check."""
    try:
        with suppress(ModelError):
            vector_access.verify_vectors(workspace)
    except StoreError as error:
        if error.code != "vectors_damaged":
            raise
        card = vector_access.card_for(workspace)
        vector_access.fill_vectors(workspace, card, workspace.caller.progress, os.cpu_count() or 1)
