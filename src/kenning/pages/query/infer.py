"""`schema`: infer the fields, types and values that the pages' front matter actually has."""

import re
from collections import Counter, defaultdict
from typing import Annotated, Literal, NamedTuple, Unpack

from kenning.markdown.blocks import table_lines
from kenning.model.codec import plain
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.output_formats import as_data
from kenning.pages.query.selection import Selection, require_named, selected
from kenning.store.fields import every_field
from kenning.workspace.workspace import Workspace

_MOST_VALUES = 100
#: A text of any other form is prose, and not one of a set of choices.
_ENUMERABLE = re.compile(r"[\w./-]+")


class TypeShare(NamedTuple):
    type: str
    count: int  # type: ignore[assignment]
    percentage: float


class FieldCoverage(NamedTuple):
    count: int  # type: ignore[assignment]
    percentage: float


class ValueCount(NamedTuple):
    value: str
    count: int  # type: ignore[assignment]


class InferredField(NamedTuple):
    field: str
    types: list[TypeShare]
    coverage: FieldCoverage
    distinct: int
    values: list[ValueCount]


class SchemaResult(NamedTuple):
    fields: list[InferredField]


def _text(
    result: SchemaResult,
    *,
    format: Annotated[Literal["markdown", "json", "yaml"], CliOption(also=("-f",))] = "markdown",
) -> str:
    """A table, or data.

    Args:
        format: The form of the output.
    """
    if format != "markdown":
        return as_data(plain(result.fields), format)
    header = ["Field", "Types", "Coverage", "Distinct", "Values"]
    rows = [
        [
            " ".join(field.field.split()).replace("|", "\\|"),
            ", ".join(f"{share.type} ({share.percentage:.0f}%)" for share in field.types),
            f"{field.coverage.count} ({field.coverage.percentage:.0f}%)",
            str(field.distinct),
            ", ".join(f"{value} ({count})" for value, count in field.values) or "---",
        ]
        for field in result.fields
    ]
    # The last column can be very wide, so it isn't padded.
    table = [header, ["---"] * len(header), *rows]
    lines = table_lines([row[:-1] for row in table])
    return "\n".join(f"{line} {row[-1]} |" for line, row in zip(lines, table, strict=True))


@operation("schema", "read", text=_text, bare_output=True, adopts=True, served="read")
def schema(
    workspace: Workspace, *, field: str | None = None, **selection: Unpack[Selection]
) -> SchemaResult:
    """List the front matter's fields, with their types, coverage and values.

    `schema validate` checks documents against schemas. `schema set` and `schema show` keep the
    prose that says how the wiki's pages are written.

    Args:
        field: Only this field, and those inside it.
    """
    pages = PageSet(workspace)
    require_named(pages, selection)
    keys = set(selected(pages, selection))
    types: dict[str, Counter[str]] = defaultdict(Counter)
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for key, path, type, text in every_field(pages.view):
        is_wanted = field is None or f"{path}.".startswith(f"{field}.")
        if key in keys and is_wanted and not path.startswith("$"):
            types[path][type] += 1
            if _ENUMERABLE.fullmatch(text):
                values[path][text] += 1
    return SchemaResult(
        [_field(path, types[path], values[path], len(keys)) for path in sorted(types)]
    )


def _field(path: str, types: Counter[str], values: Counter[str], documents: int) -> InferredField:
    total = types.total()
    listed = _commonest(values) if len(values) <= _MOST_VALUES else []
    return InferredField(
        path,
        [TypeShare(type, count, 100 * count / total) for type, count in _commonest(types)],
        FieldCoverage(total, 100 * total / documents),
        len(values),
        [ValueCount(*pair) for pair in listed],
    )


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
