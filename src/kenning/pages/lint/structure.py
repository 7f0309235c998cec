"""Lint checks of pages themselves: their files, links, front matter and schemas."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from kenning.commit.change import Edit
from kenning.markdown.conventions import Conventions
from kenning.markdown.keys import key_problem
from kenning.markdown.links import file_name
from kenning.markdown.parsed_page import merge_conflict_line
from kenning.markdown.schema_validation import findings
from kenning.model.entities import OWN_WIKI, Page
from kenning.model.errors import GuardError
from kenning.pages.lint.issue import Issue, WarningCode, error, warning
from kenning.pages.page_evidence import entries_of
from kenning.store import pages
from kenning.store.links import LinkFollower, ResolvedLink
from kenning.store.pages import PageInfo
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.globs import GlobError, matches
from kenning.text.secrets import describe_secret
from kenning.workspace.schema_bindings import named_schema
from kenning.workspace.workspace import Workspace

_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_FORMS = (
    rf"(?!{_YEAR}-\d\d-\d\d){_YEAR}[-/]\d\d?[-/]\d\d?",  # with dots it may be a version
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}",
    rf"{_MONTH} {_DAY},? {_YEAR}",
    rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",
)
_UNCLEAR = re.compile(
    rf"(?:\w+day, |\w{{3}}, )?(?:{'|'.join(_DATE_FORMS)})(?:,?[ T]\d\d?:.*)?", re.I
)


def date_issues(described: PageInfo) -> Iterator[Issue]:
    """Warn of dates in front matter that filters and sorts, comparing text, would get wrong."""
    for name, value in json.loads(described.fields).items():
        if isinstance(value, str) and _UNCLEAR.fullmatch(value):
            message = f"{value!r} is filtered and sorted as text; write it as YYYY-MM-DD"
            yield warning("unclear_date", described.slug, name, message)


def schema_issues(workspace: Workspace, view: View) -> Iterator[Issue]:
    """Report pages that break their schemas, as outside edits can: those are never refused."""
    for name, binding in workspace.settings.schemas.items():
        try:
            schema = named_schema(workspace.config_folders, name)
            keys = [key for key in pages.all_keys(view) if matches(binding.match, key)]
        except (GuardError, GlobError) as problem:
            yield error("invalid_schema", None, name, str(problem))
            continue
        described = pages.describe_keys(view, keys)
        for key, content in pages.contents(view, keys):
            for finding in findings(schema, decode(content).text):
                message = finding.violation.line(key)
                yield warning("schema_violation", described[key].slug, name, message)


def page_issues(view: View) -> Iterator[Issue]:
    links: dict[str, list[ResolvedLink]] = {}
    for followed in LinkFollower(view).everything():
        links.setdefault(followed.origin, []).append(followed)
    linked = {link.target for found in links.values() for link in found}
    conventions, every = view.conventions, pages.describe_all(view)
    keys = (described.page.key for described in every)
    unlinked = {
        key
        for key in keys
        if key not in linked and needs_a_link(conventions, key, has_links=key in links)
    }
    if unlinked:
        unlinked -= _in_navigation(view)
    for described in every:
        yield from _errors(view, described, links.get(described.page.key, []))
        yield from _warnings(view, described, is_linked=described.page.key not in unlinked)
        yield from date_issues(described)


def needs_a_link(conventions: Conventions, key: str, *, has_links: bool) -> bool:
    """Whether the folder's tool would take a page for an orphan, if nothing linked to it."""
    return not (conventions.is_listed(key) or (has_links and conventions.tool.has_undirected_graph))


def _in_navigation(view: View) -> set[str | None]:
    """The pages that companions link to."""
    from kenning.pages.companions import navigation_of

    follower = LinkFollower(view)
    return {
        follower.follow(companion.path, link).target
        for companion in navigation_of(view)
        for anchor in companion.anchors
        if (link := anchor.link)
    }


