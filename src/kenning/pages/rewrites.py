"""Commit new texts for any number of pages as one log entry, or try that as a dry run."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Annotated, Literal, NamedTuple

from kenning.commit.change import Change, change
from kenning.markdown.editing import Splice, spliced
from kenning.markdown.links import file_name
from kenning.markdown.parsed_page import merge_conflict_line
from kenning.model.entities import OWN_WIKI, FileEdit, Page, Replacement
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.identity import new_id, now, sha256
from kenning.operation import CliOption
from kenning.pages.write_warnings import warning_about
from kenning.store import log
from kenning.store.attachments import attached_to
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.secrets.unmasking import with_secrets_restored
from kenning.workspace.workspace import Workspace

IfVersion = Annotated[str | None, CliOption(metavar="VERSION")]
ReportFormat = Annotated[Literal["markdown", "keys"], CliOption(also=("-f",))]


class PageRewrite(NamedTuple):
    """A page's new text, move or removal."""

    key: str
    #: None removes it.
    text: str | None
    #: Its key until now, if it moves.
    old_key: str | None = None


class FileRewrite(NamedTuple):
    """New links in a file that isn't a page."""

    #: From the folder of pages.
    path: str
    content: bytes
    splices: Sequence[Splice]


Rewrite = PageRewrite | FileRewrite


class RefactorResult(NamedTuple):
    """The keys that a write touched. A moved page counts as one removed and one created."""

    creates: list[str]
    updates: list[str]
    removes: list[str]
    dry_run: bool

    @property
    def keys(self) -> list[str]:
        return [*self.creates, *self.updates, *self.removes]


def report(headline: str, changed: RefactorResult, format: str, quiet: bool) -> str:
    """Describe a refactoring. `headline` starts with its verb, as in "rename 'a' to 'b'"."""
    if format == "keys":
        return "\n".join(changed.keys)
    if quiet:
        return ""
    updates = f"{len(changed.updates)} document(s)"
    if changed.dry_run:
        return "\n  ".join([f"Would {headline}\nWould update {updates}", *changed.updates])
    verb, _, rest = headline.partition(" ")
    return f"{verb.removesuffix('e').capitalize()}ing {rest}\nUpdated {updates}"


def apply(
    workspace: Workspace,
    action: str,
    target: str,
    rewrites: Sequence[Rewrite],
    *,
    dry_run: bool = False,
    rewords: bool = True,
) -> RefactorResult:
    """Commit the rewrites. A dry run is validated and warned of alike, and then rolled back."""
    changed = RefactorResult([], [], [], dry_run)
    changes = [edit for rewrite in rewrites for edit in _changes(workspace, rewrite, changed)]
    if changes:
        with (
            workspace.database.rehearsing() if dry_run else nullcontext(),
            warning_about(workspace, changes, rewords=rewords),
        ):
            workspace.commit(action, target, changes, waived=["admission"] if dry_run else [])
    return changed


def page_changes(workspace: Workspace, rewrites: Sequence[Rewrite]) -> list[Change]:
    """Turn rewrites into changes, for a caller that commits them together with others."""
    changed = RefactorResult([], [], [], dry_run=False)
    return [edit for rewrite in rewrites for edit in _changes(workspace, rewrite, changed)]


def page_with(view: View, old: Page | None, key: str, content: bytes) -> Page:
    """Return the page with this key and content, which is `old` itself if neither changes."""
    time, content_hash = now(), sha256(content)
    if old is None:
        return Page(new_id("page"), key, content_hash, time, time, view.tree or OWN_WIKI)
    page = old._replace(key=key, content_hash=content_hash)
    return old if page == old else page._replace(updated_at=time)


def _changes(workspace: Workspace, rewrite: Rewrite, changed: RefactorResult) -> Iterator[Change]:
    if isinstance(rewrite, FileRewrite):
        yield change(None, _file_edit(workspace.view, rewrite))
        workspace.warn(f"links are rewritten in {rewrite.path} too, which isn't a page")
        return
    view, (key, text, old_key) = workspace.view, rewrite
    old = view.first(Page, key=old_key or key)
    if text is None:
        assert old
        changed.removes.append(key)
        yield from (change(entity, None) for entity in (old, *attached_to(view, old)))
        return
    content = _encoded(view, old, text)
    page = page_with(view, old, key, content)
    if page == old:
        return
    if old and old.key == key:
        changed.updates.append(key)
    else:
        changed.creates.append(key)
        changed.removes.extend([old.key] if old else [])
    yield change(old, page, content)


def _file_edit(view: View, rewrite: FileRewrite) -> FileEdit:
    path, content, splices = rewrite
    file = decode(content)
    hashes = sha256(content), sha256(file.encode(spliced(file.text, splices)))
    replacements = (Replacement(start, file.text[start:end], new) for start, end, new in splices)
    number = log.head(view.database)[0]
    return FileEdit(new_id("edit"), path, view.tree or OWN_WIKI, number, *hashes, (*replacements,))


def _encoded(view: View, old: Page | None, text: str) -> bytes:
    """Encode a page's new text in the encoding of its file."""
    if old is None:
        return text.encode()
    content = view.content(old.content_hash)
    file = decode(content)
    text = with_secrets_restored(text, file.text)
    if text == file.text:
        return content
    if file.encode(file.text) != content:
        raise InvalidError(
            "invalid_utf8",
            f"{file_name(old.key)} mixes encodings, so an edit would change other lines too",
            hint="Save it as UTF-8.",
        )
    if (line := merge_conflict_line(file.text)) and merge_conflict_line(text):
        raise RefusedError(
            "merge_in_progress",
            f"{file_name(old.key)} has Git's conflict markers from line {line}",
            hint="Resolve the conflict first.",
        )
    return file.encode(text)
