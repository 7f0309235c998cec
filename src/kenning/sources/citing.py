"""Turn `PATH:FIRST-LAST` or `PATH::NAME` into a citation, with a snapshot of the file today."""

import os
import re

from kenning.model.citation import SourceHandle, parse_source_handle
from kenning.model.conversation import read_turns
from kenning.model.entities import Citation, Redaction, Source
from kenning.model.errors import InvalidError, StoreError
from kenning.sources.freshness import FreshnessChecker
from kenning.sources.intake import Intake
from kenning.sources.local_store import source_store
from kenning.sources.reading import snapshots_of_one, split_part
from kenning.sources.snapshot import file_snapshot
from kenning.sources.source_lookup import current_series, find_by_handle
from kenning.store import sources
from kenning.store.redactions import redactor_of
from kenning.store.redactor import trimmed
from kenning.text.encoding import decode, split_lines, storable
from kenning.text.fences import without_own_words
from kenning.text.parts import FRAGMENT, describe_lines, is_document, lines_of_part, parts_of
from kenning.text.secrets import mask_live_secrets, mask_said
from kenning.workspace.workspace import Workspace

REFERENCE = re.compile(
    r"(?P<path>.+?)(?::L?(?P<first>\d{1,9})(?:-L?(?P<last>\d{1,9}))?|::(?P<name>[^/\\]+)"
    f"|{FRAGMENT})?",
    re.S,
)
_LONGEST_QUOTE = 2000
_STALE = ("changed", "missing")


