"""Print query results as Markdown, keys, JSON or YAML, as IWE does."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from kenning.markdown.yaml_values import to_yaml
from kenning.operation import CliOption
from kenning.pages.page_set import REVERSE
from kenning.pages.query.projection import Document

FormatName = Literal["markdown", "keys", "json", "yaml"]
Format = Annotated[FormatName, CliOption(also=("-f",))]

_ARROWS = {f"${relation}": "<-" if relation.endswith("By") else "->" for relation in REVERSE}


def rendered(
    keys: Sequence[str],
    documents: Sequence[Document],
    sources: Mapping[str, str],
    format: FormatName,
) -> str:
    """Format results. `sources` maps each field that isn't front matter to its selector."""
    if format == "keys":
        return "\n".join(keys)
    if format != "markdown":
        return as_data(list(documents), format)
    pairs = zip(keys, documents, strict=True)
    if "$content" in sources.values():
        return "\n\n".join(_fenced(key, document, sources) for key, document in pairs)
    return "\n".join(
        line for key, document in pairs for line in _index_lines(key, document, sources)
    )


def as_data(data: Any, format: FormatName) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) if format == "json" else to_yaml(data)


def _index_lines(key: str, document: Document, sources: Mapping[str, str]) -> Iterator[str]:
    from kenning.pages.refactor.linking import markdown_link

    title, edges, notes, hits = key, [], [], []
    for name, value in document.items():
        source = sources.get(name)
        if source == "$title":
            title = _inline(value)
        elif source in _ARROWS:
            links = ", ".join(markdown_link(edge["title"], edge["key"]) for edge in value)
            edges += [f" {_ARROWS[source]} {links}"] if links else []
        elif source in ("$blocks", "$matches"):
            hits += value
        elif source != "$key":
            notes.append(f" · {_inline(name)}: {_inline(value)}")
    yield "".join([f"- {markdown_link(title, key)}", *edges, *notes])
    for hit in hits:
        text = hit["text"] or hit.get("target") or hit.get("type", "")
        yield " › ".join([key, *hit["path"], text.replace("\n", " ")])


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_inline, value))
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name}: {_inline(field)}' for name, field in value.items())}}}"
    return " ".join(value.splitlines()) if isinstance(value, str) else json.dumps(value)


def _fenced(key: str, document: Document, sources: Mapping[str, str]) -> str:
    header: Document = {}
    bodies = []
    for name, value in document.items():
        source = sources.get(name)
        if source == "$content":
            bodies.append(value.removesuffix("\n"))
        elif source in _ARROWS:
            edges = [{part: edge[part] for part in edge if edge[part] != []} for edge in value]
            header |= {name: edges} if edges else {}
        elif source != "$key":
            header[name] = value
    text = "\n\n".join(filter(None, [f"---\n{to_yaml(header)}---" if header else "", *bodies]))
    fence = "`" * max(4, 1 + max(map(len, re.findall("`{4,}", text)), default=0))
    return f"{fence}markdown #{key}\n{text}\n{fence}"
