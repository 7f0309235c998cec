"""Read a file as tokens and definitions, leaving out all that is only layout."""

import re
from functools import cache
from importlib import import_module
from textwrap import dedent
from typing import TYPE_CHECKING, NamedTuple

from kenning.sources.tracking.homes import NAMING_FIELD, Home, label, record_name

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_LARGEST_PARSED = 1_000_000

# The grammars name their nodes alike, so each of these sets serves them all.
_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("function_item", "function_signature", "function_signature_item", "macro_definition"),
    *("method", "singleton_method", "method_definition", "method_declaration", "method_signature"),
    *("constructor_declaration", "property_declaration", "preproc_function_def"),
    "annotation_type_element_declaration",
}
_LAMBDAS = {"arrow_function", "function_expression", "func_literal", "lambda_expression"}
_TYPES = {
    *("class", "class_definition", "class_declaration", "abstract_class_declaration", "module"),
    *("interface_declaration", "enum_declaration", "record_declaration", "struct_declaration"),
    *("trait_declaration", "delegate_declaration", "type_alias_declaration", "type_definition"),
    *("type_spec", "type_alias", "type_item", "struct_item", "enum_item", "union_item"),
    *("trait_item", "impl_item", "class_specifier", "struct_specifier", "enum_specifier"),
    "annotation_type_declaration",
}
#: These are definitions only outside functions.
_VALUES = {
    *("assignment", "variable_assignment", "variable_declarator", "init_declarator", "preproc_def"),
    *("const_spec", "var_spec", "const_item", "static_item", "field_declaration", "enum_variant"),
    *("field_definition", "public_field_definition", "property_signature", "enum_constant"),
    *("enum_member_declaration", "pair", "block_mapping_pair", "flow_pair"),
}
#: A definition takes in such a parent, if the parent holds no other.
_WRAPPERS = {
    *("decorated_definition", "export_statement", "template_declaration", "expression_statement"),
    *("lexical_declaration", "variable_declaration", "field_declaration", "declaration"),
    *("type_declaration", "const_declaration", "var_declaration"),
}
_BLOCKS = {"block", "statement_block", "compound_statement", "block_sequence", "then", "do_group"}
#: Nodes whose head, such as a condition or a case's label, decides what their body means.
_GOVERNING = re.compile(
    r"(?:if|else|elif|elsif|unless|while|until|for|foreach|enhanced_for|catch|except|rescue|with"
    r"|switch|case|when|match)(?:_|$)|.*_case$|pair$|preproc_(?:if|el)"
)
_BODY_FIELDS = ("body", "consequence", "alternative")
_LABEL_ENDS = (":", "=>", "->")
_RECORDS = {"object", "dictionary", "block_mapping", "flow_mapping"}
_LISTS = {"array", "list", "block_sequence_item", "flow_sequence"}
#: Their parentheses say nothing that the shape of the tree doesn't.
_PYTHON_GROUPS = {"tuple", "tuple_pattern", "import_from_statement", "with_clause"}
_MEMBER_LISTS = {"class_body", "object_type", "interface_body"}
_SCRIPTS = ("javascript", "typescript", "tsx")
_TEXT = re.compile(r"(?<!concatenated_)string|heredoc_body|_scalar$|^regex$|^char(acter)?_literal")
_QUOTED = re.compile(r"""(\w*)('{3}|"{3}|'|")(.*)\2""", re.S)
_DIRECTIVE = re.compile(
    r"(?:#|//|/\*)\s*(?:noqa|type: ?ignore|pragma|pylint:|pyright:|ruff:|fmt:|nosec|nolint|NOLINT"
    r"|#nosec|eslint-|prettier-ignore|biome-ignore|@ts-|rubocop:|shellcheck ).*"
)
_COMMENT_MARKS = re.compile(r"^\s*(?:#+|/[/*]+!?|\*+(?!/))|\*+/\s*$")
_PROSE_BLOCK = re.compile(r"\s*(?:[-*+]|\d+[.)]|#+|>|\|)(?=\s)")


class SyntaxToken(NamedTuple):
    #: Its text, after the steps through the tree that lead to it from the token before.
    key: str
    text: str
    line: int
    #: Where the punctuation that was left out after it ends.
    last_line: int
    #: The statements and records that it is nested in, within its function or type.
    nesting: Home = ()
    #: The position of the innermost definition that it is in.
    owner: int | None = None


class Definition(NamedTuple):
    #: With the names of those that it is in, outermost first.
    name: tuple[str, ...]
    #: The type of its node.
    kind: str
    lines: tuple[int, int]
    #: The line of its name, which comes after any decorators.
    name_line: int
    #: Its tokens are `tokens[start:end]`.
    start: int
    end: int
    owner: int | None
    #: It is a constant, field or key, whose meaning depends on what it is in.
    is_value: bool
    has_error: bool


