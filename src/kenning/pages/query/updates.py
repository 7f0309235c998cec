"""Compile and apply update operators. All are checked on every matched page before any edit."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from kenning.markdown.blocks import Block
from kenning.markdown.editing import EditError, Editor, Splice
from kenning.markdown.fragments import as_items, relevelled
from kenning.markdown.frontmatter import Absent, FieldPath, set_field
from kenning.markdown.yaml_values import Value
from kenning.model.errors import GuardError
from kenning.pages.page_set import PageSet
from kenning.pages.query.predicates import BlockReach, Predicate, predicate
from kenning.pages.query.syntax import QueryNode

_MOST_LISTED = 20
#: Each block operator's payload. `from` may be left out.
_PAYLOADS = {
    "$replace": ("content",),
    "$replaceText": ("from", "to"),
    "$insertBefore": ("content",),
    "$insertAfter": ("content",),
    "$append": ("content",),
    "$delete": (),
}
#: Each field is spliced in and checked by reading the front matter again.
_MOST_FIELDS = 200
_CELL_BORDER = re.compile(r"(?<!\\)\|")


class Expect(NamedTuple):
    """An `expect` guard: how many pages or blocks a write may touch."""

    least: int
    most: int | None
    place: str

    def check(self, noun: str, matches: Sequence[str]) -> None:
        if self.least <= len(matches) and (self.most is None or len(matches) <= self.most):
            return
        wanted = f"at least {self.least}" if self.most is None else f"{self.least} to {self.most}"
        wanted = str(self.least) if self.least == self.most else wanted
        raise GuardError(
            "expect_failed",
            listing(
                f"{self.place}: expected {wanted} {noun}(s), and matched {len(matches)}", matches
            ),
            hint="Nothing was written. Narrow the selection, or correct the guard.",
            details={"matched": len(matches), "matches": list(matches[:_MOST_LISTED])},
        )


def expectation(node: QueryNode | None) -> Expect | None:
    if node is None:
        return None
    if not node.is_mapping:
        return Expect(node.whole_number(), node.whole_number(), node.place)
    bounds = {name: bound.whole_number() for name, bound in node.entries(["min", "max"]).items()}
    if not bounds or bounds.get("min", 0) > bounds.get("max", bounds.get("min", 0)):
        raise node.expected("N, or {min: M, max: N} with M at most N")
    return Expect(bounds.get("min", 0), bounds.get("max"), node.place)


def require_guards(unguarded: Sequence[str]) -> None:
    if unguarded:
        raise GuardError(
            "guard_required",
            f"a strict write needs an expect guard on {' and on '.join(unguarded)}",
            hint="A dry run needs none, and shows the counts.",
        )


def listing(heading: str, lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n  ".join([heading, *lines[:_MOST_LISTED], *more])


class BlockOperator(NamedTuple):
    name: str
    selects: Predicate
    payload: dict[str, str]
    expect: Expect | None
    #: Which one of each page's targets to take, from 1. 0 takes them all.
    nth: int = 0


class Update(NamedTuple):
    fields: list[tuple[FieldPath, Value | Absent]]
    blocks: list[BlockOperator]


class _Target(NamedTuple):
    operator: BlockOperator
    key: str
    block: Block
    #: Whether the edit takes the block's children too.
    is_whole: bool

    def __str__(self) -> str:
        text = self.block.text.partition("\n")[0][:80] or self.block.type
        return " › ".join([self.key, *self.block.path, text])


def compile_update(node: QueryNode) -> Update:
    if not (entries := node.entries(["$set", "$unset", *_PAYLOADS])):
        raise node.expected("at least one operator, such as $set")
    fields = [
        (field.field_path(name), field.value if operator == "$set" else Absent.ABSENT)
        for operator in ("$set", "$unset")
        if operator in entries
        for name, field in entries[operator].entries().items()
    ]
    if len(fields) > _MOST_FIELDS:
        raise node.error(f"it changes {len(fields):,} fields, over the limit of {_MOST_FIELDS}")
    for (one, _), (other, _) in combinations(fields, 2):
        if one[: len(other)] == other[: len(one)]:
            raise node.error(f"the fields {'.'.join(one)} and {'.'.join(other)} overlap")
    return Update(
        fields,
        [_block_operator(name, child) for name, child in entries.items() if name in _PAYLOADS],
    )


def _block_operator(name: str, node: QueryNode) -> BlockOperator:
    entries = node.entries()
    selectors = {key: child.value for key, child in entries.items() if key.startswith("$")}
    rest = QueryNode(
        {key: child.value for key, child in entries.items() if key not in selectors}, node.place
    )
    payload = rest.entries([*_PAYLOADS[name], "expect", "nth"])
    expect = expectation(payload.pop("expect", None))
    position = payload.pop("nth", None)
    if position and not position.whole_number():
        raise position.expected("a position, counted from 1")
    if missing := set(_PAYLOADS[name]) - {"from", *payload}:
        raise node.error(f"it needs {missing.pop()}")
    texts = {key: child.text() for key, child in payload.items()}
    if texts.get("from") == "":
        raise payload["from"].expected("the text to replace")
    nth = position.whole_number() if position else 0
    return BlockOperator(name, predicate(QueryNode(selectors, node.place)), texts, expect, nth)


def updated_texts(pages: PageSet, keys: Sequence[str], update: Update) -> dict[str, str]:
    documents = {key: pages.blocks(key) for key in keys} if update.blocks else {}
    targets: dict[str, list[_Target]] = {key: [] for key in documents}
    for key, document in documents.items():
        for operator in update.blocks:
            found = list(_targets(pages, key, document, operator))
            targets[key] += found[operator.nth - 1 : operator.nth] if operator.nth else found
    everywhere = [target for found in targets.values() for target in found]
    _refuse(
        "a block can't take its edit",
        [f"{target}: {problem}" for target in everywhere if (problem := _type_problem(target))],
    )
    _refuse("`from` must occur exactly once in each block", list(_unanchored(everywhere)))
    _refuse("two operators touch the same block", list(_overlaps(everywhere)))
    for operator in update.blocks:
        if operator.expect:
            operator.expect.check(
                "block", [str(target) for target in everywhere if target.operator is operator]
            )
    texts = {}
    for key in keys:
        text = _edited(key, documents[key], targets[key]) if targets.get(key) else pages.text(key)
        for path, value in update.fields:
            text = set_field(text, path, value, f"{key}.md")
        texts[key] = text
    return texts


def _targets(
    pages: PageSet, key: str, document: Block, operator: BlockOperator
) -> Iterator[_Target]:
    """Yield the blocks that an operator edits, except those inside one that it takes whole."""
    wholes: set[Block] = set()
    for block, reach in operator.selects.select(pages, key, document).items():
        is_shell = (
            reach is BlockReach.SHELL and block.type != "header" and operator.name != "$replaceText"
        )
        if wholes.isdisjoint(block.ancestors()) and not is_shell:
            is_whole = operator.name != "$replaceText" and (
                block.type != "header" or reach is BlockReach.TREE
            )
            if is_whole:
                wholes.add(block)
            yield _Target(operator, key, block, is_whole)


def _refuse(heading: str, problems: list[str]) -> None:
    if problems:
        raise GuardError(
            "block_edit_refused", listing(heading, problems), hint="Nothing was written."
        )


def _type_problem(target: _Target) -> str | None:
    name, block = target.operator.name, target.block
    if name == "$append" and block.type not in ("header", "item", "list", "quote"):
        return f"$append needs a header, an item, a list or a quote, and this is a {block.type}"
    if name == "$replaceText" and block.type == "table":
        return _table_problem(target)
    if name == "$replaceText" and block.text_range is None:
        return f"$replaceText can't edit this {block.type}; use $replace"
    if "content" in target.operator.payload and _payload(target) is None:
        return f"in a list, the content of {name} must be one list"
    return None


def _table_problem(target: _Target) -> str | None:
    payload = target.operator.payload
    if "from" not in payload:
        return "in a table, $replaceText needs `from`"
    old_bars, new_bars = (len(_CELL_BORDER.findall(payload[name])) for name in ("from", "to"))
    if old_bars != new_bars or "\n" in payload["from"] + payload["to"]:
        return "$replaceText must keep a table's rows and columns; use $replace"
    return None


def _occurrences(target: _Target) -> list[tuple[int, int]]:
    """Find the spans of `from` in a block. A space in it also matches a wrapped line's end."""
    block, wanted = target.block, target.operator.payload.get("from")
    assert block.text_range
    if wanted is None:
        return [block.text_range]
    start, end = block.text_range
    if block.task_box and wanted.startswith(("[ ]", "[x]", "[X]")):
        start = block.task_box[0]
    line_end = r"[ \t]*\r?\n[ \t>]*"
    gaps = {" ": f"(?:{line_end}| )"}
    if block.type in ("code", "html"):
        gaps = {"\n": line_end}
    elif block.type == "table":
        gaps = {" ": " +"}  # cells are padded
        wanted = re.sub(" +", " ", wanted)
    wanted = re.sub(r"\n[ \t]+", "\n", wanted)
    pattern = re.compile("".join(gaps.get(char) or re.escape(char) for char in wanted))
    return [match.span() for match in pattern.finditer(block.source, start, end)]


