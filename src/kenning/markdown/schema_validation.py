"""Validate a page against a schema, by pairing its parts with the schema's entries."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from kenning.markdown.blocks import Block, parse_blocks
from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.parser import variant
from kenning.markdown.schema_rules import Children, Schema, SchemaRule, TextRule
from kenning.markdown.schema_violations import UNREADABLE, SchemaFinding, Violation
from kenning.model.errors import InvalidError
from kenning.text.encoding import unix_lines
from kenning.text.printable import one_line
from kenning.text.tokens import count_tokens

_TYPES = {"ref": "paragraph", "header": "paragraph", "hr": "rule"}
_UNSEEN = ("html", "definition")
_LONGEST_QUOTE = 60


class Part(NamedTuple):
    """The body, a section, a block or an item."""

    block: Block
    type: str
    breadcrumb: tuple[str, ...] = ()
    #: The place of its section, and of each one around that, among their siblings.
    position: tuple[int, ...] = ()

    @property
    def depth(self) -> int:
        return len(self.position)

    @property
    def text(self) -> str:
        """Its text in NFC, as the schema's texts are, since an accent has two encodings."""
        if self.type == "code":
            text = unix_lines("".join(event.name for event in self.block.inlines))
        else:
            text = " ".join(self.block.plain.split()) if self.type == "table" else self.block.plain
        return normalize("NFC", text)

    @property
    def lang(self) -> str:
        return str(variant(self.block.detail)[1] or "").strip() if self.type == "code" else ""

    @property
    def tokens(self) -> int:
        block = self.block
        end = block.extent if self.type == "section" else block.end
        return count_tokens(unix_lines(block.source[block.start : end]).strip())

    def sections(self) -> list["Part"]:
        if self.type not in ("body", "section"):
            return []
        headers = (block for block in self.block.children if block.type == "header")
        return [
            Part(
                block,
                "section",
                (*self.breadcrumb, block.plain or f"sections[{position}]"),
                (*self.position, position),
            )
            for position, block in enumerate(headers)
        ]

    def blocks(self) -> list["Part"]:
        """Its blocks. In a quote or an item, a heading starts no section, and is a paragraph."""
        children = self.block.children
        if self.type in ("body", "section"):
            return self._parts("blocks", [child for child in children if child.type != "header"])
        is_container = self.type in ("quote", "item")
        return self._parts("blocks", children[0].flow) if is_container and children else []

    def items(self) -> list["Part"]:
        return self._parts("items", self.block.children) if self.block.type == "list" else []

    def _parts(self, noun: str, blocks: list[Block]) -> list["Part"]:
        seen = (block for block in blocks if block.type not in _UNSEEN)
        return [
            Part(block, _type(block), (*self.breadcrumb, f"{noun}[{position}]"), self.position)
            for position, block in enumerate(seen)
        ]


def _type(block: Block) -> str:
    if block.type == "list":
        return "bullet-list" if block.detail is None else "ordered-list"
    return _TYPES.get(block.type, block.type)


def paired(parts: list[Part], entries: Sequence[SchemaRule]) -> Iterator[tuple[Part, int | None]]:
    """Pair each part with the first entry that fits, at or after the last one that was taken."""
    first = 0
    for part in parts:
        found = next((at for at in range(first, len(entries)) if _fits(part, entries[at])), None)
        first = first if found is None else found
        yield part, found


def _fits(part: Part, entry: SchemaRule) -> bool:
    return (
        (not entry.types or part.type in entry.types)
        and (entry.text is None or entry.text.identifies(part.text))
        and (entry.lang is None or entry.lang.identifies(part.lang))
    )


def findings(schema: Schema, text: str) -> list[SchemaFinding]:
    front = read_front_matter(text)
    found = list(schema.fields.findings(front)) if schema.fields else []
    if schema.body == SchemaRule("", schema.body.hint):
        return found  # it asks nothing of the body, which then needn't be parsed
    try:
        body = Part(parse_blocks(text, front.body_start), "body")
    except InvalidError as error:
        return [*found, SchemaFinding(Violation((), error.message, None, "", UNREADABLE), (), ())]
    return [*found, *_check(body, schema.body, (), ())]


def _check(
    part: Part,
    rule: SchemaRule,
    all_sections: tuple[SchemaRule, ...],
    all_blocks: tuple[SchemaRule, ...],
) -> Iterator[SchemaFinding]:
    """Check a part and all within it. The `all_` rules are inherited from enclosing entries."""
    inherited = all_sections if part.type == "section" else all_blocks
    for applied in (*inherited, rule):
        yield from _own_findings(part, applied)
    all_sections += (rule.sections.every,) if rule.sections.every else ()
    all_blocks += (rule.blocks.every,) if rule.blocks.every else ()
    for item in part.items():
        yield from _check(item, rule.items or SchemaRule(""), all_sections, all_blocks)
    for noun, parts, children in (
        ("block", part.blocks(), rule.blocks),
        ("section", part.sections(), rule.sections),
    ):
        pairs = list(paired(parts, children.entries))
        yield from _occurrences(part, noun, children, Counter(position for _, position in pairs))
        for child, position in pairs:
            entry = children.additional if position is None else children.entries[position]
            if entry is False:
                yield _finding(child, rule, f"additional{noun.title()}s", f"unexpected {noun}")
            inner = entry if isinstance(entry, SchemaRule) else SchemaRule("")
            yield from _check(child, inner, all_sections, all_blocks)


