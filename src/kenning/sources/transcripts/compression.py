"""Read a `.gz` or `.zst` file as a stream of its content, as far as it is undamaged."""

import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from kenning.mirrors.files import check_size
from kenning.model.errors import InvalidError
from kenning.model.limits import MAX_TRANSCRIPT_BYTES

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

SUFFIXES = (".gz", ".zst")


def uncompressed_name(path: str) -> str:
    return path.rpartition(".")[0] if path.endswith(SUFFIXES) else path


def open_compressed(path: str, name: str, report: Callable[[int, str], None]) -> BinaryIO:
    """Open for reading. Damage is reported and ends the stream, or raises if it is at the start."""
    return io.BufferedReader(_Decompressed(path, name, report))


class _Decompressed(io.RawIOBase):
    def __init__(self, path: str, name: str, report: Callable[[int, str], None]) -> None:
        self._name, self._report = name, report
        self._is_damaged = False
        self._stream: io.BufferedIOBase = io.BytesIO()
        self._damage: tuple[type[Exception], ...]
        if path.endswith(".gz"):
            import gzip
            import zlib

            self._stream = gzip.GzipFile(path)
            self._damage = (EOFError, gzip.BadGzipFile, zlib.error)
        else:
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd

            self._stream = zstd.ZstdFile(path)
            self._damage = (EOFError, zstd.ZstdError)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._is_damaged = False
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        position = self.tell()
        check_size(self._name, position, MAX_TRANSCRIPT_BYTES)
        try:
            return 0 if self._is_damaged else self._stream.readinto1(buffer)
        except self._damage as error:
            if not position:
                message = f"{self._name} is a damaged archive: {error}"
                raise InvalidError("invalid_input", message) from error
            self._is_damaged = True
            self._report(0, "is a damaged archive, and was read only as far as the damage")
            return 0

    def close(self) -> None:
        self._stream.close()
        super().close()
