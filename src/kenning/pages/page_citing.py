"""Turn what `--source` names into a page's citations, and `page confirm`, which renews them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.markdown.frontmatter import read_front_matter, set_fields
from kenning.markdown.source_entries import HASH_PREFIX, SourceEntry, entry_texts, lines_digest
from kenning.model.citation import Citation, is_relative, parse_source_handle
from kenning.model.entities import Page, Source
from kenning.model.errors import RefusedError
from kenning.operation import CliOption, operation
from kenning.pages.lost_updates import check_version
from kenning.pages.page_evidence import PageCitation, check_entries, entries_of
from kenning.pages.page_lookup import FullPage, find_page, full_page
from kenning.pages.rewrites import IfVersion, PageRewrite, page_changes
from kenning.sources.citing import REFERENCE, Citer, citation_lines
from kenning.sources.freshness import Freshness, worst
from kenning.sources.line_tracking import occurrences
from kenning.sources.recovery import RecoveringChecker
from kenning.sources.source_lookup import SourceId, find_by_handle, source_named, sources_cited_as
from kenning.store import pages, sources
from kenning.text.encoding import decode
from kenning.text.secrets import all_secrets
from kenning.workspace.workspace import Workspace

Sources = Annotated[Sequence[SourceId], CliOption("--source", "SOURCE", cites=True)]


class PageCiter:
    """Builds a page's entries, and collects in `citer.intake` the snapshots that they need."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._view = workspace.view
        self.citer = Citer(workspace)
        self.checker = RecoveringChecker(workspace.view, workspace.location)

    def entries(self, names: Iterable[SourceId]) -> list[SourceEntry]:
        return [entry for name in names for entry in self._named(str(name))]

    def checked(self, page: Page) -> list[PageCitation]:
        described = pages.describe(self._view, page.id)
        return check_entries(self._view, self.checker, entries_of(described))

    def renewed(self, old: PageCitation) -> list[SourceEntry]:
        """Cite the same lines, or the same whole file, as they are today."""
        if old.check is None or old.freshness is None:
            return [old.entry]
        if old.entry.lines:
            today = self.citer.renew(old.cited, self.checker) if old.cited else None
            if today:
                return [self._entry(citation, is_whole=False) for citation in today]
        elif old.freshness != "missing" and (old.cited or self.checker.is_tracked(old.reference)):
            path = (old.cited and self.checker.follow(old.cited).path) or old.check.citation.path
            if self.citer.can_read(path):
                return [
                    self._entry(new, is_whole=True) for new in self.citer.cite_lines(path, None)
                ]
        if not old.is_stale:
            return [old.entry]
        raise RefusedError(
            "evidence_missing",
            f"what the page cites as {old.reference} is gone, and nothing clearly took its place",
            hint="Read the file, and give all of the page's sources with --source.",
        )

    def _named(self, name: str) -> list[SourceEntry]:
        view, scope = self._view, self._workspace.location.scope
        if source := source_named(view, name):
            return [self._whole(source)]
        if handle := parse_source_handle(name):
            source = find_by_handle(view, scope, handle)
            if source.format == "conversation":
                return [self._whole(source)]
            return [self._entry(cited, is_whole=False) for cited in self.citer.cite(name)]
        match = REFERENCE.fullmatch(name)
        if match is None:
            return [self._whole(source) for source in sources_cited_as(view, scope, name)]
        # A file's own name may end like a range.
        is_whole = match["path"] == name or bool(sources.current_at(view, name))
        path = self._stored_path(name if is_whole else match["path"])
        held = sources.current_at(view, path)
        if not (held or self.citer.can_read(path)) or (held and held[0].format == "conversation"):
            lines = "" if is_whole else name[match.end("path") :]
            named = sources_cited_as(view, scope, path + lines if held else name)
            return [self._whole(source) for source in named]
        # A file that is as it was added isn't read again: it may have needed the user's consent.
        if held and (
            not self.citer.can_read(path) or self.checker.compare(held[0], path) == "current"
        ):
            self.citer.use_stored(path, held)
        citations = self.citer.cite_in(path, None if is_whole else match)
        return [self._entry(citation, is_whole=is_whole) for citation in citations]

    def _stored_path(self, typed: str) -> str:
        """A path is from the working folder or else, as in recall's labels, from the top."""
        workspace = self._workspace
        if remote_caller := workspace.caller.remote_caller:
            path = remote_caller.name_of(typed)
            is_there = path in remote_caller.files or bool(sources.current_at(self._view, path))
            return path if is_there else typed
        on_disk = workspace.path(typed)
        is_there = os.path.lexists(on_disk) or not is_relative(typed)
        return workspace.location.tracked(on_disk) if is_there else typed

    def _whole(self, source: Source) -> SourceEntry:
        paths = sources.paths_holding(self._view, source.id)
        is_file = source.format != "conversation" and len(set(paths)) == 1 and is_relative(paths[0])
        return SourceEntry(source.content_hash, paths[0] if is_file else None)

    def _entry(self, citation: Citation, *, is_whole: bool) -> SourceEntry:
        source, lines = self.citer.source_of(citation)
        if citation.turn_id is not None:
            return SourceEntry(source.content_hash)
        path = citation.path if is_relative(citation.path) else None
        if is_whole:
            return SourceEntry(source.content_hash, path)
        cited = lines[citation.lines[0] - 1 : citation.lines[1]]
        # A digest can't tell twins apart, and would let a secret be guessed.
        is_telling = len(occurrences(cited, lines)) == 1 and not any(all_secrets("\n".join(cited)))
        digest = lines_digest(cited) if path and is_telling else None
        return SourceEntry(source.content_hash, path, citation.lines, digest)