def _own_findings(part: Part, rule: SchemaRule) -> Iterator[SchemaFinding]:
    if rule.text:
        noun = "header" if part.type == "section" else "text"
        yield from _text_findings(part, rule.text, noun, part.text)
    if rule.lang:
        yield from _text_findings(part, rule.lang, "language", part.lang)
    if rule.max_tokens is not None:
        yield from _bounds(part, rule, part.type, "Tokens", part.tokens, None, rule.max_tokens)
    count = len(part.block.children)
    yield from _bounds(part, rule, "list", "Items", count, rule.min_items, rule.max_items)
    if rule.max_depth is not None:
        deepest = part.depth + rule.max_depth
        for section in _sections_below(part, deepest):
            message = f"heading is {section.depth} levels deep (at most {deepest})"
            yield _finding(section, rule, "maxDepth", message)


def _sections_below(part: Part, depth: int) -> Iterator[Part]:
    for section in part.sections():
        if section.depth > depth:
            yield section
        yield from _sections_below(section, depth)


def _text_findings(part: Part, rule: TextRule, noun: str, text: str) -> Iterator[SchemaFinding]:
    subject = f"{noun} {_quoted(text)}"
    if rule.const not in (None, text):
        yield _finding(part, rule, "const", f"{subject} is not {_quoted(rule.const or '')}")
    if rule.enum and text not in rule.enum:
        yield _finding(part, rule, "enum", f"{subject} is not {_either(map(_quoted, rule.enum))}")
    if rule.search and not rule.search(text):
        yield _finding(part, rule, "pattern", f"{subject} doesn't match {rule.pattern}")
    yield from _bounds(part, rule, noun, "Length", len(text), rule.min_length, rule.max_length)
    if rule.max_tokens is not None:
        yield from _bounds(part, rule, noun, "Tokens", count_tokens(text), None, rule.max_tokens)


def _bounds(
    part: Part,
    rule: SchemaRule | TextRule,
    noun: str,
    measure: str,
    count: int,
    least: int | None,
    most: int | None,
) -> Iterator[SchemaFinding]:
    unit = "character" if measure == "Length" else measure.lower().removesuffix("s")
    size = f"{noun} has {_counted(count, unit)}"
    if least is not None and count < least:
        yield _finding(part, rule, f"min{measure}", f"{size} (at least {least})")
    if most is not None and count > most:
        yield _finding(part, rule, f"max{measure}", f"{size} (at most {most})")


def _occurrences(
    part: Part, noun: str, children: Children, counts: Counter[int | None]
) -> Iterator[SchemaFinding]:
    for position, entry in enumerate(children.entries):
        count, name = counts[position], f"{noun} {_entry_name(entry, position)}"
        occurs = f"{name} occurs {_counted(count, 'time')}"
        if count < entry.min_contains:
            too_few = f"{occurs} (at least {entry.min_contains})"
            message = too_few if entry.min_contains > 1 else f"required {name} is missing"
            yield _finding(part, entry, "minContains", message)
        if entry.max_contains is not None and count > entry.max_contains:
            yield _finding(part, entry, "maxContains", f"{occurs} (at most {entry.max_contains})")


def _entry_name(entry: SchemaRule, position: int) -> str:
    text = entry.text or TextRule("")
    if names := text.enum if text.const is None else [text.const]:
        return _either(map(_quoted, names))
    words = [_either(entry.types), f"matching {text.pattern}" if text.pattern else ""]
    return " ".join(filter(None, words)) or f"at position {position}"


def _counted(count: int, unit: str) -> str:
    return f"1 {unit}" if count == 1 else f"{count} {unit}s"


def _either(names: Iterable[str]) -> str:
    return " or ".join(names)


def _quoted(text: str) -> str:
    return json.dumps(one_line(text, _LONGEST_QUOTE), ensure_ascii=False)


def _finding(part: Part, rule: SchemaRule | TextRule, keyword: str, message: str) -> SchemaFinding:
    violation = Violation(part.breadcrumb, message, rule.hint, f"{rule.path}/{keyword}", keyword)
    return SchemaFinding(violation, part.breadcrumb[: part.depth], part.position, part.block.start)


def explanation(schema: Schema, text: str) -> list[str]:
    """An outline of the page that says which entry each part took."""
    try:
        return list(_outline(Part(body_blocks(text), "body"), schema.body, ""))
    except InvalidError as error:
        return [error.message]


def _outline(part: Part, rule: SchemaRule, indent: str) -> Iterator[str]:
    if rule.items:
        for item in part.items():
            yield f"{indent}item {_quoted(item.text)}  ->  items"
            yield from _outline(item, rule.items, indent + "  ")
    for keyword, parts, children in (
        ("blocks", part.blocks(), rule.blocks),
        ("sections", part.sections(), rule.sections),
    ):
        for child, position in paired(parts, children.entries):
            label = f"{child.type} {_quoted(child.text)}" if child.text else child.type
            if child.type == "section":
                label = f"{'#' * child.depth} {child.text}"
            taken = "additional" if position is None else f"{keyword}[{position}]"
            yield f"{indent}{label}  ->  {taken}"
            entry = SchemaRule("") if position is None else children.entries[position]
            yield from _outline(child, entry, indent + "  ")
