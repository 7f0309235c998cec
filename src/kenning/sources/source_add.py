"""`source add`, `add-dir` and `add-manifest`: strict ways to add evidence for the wiki."""

import json
import os
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kenning.mirrors.files import read_file
from kenning.model.errors import InvalidError, KenningError, RefusedError, StoreError, io_error
from kenning.model.limits import check_not_blank
from kenning.model.source_store import Snapshot, Taken
from kenning.operation import Path, operation
from kenning.sources.consent import Consent
from kenning.sources.documents.conversion import missing_extra_note
from kenning.sources.intake import in_batches
from kenning.sources.local_store import source_store
from kenning.sources.source_lookup import ShownSource, shown
from kenning.text.encoding import decode, storable
from kenning.text.parts import (
    DOCUMENT_EXTENSIONS,
    LOCK_FILE_PREFIX,
    is_document,
    scanned_pages_note,
)
from kenning.workspace.graph_engine import GraphState, graph_state
from kenning.workspace.indexer import indexing_aside
from kenning.workspace.workspace import Workspace

_EXTENSIONS = (
    *(".md", ".mdx", ".txt", ".csv", ".json", ".html", ".htm", ".rtf"),
    *(".xml", ".yaml", ".yml", ".org", ".sql", ".base"),
    *DOCUMENT_EXTENSIONS,
)


class ManifestEntry(NamedTuple):
    path: str
    source: ShownSource
    created: bool


class SourceAddResult(NamedTuple):
    #: Of several files, these two describe the first.
    source: ShownSource
    created: bool
    graph: GraphState
    #: Every file, if there are several.
    sources: list[ManifestEntry] | None = None


class SourceAddDirResult(NamedTuple):
    discovered: int
    created: int
    duplicates: int
    skipped: int
    skipped_files: list[str]


class SourceAddManifestResult(NamedTuple):
    created: int
    duplicates: int
    sources: list[ManifestEntry]


@operation("source add", "write", effect="adds", runs_on_client=True)
def source_add(
    workspace: Workspace,
    file: Sequence[Path] | Path,
    *,
    title: str | None = None,
    allow_external_source: bool = False,
    acknowledge_sensitive_source: bool = False,
) -> SourceAddResult:
    """Take snapshots of files, all or none, and queue those with new content for ingest.

    Args:
        file: Text files, notebooks, PDFs or office documents.
        title: What to call a single file. By default, its path as typed.
        allow_external_source: Take files that are outside the project.
        acknowledge_sensitive_source: Take files that look as if they hold a secret.
    """
    assert isinstance(file, tuple)
    paths = list(dict.fromkeys(map(str, file)))
    if not paths:
        raise InvalidError("invalid_input", "no file is named")
    if "-" in paths:
        raise InvalidError("invalid_input", "a source must be a file, and can't be standard input")
    if title is not None and len(paths) > 1:
        hint = "`kenning source add-manifest` takes a title for each."
        raise InvalidError("invalid_input", "a title can name only one file", hint=hint)
    for path in paths:
        check_not_blank("the path", path)
        check_not_blank("title", path if title is None else title)
    consent = Consent(allow_external_source, acknowledge_sensitive_source)
    snapshots = [
        consent.snapshot(workspace, workspace.path(path), path, title or path) for path in paths
    ]
    added = _entries(paths, _commit(workspace, " ".join(paths), snapshots, consent))
    several = added if len(file) > 1 else None
    return SourceAddResult(added[0].source, added[0].created, graph_state(workspace), several)


@operation("source add-dir", "batched", effect="adds", runs_on_client=True)
def source_add_dir(
    workspace: Workspace,
    directory: Path,
    *,
    allow_external_source: bool = False,
    acknowledge_sensitive_source: bool = False,
) -> SourceAddDirResult:
    """Take snapshots of the documents in a folder.

    A notebook, PDF or office file that can't be taken is skipped with a warning. A secret in any
    other file stops it all. Other bad files are left out, and reported as `partial_import` once
    the rest is stored.

    Args:
        directory: The folder. Hidden names and symbolic links in it are passed over.
        allow_external_source: Take it although it is outside the project.
        acknowledge_sensitive_source: Take files that look as if they hold a secret.
    """
    folder = workspace.path(directory)
    consent = Consent(allow_external_source, acknowledge_sensitive_source)
    names = sorted(_documents(folder, ""))
    consent.tracked(workspace, folder)
    problems: dict[str, str] = {}
    passed_over: dict[str, KenningError[Any]] = {}

    def snapshots(step: str) -> Iterator[Snapshot]:
        for done, name in enumerate(names):
            workspace.caller.progress(done, len(names), f"{step} {name}")
            origin = storable(os.path.join(directory, name))
            try:
                if storable(name) != name:
                    raise InvalidError("invalid_utf8", f"the name of {origin} is not UTF-8")
                yield consent.snapshot(workspace, os.path.join(folder, name), origin, name)
            except (InvalidError, RefusedError, OSError) as cause:
                error = io_error(cause) if isinstance(cause, OSError) else cause
                if is_document(name):
                    passed_over[origin] = error
                elif isinstance(cause, RefusedError):
                    raise
                else:
                    problems[origin] = str(error)

    for _ in snapshots("checking"):
        pass  # a secret raises here, before anything is stored
    new: list[bool] = []
    with indexing_aside(workspace):
        for batch in in_batches(snapshots("adding")):
            new += [taken.is_new for taken in _commit(workspace, str(directory), batch, consent)]
    for error in passed_over.values():
        if error.code != "extra_missing":
            workspace.warn(f"skipped: {error.message}")
    if need_extra := [name for name, error in passed_over.items() if error.code == "extra_missing"]:
        workspace.warn(missing_extra_note(need_extra))
    skipped = [*problems, *passed_over]
    result = SourceAddDirResult(len(names), sum(new), len(new) - sum(new), len(skipped), skipped)
    if problems:
        raise StoreError(
            "partial_import",
            f"{len(new)} files were stored and {len(problems)} were not: "
            + "; ".join(list(problems.values())[:5]),
            hint="Correct those files and run this again.",
            details=result._asdict(),
        )
    return result