class Outline(NamedTuple):
    tokens: list[SyntaxToken]
    definitions: list[Definition]
    #: The words of comments, under the position of the token that follows them.
    comments: dict[int, list[SyntaxToken]]
    has_error: bool = False


def outline_of(lines: list[str], language: str | None) -> Outline | None:
    """Parse a file. Return None if it has no grammar here, or is too large."""
    if language is None or sum(map(len, lines)) > _LARGEST_PARSED:
        return None
    if language == "prose":
        return Outline(_prose_tokens(lines), [], {})
    if (parser := parser_for(language)) is None:
        return None
    source = "".join(f"{line}\n" for line in lines).encode(errors="replace")
    root = parser.parse(source).root_node
    reader = _Reader(source, language)
    try:
        reader.read_children(root, 0, (), None, False)
    except RecursionError:
        return None
    return Outline(reader.tokens, reader.definitions, reader.comments, root.has_error)


@cache
def parser_for(language: str) -> "Parser | None":
    package = "typescript" if language == "tsx" else language
    try:
        from tree_sitter import Language, Parser

        grammar = import_module(f"tree_sitter_{package}")
    except ImportError:
        return None
    load = getattr(grammar, f"language_{language}", None) or grammar.language
    return Parser(Language(load()))


def _prose_tokens(lines: list[str]) -> list[SyntaxToken]:
    """Take paragraphs word by word, so that they may be wrapped anew, and code line by line."""
    tokens = []
    is_fenced, is_new_block = False, True
    for number, line in enumerate(lines, 1):
        is_fence = line.lstrip().startswith(("```", "~~~"))
        is_fenced ^= is_fence
        marker = _PROSE_BLOCK.match(line)
        is_code = is_fenced or is_fence or (is_new_block and not marker and line[:1].isspace())
        words = [line.rstrip()] if is_code and line.strip() else line.split()
        if marker and not is_code:
            words[0] = marker[0]  # with its indentation, which nests it
        for word in words:
            tokens.append(SyntaxToken(f"{is_new_block:d} {word}", word, number, number))
            is_new_block = False
        is_new_block = is_code or not words
    return tokens


