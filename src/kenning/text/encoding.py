"""Decode files in the encodings that people save them in, and handle their line ends."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

from kenning.model.errors import InvalidError
from kenning.model.records import NamedTuple

_SAMPLE = 8192
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
#: Western text is mostly ASCII. Past this share, stray bytes are some other encoding.
_MOST_STRAY_BYTES = 0.3
_MULTIBYTE = ("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949")
_SINGLE_BYTE = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874")
#: Two high bytes together, or two katakana in Shift-JIS. A lone high byte says nothing: the curly
#: apostrophe in "it's", with the letter after it, is also a Chinese or Korean character.
_EVIDENCE = rb"[\x80-\xff]{2}|\x83.\x83"
#: A weaker guess yields to Windows-1252, unless the bytes are very unlike Western text.
_LEAST_CONFIDENCE = 0.05


class WesternBytes(bytes):
    """Content that is known to be Unicode or Windows-1252, so `decode` makes no guess.

    A stored source is decoded at each read, and its quotes must hold whatever a later detector
    would say. So sources are read as this type, and other encodings are converted on the way in.
    """


class Decoded(NamedTuple):
    """A file's text, and what is needed to write it back in the same form."""

    text: str
    encoding: str
    mark: bytes = b""
    #: Its lines end with CR alone. In `text` they end with LF, so no reader need know.
    has_cr_lines: bool = False

    def encode(self, text: str) -> bytes:
        """Write `text` as this file was written, or as UTF-8 if that can't hold it."""
        if self.has_cr_lines:
            text = unix_lines(text).replace("\n", "\r")
        try:
            content = self.mark + text.encode(self.encoding)
        except UnicodeEncodeError:
            return text.encode()
        return WesternBytes(content) if self.encoding == "cp1252" else content


def sniff_encoding(content: bytes) -> tuple[str, bytes]:
    """The Unicode encoding that a file's first bytes point to, and its byte order mark."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding, mark
    if 0 not in content[:_SAMPLE]:
        return "utf-8", b""
    even, odd = content[0:_SAMPLE:2], content[1:_SAMPLE:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if len(high) >= 4 and high.count(0) > 0.7 * len(high) and 0 not in low:
            return encoding, b""
    return "utf-8", b""


def decode(content: bytes, name: str = "the text") -> Decoded:
    """Decode Unicode or a legacy encoding, and refuse anything that isn't text."""
    encoding, mark = sniff_encoding(content)
    payload = content[len(mark) :]
    if "\0" in payload[:_SAMPLE].decode(encoding, "ignore"):
        raise InvalidError("invalid_utf8", f"{name} is binary")
    try:
        decoded = Decoded(payload.decode(encoding), encoding, mark)
    except UnicodeDecodeError:
        decoded = Decoded("", "")
        if encoding == "utf-8":
            is_known = mark or isinstance(content, WesternBytes)
            decoded = _decode_western(payload) if is_known else _decode_legacy(payload)
    # Almost any bytes can pass for UTF-16. These are too few to tell, or are plainly ASCII.
    sample = decoded.text[:_SAMPLE]
    is_foreign = encoding != "utf-8" and sample and not any(map(str.isascii, sample))
    is_noise = is_foreign and (len(sample) < 4 or payload.isascii())
    if not decoded.encoding or is_noise:
        raise InvalidError(
            "invalid_utf8",
            f"{name} is not UTF-8, nor text in another known encoding",
            hint="Save it as UTF-8.",
        )
    if "\n" not in decoded.text and "\r" in decoded.text:
        return decoded._replace(text=unix_lines(decoded.text), has_cr_lines=True)
    return decoded


def as_source(content: bytes, name: str = "the text") -> bytes:
    """The bytes to store for a file: its own, or UTF-8 if its encoding had to be detected."""
    file = decode(content, name)
    if file.encoding not in _MULTIBYTE + _SINGLE_BYTE:
        return content
    return file._replace(encoding="utf-8").encode(file.text)


def decode_unicode(content: bytes, name: str) -> str:
    """Decode text that is handed over on purpose, and refuse it rather than guess."""
    decoded = decode(content, name)
    if decoded.encode(decoded.text) != content or not decoded.encoding.startswith("utf"):
        raise InvalidError("invalid_utf8", f"{name} is not UTF-8", hint="Save it as UTF-8.")
    return decoded.text


def _decode_legacy(payload: bytes) -> Decoded:
    # Other lines would drown the few comments in a file of code.
    lines = list(filter(re.compile(_EVIDENCE).search, payload.splitlines()))
    if lines and (encoding := _detect(b"\n".join(lines)[: 8 * _SAMPLE])):
        with suppress(UnicodeDecodeError):
            return Decoded(payload.decode(encoding), encoding)
    return _decode_western(payload)


@lru_cache(maxsize=32)
def _detect(sample: bytes) -> str | None:
    import chardet

    candidates = ("utf-8", "cp1252", *_MULTIBYTE, *_SINGLE_BYTE)
    guess = chardet.detect(sample, include_encodings=candidates, compat_names=False)
    encoding = guess["encoding"]
    if encoding in _MULTIBYTE and re.search(rb"[\x80-\xff]{4}", sample):
        return encoding
    is_confident = guess["confidence"] >= _LEAST_CONFIDENCE
    return encoding if is_confident and encoding in _MULTIBYTE + _SINGLE_BYTE else None


def _decode_western(payload: bytes) -> Decoded:
    """Read as Windows-1252 the bytes that aren't UTF-8, which also suits a file that mixes both."""
    stray = len(payload) - len(payload.decode("utf-8", "ignore").encode())
    if stray > max(3, _MOST_STRAY_BYTES * len(payload)):
        return Decoded("", "")
    text = decode_leniently(payload)
    return Decoded(text, "cp1252" if len(text) == len(payload) else "utf-8")


def decode_leniently(payload: bytes) -> str:
    """Decode UTF-8, and any stray bytes as Windows-1252. It never fails."""
    return payload.decode("utf-8", "kenning-western")


def _read_as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("kenning-western", _read_as_western)


def storable(text: str) -> str:
    """Replace what databases refuse: NULs and halves of surrogate pairs."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", " ")


def newline_of(text: str) -> str:
    """The line end, LF or CRLF, of the text's first line."""
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """Lines as editors number them: unlike `str.splitlines`, a form feed doesn't end one."""
    return unix_lines(text).removesuffix("\n").split("\n")
