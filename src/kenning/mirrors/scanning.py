"""List a folder's page files with their stamps, fast enough to do before every command."""

import json
import marshal
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kenning.mirrors.files import stamp_of
from kenning.model.errors import StoreError
from kenning.model.identity import sha256
from kenning.model.records import NamedTuple
from kenning.store.folder_digests import (
    count_page_files,
    save_digests,
    saved_digests,
    stamps_outside,
)
from kenning.store.local_state import LocalState
from kenning.text.encoding import storable

#: Files that kenning generates at the top of its own wiki. They are not pages.
GENERATED_KEYS = ("index", "log", "overview")

#: Below this many pages a scan takes a few milliseconds, and no shortcut is worth taking.
LARGE_FOLDER = 500

_NOTE = "ignored"

#: For each folder, the parts of each page file's stamp, by the last segment of its key.
Listings = dict[str, dict[str, tuple[int, int, int]]]
#: Gives the key for a file's path, or None if it can't be a page's.
KeyAt = Callable[[str], str | None]


class Stamps(NamedTuple):
    """Stamps by key. Both may leave out the same pages, which are known to be unchanged."""

    found: dict[str, str]
    recorded: dict[str, str]

    def changed_keys(self) -> dict[str, bool]:
        """Map each changed file's key to whether it was found."""
        changed = [key for key, stamp in self.found.items() if self.recorded.get(key) != stamp]
        gone = self.recorded.keys() - self.found.keys()
        return dict.fromkeys(changed, True) | dict.fromkeys(sorted(gone), False)


class _Scan(NamedTuple):
    listings: Listings
    #: Each with a slash at its end.
    folders: list[str]
    #: The stamps of the files that say what Git ignores.
    rules: dict[str, str]
    #: The files and folders that were passed over.
    left_out: list[str]
    #: The files that aren't Markdown.
    attachments: list[str]


def scan_wiki(folder: str) -> tuple[Listings, list[str]]:
    """The pages' files, and the names of the other files."""
    scan = _scan(folder, lambda _: False, None)
    for key in GENERATED_KEYS:
        scan.listings[""].pop(key, None)
    return scan.listings, scan.attachments


def scan_adopted(
    folder: str, local: LocalState, compare: Callable[[Listings], Stamps], key_at: KeyAt
) -> Stamps:
    """Stamp the pages that Git doesn't ignore. Its rules are rerun only if they or names change."""
    note = json.loads(local.note(_NOTE) or '{"left_out": [], "folders": [], "rules": null}')
    if note["rules"] is not None:
        scan = _scan(folder, set(note["left_out"]).__contains__, key_at)
        if scan.rules == note["rules"] and set(scan.folders) <= set(note["folders"]):
            stamps = compare(scan.listings)
            if stamps.found.keys() <= stamps.recorded.keys():
                return stamps
    from kenning.mirrors.walk import walk_names

    kept = set(walk_names(folder))
    scan = _scan(folder, lambda name: name not in kept, key_at)
    note = {"left_out": scan.left_out, "folders": scan.folders, "rules": scan.rules}
    local.set_note(_NOTE, json.dumps(note))
    return compare(scan.listings)


def stamps_in(listings: Listings) -> dict[str, str]:
    """Each file's stamp by its key, in the form that `stamp_of` gives."""
    return {
        prefix + name: f"{size}:{modified}:{changed}"
        for prefix, listing in listings.items()
        for name, (size, modified, changed) in listing.items()
    }


def compare_with_records(listings: Listings, local: LocalState) -> Stamps:
    """Pair the files' stamps with those on record.

    Among many pages, that would cost nearly as much as listing them. So a folder that matches its
    records has its listing's digest saved, and is left out for as long as neither changes.
    """
    if sum(map(len, listings.values())) < LARGE_FOLDER:
        return Stamps(stamps_in(listings), local.page_stamps())
    # From version 3 on, equal values may be marshalled differently.
    digests = {prefix: sha256(marshal.dumps(files, 2)) for prefix, files in listings.items()}
    with local.database.reading():
        saved = saved_digests(local)
        same = [prefix for prefix, digest in digests.items() if saved.get(prefix) == digest]
        has_others = count_page_files(local) != sum(len(listings[prefix]) for prefix in same)
        recorded = stamps_outside(local, same) if has_others else {}
    others = {prefix: listings[prefix] for prefix in listings.keys() - same if listings[prefix]}
    stamps = Stamps(stamps_in(others), recorded)
    changed = {key[: key.rfind("/") + 1] for key in stamps.changed_keys()}
    if matching := others.keys() - changed:
        with suppress(StoreError), local.database.writing():  # on a full disk, do without
            if stamps_outside(local, same) == recorded:
                save_digests(local, {prefix: digests[prefix] for prefix in matching})
    return stamps


