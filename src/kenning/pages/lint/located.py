"""Lint a text that the store hasn't absorbed, giving the position of each issue in it."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.links import Link
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.unparsed_links import page_anchors
from kenning.model.errors import GuardError, InvalidError
from kenning.pages.lint.issue import ErrorCode, WarningCode
from kenning.store.links import LinkFollower
from kenning.workspace.schema_bindings import bound_names, named_schema
from kenning.workspace.workspace import Workspace

#: The pages that a link may mean, or None if it is sound and means no page.
Candidates = Callable[[Link], Sequence[str] | None]


class LocatedIssue(NamedTuple):
    code: ErrorCode | WarningCode
    message: str
    start: int = 0
    #: None stands for the end of the line.
    end: int | None = None


def line_start(text: str, line: int) -> int:
    return sum(len(earlier) + 1 for earlier in text.split("\n", line - 1)[:-1])


def text_issues(
    workspace: Workspace, key: str, text: str, candidates: Candidates
) -> Iterator[LocatedIssue]:
    """Yield the problems in a text's front matter, its schema conformance and its links."""
    conventions = workspace.conventions
    if (problem := read_front_matter(text).problem) and not conventions.is_template(key):
        yield LocatedIssue("invalid_front_matter", problem.message, line_start(text, problem.line))
    try:
        document = body_blocks(text)
    except InvalidError as error:
        yield LocatedIssue("unreadable_file", error.message)
        return
    try:
        yield from _violations(workspace, key, text)
    except GuardError as error:
        yield LocatedIssue(
            "invalid_schema", f"it wasn't checked against its schema: {error.message}"
        )
    for anchor in page_anchors(document):
        link = anchor.link
        found = candidates(link) if link and link.standing in conventions.tool.standings else None
        if link and found is not None and not found:
            message = f"it links to {link.label}, and there is no such page"
            yield LocatedIssue("dangling_link", message, anchor.start, anchor.end)
        elif link and found and len(found) > 1:
            message = f"the link to {link.label} could be any of {', '.join(found)}"
            yield LocatedIssue("ambiguous_link", message, anchor.start, anchor.end)


def _violations(workspace: Workspace, key: str, text: str) -> Iterator[LocatedIssue]:
    for name in bound_names(workspace.settings, key):
        from kenning.markdown.schema_validation import findings
        from kenning.markdown.schema_violations import UNREADABLE

        for finding in findings(named_schema(workspace.config_folders, name), text):
            violation = finding.violation
            if violation.keyword != UNREADABLE:
                message = f"{violation.line(key)} (schema {name}). {violation.hint or ''}"
                yield LocatedIssue("schema_violation", message.strip(), finding.start)


def file_problems(workspace: Workspace, key: str, text: str) -> list[str]:
    """Describe the problems of a page file that has just been edited, one line each."""
    follower, folder = LinkFollower(workspace.view), workspace.folder

    def candidates(link: Link) -> list[str] | None:
        followed = follower.follow(key, link)
        if not follower.counts(followed):
            return None
        known = followed.candidates
        there = [candidate for candidate in known if os.path.isfile(folder.path_of(candidate))]
        return None if not there and _is_nearby(folder.path, key, link) else there

    found = text_issues(workspace, key, text, candidates)
    lines = ((text.count("\n", 0, issue.start) + 1, issue.message) for issue in found)
    return list(dict.fromkeys(f"line {line}: {message}" for line, message in lines))


def _is_nearby(top: str, origin: str, link: Link) -> bool:
    """Look on disk, in the likely folders, for a link's target that may be just as new."""
    folders = [os.path.dirname(origin), "", *os.listdir(top)]
    return any(os.path.isfile(os.path.join(top, folder, f"{link.target}.md")) for folder in folders)
