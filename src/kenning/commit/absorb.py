"""Take edits made in the Markdown folder into the store, as one log entry."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from kenning.commit.change import Change, change
from kenning.commit.path import commit
from kenning.markdown.links import file_name, fold_key
from kenning.mirrors.folder import Folder, ScannedFile
from kenning.model.entities import OWN_WIKI, Page
from kenning.model.identity import new_id, now, sha256
from kenning.model.log import LIVE, Intent
from kenning.model.progress import Progress, unwatched
from kenning.store import log, pages
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.erasures import erasure_filter_of
from kenning.store.view import View

_BATCH_FILES = 1000
_KEYS_IN_LOG = 20
_KEYS_IN_WARNING = 5


class Loss(NamedTuple):
    """The pages that an absorb removed, because their files had gone."""

    operation: int
    keys: list[str]
    #: Whether the same log entry took in other edits too.
    has_other_edits: bool

    def warning(self, program: str) -> str:
        named = ", ".join(self.keys[:_KEYS_IN_WARNING])
        if (more := len(self.keys) - _KEYS_IN_WARNING) > 0:
            named += f" and {more} more"
        text = f"pages were removed because their files are gone: {named}."
        text += f" `{program} undo {self.operation}` restores them"
        if self.has_other_edits:
            text += ", and takes back the edits that were absorbed with them"
        return text


class AbsorbResult(NamedTuple):
    loss: Loss | None
    #: The keys of the files into which erased text had come back, and out of which it was taken.
    filtered: list[str]
    #: The files that can't be read as pages, and weren't known for that.
    unreadable: list[ScannedFile]

    def warnings(self, program: str) -> Iterator[str]:
        if self.loss:
            yield self.loss.warning(program)
        yield from (f"erased text was taken out of page {key}" for key in self.filtered)
        for file in self.unreadable[:_KEYS_IN_WARNING]:
            yield f"{file_name(file.key)} is left out: {file.problem}"
        if (more := len(self.unreadable) - _KEYS_IN_WARNING) > 0:
            yield f"{more} more files are left out. `{program} lint` names them"


def absorb(live: View, folder: Folder, keys: dict[str, bool], progress: Progress) -> AbsorbResult:
    """Absorb whatever happened to the files at `keys`."""
    with folder.lock():
        files = folder.look_at(keys, progress)
        edited = [scanned for scanned in files if scanned.is_edited]
        loss, filtered, banned = None, [], set[str]()
        if edited:
            with live.database.writing():
                if erasure_filter := erasure_filter_of(live.database):
                    banned = {
                        file.key for file in edited if _is_erased_page(live, erasure_filter, file)
                    }
                    allowed = [file for file in edited if file.key not in banned]
                    edited = [_filtered(erasure_filter, file) for file in allowed]
                    filtered = [
                        new.key for old, new in zip(allowed, edited, strict=True) if old != new
                    ]
                loss = _commit_edits(live, edited, progress)
        folder.record([scanned for scanned in files if scanned.key not in banned])
        if filtered:
            folder.rewrite()
    unreadable = [
        file
        for file in files
        if file.problem and not (file.record and file.record.problem == file.problem)
    ]
    return AbsorbResult(loss, filtered, unreadable)


def absorb_in_batches(
    live: View,
    folder: Folder,
    keys: dict[str, bool],
    progress: Progress,
    after_batch: Callable[[], None],
) -> AbsorbResult:
    """Absorb a folder's first pages, so that each batch can be indexed while the next is read.

    It is only for a store without pages: a move's two halves could fall into different batches.
    """
    ordered, result = sorted(keys), AbsorbResult(None, [], [])
    for start in range(0, len(ordered), _BATCH_FILES):
        progress(start, len(ordered), "reading")
        batch = {key: keys[key] for key in ordered[start : start + _BATCH_FILES]}
        loss, filtered, unreadable = absorb(live, folder, batch, unwatched)
        result = AbsorbResult(
            loss or result.loss, result.filtered + filtered, result.unreadable + unreadable
        )
        after_batch()
    return result


def _is_erased_page(live: View, erasure_filter: ErasureFilter, scanned: ScannedFile) -> bool:
    """Whether a new file brings back an erased page. It is then left alone, as if ignored."""
    if scanned.content is None or live.first(Page, key=scanned.key):
        return False
    return erasure_filter.holds_string(scanned.key) or erasure_filter.is_banned(scanned.content)


def _filtered(erasure_filter: ErasureFilter, scanned: ScannedFile) -> ScannedFile:
    content = scanned.content
    return scanned._replace(content=content and erasure_filter.content(content, "markdown"))


def _commit_edits(live: View, edited: Sequence[ScannedFile], progress: Progress) -> Loss | None:
    with live.database.writing():
        planned = dict(_plan(live, edited))
        changed = sorted(planned)
        if not changed:
            return None
        target = changed[0] if len(changed) == 1 else f"{len(changed)} pages"
        intent = Intent("absorb", target, {"keys": changed[:_KEYS_IN_LOG]}, "editor", "absorbed")
        entry = commit(live, intent, list(planned.values()), progress=progress)
    removed = [key for key in changed if planned[key].state is None]
    return Loss(entry.id, removed, len(removed) < len(changed)) if removed else None


def _plan(live: View, files: Sequence[ScannedFile]) -> Iterator[tuple[str, Change]]:
    gone: list[Page] = []
    arrived: dict[str, bytes] = {}
    stored = {page.key: page for page in pages.at_keys(live, [file.key for file in files])}
    for key, record, _, content, _ in files:
        page = stored.get(key)
        # The store moved on, but a crash or this very edit kept the file from following.
        is_behind = bool(page and record and record.content_hash not in (None, page.content_hash))
        if content is None:
            if page and not is_behind:
                gone.append(page)
        elif page is None:
            arrived[key] = content
        elif sha256(content) != page.content_hash:
            edited = page._replace(content_hash=sha256(content), updated_at=now())
            yield key, change(page, edited, content)
            if is_behind:
                copy = page._replace(id=new_id("page"), key=_conflict_key(live, key))
                yield copy.key, change(None, copy)
    hashes = {key: sha256(content) for key, content in arrived.items()}
    moves = _moves(gone, hashes)
    for key, content in arrived.items():
        if (page := moves.get(key)) is None:
            yield key, change(None, _arrival(live, key, hashes[key]), content)
        elif page.content_hash == hashes[key]:
            yield key, change(page, page._replace(key=key))
        else:
            edited = page._replace(key=key, content_hash=hashes[key], updated_at=now())
            yield key, change(page, edited, content)
    moved = set(moves.values())
    yield from ((page.key, change(page, None)) for page in gone if page not in moved)


def _moves(gone: Sequence[Page], arrived: dict[str, str]) -> dict[str, Page]:
    """Detect renames: match a new file to a missing page by content, or by a unique name."""
    twins = defaultdict(list)
    for page in gone:
        twins[page.content_hash].append(page)
    moves = {key: twins[hash].pop() for key, hash in arrived.items() if twins[hash]}
    left, came = defaultdict(list), defaultdict(list)
    for page in set(gone) - set(moves.values()):
        left[fold_key(page.name)].append(page)
    for key in arrived.keys() - moves.keys():
        came[fold_key(key.rpartition("/")[2])].append(key)
    return moves | {
        keys[0]: left[name][0] for name, keys in came.items() if len(keys) == len(left[name]) == 1
    }


def _arrival(live: View, key: str, content_hash: str) -> Page:
    """Make a new file's page. One that returns, as in an editor's save, keeps its old id."""
    time = now()
    page = Page(new_id("page"), key, content_hash, time, time, live.tree or OWN_WIKI)
    named = log.versions_named(live.database, LIVE, fold_key(page.name))
    for version in reversed(named):
        earlier = version.after
        if (
            isinstance(earlier, Page)
            and earlier.key == key
            and live.holds(earlier)
            and not live.get(Page, earlier.id)
        ):
            last = log.versions_of_entity(live.database, LIVE, "page", earlier.id)[-1].before
            if isinstance(last, Page) and last.key == key:
                return page._replace(id=earlier.id, created_at=earlier.created_at)
    return page


def _conflict_key(live: View, key: str) -> str:
    candidates = (f"{key}.conflict-{number}" for number in count(1))
    return next(name for name in candidates if live.first(Page, key=name) is None)
