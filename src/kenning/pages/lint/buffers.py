"""Lint for a page that is open in an editor."""

from collections.abc import Iterator

from kenning.markdown.links import Link
from kenning.markdown.parsed_page import ParsedPage, merge_conflict_line
from kenning.model.entities import OWN_WIKI, Source
from kenning.pages.graph.relations import node_name
from kenning.pages.lint.citations import contradictions, staleness
from kenning.pages.lint.located import Located, breakages, line_start
from kenning.pages.lint.structure import Standing, doubts
from kenning.pages.page_set import PageSet
from kenning.pages.unsaved import UnsavedPageSet
from kenning.sources.freshness import FreshnessChecker
from kenning.store import pages
from kenning.text.secrets import live_secrets


def issues_of(library: UnsavedPageSet, key: str) -> Iterator[Located]:
    """What lint would say of a buffer, if it were saved."""
    text, page = library.unsaved[key], library.parsed[key]

    def candidates(link: Link) -> list[str] | None:
        found = library.meant(key, link)
        return None if not found and library.names_a_file(key, link) else found

    yield from breakages(library.workspace, key, text, candidates)
    yield from _evidence_issues(library, text, page)
    if line := merge_conflict_line(text):
        yield Located("merge_conflict", "Git's conflict markers", line_start(text, line))
    for secret in {secret.start: secret for secret in live_secrets(text)}.values():
        yield Located(
            "possible_secret", f"this seems to be {secret.name}", secret.start, secret.end
        )
    standing = Standing(
        page.front.text("summary") or "",
        has_provenance=bool(page.provenance or page.source_hashes),
        is_linked=bool(library.follower.entering([key])),
    )
    yield from (
        Located(*each) for each in doubts(key, standing, is_adopted=library.view.tree != OWN_WIKI)
    )
    if described := pages.describe_keys(library.view, [key]).get(key):
        name = node_name(library.view, f"page:{described.page.id}")
        for issue in contradictions(library.view):
            if issue.page == described.slug or issue.target == name:
                yield Located("unresolved_contradiction", issue.message)


def _evidence_issues(library: PageSet, text: str, page: ParsedPage) -> Iterator[Located]:
    view = library.view
    checker = FreshnessChecker(view, library.workspace.location)
    cited = {each: view.first(Source, content_hash=each) for each in page.source_hashes}
    ids = {source.id for source in cited.values() if source}
    for content_hash, source in cited.items():
        start = max(0, text.find(content_hash))
        place = (start, start + len(content_hash))
        if source is None:
            yield Located("unknown_source", "no source has this hash", *place)
        elif (stale := staleness(view, checker, source.id)) and ids.isdisjoint(stale.successors):
            yield Located(stale.code, stale.message, *place)
