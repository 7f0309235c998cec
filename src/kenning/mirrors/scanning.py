"""List a folder's page files with their stamps, fast enough to do before every command."""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from kenning.mirrors.files import stamp_of
from kenning.model.records import NamedTuple
from kenning.store.local_state import LocalState
from kenning.text.encoding import storable

#: Files that kenning generates at the top of its own wiki. They are not pages.
GENERATED_KEYS = ("index", "log", "overview")

_NOTE = "ignored"


class _Scan(NamedTuple):
    stamps: dict[str, str]
    #: Each with a slash at its end.
    folders: list[str]
    #: The stamps of the files that say what Git ignores.
    rules: dict[str, str]
    #: The files and folders that were passed over.
    left_out: list[str]
    #: The files that aren't Markdown.
    attachments: list[str]


def scan_wiki(folder: str) -> tuple[dict[str, str], list[str]]:
    """The pages' stamps by their keys, and the names of the other files."""
    scan = _scan(folder, lambda _: False)
    stamps = {key: stamp for key, stamp in scan.stamps.items() if key not in GENERATED_KEYS}
    return stamps, scan.attachments


def scan_adopted(folder: str, local: LocalState, known_keys: Collection[str]) -> dict[str, str]:
    """Stamp the pages that Git doesn't ignore. Its rules are rerun only if they or names change."""
    note = json.loads(local.note(_NOTE) or '{"left_out": [], "folders": [], "rules": null}')
    scan = _scan(folder, set(note["left_out"]).__contains__)
    has_new_names = not (
        scan.stamps.keys() <= set(known_keys) and set(scan.folders) <= set(note["folders"])
    )
    if not has_new_names and scan.rules == note["rules"]:
        return scan.stamps
    from kenning.mirrors.walk import walk_names

    kept = set(walk_names(folder))
    scan = _scan(folder, lambda name: name not in kept)
    note = {"left_out": scan.left_out, "folders": scan.folders, "rules": scan.rules}
    local.set_note(_NOTE, json.dumps(note))
    return scan.stamps


def is_left_out(key: str, local: LocalState) -> bool:
    left_out = json.loads(local.note(_NOTE) or '{"left_out": []}')["left_out"]
    return any(f"{key}.md" == name or key.startswith(f"{name}/") for name in left_out)


def _scan(folder: str, is_ignored: Callable[[str], bool]) -> _Scan:
    scan = _Scan({}, [""], dict(_rules_around(folder)), [], [])
    for prefix in scan.folders:  # which grows as folders are found
        try:
            entries = list(os.scandir(os.path.join(folder, prefix)))
        except OSError:
            continue  # its files are then looked at one by one, and their problems recorded
        for entry in entries:
            name = prefix + entry.name
            try:
                if entry.name == ".gitignore":
                    scan.rules[name] = stamp_of(entry.stat())
                if entry.name[0] == "." or not (name.isascii() or storable(name) == name):
                    continue
                is_folder = entry.is_dir(follow_symlinks=False)
                if not is_folder and not name.endswith((".md", ".MD")):
                    if entry.is_file(follow_symlinks=False):
                        scan.attachments.append(name)
                    continue
                if is_ignored(name):
                    scan.left_out.append(name)
                elif is_folder:
                    scan.folders.append(name + "/")
                elif name.endswith(".md") or name[:-3] not in scan.stamps:
                    scan.stamps[name[:-3]] = stamp_of(entry.stat(follow_symlinks=False))
            except OSError:
                continue
    return scan


def _rules_around(folder: str) -> Iterator[tuple[str, str]]:
    """The paths and stamps of the files outside the scan that say what Git ignores."""
    while True:
        parent = os.path.dirname(folder)
        for path in (os.path.join(parent, ".gitignore"), os.path.join(folder, ".git/info/exclude")):
            with suppress(OSError):
                yield path, stamp_of(os.stat(path))
        if parent == folder:
            return
        folder = parent
