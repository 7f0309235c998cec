"""The entries of a page's `sources` field.

`sha256:HASH` cites a source. `sha256:HASH PATH:FIRST-LAST@DIGEST` says which file and lines are
meant, and is written beside the plain entry, which is all that an older kenning reads.
"""

import re
from collections.abc import Iterable, Sequence

from kenning.model.citation import is_relative
from kenning.model.records import NamedTuple

#: Page files leave the machine, so they cite a source by its hash and not by its local number.
HASH_PREFIX = "sha256:"
_ENTRY = (
    HASH_PREFIX + r"([0-9a-f]{64})"
    r"(?: ([^:\0\n]*)(?::([0-9]{1,9})(?:-([0-9]{1,9}))?(?:@([0-9a-f]{16}))?)?)?"
)


class SourceEntry(NamedTuple):
    content_hash: str
    #: Only a path within the project is written in a page.
    path: str | None = None
    #: None for the whole source.
    lines: tuple[int, int] | None = None
    #: A digest of the lines, by which someone who lacks the source can find them.
    digest: str | None = None

    @property
    def place(self) -> str:
        if self.lines is None:
            return self.path or ""
        first, last = self.lines
        return f"{self.path or ''}:{first}" + (f"-{last}" if last != first else "")

    @property
    def text(self) -> str:
        place = self.place + (f"@{self.digest}" if self.digest else "")
        return HASH_PREFIX + self.content_hash + (f" {place}" if place else "")


def read_entry(text: str) -> SourceEntry | None:
    """Parse an entry. A path that leads out of the project, or a bad range, is left out."""
    match = re.fullmatch(_ENTRY, text)
    if match is None:
        return None
    path = match[2] if match[2] and is_relative(match[2]) else None
    first, last = int(match[3] or 0), int(match[4] or match[3] or 0)
    if 1 <= first <= last:
        return SourceEntry(match[1], path, (first, last), match[5])
    return SourceEntry(match[1], path)


def read_entries(texts: Iterable[str]) -> list[SourceEntry]:
    """Parse kenning's entries, less each plain one that another makes precise."""
    entries = list(dict.fromkeys(filter(None, map(read_entry, texts))))
    placed = {entry.content_hash for entry in entries if entry.place}
    return [entry for entry in entries if entry.place or entry.content_hash not in placed]


def entry_texts(entries: Iterable[SourceEntry]) -> list[str]:
    both = (form for entry in entries for form in (SourceEntry(entry.content_hash), entry))
    return sorted({entry.text for entry in both})


def lines_digest(lines: Sequence[str]) -> str:
    from kenning.model.identity import sha256

    return sha256("\n".join(lines).encode(errors="replace"))[:16]
