"""The Markdown folder: a working copy of the pages, which people may edit."""

import os
import stat
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress

from kenning.mirrors.cursor import is_on_log
from kenning.mirrors.files import discard, read_file, settled_stamp, temporary_beside
from kenning.mirrors.scanning import (
    GENERATED_KEYS,
    LARGE_FOLDER,
    Listings,
    Stamps,
    compare_with_records,
    is_left_out,
    is_listed,
    is_still_kept,
    scan_adopted,
    scan_wiki,
    stamps_in,
)
from kenning.model.entities import OWN_WIKI, Page
from kenning.model.errors import ConflictError, InvalidError, RefusedError
from kenning.model.identity import sha256
from kenning.model.log import LIVE, Version
from kenning.model.progress import Progress
from kenning.model.records import NamedTuple
from kenning.store import log, pages
from kenning.store.erasures import erased_after
from kenning.store.folder_digests import count_page_files
from kenning.store.local_state import LocalState, PageFile
from kenning.store.view import View
from kenning.text.encoding import decode, storable

_NAME = "folder"
_PLACE = "place"
#: The hash on record for a file that appeared just where a new page was about to be written.
_CONTESTED = "contested"


class ScannedFile(NamedTuple):
    """A page file as read from disk, after its stamp was found to have changed."""

    key: str
    record: PageFile | None
    stamp: str = ""
    #: None if the file is gone, or if there is a problem.
    content: bytes | None = None
    problem: str | None = None

    @property
    def is_edited(self) -> bool:
        found = None if self.content is None else sha256(self.content)
        return not self.problem and found != (self.record and self.record.content_hash)


