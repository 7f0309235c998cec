"""`import store`: take in a store that came with a project's files."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from kenning.commit.chain import first_damage
from kenning.commit.change import Change, change
from kenning.commit.validators import Validator
from kenning.mirrors.branch.branch_files import SharedSource
from kenning.model.entities import MAIN_CHECKOUT, OWN_WIKI, Fact, Page, Share, Source
from kenning.model.errors import (
    ConflictError,
    GuardError,
    InvalidError,
    NotFoundError,
    RefusedError,
    StoreError,
)
from kenning.model.identity import new_id, now
from kenning.operation import Path, operation
from kenning.sharing.shared_contents import content_of, quote_of, why_not_shared
from kenning.sharing.shared_evidence import SharedEvidence
from kenning.store import facts
from kenning.store.foreign import copy_of
from kenning.store.schema import open_store
from kenning.store.view import View
from kenning.workspace.creation import ensure_store
from kenning.workspace.discovery import location_at
from kenning.workspace.location import DATABASE_NAME
from kenning.workspace.registration import registry_lock, update_record
from kenning.workspace.registry import FOLDER_NAME
from kenning.workspace.store_move import adopt_settings, move_out_of_tree
from kenning.workspace.workspace import Workspace

#: Stands where a teammate's name would.
_AUTHOR = "an imported store"
#: A page may cite sources by numbers that only its own store has.
_WAIVED: tuple[Validator, ...] = ("citations",)


class ImportStoreResult(NamedTuple):
    #: How many sources, facts and pages were new. None if the store was taken over whole.
    carried: dict[str, int] | None
    #: What was refused, each with the reason.
    refused: list[str]


def _text(imported: ImportStoreResult) -> str:
    if imported.carried is None:
        return "The store is now yours, with its rules and settings."
    counts = ", ".join(f"{count} {kind}" for kind, count in imported.carried.items())
    lines = [f"Took in {counts or 'nothing new'}, as unverified data."]
    return "\n".join(lines + [f"refused: {reason}" for reason in imported.refused])


@operation("import store", "setup", text=_text, takes_draft=False)
def import_store(
    workspace: Workspace, path: Path | None = None, *, mine: bool = False
) -> ImportStoreResult:
    """Take in a store that came with a project's files. Only a person at a terminal can.

    Its facts, pages and sources arrive as a teammate's do: as data, and never as your rules.

    Args:
        path: A `.kenning` folder, or the project that holds it. By default, this project.
        mine: You made it, so move it whole into your private folder, with its rules and settings.
    """
    if workspace.caller.actor != "person":
        raise RefusedError(
            "confirmation_required",
            "only a person can decide to take in a store that may be a stranger's",
            hint="Ask the user to run this in a terminal of their own.",
        )
    if mine and path is None and not workspace.location.is_confirmed:
        with registry_lock():
            workspace.location = update_record(workspace.location, is_confirmed=True)
        adopt_settings(workspace.location)
        return ImportStoreResult(None, [])
    database = _database_at(workspace, path)
    if mine:
        _take_over(workspace, database)
        return ImportStoreResult(None, [])
    with _opened(database) as theirs:
        if not workspace.location.exists:
            ensure_store(workspace)
        workspace.warnings.clear()  # they say to run this very command
        workspace.absorb()
        with workspace.writing():
            return _take_in(workspace, theirs)


def _database_at(workspace: Workspace, path: Path | None) -> str:
    top = workspace.location.home or workspace.caller.folder
    given = top if path is None else workspace.path(path)
    folders = (os.path.join(given, FOLDER_NAME), given)
    paths = (os.path.realpath(os.path.join(folder, DATABASE_NAME)) for folder in folders)
    if (database := next(filter(os.path.isfile, paths), None)) is None:
        raise NotFoundError("store_not_found", f"there is no store to import in {given}")
    return database


def _take_over(workspace: Workspace, database: str) -> None:
    top, name = os.path.split(os.path.dirname(database))
    location = location_at(top)
    if name != FOLDER_NAME or (location.exists and not location.is_unmoved):
        raise ConflictError(
            "store_conflict",
            f"{top} has another store already, in {location.folder}",
            hint="Import without --mine, or first delete that one with `kenning store remove`.",
        )
    workspace.close()
    workspace.location = move_out_of_tree(location, workspace.caller.lock_timeout, is_own=True)
    ensure_store(workspace)


@contextmanager
def _opened(path: str) -> Iterator[View]:
    """Open and verify a scratch copy of a store, so that the original stays as it is."""
    with copy_of(path) as copy:
        try:
            with closing(open_store(copy)) as database, database.reading():
                if database.rows("SELECT 1 FROM sqlite_schema WHERE type IN ('view', 'trigger')"):
                    raise StoreError("corrupt_store", "it has parts that kenning doesn't make")
                if problem := first_damage(database):
                    raise StoreError("corrupt_store", problem)
                yield View(database, checkout=MAIN_CHECKOUT, tree=OWN_WIKI, clock=now)
        except StoreError as error:
            if error.code != "corrupt_store" and copy not in error.message:
                raise
            problem = error.message.replace(copy, "it")
            raise InvalidError("invalid_input", f"{path} can't be imported: {problem}") from error


def _take_in(workspace: Workspace, theirs: View) -> ImportStoreResult:
    """Commit each document separately, so that one that is refused doesn't stop the rest."""
    carried: Counter[str] = Counter()
    refused = []
    for kind, name, changes_for in _documents(theirs):
        try:
            with workspace.database.attempting():
                if changes := changes_for(workspace.live):
                    workspace.commit("import_store", name, changes, waived=_WAIVED)
                    carried[kind] += 1
        except (ConflictError, GuardError, InvalidError, RefusedError) as error:
            refused.append(f"{name}: {error.message}")
    return ImportStoreResult(dict(carried), refused)


def _documents(theirs: View) -> Iterator[tuple[str, str, Callable[[View], list[Change]]]]:
    for source in theirs.select(Source, "FROM current_sources e ORDER BY e.id"):
        if not theirs.is_collected(source.content_hash):
            yield "sources", f"source {source.id}", partial(_source_changes, theirs, source)
    for fact in facts.current(theirs):
        yield "facts", fact.id, partial(_fact_changes, theirs, fact)
    for page in theirs.find(Page):
        yield "pages", page.key, partial(_page_changes, theirs, page)


def _source_changes(theirs: View, source: Source, ours: View) -> list[Change]:
    content, evidence = content_of(theirs, Share("", ""), source), SharedEvidence(ours, _AUTHOR)
    assert isinstance(content, SharedSource)
    evidence.take(content)
    return evidence.changes


def _fact_changes(theirs: View, fact: Fact, ours: View) -> list[Change]:
    if facts.worded_like(ours, fact.statement):
        return []
    evidence, time = SharedEvidence(ours, _AUTHOR), now()
    citations = tuple(evidence.cite(quote_of(theirs, citation)) for citation in fact.citations)
    taken = Fact(
        id=new_id("fact"),
        statement=fact.statement,
        kind=fact.kind,
        status="active",
        provenance=fact.provenance,
        verified=False,
        author=fact.author,
        citations=citations,
        created_at=min(fact.created_at, time),
        updated_at=time,
        expires_at=fact.expires_at,
        shared_by=_AUTHOR,
    )
    return [*evidence.changes, change(None, taken)]


def _page_changes(theirs: View, page: Page, ours: View) -> list[Change]:
    if ours.first(Page, key=page.key) or why_not_shared(ours, page.key):
        return []
    taken = Page(new_id("page"), page.key, page.content_hash, now(), now())
    return [change(None, taken, theirs.content(page.content_hash))]