class _Reader:
    """Walks one syntax tree."""

    def __init__(self, source: bytes, language: str) -> None:
        self.tokens: list[SyntaxToken] = []
        self.definitions: list[Definition] = []
        self.comments: dict[int, list[SyntaxToken]] = {}
        self._source = source
        self._language = language
        self._offset = 0
        #: The depth of the last token, and the least depth that the walk has been at since.
        self._last_depth = self._least_depth = 0

    def read_children(
        self, parent: "Node", depth: int, nesting: Home, owner: int | None, is_local: bool
    ) -> None:
        children = parent.children
        starts = []
        body = _start_of_body(parent, children) if _is_governing(parent.type) else None
        if parent.type in _RECORDS:
            nesting += _record_name(parent)
        for position, node in enumerate(children):
            kind, start = node.type, len(self.tokens)
            starts.append(start)
            if position == body:
                nesting += (" ".join(token.text for token in self.tokens[starts[0] :]),)
            if body is not None and parent.field_name_for_child(position) == "alternative":
                nesting += () if nesting[-1:] == ("else",) else ("else",)
            if node.start_byte > self._offset and (hidden := self._skip_to(node.start_byte)):
                self._add([hidden], _first_line(node), depth, nesting, owner)
            if not node.is_named and kind in ",;()" and self._is_layout(parent, children, position):
                self._offset = node.end_byte
                if kind != "(" and self.tokens:
                    self.tokens[-1] = self.tokens[-1]._replace(last_line=_first_line(node))
            elif kind.endswith("comment"):
                self._add_comment(node, owner)
            elif not node.child_count or _is_text(kind):
                self._offset = node.end_byte
                self._add(self._pieces(node), _first_line(node), depth, nesting, owner)
                if _is_text(kind) and len(self.tokens) > start:
                    self.tokens[-1] = self.tokens[-1]._replace(last_line=_last_line(node))
            elif defined := _defined_by(node, is_local):
                first = position
                while first and children[first - 1].type in ("decorator", "attribute_item"):
                    first -= 1
                lines = _first_line(children[first]), _last_line(node)
                self._read_definition(node, defined, lines, starts[first], depth, nesting, owner)
            else:
                inner = (*nesting, parent.type) if kind in _BLOCKS else nesting
                if kind in _LAMBDAS:  # a route's handler or a test is known by the string before it
                    before = (child for child in children[:position] if _is_text(child.type))
                    inner += tuple(label(_text_of(child)) for child in before)
                below = depth if self._is_only_grouping(node) else depth + 1
                self.read_children(node, below, inner, owner, is_local or kind in _LAMBDAS)
            self._least_depth = min(self._least_depth, depth)
        if parent.end_byte > self._offset and (hidden := self._skip_to(parent.end_byte)):
            self._add([hidden], _last_line(parent), depth, nesting, owner)

    def _read_definition(
        self,
        whole: "Node",
        defined: tuple["Node", "Node"],
        lines: tuple[int, int],
        start: int,
        depth: int,
        nesting: Home,
        owner: int | None,
    ) -> None:
        node, name_node = defined
        outer = () if owner is None else self.definitions[owner].name
        name = (*outer, *_names_of(node, name_node))
        is_function = node.type in _FUNCTIONS or _holds_lambda(node)
        is_value = node.type in _VALUES and not is_function
        position = len(self.definitions)
        place = lines, _first_line(name_node), start, start, owner
        self.definitions.append(Definition(name, node.type, *place, is_value, whole.has_error))
        self.read_children(whole, depth + 1, nesting if is_value else (), position, is_function)
        end = len(self.tokens)
        self.definitions[position] = self.definitions[position]._replace(end=end)
        if start < end:  # so that where the definition itself is nested can be compared
            self.tokens[start] = self.tokens[start]._replace(nesting=nesting)

    def _skip_to(self, offset: int) -> str:
        """Pass over what lies between nodes, and return any text that the grammar hid there."""
        between, self._offset = self._source[self._offset : offset], offset
        return "" if between.isspace() else between.decode(errors="replace").strip(" \t\n\\")

    def _add(
        self, pieces: list[str], line: int, depth: int, nesting: Home, owner: int | None
    ) -> None:
        """Add a token, or one for each line of a text that has several."""
        for number, piece in enumerate(pieces, line):
            for text in piece.split("\0") if piece else ():
                steps = f"{self._last_depth - self._least_depth},{depth - self._least_depth}"
                self.tokens.append(
                    SyntaxToken(f"{steps} {text}", text, number, number, nesting, owner)
                )
                self._last_depth = self._least_depth = depth

    def _add_comment(self, node: "Node", owner: int | None) -> None:
        self._offset = node.end_byte
        words = self.comments.setdefault(len(self.tokens), [])
        for number, line in enumerate(_text_of(node).split("\n"), _first_line(node)):
            for word in _COMMENT_MARKS.sub("", _DIRECTIVE.sub("", line)).split():
                words.append(SyntaxToken(word, word, number, number, (), owner))

    def _pieces(self, node: "Node") -> list[str]:
        """A leaf's text in its normal form, by line. A NUL parts the tokens of one line."""
        kind, text = node.type, _text_of(node)
        if kind == "jsx_text":
            edges = re.sub(r"^ +(?=\S|\Z)|(?<=\S) +\Z", " ␣ ", text)
            return ["\0".join(line.split()) for line in edges.split("\n")]
        if not _is_text(kind):
            is_layout = kind == "line_continuation"
            return [] if is_layout else [line.strip() for line in text.split("\n")]
        if kind == "block_scalar":
            header, _, body = text.partition("\n")
            text = f"{header}\n{dedent(body)}"
        elif self._language in ("python", "yaml", *_SCRIPTS) and (said := _QUOTED.fullmatch(text)):
            prefix, body = said[1].lower().replace("u", ""), said[3]
            if self._language == "python" and _is_docstring(node):
                first, _, rest = body.partition("\n")
                return [first.strip(), *map(str.rstrip, dedent(rest).split("\n"))]
            if self._language != "yaml" and "r" not in prefix:
                body = re.sub(r"""\\(["'])|(\\.)""", lambda found: found[1] or found[2], body)
            if self._language != "yaml" or not ("\\" in body or "''" in body):
                text = f'{prefix}"{body}"'
        return [f"{line}\n" for line in text.split("\n")] if "\n" in text else [text]

    def _is_only_grouping(self, node: "Node") -> bool:
        kind = node.type
        if kind in ("formal_parameters", "required_parameter") and self._language in _SCRIPTS:
            return _text_of(node).strip("(), \n\t").isidentifier()  # `(x) =>` is `x =>`
        return kind == "parenthesized_expression"

    def _is_layout(self, parent: "Node", children: list["Node"], position: int) -> bool:
        """Whether a comma, semicolon or parenthesis is one that formatters add and remove."""
        kind, within = children[position].type, parent.type
        if kind in "()":
            is_group = self._language == "python" and within in _PYTHON_GROUPS
            return (is_group and len(children) > 2) or self._is_only_grouping(parent)
        if self._language in _SCRIPTS and within in _MEMBER_LISTS:
            return True
        if kind == ";":
            return self._language in _SCRIPTS and within not in ("for_statement", "empty_statement")
        later = (children[after].type for after in range(position + 1, len(children)))
        is_last = next((kind for kind in later if not kind.endswith("comment")), ")") in ")]}>"
        is_hole = children[position - 1].type in ",["
        return is_last and not is_hole and within != "subscript"