class Folder:
    def __init__(
        self,
        path: str,
        live: View,
        local: Callable[[], LocalState],
        warn: Callable[[str], None],
        marker: str | None = None,
    ) -> None:
        """`marker` is a file that tells this wiki from a copy, or from one that was cleaned out."""
        #: The wiki's files that aren't pages, once a scan has listed them.
        self.attachments: list[str] | None = None
        self._marker = marker
        self._warn = warn
        self.path = path
        self._live = live
        self._open_local = local
        self._is_adopted = live.tree != OWN_WIKI

    @property
    def _local(self) -> LocalState:
        """The local state, opened on demand, since a read-only store needs only the paths."""
        return self._open_local()

    def lock(self) -> AbstractContextManager[None]:
        return self._local.database.writing()

    def path_of(self, key: str) -> str:
        return os.path.join(self.path, *self._file_name(key).split("/"))

    def _file_name(self, key: str) -> str:
        return self._live.conventions.file_name(key) if ".mdx" in key else f"{key}.md"

    def key_at(self, path: str) -> str | None:
        """The key that a page would have, if this were its file."""
        if not path.startswith(self.path + os.sep):
            return None
        return self._live.conventions.key_of_file(path[len(self.path) + 1 :].replace(os.sep, "/"))

    def holds(self, path: str) -> bool:
        """Whether a file is one of the pages."""
        key = self.key_at(path)
        return key is not None and self._live.first(Page, key=key) is not None

    def passes_over(self, key: str) -> bool:
        """Whether the last scan took that file for no page: it is ignored, or generated."""
        if not self._is_adopted:
            return key in GENERATED_KEYS
        return self._live.database.writable and is_left_out(key, self._local)

    def check_place(self, key: str) -> None:
        """Refuse a key whose file couldn't be written, or would replace one that isn't a page."""
        from kenning.markdown.keys import key_problem
        from kenning.markdown.links import fold_key

        namesakes = pages.namesakes(self._live, key.rpartition("/")[2])
        if key_problem(key) or any(fold_key(page.key) == fold_key(key) for page in namesakes):
            return  # the commit's validators judge these
        folder = path = self.path_of(key)
        while (folder := os.path.dirname(folder)) != self.path:
            if os.path.islink(folder):
                raise RefusedError("project_root_escape", f"{folder} is a symbolic link")
            if os.path.isfile(folder):
                raise InvalidError(
                    "invalid_slug", f"{key!r} needs a folder where the file {folder} is"
                )
        if self._is_adopted and self._would_ignore(key):
            raise InvalidError(
                "invalid_slug",
                f"{path} is ignored, so it can't be a page",
                hint="Choose a key that Git doesn't ignore, outside any dependency folder.",
            )
        record = self._local.page_file(key)
        if os.path.lexists(path) and not (record and record.page_id):
            raise ConflictError(
                "page_exists", f"{path} exists, and isn't a page", hint="See `kenning lint`."
            )

    def _would_ignore(self, key: str) -> bool:
        from kenning.mirrors.walk import would_be_walked

        return not would_be_walked(self.path, self._file_name(key))

    @property
    def cursor(self) -> int | None:
        cursor = self._local.cursor(_NAME)
        return cursor[0] if cursor and is_on_log(self._live.database, cursor) else None

    # From the folder to the store

    def changed_keys(self, touched: Collection[str] | None = None) -> dict[str, bool]:
        """Map each changed file's key to whether it was found. One `stat` a file, and no lock."""
        if not self._is_adopted and not (os.path.isdir(self.path) and self._place):
            return {}  # the mirror is lost, which is not a wish to remove every page
        if self._is_another:
            self.catch_up()
        is_watched = touched is not None and self.cursor is not None
        if is_watched and (edited := self._edited_in_place(touched or ())) is not None:
            return edited
        if self._is_adopted:
            return scan_adopted(self.path, self._local, self._compare, self.key_at).changed_keys()
        listings, self.attachments = scan_wiki(self.path)
        return self._compare(listings).changed_keys()

    def _compare(self, listings: Listings) -> Stamps:
        if self.cursor is not None:
            return compare_with_records(listings, self._local)
        # Records made against another log say nothing about this one, so every file is read.
        presumed = {page.key: "" for page in self._live.find(Page)} if self._is_adopted else {}
        return Stamps(stamps_in(listings), presumed)

    @property
    def is_large(self) -> bool:
        return count_page_files(self._local) >= LARGE_FOLDER

    def is_unedited(self, key: str) -> bool:
        """Whether a scan would find this page's file as the store has it. No other is read."""
        page, record = self._live.first(Page, key=key), self._local.page_file(key)
        if page is None or record is None or self.cursor is None or self._is_another:
            return False
        return (
            is_listed(self.path, self._file_name(key))
            and (not self._is_adopted or is_still_kept(self.path, key, self._local))
            and _hash_at(self.path_of(key)) == record.content_hash == page.content_hash
        )

    def _edited_in_place(self, paths: Collection[str]) -> dict[str, bool] | None:
        """List edits without a scan, or return None if a page may have come or gone."""
        edited = {}
        for path in paths:
            name = storable(os.path.relpath(path, self.path).replace(os.sep, "/"))
            if key := self.key_at(path):
                if not (os.path.isfile(path) and self._local.page_file(storable(key))):
                    return None
                edited[key] = True
            elif (
                os.path.isdir(path)
                or os.path.basename(path) == ".gitignore"
                or self._local.has_page_files_under(name)
            ):
                return None
        return edited

    def look_at(self, keys: dict[str, bool], progress: Progress) -> list[ScannedFile]:
        from kenning.markdown.links import fold_key

        has_records = self.cursor is not None
        found = {fold_key(key) for key, is_found in keys.items() if is_found}
        presumed = {} if has_records else self._presumed_records(keys)
        files = []
        for done, key in enumerate(sorted(keys)):
            progress(done, len(keys), "reading")
            record = self._local.page_file(key) if has_records else presumed.get(key)
            scanned = _look_at(self.path_of(key), key, record)
            # A file that is there, and that the scan passed over, has come to be ignored.
            is_ignored = not keys[key] and self._is_adopted and is_left_out(key, self._local)
            # Where names ignore case, a file that was renamed still answers to its old name.
            is_recased = not keys[key] and fold_key(key) in found
            files.append(ScannedFile(key, record) if is_ignored or is_recased else scanned)
        return files

    def _presumed_records(self, keys: Collection[str]) -> dict[str, PageFile]:
        """Assume records in an adopted folder, where a missing file means a deleted page."""
        found = pages.at_keys(self._live, list(keys)) if self._is_adopted else []
        return {page.key: PageFile(page.key, "", page.id, page.content_hash) for page in found}

    def record(self, files: Collection[ScannedFile]) -> None:
        """Record that the store has absorbed these states of files."""
        keys = [scanned.key for scanned in files]
        stored = {page.key: page for page in pages.at_keys(self._live, keys)}
        for scanned in files:
            self._record(scanned, stored.get(scanned.key))

    def _record(self, scanned: ScannedFile, page: Page | None) -> None:
        key, record, stamp, content, problem = scanned
        if problem:
            known = record or PageFile(key, stamp, None, None)
            self._local.set_page_file(known._replace(stamp=stamp, problem=problem))
        elif content is None:
            self._local.forget_page_file(key)
        else:
            page_id = page.id if page else record and record.page_id
            self._local.set_page_file(PageFile(key, stamp, page_id, sha256(content)))

    def problems(self) -> list[PageFile]:
        return self._local.page_problems()

    # From the store to the folder

    def catch_up(self) -> None:
        """Write the pages that have changed since the cursor to their files."""
        database = self._live.database
        is_there = self._is_adopted or os.path.isdir(self.path)
        is_same = self._marker is None or self._local.note(_PLACE) == self._place
        if self._local.cursor(_NAME) == log.head(database) and is_there and is_same:
            return
        with self.lock(), database.reading():
            check_marker(self._marker)
            if self._is_another:
                self._take_over()
            if self._marker:
                self._local.set_note(_PLACE, self._place)
            cursor = self.cursor if is_there else None
            if erased_after(database, cursor or 0):
                os.makedirs(self.path, exist_ok=True)
                page_ids = self._every_page_id()
            elif cursor is None and self._is_adopted:
                page_ids = []  # it has just been absorbed whole
            elif cursor is None:
                os.makedirs(self.path, exist_ok=True)
                page_ids = [page.id for page in self._live.find(Page)]
            else:
                versions = log.versions_after(database, cursor, ["page"])
                versions = [version for version in versions if version.layer == LIVE]
                self._recognise(versions)
                page_ids = [version.entity for version in versions]
            self._write_pages(list(dict.fromkeys(page_ids)))
            if cursor is not None:
                self._write_companions(cursor)
            self._local.set_cursor(_NAME, log.head(database))

    def _write_companions(self, cursor: int) -> None:
        edits: dict[str, tuple[object, object]] = {}
        for version in log.versions_after(self._live.database, cursor, ["file_edit"]):
            if version.layer == LIVE:
                first = edits.get(version.entity, (version.before, None))[0]
                edits[version.entity] = (first, version.after)
        if edits:
            from kenning.mirrors.companion_files import write_companions

            for warning in write_companions(self._live, edits.values(), self._local.database.path):
                self._warn(warning)

    @property
    def _place(self) -> str:
        """The marker's identity, which changes if it is copied or remade. Empty if missing."""
        if self._marker is None:
            return self.path
        with suppress(OSError):
            status = os.stat(self._marker)
            return f"{status.st_ino}:{status.st_mtime_ns}"
        return ""

    @property
    def _is_another(self) -> bool:
        return self._marker is not None and self._local.note(_PLACE) not in (None, self._place)

    def _take_over(self) -> None:
        """Adopt a wiki that the records aren't for. Its missing or outdated files are no edits."""
        from kenning.markdown.links import fold_key

        for key in stamps_in(scan_wiki(self.path)[0]):
            found = _hash_at(self.path_of(key))
            name = fold_key(key.rpartition("/")[2])
            for version in log.versions_named(self._live.database, LIVE, name):
                page = version.after
                if isinstance(page, Page) and (page.key, page.content_hash) == (key, found):
                    self._local.set_page_file(PageFile(key, "", page.id, page.content_hash))
        self._write_pages(self._every_page_id())

    def rewrite(self) -> None:
        """Check every page's file, whatever the cursor says."""
        check_marker(self._marker)
        with self.lock(), self._live.database.reading():
            self._write_pages(self._every_page_id())

    def unwritten(self) -> list[Page]:
        """Catch up, then list the pages whose files are behind the store without being edited."""
        with self.lock(), self._live.database.reading():
            self.catch_up()
            return [page for page in self._live.find(Page) if self._is_unwritten(page)]

    def _is_unwritten(self, page: Page) -> bool:
        record = self._local.page_file(page.key)
        found = _hash_at(self.path_of(page.key))
        return found != page.content_hash and found == (record and record.content_hash)

    def mend(self) -> None:
        """Write the `unwritten` pages. Edits and deletions are left for the next absorb."""
        with self.lock(), self._live.database.reading():
            self._write_pages([page.id for page in self.unwritten()])

    def _every_page_id(self) -> list[str]:
        """List stored and recorded page ids: only its file's record names an erased page."""
        return [*self._local.page_ids(), *(page.id for page in self._live.find(Page))]

    def _write_pages(self, page_ids: list[str]) -> None:
        states = {page_id: self._live.get(Page, page_id) for page_id in page_ids}
        # Removals come first, because another page may be taking the key.
        for page_id, page in states.items():
            for record in self._local.files_of_page(page_id):
                if page is None or page.key != record.key:
                    self._remove(record)
        for page in filter(None, states.values()):
            self._write(page)

    def _recognise(self, versions: list[Version]) -> None:
        """Record the files that an interrupted catch-up wrote, so they aren't taken for edits.

        Also delete any file that it had moved aside for removal, whose record has been dropped
        since.
        """
        last = {version.entity: version.after for version in versions}
        for version in versions:
            page, old = version.after, version.before
            if isinstance(old, Page) and not (isinstance(page, Page) and page.key == old.key):
                discard(temporary_beside(self.path_of(old.key), self._local.database.path))
            if not isinstance(page, Page) or page == last[page.id] or not self._live.holds(page):
                continue
            if _hash_at(self.path_of(page.key)) == page.content_hash:
                self._local.set_page_file(PageFile(page.key, "", page.id, page.content_hash))

    def _remove(self, record: PageFile) -> None:
        from kenning.mirrors.swapping import remove_expected

        def is_expected(path: str) -> bool:
            return _hash_at(path) == record.content_hash

        path = self.path_of(record.key)
        discard(temporary := temporary_beside(path, self._local.database.path))
        if is_expected(path):
            self._check_inside(path)
            remove_expected(path, is_expected, temporary)
            with suppress(OSError):
                while (path := os.path.dirname(path)) != self.path:
                    os.rmdir(path)
        self._local.forget_page_file(record.key)

    def _write(self, page: Page) -> None:
        from kenning.mirrors.swapping import replace_expected

        record = self._local.page_file(page.key)
        recorded = record and (record.page_id, record.content_hash)
        path, lock = self.path_of(page.key), self._local.database.path
        discard(temporary_beside(path, lock))
        if self._is_adopted and recorded == (page.id, page.content_hash):
            return  # it was absorbed from this very file
        found = _hash_at(path)
        is_written = found == page.content_hash
        if not is_written and found in (None, record and record.content_hash):
            self._check_inside(path)
            content = self._live.content(page.content_hash)
            is_written = replace_expected(path, content, lambda at: _hash_at(at) == found, lock)
        if is_written:
            self._local.set_page_file(PageFile(page.key, "", page.id, page.content_hash))
        elif record is None:
            # An edit that hasn't been absorbed. The next command keeps both sides.
            self._local.set_page_file(PageFile(page.key, "", page.id, _CONTESTED))

    def _check_inside(self, path: str) -> None:
        if not os.path.realpath(path).startswith(os.path.realpath(self.path) + os.sep):
            raise PermissionError(f"{path} leads out of the folder through a symbolic link")


