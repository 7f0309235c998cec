"""`schema validate`: check pages against their bound schemas, or against a schema file."""

import os
from typing import Annotated, Literal, NamedTuple, Unpack

from kenning.markdown.schema_validation import explanation, findings
from kenning.markdown.schema_violations import Violation
from kenning.model.codec import plain
from kenning.operation import CliOption, Path, operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.output_formats import as_data
from kenning.pages.query.selection import Selection, require_named, selected
from kenning.workspace.schema_bindings import bound_names, named_schema, schema_at
from kenning.workspace.workspace import Workspace


class SchemaReport(NamedTuple):
    key: str
    schema: str
    violations: list[Violation]


class SchemaExplanation(NamedTuple):
    key: str
    schema: str
    outline: list[str]


class SchemaValidateResult(NamedTuple):
    #: How many of the selected documents have a schema.
    checked: int
    #: One for each schema that a document breaks.
    reports: list[SchemaReport]
    explanations: list[SchemaExplanation] | None = None


def _text(
    result: SchemaValidateResult,
    *,
    format: Annotated[Literal["text", "json"], CliOption(also=("-f",))] = "text",
) -> str:
    """A line for each violation, and another for its hint.

    Args:
        format: The form of the output.
    """
    if format == "json":
        return as_data(plain(result.explanations or result.reports), format)
    lines = []
    for key, schema, outline in result.explanations or ():
        lines += [f"{key}  [schema: {schema}]", *outline, ""]
    for key, _, violations in result.reports:
        for violation in violations:
            lines.append(violation.line(key))
            if violation.hint:
                lines.append(f"  hint: {' '.join(violation.hint.split())}")
    return "\n".join(lines)


@operation(
    "schema validate",
    "read",
    text=_text,
    fails=lambda result: bool(result.reports),
    bare_output=True,
    adopts=True,
    served="read",
)
def schema_validate(
    workspace: Workspace,
    *,
    schema_file: Annotated[Path | None, CliOption(metavar="FILE")] = None,
    explain: bool = False,
    **selection: Unpack[Selection],
) -> SchemaValidateResult:
    """Check documents against the schemas that are bound to them.

    The exit status is 1 if there are violations, and 2 if a schema can't be used.

    Args:
        schema_file: Check against this schema instead.
        explain: Don't check, but show which entry of the schema each section and block takes.
    """
    pages = PageSet(workspace)
    require_named(pages, selection)
    keys, settings = selected(pages, selection), pages.settings
    if schema_file is None:
        schemas = {name: named_schema(workspace.config_folders, name) for name in settings.schemas}
        governed = {key: names for key in keys if (names := bound_names(settings, key))}
    else:
        name = os.path.splitext(os.path.basename(schema_file))[0]
        schemas = {name: schema_at(workspace.path(schema_file))}
        governed = {key: [name] for key in keys}
    pairs = ((key, name, text) for key, text in pages.texts(governed) for name in governed[key])
    if explain:
        outlines = [
            SchemaExplanation(key, name, explanation(schemas[name], text))
            for key, name, text in pairs
        ]
        return SchemaValidateResult(len(governed), [], outlines)
    reports = [
        SchemaReport(key, name, [finding.violation for finding in found])
        for key, name, text in pairs
        if (found := findings(schemas[name], text))
    ]
    return SchemaValidateResult(len(governed), reports)