def _with_entries(text: str, entries: Iterable[SourceEntry], name: str) -> str:
    """Replace kenning's entries in a page's `sources`, and keep those that people wrote."""
    listed = read_front_matter(text).texts("sources")
    wanted = [entry for entry in listed if not entry.startswith(HASH_PREFIX)] + entry_texts(entries)
    return text if wanted == listed else set_fields(text, {"sources": wanted or None}, name)


def _dropped(
    checker: RecoveringChecker, before: Iterable[PageCitation], after: Sequence[PageCitation]
) -> Iterator[PageCitation]:
    """Yield the old citations for which the page now has none of the same lines or source."""
    for old in before:
        path, lines = (old.check.citation.path, old.entry.lines) if old.check else (None, None)
        if old.cited and old.freshness:
            today = checker.follow(old.cited)
            path, lines = today.path or path, lines and today.lines
        if not any(
            _covers(new, old.entry, path if old.freshness else None, lines) for new in after
        ):
            yield old


def _covers(
    new: PageCitation, old: SourceEntry, path: str | None, lines: tuple[int, int] | None
) -> bool:
    if new.entry.content_hash == old.content_hash:
        lines, cited = old.lines, new.entry.lines
    elif new.check and new.check.citation.path == path:
        cited = new.check.citation.lines
    else:
        return False
    return not (lines and cited) or (cited[0] <= lines[1] and lines[0] <= cited[1])


class PageConfirmResult(NamedTuple):
    page: FullPage
    #: The files that it now cites. Where it cites lines, they are quoted.
    citations: list[Citation]
    freshness: Freshness | None


def _confirmed_text(reply: PageConfirmResult) -> str:
    lines = [f"Confirmed {reply.page.key}"]
    for citation in reply.citations:
        lines += citation_lines(citation) if citation.quote else [f"  {citation.path}"]
    return "\n".join(lines)


@operation("page confirm", "write", text=_confirmed_text, effect="adds", served="write")
def page_confirm(
    workspace: Workspace, slug: str, *, sources: Sources = (), if_version: IfVersion = None
) -> PageConfirmResult:
    """Say that a page still holds, and cite its lines as they are today.

    Args:
        slug: The page's name.
        sources: New evidence in place of the old, for when the old lines are gone.
        if_version: Confirm only if the page still has this version.
    """
    view = workspace.view
    page = find_page(view, slug)
    check_version(slug, page, if_version)
    citing = PageCiter(workspace)
    before = citing.checked(page)
    if sources:
        entries = citing.entries(sources)
    elif before:
        entries = [entry for old in before for entry in citing.renewed(old)]
    else:
        raise RefusedError(
            "evidence_missing",
            f"page {page.name} cites nothing, so there is nothing to renew",
            hint="Give its evidence with --source.",
        )
    text = _with_entries(decode(view.content(page.content_hash)).text, entries, f"{page.key}.md")
    changes = [
        *citing.citer.intake.changes,
        *page_changes(workspace, [PageRewrite(page.key, text)]),
    ]
    if changes:
        workspace.commit("page_confirm", slug, changes)
    after = citing.checked(page)
    warn_of_dropped(workspace, citing.checker, before, after)
    workspace.warnings += [
        f"{citation.reference} is no file here, so it wasn't checked"
        for citation in after
        if citation.is_unchecked
    ]
    files = [citation for citation in after if citation.check and citation.freshness]
    return PageConfirmResult(
        full_page(view, page.id)._replace(body=None),
        [_quoted(citing.checker, citation) for citation in files],
        worst(citation.check for citation in files if citation.check),
    )


def warn_of_dropped(
    workspace: Workspace,
    checker: RecoveringChecker,
    before: Iterable[PageCitation],
    after: Sequence[PageCitation],
) -> None:
    if dropped := list(_dropped(checker, before, after)):
        state = "no longer cites all that it did" if after else "now cites nothing"
        ids = ", ".join(dict.fromkeys(str(old.source.id) for old in dropped if old.source))
        names = ", ".join(dict.fromkeys(old.reference for old in dropped))
        lost = f"what it cited of source {ids}" if ids and ids != names else "its sources"
        workspace.warnings.append(f"the page {state}. To keep {lost}, give these too: {names}")


def _quoted(checker: RecoveringChecker, citation: PageCitation) -> Citation:
    quote = checker.follow(citation.cited).text if citation.cited and citation.entry.lines else None
    return citation.shown._replace(quote=quote and quote[:2000])
