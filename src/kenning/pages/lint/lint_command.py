"""`lint`: run every check on a store, and list the issues."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from kenning.model.limits import check_paging
from kenning.operation import operation
from kenning.pages.graph.relations import node_name
from kenning.pages.lint.citations import evidence_issues
from kenning.pages.lint.issue import Issue, Severity, error
from kenning.pages.lint.structure import page_issues, schema_issues
from kenning.store import log
from kenning.store.view import View
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace


class LintResult(NamedTuple):
    issues: list[Issue]
    #: These three describe the whole store, however few issues are listed.
    counts: dict[str, int]
    total: int
    errors: int
    limit: int
    offset: int
    has_more: bool


def _text(linted: LintResult) -> str:
    lines = [
        f"{issue.severity:<7}  {issue.code}  {' -> '.join(filter(None, issue[2:4]))}"
        f"  ({issue.message})"
        for issue in linted.issues
    ]
    return "\n".join([*lines, f"{linted.errors} errors, {linted.total - linted.errors} warnings"])


@operation("lint", "batched", text=_text, effect="reads", served="read", writes_with=["record"])
def lint(
    workspace: Workspace,
    *,
    severity: Severity | None = None,
    limit: int = 100,
    offset: int = 0,
    record: bool = False,
) -> LintResult:
    """List broken links, stale evidence, open contradictions and other loose ends.

    Args:
        severity: List only errors, or only warnings.
        limit: At most this many.
        offset: Skip this many first.
        record: Note in the log that lint was run.
    """
    check_paging(limit, offset)
    issues = searching([workspace], lambda opened: all_issues(opened[0], workspace.view))
    counts = dict(Counter(issue.code for issue in issues))
    errors = sum(issue.severity == "error" for issue in issues)
    if record:
        workspace.commit("lint", "wiki", [], detail={"total": len(issues), "counts": counts})
    listed = [issue for issue in issues if severity in (None, issue.severity)][offset:]
    return LintResult(
        listed[:limit], counts, len(issues), errors, limit, offset, len(listed) > limit
    )


def all_issues(opened: Opened, view: View) -> list[Issue]:
    issues = [
        *page_issues(view),
        *schema_issues(opened.store, view),
        *evidence_issues(view, opened.store.location),
        *_mirror_issues(opened),
    ]
    return sorted(issues, key=lambda issue: (issue.code, issue.page or "", issue.target or ""))


def _mirror_issues(opened: Opened) -> Iterator[Issue]:
    store, searcher = opened
    if store.database.writable:
        for file in store.folder.problems():
            yield error(
                "unreadable_file", file.key, None, f"{file.key}.md is left out: {file.problem}"
            )
    if searcher.operation != log.head(store.database)[0]:
        return  # someone is writing, so the two can't be compared
    stored, indexed = set(View(store.database).recallable_ids()), searcher.live_documents()
    remedy = "; run `kenning maintenance reindex`"
    for document in stored - indexed:
        name = node_name(store.live, ":".join(document))
        yield error("search_index_missing", name, None, "the index lacks it" + remedy)
    for document in indexed - stored:
        yield error(
            "search_index_orphan", ":".join(document), None, "only the index has it" + remedy
        )