class Citer:
    """Builds citations, and collects in `intake` the changes that store the cited files."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._files: dict[str, list[tuple[Source, bytes]]] = {}
        self._cited: dict[int, tuple[Source, list[str]]] = {}
        self.intake = Intake(workspace.view, queues=False)

    def cite(self, reference: str) -> list[Citation]:
        if handle := parse_source_handle(reference):
            return self._cite_stored(handle)
        match = REFERENCE.fullmatch(reference)
        if match is None:
            raise _invalid("a citation is blank")
        if remote_caller := self._workspace.caller.remote_caller:
            path = remote_caller.name_of(match["path"])
        else:
            path = cited_path(self._workspace, match["path"])
        return self.cite_in(path, match)

    def cite_in(self, path: str, reference: re.Match[str] | None) -> list[Citation]:
        """Cite the lines or the definition that a `REFERENCE` names, or else the whole file."""
        if reference and reference["name"]:
            return self.cite_lines(path, self._lines_named(path, reference["name"]))
        if reference and reference["part"] and (stored := self._sources_at(path)):
            text = decode(stored[0][1]).text
            return self.cite_lines(path, lines_of_part(path, text, reference["part"]))
        if reference and (first := reference["first"]):
            return self.cite_lines(path, (int(first), int(reference["last"] or first)))
        return self.cite_lines(path, None)

    def renew(
        self,
        citation: Citation,
        checker: FreshnessChecker,
        statement: str = "",
        *,
        is_corrected: bool = False,
    ) -> list[Citation]:
        """Cite what lines of a file have become. Give nothing if none clearly are their heir.

        `statement` is what they are to support. One that `is_corrected` describes today's lines.
        """
        freshness, path, lines, _ = checker.follow(citation)
        if not (path and lines and self.can_read(path)):
            # A client may not have sent the file, and the old citation is then still checked.
            is_unsent = self._workspace.caller.remote_caller and freshness not in _STALE
            return [citation] if is_unsent else []
        source = checker.source(citation.source_id)
        is_teammates = citation.source_id < 0 or (source and source.shared_by)
        # A false quote could have any lines cited, and so shared. A teammate has tracked files.
        if is_teammates and freshness == "changed" and not checker.is_tracked(path):
            return []
        renewed = self.cite_lines(path, lines)
        if freshness == "changed":
            from kenning.sources.tracking.heirs import is_heir
            from kenning.sources.tracking.matching import CitedText, FileVersion

            old = FileVersion(citation.path, checker.lines_of(citation.source_id))
            is_quote = source and source.is_teammates_quote
            cited = CitedText(old, citation.lines, "quote" if is_quote else "citation")
            new = FileVersion(path, self.source_of(renewed[0])[1])
            if not is_heir(cited, new, lines, statement, is_corrected=is_corrected):
                return []
        return renewed

    def can_read(self, path: str) -> bool:
        if remote_caller := self._workspace.caller.remote_caller:
            return path in remote_caller.files
        return os.path.isfile(self._workspace.location.on_disk(path))

    def use_stored(self, path: str, held: list[Source]) -> None:
        """Cite these sources for a path, in place of a new snapshot."""
        view = self._workspace.view
        self._files[path] = [(source, view.content(source.content_hash)) for source in held]

    def source_of(self, citation: Citation) -> tuple[Source, list[str]]:
        """The source of a citation that was made here, with its lines if it is a file."""
        return self._cited[citation.source_id]

    def cite_lines(self, path: str, lines: tuple[int, int] | None) -> list[Citation]:
        """Cite lines of a file, or all of it. In a transcript, cite the turns on those lines."""
        return self._cite_among(self._sources_at(path), path, lines)

    def _lines_named(self, path: str, name: str) -> tuple[int, int] | None:
        from kenning.sources.tracking.definitions import lines_of_definition

        for _, content in self._sources_at(path):
            return lines_of_definition(path, split_lines(decode(content).text), name)
        return None

    def _cite_stored(self, handle: SourceHandle) -> list[Citation]:
        """Cite what a handle names, as it is stored. Its file may be gone."""
        view = self._workspace.view
        source = find_by_handle(view, self._workspace.location.scope, handle)
        path, series = current_series(view, source)
        cited = series if source.format == "conversation" else [source]
        stored = [(part, view.content(part.content_hash)) for part in cited]
        return self._cite_among(stored, path, handle.lines)

    def _cite_among(
        self, stored: list[tuple[Source, bytes]], path: str, lines: tuple[int, int] | None
    ) -> list[Citation]:
        if lines and not 1 <= lines[0] <= lines[1]:
            raise _invalid(f"{path}:{lines[0]}-{lines[1]} is not a range of lines")
        if not stored:
            if self._workspace.caller.remote_caller:
                raise _invalid(f"the server has no file {path}: `kenning add` uploads one")
            raise _invalid(f"there is no conversation {path}")
        source, content = stored[0]
        self._cited |= {part.id: (part, []) for part, _ in stored}
        if source.format != "conversation":
            return [self._of_file(source, path, content, lines)]
        if lines is None:
            raise _invalid(f"{path} is a conversation, so say which lines to cite")
        citations = self._of_turns(stored, path, lines)
        if not citations:
            raise _invalid(f"nobody says anything on lines {lines[0]}-{lines[1]} of {path}")
        return citations

    def _of_file(
        self, source: Source, path: str, content: bytes, lines: tuple[int, int] | None
    ) -> Citation:
        whole = without_own_words(decode(content).text)
        text = split_lines(whole)
        self._cited[source.id] = source, text
        first, last = lines or (1, len(text))
        if last > len(text):
            raise _invalid(f"{path} has {len(text)} lines, so it has no line {last}")
        quote = "\n".join(text[first - 1 : last])
        if not quote.strip():
            raise _invalid(f"lines {first}-{last} of {path} are blank, or are kenning's own words")
        quote = mask_live_secrets(quote)  # a source that was stored earlier may still hold one
        part = describe_lines(parts_of(whole), (first, last)) if is_document(path) else None
        return Citation(source.id, path, (first, last), storable(quote[:_LONGEST_QUOTE]), part=part)

    def _of_turns(
        self, stored: list[tuple[Source, bytes]], path: str, lines: tuple[int, int]
    ) -> list[Citation]:
        said = [(source.id, turn) for source, content in stored for turn in read_turns(content)]
        redactor = redactor_of(tuple(self._workspace.view.find(Redaction)))
        turns = [turn for _, turn in said]
        citations = []
        for (source_id, turn), hidden in zip(said, redactor.unquotable(turns), strict=True):
            if lines[0] <= turn.line <= lines[1]:
                quote = trimmed(turn.text[:_LONGEST_QUOTE], turn, hidden)
                place = (turn.line, turn.line)
                kept = quote and storable(mask_said(quote, turn.role))
                citations.append(Citation(source_id, path, place, kept, turn.id, turn.role))
                if hidden:
                    self._workspace.warn(
                        f"{citations[-1].place} holds something that was forgotten,"
                        " which is left out of the quote"
                    )
        return citations

    def _sources_at(self, path: str) -> list[tuple[Source, bytes]]:
        """The sources that make up the file today, with their content."""
        if path not in self._files:
            view = self._workspace.view
            if remote_caller := self._workspace.caller.remote_caller:
                files = remote_caller.files
                fresh = [file_snapshot(path, files[path])] if path in files else []
            else:
                on_disk = self._workspace.location.on_disk(path)
                fresh = list(snapshots_of_one(source_store(self._workspace), on_disk, path))
            earlier = sources.current_at(view, path) if not fresh or fresh[0].follows else []
            self._files[path] = [
                *((source, view.content(source.content_hash)) for source in earlier),
                *((taken.source, taken.content) for taken in map(self.intake.take, fresh)),
            ]
        return self._files[path]


def cited_path(workspace: Workspace, typed: str) -> str:
    """The store's name for a file on this machine, which must exist."""
    on_disk = workspace.path(typed)
    if not os.path.lexists(split_part(on_disk)[0]):
        message = f"there is no file {typed} to cite"
        raise StoreError(
            "io_error", message, hint="Write a citation as PATH:FIRST-LAST or PATH::NAME."
        )
    return workspace.location.tracked(on_disk)


def citation_lines(citation: Citation) -> list[str]:
    quote = (citation.quote or "").split("\n")
    return [f"  {citation.label}", *(f"    | {line}" for line in quote)]


def _invalid(message: str) -> InvalidError:
    return InvalidError(
        "invalid_citation", message, hint="Write it as PATH:FIRST-LAST or PATH::NAME."
    )
