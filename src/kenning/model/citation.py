"""Citations: the source and lines that support a claim."""

import re

from kenning.model.records import Literal, NamedTuple

Freshness = Literal["current", "moved", "changed", "missing"]
#: What is followed: lines of a stored file that were cited, or that a search found; or a
#: teammate's quote, which is stored at its own line numbers without the rest of its file.
TextKind = Literal["citation", "passage", "quote"]

#: The `turn_id` of a quote whose lines are not in any file that a teammate has.
UNPLACED = "quote"
_HANDLE = r"(g?)[st]([0-9]{1,9})\.([0-9]{1,9})(?:-([0-9]{1,9})|p([0-9]{1,6}))?"


class Citation(NamedTuple):
    """A range of lines in a source. Lines count from 1 and include both ends."""

    source_id: int
    path: str
    lines: tuple[int, int]
    quote: str | None = None
    turn_id: str | None = None
    role: str | None = None
    #: In a document: the page, slide, sheet, section or cell, such as `page 3`.
    part: str | None = None

    @property
    def place(self) -> str:
        first, last = self.lines
        return f"{self.path}:{first}" if first == last else f"{self.path}:{first}-{last}"

    @property
    def label(self) -> str:
        """Its place as it is shown to a reader."""
        return f"{self.place} ({self.part})" if self.part else self.place


class Trail(NamedTuple):
    """What has become of cited lines."""

    freshness: Freshness
    #: The file that holds the lines today, or else the cited file's present name.
    path: str | None = None
    #: Where they stand, edited or not. None if nothing is clearly their heir.
    lines: tuple[int, int] | None = None
    #: If they have no heir, the unrelated lines that took their place.
    usurpers: tuple[int, int] | None = None


class PresentText(NamedTuple):
    """What stands today where changed evidence stood."""

    path: str
    #: None if the cited lines were removed, and nothing took their place.
    lines: tuple[int, int] | None = None
    #: A few of those lines, each after its number: all of them, or those that differ.
    text: str | None = None
    #: The cited lines are gone, and these unrelated ones have their place.
    is_unrelated: bool | None = None


class SourceHandle(NamedTuple):
    """A parsed handle of turns or lines, such as `t12.345` or `gs12.40-52`."""

    scope: str
    source_id: int
    lines: tuple[int, int]
    #: Which piece of a long turn is meant, counting from 1.
    piece: int = 1


def parse_source_handle(text: str) -> SourceHandle | None:
    """Parse a handle that `recall.handles` gave to a turn or a passage."""
    match = re.fullmatch(_HANDLE, text)
    if match is None:
        return None
    lines = int(match[3]), int(match[4] or match[3])
    scope = "global" if match[1] else "project"
    return SourceHandle(scope, int(match[2]), lines, int(match[5] or 1))


def is_relative(path: str) -> bool:
    """Whether a path stays within the folder that it starts from, on every system."""
    return not {"", ".."} & set(path.replace("\\", "/").split("/")) and ":" not in path


class RecalledCommit(NamedTuple):
    """A Git commit that is shown as evidence, with what became of it."""

    #: Both hashes are short.
    hash: str
    reverted_by: str | None = None
    #: The id of the conversation that made it, and the command there that did.
    conversation: str | None = None
    command: Citation | None = None
    #: No branch or tag reaches it any more, as after `git reset`, and it has no known copy.
    is_dropped: bool | None = None