def check_marker(marker: str | None) -> None:
    """Raise if the marker is missing: the wiki couldn't be made, so nothing may be written."""
    if marker and not os.path.exists(marker):
        raise OSError(
            f"{os.path.dirname(marker)} can't be made. If the main checkout has moved, run"
            " `git worktree repair` in it"
        )


def _look_at(path: str, key: str, record: PageFile | None) -> ScannedFile:
    stamp = ""
    try:
        status = os.lstat(path)
        stamp = settled_stamp(status)
        if stat.S_ISLNK(status.st_mode):
            return ScannedFile(key, record, stamp, problem="it is a symbolic link")
        content = read_file(path, "it")
        decode(content, "it")
    except (FileNotFoundError, NotADirectoryError):
        if os.path.isfile(path.removesuffix(".md") + ".MD"):
            return ScannedFile(key, record, problem="its name ends in .MD; rename it")
        return ScannedFile(key, record)
    except OSError as error:
        return ScannedFile(key, record, stamp, problem=f"it can't be read: {error.strerror}")
    except InvalidError as error:
        return ScannedFile(key, record, stamp, problem=error.message)
    return ScannedFile(key, record, stamp, content)


def _hash_at(path: str) -> str | None:
    scanned = _look_at(path, "", None)
    return scanned.problem if scanned.content is None else sha256(scanned.content)
