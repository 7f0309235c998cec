"""Read any file that can be added, telling transcripts from documents by their content."""

import os
from collections.abc import Iterator

from kenning.mirrors.files import check_size, regular_file
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.limits import MAX_TRANSCRIPT_BYTES
from kenning.model.source_store import Snapshot, SourceStore
from kenning.sources.documents.conversion import read_as_text
from kenning.sources.snapshot import file_snapshot
from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.events import Dialogue, Log, Recognised
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.importers import kind_of_container, recognised
from kenning.sources.transcripts.rows import ODD_SHAPES
from kenning.sources.transcripts.runs import Reader
from kenning.text.parts import is_document, scanned_pages_note


def snapshots(store: SourceStore, file: File, reader: Reader) -> Iterator[Snapshot]:
    """A document's one snapshot, or the turns of a transcript that the store lacks."""
    found = transcript_in(file)
    if found is None:
        if not is_document(file.name) and (kind := kind_of_container(file)):
            raise unknown_format(f"{file.name} is {kind} in an unknown format")
        content = read_as_text(file.path, file.name)
        yield file_snapshot(file.name, content, file.path)
        if note := scanned_pages_note(file.name, content):
            file.report(0, note)
        return
    # A repository's commits may all be stored under another name, as from another worktree.
    is_empty = found != [] and not store.has_file(file.name) and not os.path.isdir(file.path)
    for run in new_runs(store, file, found, reader):
        is_empty = False
        yield run
    if is_empty:
        raise InvalidError("invalid_input", f"{file.name} is a transcript without any turns")


def snapshots_of_one(store: SourceStore, on_disk: str, path: str) -> Iterator[Snapshot]:
    """Like `snapshots`, for a document or one conversation, which may be named `FILE#ID`."""
    whole, part = split_part(on_disk)
    file = File(whole, path.removesuffix(part), lambda *_: None)
    found = transcript_in(file)
    if found and not part and not isinstance(found, Log):
        for dialogue in found:
            if dialogue.is_one_of_many:
                message = f"{path} may hold several conversations"
                hint = f"Name one, as {path_of(file, dialogue)}."
                raise InvalidError("invalid_input", message, hint=hint)
    for snapshot in snapshots(store, file, Reader()):
        if snapshot.path == path:
            yield snapshot


def transcript_in(file: File) -> Recognised | None:
    """The conversations in a file, or None if no importer recognises it."""
    if not os.path.isdir(file.path):
        regular_file(file.path, file.name)
    return None if is_document(file.name) else recognised(file)


def new_runs(
    store: SourceStore | None, file: File, found: Recognised, reader: Reader
) -> Iterator[Snapshot]:
    """Yield the runs of turns that `store` lacks, or all of them if there is no store."""
    is_git = isinstance(found, list) and [dialogue.host for dialogue in found] == ["git"]
    if store and is_git and os.path.isdir(file.path):
        from kenning.sources.git.new_commits import commit_runs

        bookmark = store.bookmark(file.name)
        yield from commit_runs(file, store.commits(), bookmark, reader)
        return
    if isinstance(found, Log):
        check_size(file.name, os.path.getsize(file.path), MAX_TRANSCRIPT_BYTES)
        if reader.admits(found, file.name):
            yield from reader.runs_of_log(file, found, store.bookmark(file.name) if store else None)
        return
    seen = set()
    is_trusted = reader.trusts(file)
    for dialogue in found:
        path = path_of(file, dialogue)
        if path not in seen and reader.admits(dialogue, path):
            seen.add(path)
            try:
                known = store.bookmark(path) if store else None
                yield from reader.runs_of_dialogue(dialogue, path, known, is_trusted=is_trusted)
            except ODD_SHAPES:
                file.report(0, f"has a conversation that can't be read: {clean(dialogue.session)}")
        if reader.was_cut_short:
            return


def path_of(file: File, dialogue: Dialogue) -> str:
    return f"{file.name}#{clean(dialogue.session)}" if dialogue.is_one_of_many else file.name


def split_part(path: str) -> tuple[str, str]:
    """The file that `FILE#ID` names, and the `#ID`. A file's own name may hold a `#` too."""
    whole, mark, part = path.rpartition("#")
    is_part = os.path.isfile(whole) and not os.path.lexists(path)
    return (whole, mark + part) if is_part else (path, "")


def unknown_format(message: str) -> RefusedError:
    return RefusedError("unsupported_format", message, hint="An importer for it can be installed.")