def introduced_errors(live: View, draft: View, edits: Iterable[Edit]) -> list[Issue]:
    """List the errors that a draft adds to live data, reading only the pages it can affect."""
    page_ids = set()
    for before, after in edits:
        sides = [side for side in (before, after) if isinstance(side, Page)]
        page_ids |= {side.id for side in sides}
        if len(sides) == 1 or len({side.key for side in sides}) == 2:
            follower = LinkFollower(draft)
            links = follower.named(follower.names_of([side.key for side in sides]))
            links += LinkFollower(live).entering([side.key for side in sides])
            page_ids |= {page.id for page in pages.at_keys(draft, [link.origin for link in links])}
    known = _errors_of(live, sorted(page_ids))
    return sorted(
        (issue for key, issue in _errors_of(draft, sorted(page_ids)).items() if key not in known),
        key=lambda issue: (issue.code, issue.page, issue.target or ""),
    )


def _errors_of(view: View, page_ids: list[str]) -> dict[tuple[str, str, str | None], Issue]:
    follower = LinkFollower(view)
    return {
        (page_id, issue.code, issue.target): issue
        for page_id, described in pages.describe_many(view, page_ids).items()
        for issue in _errors(view, described, follower.leaving([described.page.key]))
    }


def _errors(view: View, described: PageInfo, links: list[ResolvedLink]) -> Iterator[Issue]:
    slug, file = described.slug, file_name(described.page.key)
    if described.problem and not view.conventions.is_template(described.page.key):
        line, problem = described.problem
        yield error("invalid_front_matter", slug, None, f"{file}, line {line}: {problem}")
    for _, link, candidates in {
        followed.link.label: followed
        for followed in reversed(links)
        if len(followed.candidates) != 1
    }.values():
        where = f"{file}, line {link.line}"
        if not candidates:
            yield error("dangling_link", slug, link.label, f"{where}: there is no such page")
        elif len(candidates) > 1:
            keys = ", ".join(candidates)
            yield error("ambiguous_link", slug, link.label, f"{where}: it could be any of {keys}")
    if "source-grounded" in described.provenance:
        # A citation that names its file is checked against that.
        placed = {entry.content_hash for entry in entries_of(described) if entry.path}
        for content_hash in sorted({*pages.unknown_citations(view, described.page.id)} - placed):
            yield error("unknown_source", slug, content_hash, "no source has the cited hash")


def _warnings(view: View, described: PageInfo, *, is_linked: bool) -> Iterator[Issue]:
    slug, page = described.slug, described.page
    text = decode(view.content(page.content_hash)).text
    if line := merge_conflict_line(text):
        yield warning("merge_conflict", slug, None, f"Git's conflict markers start on line {line}")
    status = PageStatus(
        described.summary, bool(described.provenance), is_linked, json.loads(described.fields)
    )
    for code, message in page_warnings(page.key, status, is_adopted=page.tree != OWN_WIKI):
        yield warning(code, slug, None, message)
    if secret := describe_secret(text):
        yield warning("possible_secret", slug, None, f"it seems to hold {secret}")


class PageStatus(NamedTuple):
    summary: str
    has_provenance: bool
    is_linked: bool
    fields: Mapping[str, object]

    @property
    def is_record(self) -> bool:
        """Whether it summarises a source, or was distilled from a conversation.

        Such a page is reached from what it records, so it needs no link from another.
        """
        is_summary = self.fields.get("kind") == "source" and self.fields.get("sources")
        return bool(is_summary or self.fields.get("session"))


def page_warnings(
    key: str, status: PageStatus, *, is_adopted: bool
) -> Iterator[tuple[WarningCode, str]]:
    """Yield warnings about a page as a whole. Adopted notes need no summary or citation."""
    if not status.summary.strip() and not is_adopted:
        yield "missing_summary", "it has no summary"
    if not status.has_provenance and not is_adopted:
        yield "uncited_page", "it cites no source and declares no provenance"
    if not (status.is_linked or status.is_record):
        yield "orphan_page", "no page links to it"
    if problem := key_problem(key):
        yield "unportable_key", f"its file can't be on every system: {problem}"