def is_left_out(key: str, local: LocalState) -> bool:
    left_out = json.loads(local.note(_NOTE) or '{"left_out": []}')["left_out"]
    return any(name in (key, f"{key}.md") or key.startswith(f"{name}/") for name in left_out)


def is_listed(folder: str, file: str) -> bool:
    """Whether a page's file is there under exactly that name, and behind no symbolic link."""
    with suppress(OSError):
        for name in file.split("/"):
            if name not in os.listdir(folder) or os.path.islink(os.path.join(folder, name)):
                return False
            folder = os.path.join(folder, name)
        return True
    return False


def is_still_kept(folder: str, key: str, local: LocalState) -> bool:
    """Whether the last scan of an adopted folder kept a page, by rules that haven't changed."""
    recorded = json.loads(local.note(_NOTE) or '{"rules": null}')["rules"]
    if recorded is None or is_left_out(key, local):
        return False
    around = {path: stamp for path, stamp in recorded.items() if os.path.isabs(path)}
    prefixes = ["", *(key[: end + 1] for end, character in enumerate(key) if character == "/")]
    for name in (f"{prefix}.gitignore" for prefix in prefixes):
        stamp = None
        with suppress(OSError):
            stamp = stamp_of(os.stat(os.path.join(folder, name)))
        if stamp != recorded.get(name):
            return False
    return around == dict(_rules_around(folder))


def _scan(folder: str, is_ignored: Callable[[str], bool], key_at: KeyAt | None) -> _Scan:
    def mdx_key(name: str) -> str | None:
        return key_at(os.path.join(folder, name)) if key_at else None

    scan = _Scan({}, [""], dict(_rules_around(folder)), [], [])
    for prefix in scan.folders:  # which grows as folders are found
        scan.listings[prefix] = {}
        # If it can't be read, its files are looked at one by one, and their problems recorded.
        with suppress(OSError), _entries_of(os.path.join(folder, prefix)) as entries:
            _add_entries(scan, prefix, entries, is_ignored, mdx_key if key_at else None)
    return scan


@contextmanager
def _entries_of(folder: str) -> Iterator[list[os.DirEntry[str]]]:
    """List a folder through a descriptor if possible, so that no `stat` walks its path again."""
    if os.scandir not in os.supports_fd:
        yield list(os.scandir(folder))
        return
    descriptor = os.open(folder, os.O_RDONLY)  # the slash at its end demands a folder
    try:
        yield list(os.scandir(descriptor))
    finally:
        os.close(descriptor)


def _add_entries(
    scan: _Scan,
    prefix: str,
    entries: list[os.DirEntry[str]],
    is_ignored: Callable[[str], bool],
    mdx_key: KeyAt | None,
) -> None:
    listing = scan.listings[prefix]
    for entry in entries:
        name = entry.name
        try:
            if name[0] == "." or not (name.isascii() or storable(name) == name):
                if name == ".gitignore":
                    scan.rules[prefix + name] = stamp_of(entry.stat())
                continue
            is_folder, ending = entry.is_dir(follow_symlinks=False), name[-3:]
            key = name[:-3] if ending in (".md", ".MD") else None
            if mdx_key and ".mdx" in name:
                key = mdx_key(name)
            if not is_folder and key is None:
                if entry.is_file(follow_symlinks=False):
                    scan.attachments.append(prefix + name)
            elif is_ignored(prefix + name):
                scan.left_out.append(prefix + name)
            elif is_folder:
                scan.folders.append(f"{prefix}{name}/")
            elif key and (ending != ".MD" or key not in listing):
                status = entry.stat(follow_symlinks=False)
                listing[key] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError:
            continue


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
