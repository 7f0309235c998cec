"""The interface between code that reads files and the store that takes their content.

A reader asks only how far each transcript has been read, and hands over snapshots. So the same code
fills a store on this machine or on a server, and secrets are masked before anything is sent.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from kenning.model.conversation import Turn
from kenning.model.entities import Bookmark, Format, Source

Action = Literal["add", "source_add", "capture", "backfill"]


class Snapshot(NamedTuple):
    """A document, or a run of a transcript's turns, ready to become a source."""

    #: The path as the store names it.
    path: str
    origin: str
    title: str
    format: Format
    content: bytes
    #: For a run of turns: how far the transcript had been read before it, and after it.
    follows: Bookmark | None = None
    bookmark: Bookmark | None = None
    host: str | None = None
    session: str | None = None
    #: The hash that these turns would have if their `is_typed` marks were trusted differently.
    twin_hash: str | None = None
    #: For a document that is known to be older than this reading: the time of its last commit.
    written_at: str | None = None


class Taken(NamedTuple):
    """The source that a snapshot became, or that already had its content."""

    source: Source
    is_new: bool
    #: The snapshot's content, less anything that was erased.
    content: bytes


class SourceStore(Protocol):
    @property
    def name(self) -> str:
        """What results call the store: its project's folder, `global`, or a server's URL."""

    def has_file(self, file: str) -> bool:
        """Whether anything of this file is stored."""

    def bookmark(self, path: str) -> Bookmark | None:
        """How far a conversation has been read."""

    def commits(self) -> Sequence[Turn]:
        """The Git commits that are stored. A server leaves out the words of older ones."""

    def put(
        self,
        action: Action,
        target: str,
        snapshots: Sequence[Snapshot],
        *,
        allows_secrets: bool = False,
    ) -> list[Taken | None]:
        """Store snapshots in one commit.

        None stands for one that another process has just stored, or that was erased. For
        `source_add`, an erased one raises instead.
        """


class Server(SourceStore, Protocol):
    """A store on another machine."""

    def describe(self) -> str:
        """Its URL, version and our access. Raises if it refuses or can't be reached."""

    def outdated_transcripts(self) -> dict[str, Bookmark]:
        """The conversations that an earlier importer read, by path."""

    def merge_reading(self, path: str, known: Bookmark, fresh: Sequence[Turn]) -> None:
        """Merge a new reading of one of those into its stored turns."""

    def close(self) -> None: ...
