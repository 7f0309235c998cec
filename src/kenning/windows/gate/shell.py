"""Parse a shell command line into plain commands and redirections, or reject it as opaque.

tree-sitter's Bash grammar does the parsing. Only the forms named here are understood, so anything
else, including whatever the grammar learns later, is opaque.
"""

import glob
import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from kenning.model.records import NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_SEQUENCES = ("program", "list", "pipeline", "redirected_statement")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
#: The grammar takes some other gaps for spaces, where Bash joins the words or starts a command.
_SPACE = re.compile(rb"[ \t]+(\\\n[ \t]*)*")
#: It also passes over some characters that mean something to Bash, such as an escaped space.
_GAP = re.compile(rb"([ \t\n]|(?<=[ \t])\\\n)*")
_ESCAPED = re.compile(r"\\.", re.DOTALL)
_BRACES = re.compile(r"\{.*(,|\.\.).*\}", re.DOTALL)


class OpaqueError(ValueError):
    """What the line would do depends on running it. The message names the construct."""


class ShellWord(NamedTuple):
    #: Without its quotes.
    text: str
    #: The glob that the shell would expand, if it is one.
    pattern: str | None = None


class ShellCommand(NamedTuple):
    #: Any assignments before the program are among these.
    words: tuple[ShellWord, ...]

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


class Redirect(NamedTuple):
    target: ShellWord
    writes: bool


def steps_of(line: str) -> list[ShellCommand | Redirect]:
    """Parse a line into its commands and redirections, in order. Raises `OpaqueError`."""
    if _CONTROL.search(line):
        raise OpaqueError("a control character")
    source = line.encode(errors="replace")
    tree = _parser().parse(source)
    if tree.root_node.has_error:
        raise OpaqueError("a syntax error")
    try:
        steps = list(_steps(tree.root_node, source))
        edges = [0, *_edges(tree.root_node), len(source)]
    except RecursionError:
        raise OpaqueError("too many commands") from None
    gaps = zip(edges[::2], edges[1::2], strict=True)
    if not all(_GAP.fullmatch(source[start:end]) for start, end in gaps):
        raise OpaqueError("words that are not plainly apart")
    return steps


def _edges(node: "Node") -> Iterator[int]:
    """Where each token starts and ends."""
    if node.children and node.type not in ("string", "heredoc_body"):
        for child in node.children:
            yield from _edges(child)
    elif node.is_named or _text(node) == node.type:
        yield from (node.start_byte, node.end_byte)


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _steps(node: "Node", source: bytes) -> Iterator[ShellCommand | Redirect]:
    if node.type in _SEQUENCES:
        for child in node.named_children:
            yield from _steps(child, source)
    elif node.type == "command":
        yield from _command(node, source)
    elif node.type in _REDIRECTS:
        yield from _redirect(node, source)
    elif node.type != "comment":
        raise _opaque(node)
    elif source[: node.start_byte][-1:].strip(b" \t\n;"):
        raise OpaqueError("a # that touches a word")


def _command(node: "Node", source: bytes) -> Iterator[ShellCommand | Redirect]:
    for before, after in pairwise(node.children):
        if not _SPACE.fullmatch(source[before.end_byte : after.start_byte]):
            raise OpaqueError("words that are not plainly apart")
    yield ShellCommand(
        tuple(_word(child) for child in node.children if child.type not in _REDIRECTS)
    )
    for child in node.children:
        if child.type in _REDIRECTS:
            yield from _redirect(child, source)


def _redirect(node: "Node", source: bytes) -> Iterator[ShellCommand | Redirect]:
    if node.type == "heredoc_redirect":
        yield from _here_document(node, source)
        return
    targets = [_word(child) for child in node.named_children if child.type != "file_descriptor"]
    operator = next(child.type for child in node.children if not child.is_named)
    if len(targets) > 1:
        raise OpaqueError("arguments after a redirection")
    for target in targets:
        if operator != "<<<" and not (operator.endswith("&") and target.text.isdecimal()):
            yield Redirect(target, writes=">" in operator)


def _here_document(node: "Node", source: bytes) -> Iterator[ShellCommand | Redirect]:
    start = next(_text(child) for child in node.children if child.type == "heredoc_start")
    if not re.fullmatch(r"""(['"]?)\w+\1""", start):
        raise OpaqueError("a here-document with an unusual mark")
    mark = start.strip("'\"")
    # It must end where Bash would end it: at the first line that is the mark alone.
    *body, last = _text(node).split("\n")[1:] or [""]
    if last != mark or any(line.strip().startswith(mark) for line in body):
        raise OpaqueError("a here-document whose end is unclear")
    if start == mark and re.search(r"[$`\\]", "".join(body)):
        raise OpaqueError("a here-document that is expanded")
    for child in node.named_children:
        if child.type not in ("heredoc_start", "heredoc_body", "heredoc_end"):
            yield from _steps(child, source)


def _word(node: "Node") -> ShellWord:
    pieces = list(_pieces(node))
    unquoted = "".join("_" if is_quoted else text for text, is_quoted in pieces)
    if _BRACES.search(unquoted):
        raise OpaqueError("a brace expansion")
    if re.search(r"[\s$`]", unquoted):
        raise OpaqueError("an expansion")
    text = "".join(text for text, _ in pieces)
    pattern = "".join(glob.escape(text) if is_quoted else text for text, is_quoted in pieces)
    if unquoted.startswith("~"):
        if unquoted.partition("/")[0] != "~":
            raise OpaqueError("a ~ with a name")
        text, pattern = os.path.expanduser(text), os.path.expanduser(pattern)
    return ShellWord(text, pattern if glob.has_magic(unquoted) else None)


def _pieces(node: "Node") -> Iterator[tuple[str, bool]]:
    """The parts of a word, and whether each is quoted."""
    text = _text(node)
    if node.type in ("concatenation", "command_name", "variable_assignment"):
        if sum(len(_text(child)) for child in node.children) != len(text):
            raise OpaqueError("words that are not plainly apart")
        for child in node.children:
            yield from _pieces(child)
    elif node.type == "raw_string":
        yield text[1:-1], True
    elif node.type == "string":
        if inner := [child for child in node.named_children if child.type != "string_content"]:
            raise _opaque(inner[0])
        if re.search(r'`|\$(?!["\s])', _ESCAPED.sub("_", text)) or "\\\n" in text:
            raise OpaqueError("an expansion")
        yield re.sub(r'\\([$`"\\])', r"\1", text[1:-1]), True
    elif node.type in ("word", "number", "variable_name", "=") and not node.children:
        if "\n" in text:
            raise OpaqueError("words that are not plainly apart")
        for position, piece in enumerate(re.split(r"\\(.)", text)):
            yield piece, position % 2 == 1
    else:
        raise _opaque(node)


def _text(node: "Node") -> str:
    return (node.text or b"").decode()


def _opaque(node: "Node") -> OpaqueError:
    name = node.type.removeprefix("simple_").replace("_", " ") if node.is_named else "expansion"
    return OpaqueError(f"{'an' if name[0] in 'aeiou' else 'a'} {name}")