@operation("source add-manifest", "write", effect="adds", runs_on_client=True)
def source_add_manifest(
    workspace: Workspace,
    manifest: Path,
    *,
    allow_external_source: bool = False,
    acknowledge_sensitive_source: bool = False,
) -> SourceAddManifestResult:
    """Take snapshots of all the files that a manifest lists, or of none.

    Args:
        manifest: JSON such as `{"sources": [{"path": "a.md", "title": "A"}]}`. Its paths start
            from its own folder, and titles are optional.
        allow_external_source: Take files that are outside the project.
        acknowledge_sensitive_source: Take files that look as if they hold a secret.
    """
    on_disk = workspace.path(manifest)
    entries = _manifest_entries(str(manifest), read_file(on_disk, str(manifest)))
    consent = Consent(allow_external_source, acknowledge_sensitive_source)
    snapshots = []
    for number, (path, title) in enumerate(entries, start=1):
        try:
            file = _listed_file(os.path.dirname(on_disk), path)
            snapshots.append(consent.snapshot(workspace, file, path, title or path))
        except (KenningError, OSError) as cause:
            error = io_error(cause) if isinstance(cause, OSError) else cause
            hint = error.hint or "Nothing was added."
            error.hint = f"{hint} This is entry {number} of {manifest}."
            raise error from None
    taken = _commit(workspace, str(manifest), snapshots, consent)
    listed = _entries([path for path, _ in entries], taken)
    created = sum(stored.is_new for stored in taken)
    return SourceAddManifestResult(created, len(taken) - created, listed)


def _entries(paths: Sequence[str], taken: Sequence[Taken]) -> list[ManifestEntry]:
    return [
        ManifestEntry(path, shown(stored.source), stored.is_new)
        for path, stored in zip(paths, taken, strict=True)
    ]


def _listed_file(folder: str, path: str) -> str:
    """Find a manifest's file under either Unicode normal form, as macOS treats them alike."""
    forms = [path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)]
    files = [os.path.join(folder, form) for form in forms]
    return next(filter(os.path.lexists, files), files[0])


def _commit(
    workspace: Workspace, target: str, snapshots: Sequence[Snapshot], consent: Consent
) -> list[Taken]:
    store = source_store(workspace)
    taken = store.put("source_add", target, snapshots, allows_secrets=consent.to_sensitive)
    for snapshot in snapshots:
        if note := scanned_pages_note(snapshot.path, snapshot.content):
            workspace.warn(f"{snapshot.origin} {note}")
    return list(filter(None, taken))


def _documents(folder: str, prefix: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.name.startswith((".", LOCK_FILE_PREFIX)) or entry.is_symlink():
            continue
        if entry.is_dir():
            yield from _documents(entry.path, f"{prefix}{entry.name}/")
        elif entry.name.lower().endswith(_EXTENSIONS):
            yield prefix + entry.name


def _manifest_entries(name: str, content: bytes) -> list[tuple[str, str | None]]:
    def invalid(problem: str) -> InvalidError:
        hint = 'Write {"sources": [{"path": "a.md", "title": "A"}]}.'
        return InvalidError("invalid_manifest", f"{name}: {problem}", hint=hint)

    try:
        manifest = json.loads(decode(content, name).text)
    except (ValueError, RecursionError) as error:
        raise invalid(f"it is not JSON: {error}") from error
    if not isinstance(manifest, dict) or list(manifest) != ["sources"]:
        raise invalid('it must be an object whose only key is "sources"')
    if not isinstance(manifest["sources"], list) or not manifest["sources"]:
        raise invalid('"sources" must be a list of at least one entry')
    entries = []
    for number, entry in enumerate(manifest["sources"], start=1):
        if not isinstance(entry, dict):
            raise invalid(f"entry {number} must be an object")
        if unknown := sorted(entry.keys() - {"path", "title"}):
            raise invalid(f'entry {number} may have only "path" and "title", not {unknown[0]!r}')
        path, title = entry.get("path"), entry.get("title")
        if not isinstance(path, str) or not isinstance(title, str | None):
            raise invalid(f"entry {number} needs a path, and its path and title must be text")
        if not path.strip() or not (path if title is None else title).strip():
            raise invalid(f"entry {number} has a blank {'title' if path.strip() else 'path'}")
        entries.append((storable(path), title and storable(title)))
    return entries
