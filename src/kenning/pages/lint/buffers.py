"""Lint for a page that is open in an editor."""

from collections.abc import Iterator

from kenning.markdown.links import Link
from kenning.markdown.parsed_page import ParsedPage, merge_conflict_line
from kenning.markdown.source_entries import SourceEntry, read_entries
from kenning.model.entities import OWN_WIKI, Source
from kenning.pages.graph.relations import node_name
from kenning.pages.lint.citations import contradictions, stale_citations
from kenning.pages.lint.located import LocatedIssue, line_start, text_issues
from kenning.pages.lint.structure import PageStatus, needs_a_link, page_warnings
from kenning.pages.page_set import PageSet
from kenning.pages.unsaved import UnsavedPageSet
from kenning.sources.recovery import RecoveringChecker
from kenning.store import pages
from kenning.text.secrets import live_secrets


def issues_of(page_set: UnsavedPageSet, key: str) -> Iterator[LocatedIssue]:
    """Yield the issues that `lint` would report for a buffer, if it were saved."""
    text, page = page_set.unsaved[key], page_set.parsed[key]

    def candidates(link: Link) -> list[str] | None:
        found = page_set.link_candidates(key, link)
        return found if found or page_set.is_dangling(key, link) else None

    yield from text_issues(page_set.workspace, key, text, candidates)
    yield from _evidence_issues(page_set, text, page)
    if line := merge_conflict_line(text):
        yield LocatedIssue("merge_conflict", "Git's conflict markers", line_start(text, line))
    for secret in {secret.start: secret for secret in live_secrets(text)}.values():
        yield LocatedIssue(
            "possible_secret", f"this seems to be {secret.name}", secret.start, secret.end
        )
    status = PageStatus(
        page.front.text("summary") or "",
        has_provenance=bool(page.provenance or page.source_hashes),
        is_linked=bool(page_set.follower.entering([key]))
        or not needs_a_link(page_set.view.conventions, key, has_links=bool(page.links))
        or page_set.view.conventions.tool.route is not None,
        fields=page.front.fields,
    )
    for code, message in page_warnings(key, status, is_adopted=page_set.view.tree != OWN_WIKI):
        yield LocatedIssue(code, message)
    if described := pages.describe_keys(page_set.view, [key]).get(key):
        name = node_name(page_set.view, f"page:{described.page.id}")
        for issue in contradictions(page_set.view):
            if issue.page == described.slug or issue.target == name:
                yield LocatedIssue("unresolved_contradiction", issue.message)


def _evidence_issues(page_set: PageSet, text: str, page: ParsedPage) -> Iterator[LocatedIssue]:
    view = page_set.view
    checker = RecoveringChecker(view, page_set.workspace.location)
    entries = read_entries(page.front.texts("sources"))

    def place_of(entry: SourceEntry) -> tuple[int, int]:
        start = max(0, text.find(entry.content_hash, max(0, text.find(entry.text))))
        return start, start + len(entry.content_hash)

    for entry in entries:
        if not (entry.path or view.first(Source, content_hash=entry.content_hash)):
            yield LocatedIssue("unknown_source", "no source has this hash", *place_of(entry))
    for citation, code, message in stale_citations(view, checker, entries):
        yield LocatedIssue(code, message, *place_of(citation.entry))
