"""Plan the edits to a host's files, and apply all of them or none."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from difflib import SequenceMatcher, unified_diff
from typing import Literal, NamedTuple

from kenning.interfaces.agents.registration import SettingsScope
from kenning.interfaces.agents.settings_files import HostFile, OwnFile, text_at
from kenning.mirrors.files import replace_file
from kenning.model.errors import RefusedError, StoreError
from kenning.model.identity import sha256
from kenning.text.secrets import mask_secrets
from kenning.workspace.checkout import ancestors
from kenning.workspace.location import global_location, is_inside


class SetupReceipt(NamedTuple):
    """What `--remove` needs to restore a file exactly, such as an empty `"hooks": {}` that it had.

    A receipt holds only the lines that removal would get wrong, since settings often hold keys.
    """

    #: The deepest folder above the file that existed before setup.
    folder: str
    existed: bool
    #: The digest of the text that removal gives, unless the file is edited in between.
    digest: str
    #: Edits that turn that text into the original: start line, end line and replacement.
    splices: list[tuple[int, int, str]]

    def restored(self, removed: str | None) -> str | None:
        if not self.existed or _digest(removed) != self.digest:
            return removed
        lines = _lines(removed)
        for start, end, text in reversed(self.splices):
            lines[start:end] = [text]
        return "".join(lines)


def receipt_for(path: str, first: str | None, removed: str | None) -> SetupReceipt:
    lines = _lines(first)
    steps = SequenceMatcher(None, _lines(removed), lines).get_opcodes()
    splices = [
        (start, end, "".join(lines[first_start:first_end]))
        for step, start, end, first_start, first_end in steps
        if step != "equal"
    ]
    folder = next(filter(os.path.isdir, ancestors(os.path.dirname(path))))
    return SetupReceipt(folder, first is not None, _digest(removed), splices)


def read_receipt(path: str) -> SetupReceipt | None:
    try:
        with open(_receipt_path(path), encoding="utf-8") as file:
            return SetupReceipt(*json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def keep_receipt(path: str, receipt: SetupReceipt) -> None:
    place = _receipt_path(path)
    os.makedirs(os.path.dirname(place), mode=0o700, exist_ok=True)
    with open(place, "w", encoding="utf-8") as file:
        json.dump(receipt, file)


def drop_receipt(path: str) -> None:
    if os.path.exists(place := _receipt_path(path)):
        remove_file(place, os.path.dirname(global_location().folder))


def remove_file(path: str, up_to: str) -> None:
    """Delete a file, and the folders below `up_to` that this leaves empty."""
    os.remove(path)
    for folder in ancestors(os.path.dirname(path)):
        if folder == up_to or os.path.islink(folder) or os.listdir(folder):
            return
        os.rmdir(folder)


def _receipt_path(path: str) -> str:
    return global_location().inside("setup", f"{sha256(os.fsencode(path))[:16]}.json")


def _lines(text: str | None) -> list[str]:
    return (text or "").splitlines(keepends=True)


def _digest(text: str | None) -> str:
    return sha256((text or "").encode())


class FileChange(NamedTuple):
    path: str
    action: Literal["create", "change", "delete"]
    #: Empty for a file of kenning's own that comes or goes whole.
    diff: str


class SettingsEdit(NamedTuple):
    file: HostFile
    #: The path with symbolic links resolved, so that writing doesn't replace a link.
    target: str
    before: str | None
    after: str | None
    receipt: SetupReceipt | None

    @property
    def shown(self) -> FileChange:
        path = self.file.path
        if self.before is not None and self.after is not None:
            return FileChange(path, "change", self._diff())
        diff = "" if isinstance(self.file, OwnFile) else self._diff()
        return FileChange(path, "create" if self.before is None else "delete", diff)

    def _diff(self) -> str:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        lines = list(unified_diff(before, after, lineterm="", n=1))
        return mask_secrets("\n".join(lines[2:]))


def plan_edits(
    files: Sequence[HostFile], place: SettingsScope, *, remove: bool
) -> list[SettingsEdit]:
    edits = [edit for edit in _edits(files, remove=remove) if edit.before != edit.after]
    for edit in edits:
        if place.project and not is_inside(edit.target, place.project):
            # A cloned repository could otherwise have any file written.
            raise RefusedError(
                "project_root_escape",
                f"{edit.file.path} leads out of the project, to {edit.target}",
            )
        if edit.before is not None and not os.access(edit.target, os.W_OK):
            raise StoreError("io_error", f"{edit.file.path} is read-only")
    return edits


def _edits(files: Sequence[HostFile], *, remove: bool) -> Iterator[SettingsEdit]:
    for file in files:
        target, before = os.path.realpath(file.path), text_at(file.path)
        if remove:
            receipt, after = read_receipt(target), file.removed(before)
            if receipt and after != before:
                after = receipt.restored(after)
        else:
            after, is_first = file.added(before), file.removed(before) == before
            receipt = receipt_for(target, before, file.removed(after)) if is_first else None
        yield SettingsEdit(file, target, before, after, receipt)


def apply_edits(edits: Sequence[SettingsEdit], *, remove: bool) -> None:
    with ExitStack() as undoing:
        for edit in edits:
            _write(edit, edit.after)
            undoing.callback(_write, edit, edit.before)
            if edit.receipt and not remove:
                keep_receipt(edit.target, edit.receipt)
                undoing.callback(drop_receipt, edit.target)
        undoing.pop_all()
    if remove:
        for edit in edits:
            drop_receipt(edit.target)


def _write(edit: SettingsEdit, text: str | None) -> None:
    if text is not None:
        replace_file(edit.target, text.encode())
    elif edit.receipt:
        remove_file(edit.target, up_to=edit.receipt.folder)
    else:
        folder = os.path.dirname(edit.target)
        is_own = isinstance(edit.file, OwnFile)
        remove_file(edit.target, up_to=os.path.dirname(folder) if is_own else folder)
