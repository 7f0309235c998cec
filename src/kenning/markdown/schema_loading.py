"""Read a schema file, and refuse whatever would check less than its author meant."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from unicodedata import normalize

from kenning.markdown.schema_rules import (
    Children,
    FieldRules,
    Schema,
    SchemaError,
    SchemaRule,
    TextRule,
)
from kenning.markdown.yaml_reader import read_yaml
from kenning.markdown.yaml_values import Value, YamlError, flow, meaning
from kenning.model.errors import GuardError
from kenning.text.patterns import compile_pattern

DIALECT = "https://document-schema.org/draft/2026-06/schema"

_SECTIONS = ("sections", "additionalSections", "allSections")
_BLOCKS = ("blocks", "additionalBlocks", "allBlocks")
_OCCURRENCES = ("minContains", "maxContains")
_ITEMS = ("items", "minItems", "maxItems")
#: Each type of block, and the keywords that only it takes.
_TYPES = {
    "paragraph": (),
    "bullet-list": _ITEMS,
    "ordered-list": _ITEMS,
    "code": ("lang",),
    "quote": _BLOCKS,
    "table": (),
    "rule": (),
}
_TYPED = ("lang", *_ITEMS, *_BLOCKS)
#: What each kind of mapping takes, besides `description`.
_KEYWORDS = {
    "document": ("$schema", "frontmatter", "maxTokens", "maxDepth", *_SECTIONS, *_BLOCKS),
    "section": ("header", "maxTokens", "maxDepth", *_OCCURRENCES, *_SECTIONS, *_BLOCKS),
    "any section": ("header", "maxTokens", "maxDepth"),
    "block": ("type", "text", "maxTokens", *_OCCURRENCES, *_TYPED),
    "any block": ("text", "maxTokens"),
    "item": ("text", "maxTokens", *_BLOCKS),
    "text": ("pattern", "const", "enum", "minLength", "maxLength", "maxTokens"),
}


@lru_cache(maxsize=64)
def load_schema(source: str, name: str) -> Schema:
    """Parse and check a schema. `name` is what errors call the file."""
    try:
        value = read_yaml(source).value
        return _schema(_Mapping({} if value is None else value, "document", "", None))
    except (YamlError, SchemaError) as error:
        raise GuardError("invalid_schema", f"{name}, {error}") from None


class _Mapping:
    """One mapping of the file, whose values are checked as they are taken."""

    def __init__(self, value: Value, kind: str, path: str, hint: str | None) -> None:
        keywords = (*_KEYWORDS[kind], "description")
        if not isinstance(value, dict):
            raise _expected(path, f"a mapping of {', '.join(keywords)}", value)
        for keyword in value:
            if keyword not in keywords:
                near = "".join(
                    f" (did you mean {match}?)"
                    for match in get_close_matches(keyword, keywords, 1, 0.8)
                )
                problem = f"{keyword!r} is no keyword here{near}; expected {', '.join(keywords)}"
                raise SchemaError(path, problem)
        self.values = value
        self.path = path
        self.hint = self.text("description") or hint

    def inner(self, keyword: str, kind: str) -> "_Mapping | None":
        if keyword not in self.values:
            return None
        return _Mapping(self.values[keyword], kind, f"{self.path}/{keyword}", self.hint)

    def text(self, keyword: str) -> str | None:
        if keyword not in self.values:
            return None
        return _text(self.values[keyword], f"{self.path}/{keyword}")

    def texts(self, keyword: str) -> tuple[str, ...]:
        found = tuple(_text(*element) for element in self.elements(keyword))
        if not found:
            raise _expected(f"{self.path}/{keyword}", "a list of at least one", [])
        return found

    def elements(self, keyword: str) -> Iterator[tuple[Value, str]]:
        path, value = f"{self.path}/{keyword}", self.values.get(keyword, [])
        if not isinstance(value, list):
            raise _expected(path, "a list", value)
        return ((element, f"{path}/{position}") for position, element in enumerate(value))

    def count(self, keyword: str) -> int | None:
        if keyword not in self.values:
            return None
        count = meaning(self.values[keyword])
        if type(count) is not int or count < 0:
            raise _expected(f"{self.path}/{keyword}", "a whole number from 0", self.values[keyword])
        return count

    def range(self, noun: str) -> tuple[int | None, int | None]:
        least, most = self.count(f"min{noun}"), self.count(f"max{noun}")
        if least is not None and most is not None and least > most:
            raise SchemaError(self.path, f"min{noun} ({least}) is above max{noun} ({most})")
        return least, most


def _text(value: Value, path: str) -> str:
    if not isinstance(value, str):
        raise _expected(path, "text", value)
    return normalize("NFC", str(value))


def _expected(path: str, form: str, value: Value) -> SchemaError:
    found = flow(value)
    if len(found) > 60:
        found = f"{found[:60]}…"
    return SchemaError(path, f"expected {form}, not {found}")


def _schema(top: _Mapping) -> Schema:
    if top.text("$schema") not in (None, DIALECT):
        raise _expected("/$schema", DIALECT, top.values["$schema"])
    if "frontmatter" not in top.values:
        return Schema(None, _rule(top))
    return Schema(FieldRules(meaning(top.values["frontmatter"]), top.hint), _rule(top))


def _rule(mapping: _Mapping) -> SchemaRule:
    least, most = mapping.range("Contains")
    if least is None and most == 0:
        raise SchemaError(mapping.path, "maxContains is 0, so minContains must be set to 0 too")
    min_items, max_items = mapping.range("Items")
    return SchemaRule(
        path=mapping.path,
        hint=mapping.hint,
        text=_text_rule(mapping.inner("header", "text") or mapping.inner("text", "text")),
        lang=_text_rule(mapping.inner("lang", "text")),
        max_tokens=mapping.count("maxTokens"),
        max_depth=mapping.count("maxDepth"),
        min_contains=1 if least is None else least,
        max_contains=most,
        min_items=min_items,
        max_items=max_items,
        items=_rule(items) if (items := mapping.inner("items", "item")) else None,
        sections=_children(mapping, "section", *_SECTIONS),
        blocks=_children(mapping, "block", *_BLOCKS),
    )


def _children(mapping: _Mapping, kind: str, listed: str, additional: str, every: str) -> Children:
    entries = []
    for value, path in mapping.elements(listed):
        entry = _Mapping(value, kind, path, mapping.hint)
        entries.append(_rule(entry)._replace(types=_types(entry) if kind == "block" else ()))
    _check_reachable(entries, kind)
    path, value = f"{mapping.path}/{additional}", mapping.values.get(additional)
    policy: SchemaRule | bool = meaning(value) if additional in mapping.values else True
    if isinstance(value, dict):
        policy = _rule(_Mapping(value, f"any {kind}", path, mapping.hint))
    elif not isinstance(policy, bool):
        raise _expected(path, "true, false or a mapping", value)
    common = mapping.inner(every, f"any {kind}")
    return Children(tuple(entries), policy, _rule(common) if common else None)


def _types(entry: _Mapping) -> tuple[str, ...]:
    value = entry.values.get("type")
    types: tuple[str, ...] = ()
    if "type" in entry.values:
        types = (str(value),) if isinstance(value, str) else entry.texts("type")
    if not set(types) <= _TYPES.keys():
        raise _expected(f"{entry.path}/type", f"one or a list of {', '.join(_TYPES)}", value)
    for keyword in entry.values:
        takers = [type for type, keywords in _TYPES.items() if keyword in keywords]
        if takers and not (types and set(types) <= set(takers)):
            raise SchemaError(entry.path, f"{keyword} needs the type {' or '.join(takers)}")
    return types


def _check_reachable(entries: list[SchemaRule], kind: str) -> None:
    earlier: dict[tuple[object, ...], SchemaRule] = {}
    for entry in entries:
        if twin := earlier.get(entry.identity):
            raise SchemaError(
                entry.path,
                f"no {kind} can reach it, since {twin.path} takes the same ones;"
                " to repeat an entry, set its minContains",
            )
        if not any(entry.identity) and entry is not entries[-1]:
            raise SchemaError(entry.path, f"it takes every {kind}, so it must be the last entry")
        earlier[entry.identity] = entry


def _text_rule(mapping: _Mapping | None) -> TextRule | None:
    if mapping is None:
        return None
    if "const" in mapping.values and "enum" in mapping.values:
        raise SchemaError(mapping.path, "it takes const or enum, and not both")
    pattern = mapping.text("pattern")
    try:
        search = None if pattern is None else compile_pattern(pattern).search
    except ValueError as error:
        raise SchemaError(f"{mapping.path}/pattern", str(error)) from None
    return TextRule(
        mapping.path,
        mapping.hint,
        mapping.text("const"),
        mapping.texts("enum") if "enum" in mapping.values else None,
        pattern,
        search,
        *mapping.range("Length"),
        mapping.count("maxTokens"),
    )
