"""A file as importers see it: its start, its rows, or all of it, each read only when asked for."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import islice
from typing import BinaryIO, NamedTuple

import jiter

from kenning.mirrors.files import check_size, read_file
from kenning.model.limits import MAX_FILE_BYTES, MAX_TRANSCRIPT_LINE_BYTES, MEBIBYTE
from kenning.sources.transcripts.compression import SUFFIXES, open_compressed, uncompressed_name
from kenning.sources.transcripts.rows import Row, row_of
from kenning.text.encoding import decode, decode_leniently, sniff_encoding, unix_lines

#: Called with the number of a skipped line (0 for the whole file), and the reason.
Report = Callable[[int, str], None]

_START_BYTES = 64 * 1024
_FIRST_LINES = 50
_DECODER = json.JSONDecoder(strict=False)


class Line(NamedTuple):
    row: Row | None = None
    problem: str | None = None
    #: The host is still writing it.
    is_torn: bool = False


class Lines:
    """JSON Lines, with a running hash of the bytes read so far."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.hash = hashlib.sha256()
        #: Where the last line that was read ends. Asking the file would be a system call.
        self.offset = 0

    def __iter__(self) -> Iterator[Line]:
        self.offset = self.file.tell()
        while raw := self.file.readline(MAX_TRANSCRIPT_LINE_BYTES):
            self.hash.update(raw)
            self.offset += len(raw)
            if len(raw) < MAX_TRANSCRIPT_LINE_BYTES or raw.endswith(b"\n"):
                yield _parse(raw)
                continue
            size = len(raw)
            while not raw.endswith(b"\n") and (raw := self.file.readline(MEBIBYTE)):
                self.hash.update(raw)
                size += len(raw)
                self.offset += len(raw)
            limit = MAX_TRANSCRIPT_LINE_BYTES // MEBIBYTE
            yield Line(problem=f"was cut: at {size / MEBIBYTE:.0f} MiB it is over {limit} MiB long")


def _parse(raw: bytes) -> Line:
    try:
        row = jiter.from_json(raw, cache_mode="keys")  # far quicker than `json`, but unforgiving
    except ValueError:
        return _parse_leniently(raw)
    return Line(row) if isinstance(row, dict) else _parse_leniently(raw)


def _parse_leniently(raw: bytes) -> Line:
    text = decode_leniently(raw).lstrip("\ufeff")
    if not text or text.isspace():
        return Line()
    try:
        row = _DECODER.decode(text)
    except (ValueError, RecursionError):
        if not raw.endswith(b"\n"):
            return Line(problem="is unfinished, and will be read once it is whole", is_torn=True)
        return Line(problem="is not JSON")
    return Line(row) if isinstance(row, dict) else Line(problem="is not a JSON object")


class File:
    """A file that is offered to importers. `path` is on disk, and `report` notes bad lines.

    A compressed file is read as its content. `content` stands in for a file that is only in Git.
    """

    def __init__(
        self,
        path: str,
        name: str,
        report: Report,
        folders: Collection[str] = (),
        *,
        content: bytes | None = None,
        is_named: bool = False,
    ) -> None:
        self.path = path
        #: What messages call it.
        self.name = name
        self.report = report
        #: Folders in which agents are known to have run, for a host that keeps only their hash.
        self.folders = folders
        #: It was asked for by name, and not just found in a folder.
        self.is_named = is_named
        self._content = content

    @property
    def stem(self) -> str:
        path = uncompressed_name(self.path) if self._content is None else self.name
        return os.path.splitext(os.path.basename(path))[0]

    def _open_bytes(self) -> BinaryIO:
        if self._content is not None:
            return io.BytesIO(self._content)
        if self.path.endswith(SUFFIXES):
            return open_compressed(self.path, self.name, self.report)
        return open(self.path, "rb", buffering=_START_BYTES)

    def _all_bytes(self) -> bytes:
        if self._content is None and not self.path.endswith(SUFFIXES):
            return read_file(self.path, self.name)
        with self._open_bytes() as file:
            content = file.read(MAX_FILE_BYTES + 1)
        check_size(self.name, len(content))
        return content

    @cached_property
    def _first_bytes(self) -> bytes:
        if os.path.isdir(self.path):
            return b""
        with self._open_bytes() as file:
            return file.read(_START_BYTES)

    @cached_property
    def start(self) -> str:
        """Its first 64 KiB as text, from the first character that isn't blank."""
        return opening_of(self._first_bytes)

    @cached_property
    def first_rows(self) -> list[Row]:
        """The objects on its first 50 lines, or none if most of those lines are something else."""
        with self.open() as file:
            lines = list(islice(Lines(file), _FIRST_LINES))
        rows = [line.row for line in lines if line.row is not None]
        others = sum(bool(line.problem) and not line.is_torn for line in lines)
        return rows if len(rows) >= others else []

    def release(self) -> None:
        """Let go of its start, so that many files can be kept at hand."""
        for name in ("_first_bytes", "start", "first_rows"):
            vars(self).pop(name, None)

    def open(self) -> BinaryIO:
        """Its bytes, as UTF-8, with lines that end in LF or CRLF."""
        encoding, _ = sniff_encoding(self._first_bytes)
        has_cr_lines = b"\n" not in self._first_bytes and b"\r" in self._first_bytes[:-2]
        if encoding == "utf-8" and not has_cr_lines:
            return self._open_bytes()
        content = self._all_bytes()
        if encoding != "utf-8":
            content = content.decode(encoding, "replace").encode()
        return io.BytesIO(content.replace(b"\r", b"\n") if has_cr_lines else content)

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each line's number and object. Bad lines are reported."""
        with self.open() as file:
            for number, line in enumerate(Lines(file), start=1):
                if line.problem:
                    self.report(number, line.problem)
                elif line.row:
                    yield number, line.row

    def text(self) -> str:
        return unix_lines(decode(self._all_bytes(), self.name).text)

    def json(self) -> Row:
        """The one object that it holds, or an empty one if it is something else."""
        return row_of(self.text())


def opening_of(content: bytes) -> str:
    return unix_lines(content.decode(sniff_encoding(content)[0], "replace")).lstrip("\ufeff \t\n")
