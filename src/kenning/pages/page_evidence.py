"""Check what a page cites against the files as they are now."""

import json
from collections.abc import Iterable

from kenning.markdown.source_entries import SourceEntry, read_entries
from kenning.model.citation import Citation, Freshness, is_relative
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.sources.freshness import CheckedCitation
from kenning.sources.recovery import RecoveringChecker
from kenning.store.pages import PageInfo
from kenning.store.view import View


class PageCitation(NamedTuple):
    entry: SourceEntry
    #: None if the store lacks it.
    source: Source | None
    #: The lines as they were cited. None if no version of the file here has them.
    cited: Citation | None
    #: None if nothing says which file is meant.
    check: CheckedCitation | None

    @property
    def freshness(self) -> Freshness | None:
        return self.check.freshness if self.check else None

    @property
    def is_stale(self) -> bool:
        return self.freshness in ("changed", "missing")

    @property
    def is_unchecked(self) -> bool:
        """Whether it is a teammate's source, of which this machine knows nothing."""
        return self.source is None and self.freshness is None

    @property
    def shown(self) -> Citation:
        """Its place today. A source that isn't stored has the number 0."""
        assert self.check
        return self.check.citation._replace(source_id=self.source.id if self.source else 0)

    @property
    def reference(self) -> str:
        """How `--source` names it today."""
        if self.check is None or self.freshness is None:
            return str(self.source.id) if self.source else self.entry.text
        return self.check.citation.place if self.entry.lines else self.check.citation.path


def entries_of(described: PageInfo) -> list[SourceEntry]:
    """Read a page's entries from its stored fields, so that no YAML is parsed."""
    listed = json.loads(described.fields).get("sources")
    texts = listed if isinstance(listed, list) else [listed]
    return read_entries(text for text in texts if isinstance(text, str))


def check_entries(
    view: View, checker: RecoveringChecker, entries: Iterable[SourceEntry]
) -> list[PageCitation]:
    """Check a page's citations. Its older snapshot of a whole file counts only without a newer."""
    citations = [_checked(view, checker, entry) for entry in entries]
    if view.role is not None:
        citations = [citation for citation in citations if citation.source]
    renewed = {
        citation.reference
        for citation in citations
        if citation.freshness == "current" and not citation.entry.lines
    }
    kept = (
        citation._replace(check=citation.check._replace(freshness=None))
        if citation.check
        and citation.source
        and citation.is_stale
        and citation.reference in renewed
        else citation
        for citation in citations
    )
    return sorted(
        kept,
        key=lambda citation: (
            citation.source.id if citation.source else 0,
            citation.entry.lines or (0, 0),
        ),
    )


def _checked(view: View, checker: RecoveringChecker, entry: SourceEntry) -> PageCitation:
    source = view.first(Source, content_hash=entry.content_hash)
    if source and not view.is_collected(source.content_hash):
        return _stored(checker, entry, source)
    path = (entry.path or checker.path_that_held(entry.content_hash)) if checker.has_files else None
    if path is None or not is_relative(path):
        return PageCitation(entry, source, None, None)
    if cited := checker.recover(entry, path):
        return PageCitation(entry, source, cited, _tightened(checker, entry, checker.check(cited)))
    today = checker.present_name(path)
    unproven = Citation(0, today or path, entry.lines or (1, 1))
    return PageCitation(
        entry, source, None, CheckedCitation(unproven, "changed" if today else "missing")
    )


def _stored(checker: RecoveringChecker, entry: SourceEntry, source: Source) -> PageCitation:
    count = len(checker.lines_of(source.id))
    if entry.lines and entry.lines[1] > count:  # it was written by hand
        entry = entry._replace(lines=None)
    cited = Citation(source.id, entry.path or source.origin, entry.lines or (1, count))
    if source.format == "conversation":
        return PageCitation(entry, source, cited, CheckedCitation(cited, None))
    check = checker.check(cited) if entry.path else checker.check_where_held(cited)
    if check.freshness is None and source.shared_by and is_relative(cited.path):
        check = checker.check(cited)  # no path here has held it
    elif not entry.path and check.freshness != "moved":
        cited = check.citation
    return PageCitation(entry, source, cited, _tightened(checker, entry, check))


def _tightened(
    checker: RecoveringChecker, entry: SourceEntry, check: CheckedCitation
) -> CheckedCitation:
    source = checker.source(check.citation.source_id)
    return checker.check_whole(check, source) if source and not entry.lines else check
