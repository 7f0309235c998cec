"""Any edit of any block is refused, or keeps each word outside its target once and in order."""

import re
from contextlib import contextmanager

from kenning.markdown.fragments import narrowed
from kenning.markdown.yaml_values import from_data
from kenning.model.errors import KenningError
from kenning.pages.page_set import blocks_of
from kenning.pages.query.syntax import QueryNode
from kenning.pages.query.updates import compile_update, updated_texts

#: A byte for the operator and a byte for the block, then a page, a NUL and the new content.
SEEDS = [
    b"01# W\n\nW *W*\nW  \n\n## W ##\n\nW\n---\n\0new",
    b"12- W\n- W\n  - W\n\n1. W\n\n   W\n2. W\n* [ ] W\n\0- new",
    b"22> W\n>\n> - W\n> > W\n\n~~~\nW [[a]]\n~~~\n\n    W\n\0# new\n\ntext",
    "31| W | é |\r\n|---|---|\r\n| [[a\\|W]] | W |\r\n\r\n<div>\r\nW\r\n</div>\0new".encode(),
    b"42---\na: 1\n---\n- ```\n  W\n  ```\n- - W\n-\tW\n\n***\n\0- new",
    b"50[W](a)\n\n[W][r] W[^n] ![W](i.png) [r][]\n\n[r]: a.md\n[^n]: W\n\0new",
    b"31# W\r\r- W\r  W\r\r> W\r\0- new",
]
WORDS = ["W", "\n\n", "\n- ", "\n> ", "\n1. ", "\n# ", "```", "\t", "[ ] ", "[[", "]]", "[^n]: "]
WORDS += ["<!--", "-->", "\\", "\r\n", "\n===\n", "|-|", "&amp;", "é", "\u00a0", "\u2028", "\f"]
_OPERATORS = ("$replace", "$replaceText", "$insertBefore", "$insertAfter", "$append", "$delete")


class OnePage:
    """As much of a `PageSet` as block edits read."""

    def __init__(self, text):
        self.document = blocks_of("page", text)

    def blocks(self, key):
        return self.document

    def text(self, key):
        return self.document.source


def words(text):
    return re.findall(r"W\d+w", text)


def check(data):
    operator = _OPERATORS[sum(data[:1]) % len(_OPERATORS)]
    template, content, *_ = [*data[2:].decode("utf-8", "ignore").split("\0"), "new"]
    text = re.sub("W", lambda match: f"W{match.start()}w", template)
    content = content.replace("W", "")
    try:
        page = OnePage(text)
    except KenningError:
        return
    if not (blocks := [each for each in page.document if each.type != "definition"]):
        return
    assert all(0 <= each.start <= each.end <= len(text) for each in blocks)
    block = blocks[sum(data[1:2]) % len(blocks)]
    narrowed(page.document, {block, *block})
    selector = {"$header" if block.type == "header" else f"${block.type}": {}}
    payload = {"$replaceText": {"to": content}, "$delete": {}}.get(operator, {"content": content})
    peers = [each for each in blocks if each.type == block.type]
    if operator != "$replaceText" and block.type != "header":  # one inside another goes with it
        peers = [each for each in peers if set(peers).isdisjoint(each.ancestors())]
    if block not in peers or (operator == "$replaceText" and block.type in ("list", "quote")):
        return
    edit = {operator: selector | payload | {"nth": peers.index(block) + 1}}
    try:
        edited = updated_texts(page, ["page"], compile_update(QueryNode(from_data(edit), "update")))
    except KenningError:
        return
    inside = set(words(text[block.start : block.end]))
    may_go = inside if operator in ("$replace", "$replaceText", "$delete") else set()
    kept = [word for word in words(edited["page"]) if word not in may_go]
    assert kept == [word for word in words(text) if word not in may_go]
    assert edited["page"].startswith(text[: page.document.start])


@contextmanager
def target(folder):
    yield check
