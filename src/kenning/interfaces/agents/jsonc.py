"""Read and edit JSON with comments, keeping the comments and layout of whatever is unchanged."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = r"//[^\r\n]*|/\*(?s:.*?)\*/"
_STRING_OR_COMMENT = re.compile(f"({_STRING})|{_COMMENT}")
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf"{_STRING}|[][{{}}]|[^][{{}}\s,:]+")
_REST_OF_LINE = re.compile(rf"(?:[ \t]*(?:,|{_COMMENT}))*(?:[ \t]+(?=[\r\n]))?")
_LINE_BREAK_BEFORE = re.compile(r"\r?\n[ \t]*\Z")


class _Node(NamedTuple):
    #: Where its key starts, or else its value.
    start: int
    value_start: int
    end: int
    key: str | None
    children: list["_Node"]


def loads(text: str, *, comments: bool = True, last_commas: bool = True) -> Any:
    """Parse JSON with comments and trailing commas. Raises `ValueError` with line and column."""
    text = _blanked(text, _STRING_OR_COMMENT) if comments else text
    return json.loads(_blanked(text, _STRING_OR_LAST_COMMA) if last_commas else text)


def updated(text: str, wanted: Any) -> str:
    """Edit the text until it parses as `wanted`, with the fewest splices and in its own layout."""
    while True:
        document = _Document(text)
        if (edited := document.next_edit(document.root, loads(text), wanted)) is None:
            return text
        text = edited


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    """Replace each match that isn't a string with spaces, so that offsets stay valid."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


def _nodes(tokens: Iterator[re.Match[str]], *, are_members: bool) -> Iterator[_Node]:
    for first in tokens:
        if first[0] in "]}":
            return
        token = next(tokens) if are_members else first
        children, end = [], token.end()
        if token[0] in "[{":
            children = list(_nodes(tokens, are_members=token[0] == "{"))
            end = _closer(token.string, children[-1].end if children else end) + 1
        key = json.loads(first[0]) if are_members else None
        yield _Node(first.start(), token.start(), end, key, children)


def _closer(bare: str, position: int) -> int:
    while bare[position] not in "]}":
        position += 1
    return position


class _Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.bare = _blanked(text, _STRING_OR_COMMENT)
        self.root = next(_nodes(_TOKEN.finditer(self.bare), are_members=False))
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.step = "".join(self._indent(child.start) for child in self.root.children[:1]) or "  "

    def next_edit(self, node: _Node, old: Any, new: Any) -> str | None:
        """Return the text after one splice from `old` towards `new`, or None if they are equal."""
        if json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True):
            return None
        if isinstance(old, dict) and isinstance(new, dict):
            members = {child.key: child for child in node.children}
            for key, value in old.items():
                if key not in new:
                    return self._remove(node, members[key])
                if edited := self.next_edit(members[key], value, new[key]):
                    return edited
            key = next(key for key in new if key not in old)
            return self._append(node, f"{json.dumps(key)}: ", new[key])
        if isinstance(old, list) and isinstance(new, list):
            return self._next_list_edit(node, old, new)
        written = self._serialize(
            new, self._indent(node.start) if self._is_multiline(node) else None
        )
        return self.text[: node.value_start] + written + self.text[node.end :]

    def _next_list_edit(self, node: _Node, old: list[Any], new: list[Any]) -> str | None:
        before = [json.dumps(value, sort_keys=True) for value in old]
        after = [json.dumps(value, sort_keys=True) for value in new]
        # The matcher may pair an equal start with later items, and then find nothing to edit there.
        shared = min(len(old), len(new))
        position = next((at for at in range(shared) if before[at] != after[at]), shared)
        matcher = SequenceMatcher(None, before[position:], after[position:], autojunk=False)
        step = matcher.get_opcodes()[0][0]
        if step == "delete":
            return self._remove(node, node.children[position])
        if position == len(old):
            return self._append(node, "", new[position])
        return self.next_edit(node.children[position], old[position], new[position])

    def _append(self, parent: _Node, label: str, value: Any) -> str:
        """Add a last child, after any comment on the line of the one before."""
        text, outer = self.text, self._indent(parent.start)
        last = parent.children[-1] if parent.children else None
        end = last.end if last else parent.value_start + 1
        has_comma = "," in self.bare[end : parent.end]
        comma = "," if last and not has_comma else ""
        last_comma = "," if has_comma else ""
        position = self.bare.index(",", end) + 1 if has_comma else end
        if not self._is_multiline(parent if last else self.root):
            added = f"{comma}{' ' if last else ''}{label}{self._serialize(value, None)}{last_comma}"
            return text[:position] + added + text[position:]
        indent = self._indent(last.start) if last else outer + self.step
        added = f"{self.newline}{indent}{label}{self._serialize(value, indent)}{last_comma}"
        if not last and "\n" not in text[end : parent.end]:
            added += self.newline + outer
        rest = _REST_OF_LINE.match(text, position)
        position = rest.end() if rest else position
        return text[:end] + comma + text[end:position] + added + text[position:]

    def _remove(self, parent: _Node, child: _Node) -> str:
        """Remove the child with its comma and preceding line break, keeping comments around it."""
        index = parent.children.index(child)
        previous = parent.children[index - 1].end if index else parent.value_start + 1
        before, after = self.text[: child.start], self.text[child.end :]
        if comma := re.match(r"\s*,", self.bare[child.end :]):
            after = after[: comma.end() - 1] + after[comma.end() :]
        elif index:
            position = self.bare.index(",", previous)
            before = before[:position] + before[position + 1 :]
        line_break = _LINE_BREAK_BEFORE.search(before, previous)
        if line_break is None:
            return before.removesuffix(" ") + after
        # A line comment would swallow whatever came to follow it.
        is_in_comment = "//" in before[previous:] and not after.startswith(("\r", "\n"))
        return (before if is_in_comment else before[: line_break.start()]) + after

    def _is_multiline(self, node: _Node) -> bool:
        is_bare_root = node is self.root and not node.children
        return is_bare_root or "\n" in self.text[node.start : node.end]

    def _indent(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _serialize(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        spread = json.dumps(value, ensure_ascii=False, indent=self.step)
        return spread.replace("\n", self.newline + indent)
