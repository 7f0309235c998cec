"""`update`: change pages' fields, blocks or whole bodies, under guards on what is matched."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.yaml_values import Value
from kenning.model.entities import Page
from kenning.model.errors import GuardError, InvalidError
from kenning.operation import CliOption, ToolOption, operation
from kenning.pages.lost_updates import check_version, guard_unseen_changes
from kenning.pages.page_set import PageSet
from kenning.pages.query.find import DocumentSearch
from kenning.pages.query.selection import FilterText, KeyList, filter_of
from kenning.pages.query.syntax import QueryNode, Yaml, read, read_assignment, read_mapping
from kenning.pages.query.updates import (
    Expect,
    Update,
    compile_update,
    expectation,
    require_guards,
    updated_texts,
)
from kenning.pages.rewrites import IfVersion, PageRewrite, apply
from kenning.text.encoding import newline_of, unix_lines
from kenning.workspace.workspace import Workspace

Guard = Annotated[str | int | Mapping[str, int] | None, CliOption(metavar="N")]
_BLOCK_EDITS = ("replace", "replace_text", "insert_before", "insert_after", "append", "delete")
_Operator = Annotated[Yaml | None, CliOption(metavar="YAML", once=True)]


class UpdateResult(NamedTuple):
    #: Keys.
    matched: list[str]
    changed: list[str]
    dry_run: bool


class Guards(NamedTuple):
    """The preconditions of a write: how many pages match, and which version a page has."""

    expect: Expect | None
    if_version: str | None
    #: Whether a write without guards is refused.
    is_strict: bool

    def require(self, unguarded: Sequence[str]) -> None:
        if self.is_strict:
            is_guarded = self.expect or self.if_version
            require_guards([*(() if is_guarded else ["the documents (--expect)"]), *unguarded])

    def check(self, pages: PageSet, keys: Sequence[str]) -> None:
        if self.expect:
            pages.load(keys)
            self.expect.check("document", [f"{key} › {pages.title(key)}" for key in keys])
        if self.if_version is not None:
            Expect(1, 1, "--if-version").check("document", keys)
            check_version(keys[0], pages.view.first(Page, key=keys[0]), self.if_version)


def read_guards(expect: object, if_version: str | None, *, is_strict: bool) -> Guards:
    return Guards(
        expectation(None if expect is None else read(expect, "--expect")), if_version, is_strict
    )


def updated_text(result: UpdateResult, *, content: str | None = None, quiet: bool = False) -> str:
    """What was done.

    Args:
        quiet: Print nothing but warnings.
    """
    matched, changed, dry_run = result
    verb = "Would update" if dry_run else "Updated"
    if quiet:
        return ""
    if content is not None:
        return f"{verb} {matched[0]!r}" if changed else f"{matched[0]!r} unchanged"
    if not matched:
        return "No documents matched"
    summary = f"{verb} {len(changed)} document(s)"
    if len(changed) < len(matched):
        verb = "would change" if dry_run else "changed"
        summary = f"Matched {len(matched)} document(s), {len(changed)} {verb}"
    return "\n  ".join([summary, *(changed if dry_run else ())])


def _only_pages(arguments: Mapping[str, Any]) -> Sequence[str]:
    return arguments["keys"] if arguments["filter"] is None else ()


@operation(
    "update",
    "write",
    text=updated_text,
    bare_output=True,
    adopts=True,
    only_pages=_only_pages,
    served="write",
)
def update(
    workspace: Workspace,
    *,
    keys: KeyList = (),
    filter: FilterText = None,
    content: Annotated[str | None, CliOption(also=("-c",), takes_dash=True)] = None,
    set: Annotated[Sequence[str], CliOption(metavar="FIELD=VALUE")] = (),
    unset: Annotated[Sequence[str], CliOption(metavar="FIELD")] = (),
    replace: _Operator = None,
    replace_text: _Operator = None,
    insert_before: _Operator = None,
    insert_after: _Operator = None,
    append: _Operator = None,
    delete: _Operator = None,
    expect: Guard = None,
    if_version: IfVersion = None,
    strict: Annotated[bool, ToolOption(forced_by=("filter", *_BLOCK_EDITS))] = False,
    dry_run: bool = False,
) -> UpdateResult:
    """Change fields or blocks of documents, or replace the body of one.

    Each block operator takes a predicate and its payload in one mapping, such as
    `{$header: Risks, content: Disk fills., expect: 1}`. Whatever isn't edited stays byte for byte.

    Args:
        keys: One of these documents.
        filter: A filter in the query language. {} is every document.
        content: The new body of one document. It keeps its front matter unless this has some.
        set: Set a field to a YAML value. a.b reaches inside.
        unset: Remove a field.
        replace: Put `content` in place of each block.
        replace_text: Put `to` in place of `from`, or of all of each block's text.
        insert_before: Put `content` before each block.
        insert_after: Put `content` after each block.
        append: Put `content` at the end of each section, list, item or quote.
        delete: Remove each block.
        expect: Write only if this many documents match: N, or {min: M, max: N}.
        if_version: Write only if the document still has this version, from `retrieve`.
        strict: Refuse to write unless the documents and each block operator have a guard.
        dry_run: Check and warn, but write nothing.
    """
    blocks = {
        "$replace": replace,
        "$replaceText": replace_text,
        "$insertBefore": insert_before,
        "$insertAfter": insert_after,
        "$append": append,
        "$delete": delete,
    }
    operators: dict[str, Value] = {
        name: read_mapping(source, name).value
        for name, source in blocks.items()
        if source is not None
    }
    if set:
        operators["$set"] = {
            name: node.value for name, node in (read_assignment(text, "--set") for text in set)
        }
    if unset:
        operators["$unset"] = dict.fromkeys(unset)
    guards = read_guards(expect, if_version, is_strict=strict and not dry_run)
    pages = PageSet(workspace)
    if content is not None:
        if len(keys) != 1 or filter is not None or operators:
            raise GuardError("invalid_query", "--content takes one -k, and no --filter or operator")
        return _overwrite(pages, pages.require(keys[0]), content, guards, dry_run)
    require_selector(bool(keys) or filter is not None)
    changes = compile_update(QueryNode(operators, "update"))
    matched = DocumentSearch(filter_of({"keys": keys, "filter": filter})).keys(pages)
    return run_update(pages, matched, changes, guards, dry_run=dry_run)


def require_selector(is_given: bool) -> None:
    if not is_given:
        raise InvalidError(
            "invalid_input",
            "no document is selected",
            hint="Use -k or --filter. --filter '{}' is every document.",
        )


def run_update(
    pages: PageSet, keys: list[str], changes: Update, guards: Guards, *, dry_run: bool
) -> UpdateResult:
    guards.require([block.name for block in changes.blocks if block.expect is None])
    texts = updated_texts(pages, keys, changes)
    guards.check(pages, keys)
    rewrites = [PageRewrite(key, text) for key, text in texts.items()]
    changed = apply(pages.workspace, "update", target_of(keys), rewrites, dry_run=dry_run)
    return UpdateResult(keys, changed.updates, dry_run)


def target_of(keys: Sequence[str]) -> str:
    return keys[0] if len(keys) == 1 else f"{len(keys)} pages"


def _overwrite(
    pages: PageSet, key: str, content: str, guards: Guards, dry_run: bool
) -> UpdateResult:
    guards.require([])
    guards.check(pages, [key])
    old = pages.text(key)
    newline = newline_of(old)
    text = unix_lines(content).replace("\n", newline)
    if text and not text.endswith("\n"):
        text += newline
    if (body_start := read_front_matter(old).body_start) and not read_front_matter(text).body_start:
        front = old[: len(old) - len(old[body_start:].lstrip("\r\n"))]
        if not front.endswith("\n"):
            front += newline
        text = front + text.lstrip("\r\n")
    page = pages.view.first(Page, key=key)
    if page and guards.if_version is None and text != old:
        guard_unseen_changes(pages.workspace, page, text.encode())
    changed = apply(pages.workspace, "overwrite", key, [PageRewrite(key, text)], dry_run=dry_run)
    return UpdateResult([key], changed.updates, dry_run)
