"""`create` and `new`: make a page from a text or from a template."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from kenning.markdown.frontmatter import set_field
from kenning.markdown.yaml_values import for_display
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.settings_schema import Template
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.syntax import QueryNode, Yaml, read_assignment, read_mapping
from kenning.pages.refactor.templates import RESERVED, TemplateContext, is_taken, unused_key
from kenning.pages.rewrites import PageRewrite, apply
from kenning.workspace.workspace import Workspace

Clash = Literal["fail", "skip", "suffix", "override"]
IfExists = Annotated[Clash | None, CliOption(also=("-i",))]
TemplateName = Annotated[str | None, CliOption(metavar="NAME", also=("-t",))]
Edit = Annotated[bool, CliOption(also=("-e",), edits="path")]


def _has_no_template(arguments: Mapping[str, Any]) -> bool:
    return "template" not in arguments


class CreateResult(NamedTuple):
    key: str
    created: bool
    dry_run: bool
    #: Its file, if that was written.
    path: str | None


def _text(result: CreateResult, *, edit: Edit = False) -> str:
    """The path, for a script to use.

    Args:
        edit: Then open the file in $VISUAL or $EDITOR.
    """
    return result.path or (
        f"Would create {result.key!r}" if result.dry_run and result.created else ""
    )


@operation("create", "write", text=_text, bare_output=True, adopts=True, served="write")
def create(
    workspace: Workspace,
    key: str | None = None,
    *,
    content: Annotated[
        str | None, CliOption(also=("-c",), takes_dash=True, piped_if=_has_no_template)
    ] = None,
    template: TemplateName = None,
    variables: Annotated[Sequence[str], CliOption("--var", "NAME=TEXT")] = (),
    vars_yaml: Annotated[Yaml | None, CliOption(metavar="YAML", once=True)] = None,
    vars_json: Annotated[str | None, CliOption(metavar="JSON")] = None,
    set: Annotated[Sequence[str], CliOption(metavar="FIELD=VALUE")] = (),
    if_exists: IfExists = None,
    strict: bool = False,
    dry_run: bool = False,
) -> CreateResult:
    """Make a document from a text or from a template.

    Args:
        key: Its path without .md. A template can derive one.
        content: The whole file, which is written as it is.
        template: The name of a configured template.
        variables: A template variable. It wins over --vars-yaml and --vars-json.
        vars_yaml: Template variables as a YAML mapping.
        vars_json: Template variables as a JSON object.
        set: Set a field of the front matter to a YAML value.
        if_exists: What to do if the key is taken. By default it fails, but a derived key gets a
            suffix. suffix and override are for templates.
        strict: Changes nothing, since a bound schema is always checked.
        dry_run: Check and warn, but write nothing.
    """
    pages = PageSet(workspace)
    if template is not None:
        if content is not None:
            raise _misuse("--content and --template exclude each other; use --var body=TEXT")
        context = TemplateContext(pages, _variables(variables, vars_yaml, vars_json))
        return _from_template(pages, template, context, key, set, if_exists, dry_run)
    if key is None or content is None:
        raise _misuse("give a key and --content, or else --template")
    if variables or vars_yaml or vars_json or if_exists in ("suffix", "override"):
        raise _misuse("variables, and --if-exists suffix or override, need --template")
    return _write(pages, key, content, set, if_exists or "fail", dry_run)


@operation("new", "write", text=_text, bare_output=True, adopts=True, served="write")
def new(
    workspace: Workspace,
    title: str,
    *,
    content: Annotated[
        str | None, CliOption(also=("-c",), takes_dash=True, piped_if=lambda _: True)
    ] = None,
    template: TemplateName = None,
    key: Annotated[str | None, CliOption(also=("-k",))] = None,
    if_exists: IfExists = None,
    dry_run: bool = False,
) -> CreateResult:
    """Make a document with this title, from the default template or another.

    Args:
        title: Its title, from which its key is derived.
        content: What follows the title.
        template: The name of a configured template.
        key: Use this key instead.
        if_exists: What to do if the key is taken. By default it gets a suffix, but -k fails.
        dry_run: Check and warn, but write nothing.
    """
    pages = PageSet(workspace)
    context = TemplateContext(
        pages, {"title": title, "body": content or "", "content": content or ""}
    )
    name = template or pages.settings.workspace.default_template
    return _from_template(pages, name, context, key, (), if_exists, dry_run)


def _misuse(problem: str) -> InvalidError:
    return InvalidError("invalid_input", problem)


def _variables(
    assignments: Sequence[str], yaml: Yaml | None, json_text: str | None
) -> dict[str, object]:
    variables: dict[str, object] = {}
    if yaml is not None:
        node = read_mapping(yaml, "--vars-yaml")
        variables |= {name: for_display(child.value) for name, child in node.entries().items()}
    if json_text is not None:
        try:
            variables |= json.loads(json_text).items()
        except (ValueError, AttributeError, RecursionError):
            raise QueryNode(json_text, "--vars-json").expected("a JSON object") from None
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or not name:
            raise QueryNode(assignment, "--var").expected("NAME=TEXT")
        variables[name] = text
    if reserved := [name for name in RESERVED if name in variables]:
        raise _misuse(f"the variable {reserved[0]} is computed, and can't be given")
    body = variables.get("body", variables.get("content", ""))
    return variables | {"body": body, "content": body}


def _from_template(
    pages: PageSet,
    name: str,
    context: TemplateContext,
    key: str | None,
    fields: Sequence[str],
    if_exists: Clash | None,
    dry_run: bool,
) -> CreateResult:
    templates = {"default": Template(), **pages.settings.templates}
    if name not in templates:
        raise NotFoundError(
            "template_not_found",
            f"there is no template {name!r}",
            hint=f"There are: {', '.join(templates)}.",
        )
    clash = if_exists or ("suffix" if key is None else "fail")
    key = context.key(templates[name].key_template) if key is None else key
    return _write(
        pages, key, context.document(templates[name].document_template), fields, clash, dry_run
    )


def _write(
    pages: PageSet, key: str, text: str, fields: Sequence[str], clash: Clash, dry_run: bool
) -> CreateResult:
    workspace, key = pages.workspace, key.removesuffix(".md")
    for assignment in fields:
        name, node = read_assignment(assignment, "--set")
        text = set_field(text, node.field_path(name), node.value, "the new document")
    if clash == "skip" and is_taken(pages, key):
        return CreateResult(key, False, dry_run, None)
    if clash == "fail" and is_taken(pages, key):
        raise ConflictError(
            "page_exists",
            f"document {key!r} already exists",
            hint="Use `kenning update` to change it, or --if-exists.",
        )
    key = unused_key(pages, key) if clash == "suffix" else key
    apply(workspace, "create", key, [PageRewrite(key, text)], dry_run=dry_run)
    is_written = not dry_run and workspace.caller.changeset is None
    return CreateResult(key, True, dry_run, workspace.folder.path_of(key) if is_written else None)
