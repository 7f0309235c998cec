"""Lint's issue codes and their severities."""

from typing import Literal, NamedTuple

#: An error is a reference or a file that is broken. A draft may not introduce one.
ErrorCode = Literal[
    "ambiguous_link",
    "dangling_link",
    "invalid_front_matter",
    "invalid_schema",
    "search_index_missing",
    "search_index_orphan",
    "unknown_source",
    "unreadable_file",
]
#: A warning asks for someone's judgment.
WarningCode = Literal[
    "changed_evidence",
    "merge_conflict",
    "missing_schema",
    "missing_summary",
    "orphan_page",
    "possible_secret",
    "retrieval_feedback_orphan",
    "retrieval_weight_orphan",
    "schema_violation",
    "shallow_ingest",
    "superseded_evidence",
    "uncited_page",
    "unclear_date",
    "unportable_key",
    "unresolved_contradiction",
    "untitled_source",
]
Severity = Literal["error", "warning"]


class Issue(NamedTuple):
    code: str
    severity: Severity
    page: str | None
    target: str | None
    message: str
    fact: str | None = None
    #: What a stale fact says or, with `--since`, a stale page's title and summary.
    statement: str | None = None
    #: With `--since`: how the cited lines changed, unless their file may not be shown.
    diff: str | None = None


def error(code: ErrorCode, page: str | None, target: object, message: str) -> Issue:
    return Issue(code, "error", page, None if target is None else str(target), message)


def warning(code: WarningCode, page: str | None, target: object, message: str) -> Issue:
    return Issue(code, "warning", page, None if target is None else str(target), message)
