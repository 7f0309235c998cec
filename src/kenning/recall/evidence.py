"""`evidence`: the cited words in their surroundings, and whether they still stand."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from kenning.facts.fact_lookup import find_fact
from kenning.markdown.parsed_page import body_blocks
from kenning.model.citation import PresentText
from kenning.model.commits import COMMIT, SHORT_LENGTH, Unmerged
from kenning.model.conversation import Turn
from kenning.model.entities import Citation, Page, Proposal, Source
from kenning.model.errors import InvalidError, NotFoundError
from kenning.operation import operation
from kenning.pages.page_evidence import PageCitation, check_entries, entries_of
from kenning.pages.page_lookup import find_page
from kenning.pages.supporting_passages import claims_in, closest_quote
from kenning.recall.items import HowOutdated
from kenning.recall.labels import outdated_mark, render_present
from kenning.recall.replaced import OutdatedTurns
from kenning.sources.freshness import Freshness
from kenning.sources.recovery import RecoveringChecker
from kenning.sources.source_lookup import find_source, text_of
from kenning.store import pages
from kenning.store.commits import marks_in
from kenning.store.redactions import shown_content, turns_of
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace

_MOST_CONTEXT = 1000
_MOST_CITED_LINES = 200
_LONGEST_LINE = 4000
_LONGEST_SPEAKER = 160


class EvidenceLine(NamedTuple):
    """A line of a file, or a turn of a conversation."""

    number: int
    text: str
    speaker: str | None = None
    #: Where in `text` the cited words start and end.
    quoted: tuple[int, int] | None = None
    #: Set on a turn that no longer holds, with the fact that does, if any.
    outdated: HowOutdated | None = None
    replaced_by: str | None = None
    #: The sentences that no longer hold, if the rest of the turn still does.
    outdated_sentences: list[str] | None = None


class Exhibit(NamedTuple):
    #: With today's lines, if they have moved.
    citation: Citation
    freshness: Freshness | None
    #: As they were when they were cited. There are none if the source is no longer held.
    lines: list[EvidenceLine]
    has_earlier: bool = False
    has_later: bool = False
    #: What stands in their place today, if they have changed.
    now: PresentText | None = None
    #: Set if it is from work that hasn't reached the caller's branch.
    unmerged: Unmerged | None = None


class EvidenceResult(NamedTuple):
    exhibits: list[Exhibit]


def attribution(turn: EvidenceLine) -> str:
    """Say who spoke a turn and, if it no longer holds, why not."""
    speaker = f"{one_line(turn.speaker or '', _LONGEST_SPEAKER)}:"
    if turn.outdated is None:
        return speaker
    is_partly = bool(turn.outdated_sentences)
    return f"{speaker} [{outdated_mark(turn.outdated, turn.replaced_by, is_partly=is_partly)}]"


def _text(evidence: EvidenceResult) -> str:
    def lines(exhibit: Exhibit) -> Iterator[str]:
        marks = filter(None, [exhibit.freshness, exhibit.unmerged and exhibit.unmerged.mark])
        yield "  ".join([exhibit.citation.label, *(f"({mark})" for mark in marks)])
        for line in exhibit.lines:
            speaker = f"{attribution(line)} " if line.speaker else ""
            yield f"{'>' if line.quoted else ' '} {line.number:>5}  {speaker}{line.text}"
        if exhibit.now:
            yield render_present(exhibit.now)

    blocks = ("\n".join(lines(exhibit)) for exhibit in evidence.exhibits)
    return "\n\n".join(blocks) or "It cites nothing."


@operation("evidence", "read", text=_text, is_located=False, served="read")
def evidence(
    workspace: Workspace,
    type: Literal["fact", "proposal", "page", "source"],
    identifier: str,
    *,
    context: int = 3,
    line: int | None = None,
) -> EvidenceResult:
    """Show the lines or turns that something rests on, with those around them.

    Of a source that a page cites whole, it gets the lines closest to one of its paragraphs.

    Args:
        type: What it is.
        identifier: Its id, name or number.
        context: How many lines or turns to give before and after, up to 1,000.
        line: For a source, the line to show. By default, its start.
    """
    if not 0 <= context <= _MOST_CONTEXT:
        raise InvalidError("invalid_limit", f"context must be from 0 to {_MOST_CONTEXT:,}")
    view = workspace.view
    builder = ExhibitBuilder.of(workspace, context)
    if type == "page":
        return EvidenceResult(builder.of_page(find_page(view, identifier)))
    if type == "source":
        source = find_source(view, identifier)
        exhibit = builder.of_source(source, (line or 0, line or 0))
        turns = turns_of(view, source) if line and source.format == "conversation" else ()
        marked = (workspace.branches.of_turn(turn) for turn in turns if turn.line == line)
        return EvidenceResult([exhibit._replace(unmerged=next(marked, None))])
    claim = find_fact(view, identifier) if type == "fact" else view.get(Proposal, identifier)
    if claim is None:
        raise NotFoundError("proposal_not_found", f"there is no proposal {identifier}")
    unmerged, exhibits = (
        workspace.branches.of_fact(claim),
        map(builder.of_citation, claim.citations),
    )
    return EvidenceResult([exhibit._replace(unmerged=unmerged) for exhibit in exhibits])


class ExhibitBuilder(NamedTuple):
    """Reads sources as lines that may be shown, for `evidence` and for `read`."""

    view: View
    checker: RecoveringChecker
    outdated_turns: OutdatedTurns
    context: int

    @classmethod
    def of(cls, store: Workspace, context: int = 0) -> "ExhibitBuilder":
        checker = RecoveringChecker(store.view, store.location)
        return cls(store.view, checker, OutdatedTurns.of(store), context)

    def of_citation(self, citation: Citation) -> Exhibit:
        source = self.view.get(Source, citation.source_id)
        lines = self.lines_of(source) if source else []
        exhibit = self._around(Exhibit(*self.checker.check(citation), lines), citation)
        return exhibit._replace(now=self.checker.present_text(citation))

    def of_page(self, page: Page) -> list[Exhibit]:
        claims = []
        with suppress(InvalidError):  # it is nested too deeply to read, which lint reports
            claims = claims_in(body_blocks(decode(shown_content(self.view, page)).text))
        entries = entries_of(pages.describe(self.view, page.id))
        cited = check_entries(self.view, self.checker, entries)
        return [self._of_page_citation(citation, claims) for citation in cited if citation.check]

    def _of_page_citation(self, citation: PageCitation, claims: list[str]) -> Exhibit:
        source, cited = citation.source, citation.cited
        if source and not citation.entry.lines:
            closest = closest_quote(self.view, [source], claims)
            exhibit = self.of_source(source, closest.lines if closest else (0, 0))
            return exhibit._replace(freshness=citation.freshness)
        exhibit = Exhibit(
            citation.shown, citation.freshness, self.lines_of(source) if source else []
        )
        if cited is None:
            return exhibit
        return self._around(exhibit, cited)._replace(now=self.checker.present_text(cited))

    def of_source(self, source: Source, marked: tuple[int, int]) -> Exhibit:
        lines = self.lines_of(source)
        ends = (lines[0].number, lines[-1].number) if lines else (1, 1)
        whole = Citation(source.id, source.origin, ends)
        exhibit = Exhibit(whole, None, lines)
        if source.format != "conversation":
            exhibit = Exhibit(*self.checker.check_where_held(whole), lines)
        return self._around(exhibit, whole._replace(lines=marked))

    def lines_of(self, source: Source) -> list[EvidenceLine]:
        if self.view.is_collected(source.content_hash):
            return []
        if source.format == "conversation":
            turns = turns_of(self.view, source)
            marks = marks_in(self.view, source)
            return [self.line_of(source, turn, marks) for turn in turns]
        lines = split_lines(text_of(self.view, source))
        return [EvidenceLine(number, text) for number, text in enumerate(lines, 1)]

    def line_of(self, source: Source, turn: Turn, commit_marks: dict[str, str]) -> EvidenceLine:
        line = EvidenceLine(turn.line, turn.text, _speaker(turn, commit_marks))
        outdated = self.outdated_turns.of_turn(source, turn) if turn.text else None
        if outdated is None:
            return line
        return line._replace(
            outdated=outdated.how,
            replaced_by=outdated.fact_id,
            outdated_sentences=outdated.sentences_of(turn.text),
        )

    def _around(self, exhibit: Exhibit, cited: Citation) -> Exhibit:
        lines = exhibit.lines
        first, last = cited.lines
        start = sum(line.number < first for line in lines)
        end = min(sum(line.number <= last for line in lines), start + _MOST_CITED_LINES)
        shown = [
            *map(_cut, lines[max(0, start - self.context) : start]),
            *(_quoted(line, cited.quote) for line in lines[start:end]),
            *map(_cut, lines[end : end + self.context]),
        ]
        return Exhibit(*exhibit[:2], shown, start > self.context, end + self.context < len(lines))


def _speaker(turn: Turn, marks: dict[str, str]) -> str:
    speaker = turn.speaker or turn.role
    if turn.role != COMMIT:
        return speaker
    fate = f", {marks[turn.id]}" if turn.id in marks else ""
    return f"{speaker} (commit {turn.id[:SHORT_LENGTH]}{fate})"


def _quoted(line: EvidenceLine, quote: str | None) -> EvidenceLine:
    """Mark the quote within a line or, if it isn't there, the whole line."""
    if not quote or quote not in line.text:
        line = _cut(line)
        return line._replace(quoted=(0, len(line.text)))
    line = _cut(line, max(0, line.text.index(quote) + len(quote) - _LONGEST_LINE))
    start = line.text.find(quote)
    return line._replace(quoted=(start, start + len(quote)))


def _cut(line: EvidenceLine, start: int = 0) -> EvidenceLine:
    end = start + _LONGEST_LINE
    text = ("…" if start else "") + line.text[start:end] + ("…" if end < len(line.text) else "")
    return line._replace(text=text)
