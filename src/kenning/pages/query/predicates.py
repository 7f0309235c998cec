"""Block predicates: tests of a block's own text, its type and its place."""

import re
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from kenning.markdown.blocks import Block
from kenning.pages.page_set import PageSet
from kenning.pages.query.syntax import QueryNode

_NODES = ("$header", "$paragraph", "$item", "$code", "$table", "$html", "$ref", "$hr")
_TREES = {"$section": "header", "$list": "list", "$quote": "quote"}
_TEXTLESS = ("$hr", "$list", "$quote")
_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)
_LITERAL = re.compile(r"(?:\(\?i\))?\^?([\w ]+)\$?")


class BlockReach(IntEnum):
    """How much of a block a predicate selects."""

    NONE = 0
    #: The block passes a `$nor` that a child fails, so an edit mustn't take it whole.
    SHELL = 1
    NODE = 2
    TREE = 3


class MatchState(NamedTuple):
    """The page whose blocks are being tested, and a memo of each predicate's results."""

    pages: PageSet
    key: str
    verdicts: dict[tuple[int, Block], int]


class Predicate(NamedTuple):
    test: Callable[[Block, MatchState], int]
    #: Words, in lower case, that a page must hold if any of its blocks is to match.
    clues: tuple[str, ...] = ()
    #: Keys that it must link to.
    links: tuple[str, ...] = ()

    def __call__(self, block: Block, state: MatchState) -> int:
        # Without the memo, predicates that look up and down would cost exponential time.
        name = (id(self), block)
        if name not in state.verdicts:
            verdict = self.test(block, state)
            state.verdicts[name] = BlockReach.NODE if verdict is True else verdict
        return state.verdicts[name]

    def select(self, pages: PageSet, key: str, document: Block) -> dict[Block, BlockReach]:
        """Return the matching blocks in order, with how much of each is selected."""
        state = MatchState(pages, key, {})
        blocks = (block for block in document if block.type != "definition")
        return {block: BlockReach(reach) for block in blocks if (reach := self(block, state))}


def predicate(node: QueryNode) -> Predicate:
    operators = node.entries(_OPERATORS).items()
    return _all([_OPERATORS[name](name, argument) for name, argument in operators])


def own_text(block: Block) -> str:
    """Return the text that predicates test: the block's own, without HTML comments."""
    text = block.text
    return text if block.type == "code" or "<!--" not in text else _COMMENT.sub("", text).strip()


def _all(parts: list[Predicate]) -> Predicate:
    def test(block: Block, state: MatchState) -> int:
        reach: int = BlockReach.TREE
        for part in parts:
            if not (reach := min(reach, part(block, state))):
                break
        return reach

    clues = tuple(clue for part in parts for clue in part.clues)
    return Predicate(test, clues, tuple(key for part in parts for key in part.links))


def _logic(name: str, node: QueryNode) -> Predicate:
    parts = [predicate(child) for child in node.elements()]
    if name == "$and":
        return _all(parts)
    if name == "$or":
        return Predicate(lambda block, state: max(part(block, state) for part in parts))

    def neither(block: Block, state: MatchState) -> int:
        if any(part(block, state) for part in parts):
            return BlockReach.NONE
        holds_a_match = any(part(child, state) for child in block for part in parts)
        return BlockReach.SHELL if holds_a_match else BlockReach.TREE

    return Predicate(neither)


def _text(_: str, node: QueryNode) -> Predicate:
    if node.is_mapping and node.value:
        return _exactly(node.entries(["$eq"])["$eq"])
    wanted = _folded(node.text())
    return Predicate(
        lambda block, _: bool(block.inlines) and wanted in _folded(own_text(block)), _words(wanted)
    )


def _exactly(node: QueryNode) -> Predicate:
    wanted = _folded(node.text())
    return Predicate(lambda block, _: _folded(own_text(block)) == wanted, _words(wanted))


def _folded(text: str) -> str:
    """Normalize case, Unicode composition and no-break spaces, for comparing text."""
    return unicodedata.normalize("NFC", text.lower()).replace("\u00a0", " ")


