"""Read the latest runs of shell commands from the index, under the visibility rule."""

from collections.abc import Iterable, Sequence
from datetime import date

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Clause, Hit, Within
from kenning.model.entities import Document, Source
from kenning.model.records import NamedTuple
from kenning.recall.handles import turn_handle
from kenning.store.redactions import recallable_hits
from kenning.text.shell_calls import ShellCall, calls_in
from kenning.text.terms import analyzer
from kenning.workspace.searching import Opened


class Run(NamedTuple):
    at: str
    source: Source
    turn_id: str
    line: int
    command: str
    #: None unless it is known to have failed.
    error: str | None

    @property
    def calls(self) -> tuple[ShellCall, ...]:
        return calls_in(self.command)

    @property
    def conversation(self) -> str:
        """A subagent's runs count as its parent's."""
        return (self.source.session or "").partition("/")[0] or self.source.origin

    @property
    def order(self) -> tuple[str, int, int]:
        return self.at, self.source.id, self.line

    @property
    def handle(self) -> str:
        return turn_handle("project", self.source.id, self.line)


def any_of(words: Iterable[str]) -> list[Clause]:
    """Make a clause for each of these words' terms."""
    text = " ".join(word for word in words if word.isascii())
    return [Clause("words", term) for term in dict.fromkeys(analyzer().analyze(text))]


class RunHistory:
    """A project's runs. A teammate's are left out, since what fails there may work here.

    So are those of an abandoned branch, whose commands were for other code.
    """

    def __init__(self, opened: Opened) -> None:
        self.view = opened.store.view
        self._searcher = opened.searcher
        self._branches = opened.store.branches
        self._sources: dict[int, Document | None] = {}

    def latest(
        self,
        shapes: Sequence[Shape],
        groups: Iterable[Sequence[Clause]],
        limit: int,
        since: str = "",
    ) -> tuple[list[Run], bool]:
        """List the last runs that match a clause of every group, oldest first; and if that is all.

        Args:
            since: A time in UTC, before whose day no run is wanted.
        """
        days = [(date.fromisoformat(since[:10]).toordinal(), date.max.toordinal())] if since else []
        # A run without a time is on day 0.
        hits = self._searcher.latest(Within(shapes, days=days and [(0, 0), *days]), groups, limit)
        if unknown := list({hit.version for hit in hits} - self._sources.keys()):
            owners = recallable_hits(self.view, unknown, self._searcher.operation)
            self._sources |= dict.fromkeys(unknown) | self.view.documents(owners)
        runs = filter(None, map(self._run, sorted(hits, key=lambda hit: -hit.version)))
        # A conversation that was forked starts with copies of the other's turns.
        distinct = {(run.at, run.turn_id, run.command): run for run in runs}
        return sorted(distinct.values(), key=lambda run: run.order), len(hits) < limit

    def _run(self, hit: Hit) -> Run | None:
        source = self._sources[hit.version]
        if not isinstance(source, Source) or source.shared_by:
            return None
        excerpt = self._searcher.excerpt(hit)
        if not excerpt.text.startswith("$ "):
            return None
        if self._branches.commits_outside():  # or no conversation need be read
            unmerged = self._branches.of_stored_turn(source, excerpt.turn_number)
            if unmerged and unmerged.is_abandoned:
                return None
        command, _, result = excerpt.text[2:].partition("\n")
        error = result.partition("\n")[2] if hit.shape == Shape.FAILURE else None
        at = excerpt.said_at or source.created_at
        return Run(at, source, excerpt.turn_id or "", excerpt.first_line, command, error)