@cache
def _is_governing(kind: str) -> bool:
    return _GOVERNING.match(kind) is not None


def _start_of_body(parent: "Node", children: list["Node"]) -> int | None:
    """The position of the first child that comes after a governing node's head."""
    if parent.type.startswith("preproc"):  # `#ifndef` mostly guards a whole header
        return {"#ifndef": None, "#else": 1}.get(children[0].type, 2)
    ends = (")",) if parent.type == "case_item" else _LABEL_ENDS
    for position, node in enumerate(children):
        if node.type in _BLOCKS or parent.field_name_for_child(position) in _BODY_FIELDS:
            return position
        is_labelled = position and children[position - 1].type in ends
        if is_labelled and not parent.child_by_field_name("body"):
            return position
    return None


def _record_name(record: "Node") -> Home:
    """What tells a record in a list from the others: its naming fields, or else its first."""
    holder = record.parent
    if holder and holder.type in ("block_node", "flow_node"):
        holder = holder.parent
    if holder is None or holder.type not in _LISTS:
        return ()
    pairs = (_text_of(child) for child in record.children if child.type.endswith("pair"))
    fields = [pair for pair in pairs if re.fullmatch(r"[^:]*:\s*[^\n:({\[]*(?::\S+)?", pair)]
    return record_name([*filter(NAMING_FIELD.match, fields)] or fields[:1])


def _defined_by(whole: "Node", is_local: bool) -> tuple["Node", "Node"] | None:
    """If a node is a definition, with any wrappers, find the node within them and its name."""
    parent = whole.parent
    node = whole
    while inner := _wrapped_by(node):
        node = inner
    kind = node.type
    if kind not in _FUNCTIONS and kind not in _TYPES and kind not in _VALUES:
        return None
    if kind in _VALUES and is_local and not (kind == "variable_declarator" and _holds_lambda(node)):
        return None
    if kind.endswith("_specifier") and not node.child_by_field_name("body"):
        return None
    if parent is not None and _wrapped_by(parent) == whole:
        return None  # its wrapper has been taken for it
    name = _name_node(node)
    return (node, name) if name else None


def _wrapped_by(node: "Node") -> "Node | None":
    if node.type not in _WRAPPERS or any(child.type == "(" for child in node.children):
        return None
    inner = [child for child in node.named_children if _may_define(child.type)]
    return inner[0] if len(inner) == 1 else None


@cache
def _may_define(kind: str) -> bool:
    return any(kind in kinds for kinds in (_FUNCTIONS, _TYPES, _VALUES, _WRAPPERS))


def _name_node(node: "Node") -> "Node | None":
    fields = ("type",) if node.type == "impl_item" else ("name", "left", "key", "property")
    name = next(filter(None, map(node.child_by_field_name, fields)), None)
    if name is None:  # in C, it lies at the end of a chain of declarators
        inner = node.child_by_field_name("declarator")
        while inner is not None:
            name = inner
            inner = name.child_by_field_name("declarator")
            if name.type == "reference_declarator":
                inner = name.named_children[-1]
    return name


def _names_of(node: "Node", name_node: "Node") -> list[str]:
    """A definition's name, after that of the type that it is declared on, if any."""
    name = _text_of(name_node)
    if node.type.endswith("pair"):
        return [name.strip("'\"")]
    names = re.sub(r"<.*>", "", name, flags=re.S).split("::")
    if receiver := node.child_by_field_name("receiver"):
        names[:0] = re.findall(r"\w+", _text_of(receiver).partition("[")[0])[-1:]
    return names


def _holds_lambda(node: "Node") -> bool:
    value = node.child_by_field_name("value")
    return value is not None and value.type in _LAMBDAS


def _is_docstring(node: "Node") -> bool:
    statement = node.parent
    if statement is not None and statement.type == "expression_statement":
        return statement.child_count == 1
    return statement is not None and statement.type in ("block", "module")


@cache
def _is_text(kind: str) -> bool:
    return _TEXT.search(kind) is not None


def _text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _first_line(node: "Node") -> int:
    return node.start_point[0] + 1


def _last_line(node: "Node") -> int:
    row, column = node.end_point
    return row + 1 if column else row
