"""The conversations in a chat service's export: a JSON array, which may be split and zipped."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from kenning.mirrors.files import check_size
from kenning.model.errors import InvalidError
from kenning.model.limits import MAX_FILE_BYTES, MAX_TRANSCRIPT_BYTES, MEBIBYTE
from kenning.sources.transcripts.file import File, opening_of
from kenning.sources.transcripts.rows import Row

_MEMBER = r"(?:^|/)conversations[^/]*\.(?:json|zip)$"
_SNIFFED_BYTES = 256 * 1024
_DEEPEST_ARCHIVE = 2


def exported(file: File, *marks: str) -> Iterator[Row] | None:
    """The conversations, if the file is an export whose start matches these patterns."""
    with _unzipping(file):
        for _, stream in _arrays(file):
            opening = opening_of(stream.read(_SNIFFED_BYTES))
            if all(re.search(mark, opening) for mark in marks):
                return _conversations(file)
    return None


def _conversations(file: File) -> Iterator[Row]:
    for name, stream in _arrays(file):
        count = 0
        try:
            with _unzipping(file):
                for element in _elements(stream):
                    count += 1
                    yield element if isinstance(element, dict) else {}
        except (ValueError, RecursionError):
            file.report(0, f"is damaged or cut off after {count} conversations of {name}")


def _arrays(file: File) -> Iterator[tuple[str, IO[bytes]]]:
    if file.start.startswith("PK"):
        yield from _members(file, file.path, _DEEPEST_ARCHIVE)
    else:
        with file.open() as stream:
            yield "its array", stream


def _members(file: File, source: str | IO[bytes], depth: int) -> Iterator[tuple[str, IO[bytes]]]:
    import zipfile

    with _unzipping(file), zipfile.ZipFile(source) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if re.search(_MEMBER, member.filename):
                check_size(
                    f"{member.filename} in {file.name}", member.file_size, MAX_TRANSCRIPT_BYTES
                )
                with archive.open(member) as stream:
                    if member.filename.endswith(".json"):
                        yield member.filename, stream
                    elif depth > 1:
                        yield from _members(file, stream, depth - 1)


@contextmanager
def _unzipping(file: File) -> Iterator[None]:
    import zipfile
    import zlib

    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InvalidError("invalid_input", f"{file.name} can't be unzipped: {error}") from error


def _elements(stream: IO[bytes]) -> Iterator[object]:
    """Parse a JSON array lazily, since years of chats are one line of hundreds of megabytes.

    Streaming parsers refuse the lone surrogates that these files hold.
    """
    text = io.TextIOWrapper(stream, "utf-8", "kenning-western")
    decoder = json.JSONDecoder(strict=False)
    between = re.compile(r"[\s,\[\ufeff]*")
    held, position = "", 0
    while True:
        position = between.match(held, position).end()  # type: ignore[union-attr]
        if held.startswith("]", position):
            return
        try:
            element, position = decoder.raw_decode(held, position)
        except ValueError:
            held, position = held[position:], 0
            more = text.read(max(MEBIBYTE, len(held))) if len(held) < 2 * MAX_FILE_BYTES else ""
            if not more and not held:
                return
            if not more:
                raise
            held += more
        else:
            yield element
