"""Gather the facts and pages that cite files, from the store or straight from the memory branch."""

from collections.abc import Iterator
from typing import NamedTuple

from kenning.markdown.parsed_page import parse_page
from kenning.markdown.source_entries import SourceEntry, read_entries
from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import Quote, SharedFact, SharedPage, split_name
from kenning.model.citation import UNPLACED
from kenning.model.entities import Citation, Fact, Source
from kenning.model.identity import now, sha256
from kenning.pages.page_evidence import PageCitation, check_entries, entries_of
from kenning.sources.recovery import RecoveringChecker
from kenning.store import pages
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.private import without_private

#: Beyond this line a quote isn't followed by itself, since its excerpt would be mostly blank.
_LAST_LINE = 100_000


class Evidence(NamedTuple):
    citation: Citation
    is_stale: bool
    is_whole_file: bool = False


class CitedClaim(NamedTuple):
    """A fact or a page, with the lines that it rests on."""

    fact: str | None
    page: str | None
    #: For a page, its title and summary.
    statement: str
    evidence: list[Evidence]


def stored_claims(view: View, checker: RecoveringChecker) -> Iterator[CitedClaim]:
    for fact in view.select(Fact, "FROM current_facts e"):
        evidence = [_checked(checker, citation) for citation in fact.citations]
        yield CitedClaim(fact.id, None, without_private(fact.statement), evidence)
    for described in pages.describe_all(view):
        cited = check_entries(view, checker, entries_of(described))
        yield _page(described.slug, described.title, described.summary, cited)


def shared_claims(view: View, checker: RecoveringChecker, tree: Tree) -> Iterator[CitedClaim]:
    """The current claims on a memory branch, none of which is stored."""
    for name, record in tree.unerased().records.items():
        content, id = record.content, split_name(name)[1]
        if isinstance(content, SharedFact) and _is_current(content):
            evidence = [found for quote in content.quotes for found in _quoted(checker, quote)]
            yield CitedClaim(id, None, content.body.decode().strip(), evidence)
        elif isinstance(content, SharedPage):
            page, slug = parse_page(decode(content.body).text), id.rpartition("/")[2]
            cited = check_entries(view, checker, read_entries(page.front.texts("sources")))
            yield _page(slug, page.title or slug, page.front.text("summary"), cited)


def long_quote_claims(view: View, checker: RecoveringChecker, tree: Tree) -> Iterator[CitedClaim]:
    """Teammates' stored facts whose quotes were cut short. Only the branch has their hashes."""
    for name, record in tree.records.items():
        fact = view.get(Fact, split_name(name)[1])
        if (
            fact
            and isinstance(record.content, SharedFact)
            and view.recallable_version("fact", fact.id)
        ):
            unplaced = {old[1:3] for old in fact.citations if old.turn_id == UNPLACED}
            quotes = [quote for quote in record.content.quotes if quote[:2] in unplaced]
            evidence = [found for quote in quotes for found in _quoted(checker, quote)]
            yield CitedClaim(fact.id, None, without_private(fact.statement), evidence)


def _is_current(fact: SharedFact) -> bool:
    time = now()
    return not fact.valid_to and (fact.valid_from or "") <= time <= (fact.expires_at or time)


def _page(slug: str, title: str, summary: str | None, cited: list[PageCitation]) -> CitedClaim:
    evidence = [
        Evidence(citation.cited, citation.is_stale, citation.entry.lines is None)
        for citation in cited
        if citation.cited and citation.freshness
    ]
    return CitedClaim(None, slug, f"{title}: {summary}" if summary else title, evidence)


def _checked(checker: RecoveringChecker, citation: Citation) -> Evidence:
    return Evidence(citation, checker.check(citation).freshness in ("changed", "missing"))


def _quoted(checker: RecoveringChecker, quote: Quote) -> Iterator[Evidence]:
    """Follow a quote from the version that it was taken from or, failing that, by itself."""
    first, last = quote.lines
    if quote.turn_id is not None or first < 1:
        return
    entry = SourceEntry((quote.source or "").removeprefix("sha256:"), quote.path, (first, last))
    if quote.source and (citation := checker.recover(entry, quote.path)):
        yield _checked(checker, citation)
    elif quote.text.count("\n") == last - first and first <= _LAST_LINE:
        content = ("\n" * (first - 1) + quote.text + "\n").encode()
        excerpt = Source(0, sha256(content), "", quote.path, "prose", len(content), "")
        id = checker.borrow(
            excerpt._replace(is_retired=True, shared_by="a teammate"), lambda: content
        )
        yield _checked(checker, Citation(id, quote.path, (first, last)))
