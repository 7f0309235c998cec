"""`import lwc`: copy an lwc wiki and its history into the store, and report what was left out."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from kenning.admin.lwc_translation import TABLES, LwcTranslation, NotCarried
from kenning.commit.validators import ENTRY_VALIDATORS
from kenning.model.entities import Source
from kenning.model.errors import InvalidError, StoreError
from kenning.operation import Path, operation
from kenning.store import log
from kenning.store.foreign import ForeignDatabase, foreign_database
from kenning.text.encoding import storable
from kenning.text.secrets import mask_secrets
from kenning.workspace.creation import ensure_store
from kenning.workspace.workspace import Workspace

_ACTION = "import_lwc"
_FOLDERS = {
    "changesets": "commit or discard these drafts in lwc, then import again",
    "checkpoints": "to bring one over, import that file into another store",
    "raw/assets": "copy them to raw/assets in kenning's store",
}


class ImportLwcResult(NamedTuple):
    #: How many of each kind of thing were new to the store.
    carried: dict[str, int]
    not_carried: list[NotCarried]
    #: lwc's number and kenning's for each source that couldn't keep its own.
    renumbered_sources: dict[str, int]


def _text(imported: ImportLwcResult) -> str:
    counts = ", ".join(f"{count} {kind}" for kind, count in imported.carried.items())
    lines = [f"not carried: {item.what}: {item.reason}" for item in imported.not_carried]
    lines += [f"source {old} is now {new}" for old, new in imported.renumbered_sources.items()]
    return "\n".join([f"Brought over {counts or 'nothing new'}.", *lines])


@operation("import lwc", "setup", text=_text)
def import_lwc(workspace: Workspace, path: Path) -> ImportLwcResult:
    """Bring over an lwc wiki as one operation, making a store if there is none.

    The original is only read. What the store already has is kept, so it is safe to run again.
    What you have removed since is brought over again.

    Args:
        path: lwc's `wiki.db`, its `.lwc` folder, or the project that holds that.
    """
    given = workspace.path(path)
    candidates = [os.path.join(given, ".lwc", "wiki.db"), os.path.join(given, "wiki.db")]
    file = next(filter(os.path.isfile, candidates), given)
    try:
        with foreign_database(file) as lwc:
            if not {"meta", "sources", "pages"} <= set(lwc.tables):
                raise _not_lwc(file, "it lacks lwc's tables")
            if not workspace.location.exists:
                ensure_store(workspace)
            workspace.absorb()
            with workspace.writing():
                return _bring_over(workspace, lwc, file)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise _not_lwc(file, f"its rows are not as expected: {error!r}") from error
    except IsADirectoryError as error:
        raise _not_lwc(file, "it is a folder without a wiki.db") from error
    except StoreError as error:
        if error.code != "corrupt_store" or workspace.location.database in error.message:
            raise
        raise _not_lwc(file, "it is damaged, or is not SQLite") from error


def _not_lwc(file: str, reason: str) -> InvalidError:
    return InvalidError("invalid_input", f"{file} can't be read as an lwc wiki: {reason}")


def _bring_over(workspace: Workspace, lwc: ForeignDatabase, file: str) -> ImportLwcResult:
    folder = os.path.dirname(file)
    is_in_place = os.path.basename(folder) == ".lwc"
    root = os.path.dirname(folder) if is_in_place else None
    imports = log.with_action(workspace.database, _ACTION)
    numbers = {
        source.content_hash: source.id
        for entry in imports
        for version in log.versions_of_command(workspace.database, entry.command)
        if isinstance(source := version.after, Source)
    }
    translation = LwcTranslation(lwc, root, workspace.view, workspace.location, numbers)
    translation.run()
    store_id = next((row["value"] for row in lwc.rows("meta") if row["key"] == "store_id"), file)
    earlier = [entry.intent.detail for entry in imports]
    seen = max(
        (int(str(detail["through"])) for detail in earlier if detail["store_id"] == store_id),
        default=0,
    )
    history = sorted(
        (row for row in lwc.rows("operations") if row["id"] > seen), key=lambda row: row["id"]
    )
    for row in history:
        original = {
            "id": row["id"],
            "created_at": row["created_at"],
            "detail": json.loads(row["detail_json"]),
        }
        workspace.commit(
            storable(row["action"]),
            mask_secrets(storable(row["target"])),
            [],
            detail={"lwc": original},
        )
    if translation.changes or history:
        detail = {"store_id": store_id, "through": history[-1]["id"] if history else seen}
        workspace.commit(_ACTION, file, translation.changes, detail=detail, waived=ENTRY_VALIDATORS)
    carried = dict(translation.carried) | ({"operations": len(history)} if history else {})
    left = [*translation.not_carried, *_other_tables(lwc)]
    if is_in_place:
        left += _other_files(folder)
    return ImportLwcResult(carried, left, translation.renumbered)


def _other_tables(lwc: ForeignDatabase) -> Iterator[NotCarried]:
    for table in sorted(set(lwc.tables) - TABLES):
        if count := lwc.count(table):
            is_history = table == "changesets"
            reason = (
                "what they did is here, but can't be rolled back"
                if is_history
                else "kenning has no place for them"
            )
            yield NotCarried(f"{count} rows of {table}", reason)


def _other_files(folder: str) -> Iterator[NotCarried]:
    for name, advice in _FOLDERS.items():
        path = os.path.join(folder, name)
        files = os.listdir(path) if os.path.isdir(path) else []
        if listed := sorted(file for file in files if not file.endswith(("-wal", "-shm"))):
            yield NotCarried(f"{name}: {', '.join(listed[:10])}", advice)
    if os.path.exists(os.path.join(folder, "config.json")):
        yield NotCarried("config.json", "choose a graph engine with `kenning config set --graph`")
