"""`lint`: run every check on a store, and list the issues."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from kenning.markdown.links import file_name
from kenning.model.limits import check_paging
from kenning.operation import CliOption, operation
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
    #: With `--since`: the commit that the change starts from.
    since: str | None = None


def _text(linted: LintResult) -> str:
    if linted.since:
        return _since_text(linted)
    lines = [
        f"{issue.severity:<7}  {issue.code}  {' -> '.join(filter(None, issue[2:4]))}"
        f"  ({issue.message})"
        for issue in linted.issues
    ]
    return "\n".join([*lines, f"{linted.errors} errors, {linted.total - linted.errors} warnings"])


def _since_text(linted: LintResult) -> str:
    start = (linted.since or "")[:12]
    if not linted.total:
        return f"The change since {start} makes nothing stale."
    blocks = []
    for issue in linted.issues:
        name = issue.fact or f"page {issue.page}"
        lines = [issue.message.removeprefix(f"{name} "), *(issue.diff or "").splitlines()]
        blocks.append("\n  ".join([f"{name}  {issue.statement}", *lines]))
    unlisted = f", of which {len(blocks)} are listed" if len(blocks) < linted.total else ""
    advice = (
        f"The change since {start} makes {linted.total} citation(s) stale{unlisted}.\n"
        "If one still holds, run `kenning fact confirm ID` or `kenning page confirm NAME`.\n"
        "If not, correct it with `kenning remember TEXT --replaces ID` or `kenning page put`."
    )
    return "\n\n".join([*blocks, advice])


@operation(
    "lint",
    "batched",
    text=_text,
    fails=lambda linted: bool(linted.since and linted.total),
    effect="reads",
    served="read",
    served_with=["severity", "limit", "offset", "record"],
    writes_with=["record"],
    storeless_with=["since"],
)
def lint(
    workspace: Workspace,
    *,
    since: Annotated[str | None, CliOption(metavar="REF")] = None,
    severity: Severity | None = None,
    limit: int = 100,
    offset: int = 0,
    record: bool = False,
) -> LintResult:
    """List broken links, stale evidence, open contradictions and other loose ends.

    Args:
        since: List only the facts and pages that the change since this Git commit makes stale,
            committed or not, and exit with 1 if there are any.
        severity: List only errors, or only warnings.
        limit: At most this many.
        offset: Skip this many first.
        record: Note in the log that lint was run.
    """
    check_paging(limit, offset)
    if since is None:
        base = None
        issues = searching([workspace], lambda opened: all_issues(opened[0], workspace.view))
    else:
        from kenning.pages.lint.since import stale_since

        base, issues = stale_since(workspace, since)
    counts = dict(Counter(issue.code for issue in issues))
    errors = sum(issue.severity == "error" for issue in issues)
    if record:
        workspace.commit("lint", "wiki", [], detail={"total": len(issues), "counts": counts})
    listed = [issue for issue in issues if severity in (None, issue.severity)][offset:]
    return LintResult(
        listed[:limit], counts, len(issues), errors, limit, offset, len(listed) > limit, base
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
                "unreadable_file",
                file.key,
                None,
                f"{file_name(file.key)} is left out: {file.problem}",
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