def _unanchored(targets: list[_Target]) -> Iterator[str]:
    for target in targets:
        if target.operator.name == "$replaceText" and (count := len(_occurrences(target))) != 1:
            yield f"{target}: {count} occurrences"


def _overlaps(targets: list[_Target]) -> Iterator[str]:
    owners: dict[Block, _Target] = {}
    for target in targets:
        for block in (target.block, *(target.block if target.is_whole else ())):
            if (other := owners.setdefault(block, target)).operator is not target.operator:
                yield f"{other.operator.name} on {other}, and {target.operator.name} on {target}"
                break


def _payload(target: _Target) -> str | None:
    """Fit the operator's content to its destination's list or heading level."""
    operator, _, block, is_whole = target
    content = operator.payload["content"]
    if not content.strip():
        return ""
    is_appended = operator.name == "$append"
    if block.type == ("list" if is_appended else "item"):
        offset = 0 if operator.name in ("$replace", "$insertBefore") else 1
        return as_items(content, block.children[-1] if is_appended else block, offset)
    is_inside = is_appended or (operator.name == "$insertAfter" and not is_whole)
    return relevelled(content, block.level + (block.type != "header" or is_inside))


def _edited(key: str, document: Block, targets: list[_Target]) -> str:
    editor = Editor(document)
    for target in targets:
        operator, _, block, is_whole = target
        content = (_payload(target) if "content" in operator.payload else None) or ""
        match operator.name:
            case "$replaceText":
                editor.splice(block, Splice(*_occurrences(target)[0], operator.payload["to"]))
            case "$insertBefore":
                editor.insert_before(block, content)
            case "$insertAfter":
                editor.insert_after(block, content, with_section=is_whole)
            case "$append":
                editor.append(block, content)
            case _:
                editor.replace(block, content, with_section=is_whole)
    return edited_text(key, editor)


def edited_text(key: str, editor: Editor) -> str:
    try:
        return editor.text()
    except EditError as error:
        raise GuardError(
            "block_edit_refused",
            f"{key}.md can't take this edit: {error}",
            hint="Close any fence or HTML block in the new content, or replace the whole body.",
        ) from None