def _words(text: str) -> tuple[str, ...]:
    return tuple(word for word in re.findall(r"\w+", text.lower()) if word.isascii())


def _matches(_: str, node: QueryNode) -> Predicate:
    pattern, literal = node.pattern(), _LITERAL.fullmatch(node.text())
    return Predicate(
        lambda block, _: bool(block.inlines and pattern.search(own_text(block))),
        _words(literal[1]) if literal else (),
    )


def _argument(name: str, node: QueryNode) -> Predicate:
    """Compile a block operator's argument. A scalar must equal the block's whole text."""
    if name in _TEXTLESS and (not node.is_mapping or node.entries().keys() & {"$text", "$matches"}):
        raise node.error("it has no text of its own; expected {}, or $within or $contains")
    if name == "$ref" and not node.is_mapping:
        raise node.expected("a mapping such as {} or {$references: KEY}")
    return predicate(node) if node.is_mapping else _exactly(node)


def _node(name: str, node: QueryNode) -> Predicate:
    inner = _argument(name, node)
    return inner._replace(
        test=lambda block, state: block.type == name[1:] and bool(inner(block, state))
    )


def _tree(name: str, node: QueryNode) -> Predicate:
    inner = _argument(name, node)

    def test(block: Block, state: MatchState) -> int:
        roots = (outer for outer in (block, *block.ancestors()) if outer.type == _TREES[name])
        return BlockReach.TREE if any(inner(root, state) for root in roots) else BlockReach.NONE

    return inner._replace(test=test)


def _within(_: str, node: QueryNode) -> Predicate:
    if node.is_mapping and not _selects_trees(node):
        raise node.expected("a section's title, {}, or a predicate with $section, $list or $quote")
    outer = predicate(node) if node.is_mapping else _tree("$section", node)

    def test(block: Block, state: MatchState) -> int:
        return any(outer(above, state) for above in block.ancestors()) and outer(block, state)

    return outer._replace(test=test)


def _selects_trees(node: QueryNode) -> bool:
    entries = node.entries(_OPERATORS)
    parts = [
        child for name in ("$and", "$or") if name in entries for child in entries[name].elements()
    ]
    return not entries or bool(entries.keys() & _TREES) or any(map(_selects_trees, parts))


def _contains(_: str, node: QueryNode) -> Predicate:
    inner = predicate(node)
    return inner._replace(test=lambda block, state: any(inner(child, state) for child in block))


def _references(_: str, node: QueryNode) -> Predicate:
    name = node.text()

    def test(block: Block, state: MatchState) -> bool:
        links = filter(None, (anchor.link for anchor in block.anchors))
        return any(
            state.pages.target(state.key, link) == state.pages.key_of(name) for link in links
        )

    return Predicate(test, links=(name,))


def _comment(_: str, node: QueryNode) -> Predicate:
    """Match HTML comments: any for `{}`, or else one whose whole text is the scalar."""
    wanted = None if node.value == {} else node.text().strip().lower()

    def test(block: Block, _: MatchState) -> bool:
        comments = _COMMENT.findall(block.text) if block.type != "code" else []
        return any(wanted in (None, comment.strip().lower()) for comment in comments)

    return Predicate(test, ("<!--",))


def _task(_: str, node: QueryNode) -> Predicate:
    if node.value not in ({}, "open", "done"):
        raise node.expected("open, done, or {} for either")

    def test(block: Block, _: MatchState) -> bool:
        if (box := block.task_box) is None:
            return False
        return node.value in ({}, "done" if block.source[box[0] + 1] in "xX" else "open")

    return Predicate(test, ("[",))


_OPERATORS: dict[str, Callable[[str, QueryNode], Predicate]] = {
    "$text": _text,
    "$matches": _matches,
    **dict.fromkeys(_NODES, _node),
    **dict.fromkeys(_TREES, _tree),
    "$within": _within,
    "$contains": _contains,
    "$references": _references,
    "$comment": _comment,
    "$task": _task,
    **dict.fromkeys(("$and", "$or", "$nor"), _logic),
}
