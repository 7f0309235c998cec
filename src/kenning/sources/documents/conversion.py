"""Read a file as a source's text, converting it first if it is a document.

Everything that stores a file, or compares one with the store, reads it here. The original is never
stored, so masking and erasure reach all that is.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from importlib import import_module

from kenning.mirrors.files import check_size, read_file
from kenning.model.entities import Source
from kenning.model.errors import InvalidError, KenningError, RefusedError
from kenning.model.limits import MAX_FILE_BYTES, MEBIBYTE
from kenning.model.records import NamedTuple
from kenning.text.encoding import storable, unix_lines
from kenning.text.parts import LOCK_FILE_PREFIX, NOTEBOOK, is_document, marker, without_markers

_ZIP = b"PK\3\4"
#: Modules whose `read` yields a document's parts and lines. `office` takes every other format.
_READERS = {NOTEBOOK: "notebook", ".pdf": "pdf"}
_ZIP_READERS = {".pptx": "slides", ".pptm": "slides", ".xlsx": "sheets", ".xlsm": "sheets"}


class PartStart(NamedTuple):
    """What a reader yields before the lines of a page, slide, sheet, section or cell."""

    name: str


class UnreadableError(Exception):
    """A reader's reason for giving no text, worded to follow the file's name."""


def read_as_text(on_disk: str, name: str) -> bytes:
    """Read a file: a document as its text in UTF-8, and any other as it is."""
    content = read_file(on_disk, name)
    return converted(content, name) if content and is_document(name) else content


def is_unconverted(source: Source, path: str) -> bool:
    """Whether a source is a notebook that an earlier version stored as JSON."""
    return source.format == "code" and path.lower().endswith(NOTEBOOK)


def converted(content: bytes, name: str) -> bytes:
    """Convert a document to text. Raises `extra_missing` if its reader isn't installed."""
    extension = os.path.splitext(name)[1].lower()
    if os.path.basename(name).startswith(LOCK_FILE_PREFIX):
        raise InvalidError("unreadable_document", f"{name} is Office's lock file for a document")
    is_zip = content.startswith(_ZIP)
    module = (_READERS | _ZIP_READERS if is_zip else _READERS).get(extension, "office")
    try:
        reader = import_module(f"{__package__}.{module}")
    except ImportError:
        raise _missing_extra(name) from None
    try:
        if is_zip:
            _check_unpacked_size(content, name)
        with closing(reader.read(content)) as pieces:
            return _joined(pieces, name)
    except KenningError:
        raise
    except UnreadableError as error:
        raise InvalidError("unreadable_document", f"{name} {error}") from None
    except Exception as error:  # the libraries raise whatever their parsing runs into
        message = f"{name} is damaged, or is no {extension} file that can be read"
        raise InvalidError("unreadable_document", message) from error


def notebook_as_text(raw: bytes, lines: tuple[int, int]) -> tuple[bytes, tuple[int, int]]:
    """Convert a notebook that was stored as JSON, and say which lines the cited ones become."""
    from kenning.sources.documents.notebook import lines_in_text

    try:
        text = converted(raw, f"stored{NOTEBOOK}")
    except InvalidError:
        return raw, lines
    return text, lines_in_text(raw, text, lines)


def missing_extra_note(names: Sequence[str]) -> str:
    """Say once, for all the documents that were passed over, what to install."""
    error = _missing_extra(names[0], len(names) - 1)
    return f"{error.message}. {error.hint}"


def _missing_extra(name: str, others: int = 0) -> RefusedError:
    from kenning.installation import command_to_add

    subject = f"{name} and {others:,} more need" if others else f"{name} needs"
    return RefusedError(
        "extra_missing",
        f"{subject} the `documents` extra, which is not installed",
        hint=f"Run `{command_to_add('documents')}`.",
    )


def _check_unpacked_size(content: bytes, name: str) -> None:
    """Go by the archive's directory. A member that holds more than it declares fails to unpack."""
    from io import BytesIO
    from zipfile import ZipFile

    size = sum(member.file_size for member in ZipFile(BytesIO(content)).infolist())
    if size > MAX_FILE_BYTES:
        raise InvalidError(
            "input_too_large",
            f"{name} is too large: it unpacks to {size / MEBIBYTE:,.1f} MiB, over the limit of"
            f" {MAX_FILE_BYTES // MEBIBYTE} MiB",
            hint="Split it into smaller files.",
        )


def _joined(pieces: Iterable[PartStart | str], name: str) -> bytes:
    lines: list[str] = []
    size, has_text = 0, False
    for piece in pieces:
        if isinstance(piece, PartStart):
            while lines and not lines[-1]:
                lines.pop()
            lines.append(marker(piece.name))
            has_text = has_text or piece.name.startswith("section ")
        else:
            lines.append(without_markers(storable(unix_lines(piece)).rstrip()))
            has_text = has_text or bool(lines[-1])
        size += len(lines[-1]) + 1
        check_size(f"the text of {name}", size)
    if not has_text:
        raise UnreadableError("has no text")
    return storable("\n".join(lines)).rstrip().encode() + b"\n"
