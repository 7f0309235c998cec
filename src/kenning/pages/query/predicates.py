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
    #: It passes a `$nor` that something inside it fails, so an edit mustn't take it whole.
    SHELL = 1
    NODE = 2
    TREE = 3


class Scene(NamedTuple):
    """The page whose blocks are tested, and what each predicate has made of them so far."""

    library: PageSet
    key: str
    verdicts: dict[tuple[int, Block], int]


class Predicate(NamedTuple):
    test: Callable[[Block, Scene], int]
    #: Words, in lower case, that a page must hold if any of its blocks is to match.
    clues: tuple[str, ...] = ()
    #: Keys that it must link to.
    links: tuple[str, ...] = ()

    def __call__(self, block: Block, scene: Scene) -> int:
        # Without the memo, predicates that look up and down would cost exponential time.
        name = (id(self), block)
        if name not in scene.verdicts:
            verdict = self.test(block, scene)
            scene.verdicts[name] = BlockReach.NODE if verdict is True else verdict
        return scene.verdicts[name]

    def select(self, library: PageSet, key: str, document: Block) -> dict[Block, BlockReach]:
        """The matching blocks, in order."""
        scene = Scene(library, key, {})
        blocks = (block for block in document if block.type != "definition")
        return {block: BlockReach(reach) for block in blocks if (reach := self(block, scene))}


def predicate(node: QueryNode) -> Predicate:
    operators = node.entries(_OPERATORS).items()
    return _all([_OPERATORS[name](name, argument) for name, argument in operators])


def own_text(block: Block) -> str:
    """What the text tests see, which leaves out comments."""
    text = block.text
    return text if block.type == "code" or "<!--" not in text else _COMMENT.sub("", text).strip()


def _all(parts: list[Predicate]) -> Predicate:
    def test(block: Block, scene: Scene) -> int:
        reach: int = BlockReach.TREE
        for part in parts:
            if not (reach := min(reach, part(block, scene))):
                break
        return reach

    clues = tuple(clue for part in parts for clue in part.clues)
    return Predicate(test, clues, tuple(key for part in parts for key in part.links))


def _logic(name: str, node: QueryNode) -> Predicate:
    parts = [predicate(each) for each in node.elements()]
    if name == "$and":
        return _all(parts)
    if name == "$or":
        return Predicate(lambda block, scene: max(part(block, scene) for part in parts))

    def neither(block: Block, scene: Scene) -> int:
        if any(part(block, scene) for part in parts):
            return BlockReach.NONE
        holds_a_match = any(part(each, scene) for each in block for part in parts)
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
    """Without the differences that a reader can't see, or wouldn't mind."""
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
    """A scalar stands for the block's whole text."""
    if name in _TEXTLESS and (not node.is_mapping or node.entries().keys() & {"$text", "$matches"}):
        raise node.error("it has no text of its own; expected {}, or $within or $contains")
    if name == "$ref" and not node.is_mapping:
        raise node.expected("a mapping such as {} or {$references: KEY}")
    return predicate(node) if node.is_mapping else _exactly(node)


def _node(name: str, node: QueryNode) -> Predicate:
    inner = _argument(name, node)
    return inner._replace(
        test=lambda block, scene: block.type == name[1:] and bool(inner(block, scene))
    )


def _tree(name: str, node: QueryNode) -> Predicate:
    inner = _argument(name, node)

    def test(block: Block, scene: Scene) -> int:
        roots = (each for each in (block, *block.ancestors()) if each.type == _TREES[name])
        return BlockReach.TREE * any(inner(root, scene) for root in roots)

    return inner._replace(test=test)


def _within(_: str, node: QueryNode) -> Predicate:
    if node.is_mapping and not _selects_trees(node):
        raise node.expected("a section's title, {}, or a predicate with $section, $list or $quote")
    outer = predicate(node) if node.is_mapping else _tree("$section", node)

    def test(block: Block, scene: Scene) -> int:
        return any(outer(each, scene) for each in block.ancestors()) and outer(block, scene)

    return outer._replace(test=test)


def _selects_trees(node: QueryNode) -> bool:
    entries = node.entries(_OPERATORS)
    parts = [
        each for name in ("$and", "$or") if name in entries for each in entries[name].elements()
    ]
    return not entries or bool(entries.keys() & _TREES) or any(map(_selects_trees, parts))


def _contains(_: str, node: QueryNode) -> Predicate:
    inner = predicate(node)
    return inner._replace(test=lambda block, scene: any(inner(each, scene) for each in block))


def _references(_: str, node: QueryNode) -> Predicate:
    name = node.text()

    def test(block: Block, scene: Scene) -> bool:
        links = filter(None, (anchor.link for anchor in block.anchors))
        return any(
            scene.library.target(scene.key, link) == scene.library.key_of(name) for link in links
        )

    return Predicate(test, links=(name,))


def _comment(_: str, node: QueryNode) -> Predicate:
    """`{}` is any comment, and a scalar is a comment's whole text."""
    wanted = None if node.value == {} else node.text().strip().lower()

    def test(block: Block, _: Scene) -> bool:
        comments = _COMMENT.findall(block.text) if block.type != "code" else []
        return any(wanted in (None, comment.strip().lower()) for comment in comments)

    return Predicate(test, ("<!--",))


def _task(_: str, node: QueryNode) -> Predicate:
    if node.value not in ({}, "open", "done"):
        raise node.expected("open, done, or {} for either")

    def test(block: Block, _: Scene) -> bool:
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
