"""Citations: the source and lines that support a claim."""

from kenning.model.records import NamedTuple

#: The `turn_id` of a quote whose lines are not in any file that a teammate has.
UNPLACED = "quote"


class Citation(NamedTuple):
    """A range of lines in a source. Lines count from 1 and include both ends."""

    source_id: int
    path: str
    lines: tuple[int, int]
    quote: str | None = None
    turn_id: str | None = None
    role: str | None = None

    @property
    def place(self) -> str:
        first, last = self.lines
        return f"{self.path}:{first}" if first == last else f"{self.path}:{first}-{last}"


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
