"""Projections: which fields a result has, and where each comes from."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from kenning.markdown.blocks import Block
from kenning.markdown.fragments import narrowed
from kenning.markdown.keys import slug_of
from kenning.model.codec import dig
from kenning.pages.page_set import REVERSE, LinkRelation, PageSet
from kenning.pages.query.predicates import Predicate, predicate
from kenning.pages.query.syntax import QueryNode, Yaml, read_mapping

#: A result: JSON data in the shape that the query asked for.
Document = dict[str, Any]


class ProjectedField(NamedTuple):
    #: Its `$` selector, or `field` for front matter.
    source: str
    read: Callable[[PageSet, str], Any]


class Projection(NamedTuple):
    fields: dict[str, ProjectedField]
    #: The whole front matter is merged in.
    has_front_matter: bool = False

    def adding(self, fields: dict[str, ProjectedField]) -> "Projection":
        return self._replace(fields=self.fields | fields)

    @property
    def sources(self) -> dict[str, str]:
        return {name: field.source for name, field in self.fields.items()}

    def load(self, pages: PageSet, keys: Collection[str]) -> None:
        """Fetch at once what `of` will need for these keys."""
        pages.load(keys)
        for relation in REVERSE:
            if f"${relation}" in self.sources.values():
                pages.load(
                    edge.key for edges in pages.edges(keys, relation).values() for edge in edges
                )

    def of(self, pages: PageSet, key: str) -> Document:
        document = {name: field.read(pages, key) for name, field in self.fields.items()}
        if self.has_front_matter:
            front = pages.fields(key)
            document |= {
                name: front[name]
                for name in front
                if name in ("key", "title") or not (name in document or name.startswith("$"))
            }
        return document


def edge_list(
    pages: PageSet, key: str, relation: LinkRelation, without: Collection[str] = ()
) -> list[Document]:
    return [
        {"key": edge.key, "title": pages.title(edge.key), "sectionPath": list(edge.section)}
        for edge in pages.edges([key], relation)[key]
        if edge.key not in without
    ]


def _edges(relation: LinkRelation) -> Callable[[PageSet, str], Any]:
    return lambda pages, key: edge_list(pages, key, relation)


def _located(pages: PageSet, key: str, block: Block) -> Document:
    link = block.inclusion
    target = {"target": pages.target(key, link)} if link else {}
    return {"type": block.type, "path": block.path, **target, "text": block.text}


def blocks_field(wanted: Predicate) -> ProjectedField:
    def read(pages: PageSet, key: str) -> list[Document]:
        blocks = wanted.select(pages, key, pages.blocks(key))
        return [_located(pages, key, block) for block in blocks]

    return ProjectedField("$blocks", read)


def matches_field(node: QueryNode) -> ProjectedField:
    entries = node.entries() if node.is_mapping else {"pattern": node}
    if "pattern" not in entries:
        raise node.expected("a regular expression, or a mapping with pattern")
    pattern = entries.pop("pattern").pattern()
    scope = predicate(QueryNode({name: child.value for name, child in entries.items()}, node.place))

    def read(pages: PageSet, key: str) -> list[Document]:
        return [
            {"path": block.path, "text": line}
            for block in scope.select(pages, key, pages.blocks(key))
            for line in block.text.splitlines()
            if pattern.search(line)
        ]

    return ProjectedField("$matches", read)


def _content_field(node: QueryNode) -> ProjectedField:
    wanted = predicate(node)

    def read(pages: PageSet, key: str) -> str:
        document = pages.blocks(key)
        return narrowed(document, wanted.select(pages, key, document))

    return ProjectedField("$content", read if node.value else PageSet.body)


_SELECTORS: dict[str, Callable[[PageSet, str], Any]] = {
    "$key": lambda _, key: key,
    "$title": PageSet.title,
    **{f"${relation}": _edges(relation) for relation in REVERSE},
    "$titleSlug": lambda pages, key: slug_of(pages.title(key)),
    "$content": PageSet.body,
    "$frontmatter": PageSet.fields,
    "$blocks": blocks_field(predicate(QueryNode({}, "$blocks"))).read,
    "$version": PageSet.version,
}


def _selecting(*names: str) -> dict[str, ProjectedField]:
    return {name: ProjectedField(f"${name}", _SELECTORS[f"${name}"]) for name in names}


BRIEF = Projection(_selecting("key", "title"))
DEFAULT = Projection(_selecting("key", "title", *REVERSE), has_front_matter=True)


def projection(project: QueryNode | None, add_fields: QueryNode | None) -> Projection:
    if project and add_fields:
        raise add_fields.error(f"it can't be combined with {project.place}")
    if project is None:
        return DEFAULT.adding(_fields(add_fields)) if add_fields else DEFAULT
    if any(name.startswith("$") for name in project.entries()):
        return Projection(_selecting("key") | {"content": _content_field(project)})
    return Projection(_fields(project))


def read_fields(source: Yaml | None, place: str) -> QueryNode | None:
    """Read a field list, given as YAML or in the short form `status,$key,body=$content`."""
    if source is None:
        return None
    if not isinstance(source, str) or ":" in source or source.lstrip().startswith("{"):
        return read_mapping(source, place)
    pairs = (field.strip().rpartition("=") for field in source.split(","))
    return QueryNode(
        {name.strip() or field.removeprefix("$"): field.strip() for name, _, field in pairs}, place
    )


def _fields(node: QueryNode) -> dict[str, ProjectedField]:
    return {name: _field(name, child) for name, child in node.entries().items()}


def _field(name: str, node: QueryNode) -> ProjectedField:
    if name.startswith("$"):
        raise node.error("a result's field can't start with $")
    if node.is_mapping:
        entries = node.entries(["$content", "$blocks", "$matches"])
        if len(entries) != 1:
            raise node.expected("one of $content, $blocks and $matches")
        [(source, argument)] = entries.items()
        if source == "$blocks":
            return blocks_field(predicate(argument))
        return _content_field(argument) if source == "$content" else matches_field(argument)
    if node.data in (1, None):
        return _front_matter(node.field_path(name))
    if not isinstance(node.data, str) or (
        node.data.startswith("$") and node.data not in _SELECTORS
    ):
        raise node.expected(f"1, a field, or one of {', '.join(_SELECTORS)}")
    if node.data in _SELECTORS:
        return ProjectedField(node.data, _SELECTORS[node.data])
    return _front_matter(node.field_path())


def _front_matter(path: tuple[str, ...]) -> ProjectedField:
    return ProjectedField("field", lambda pages, key: dig(pages.fields(key), *path))
