"""`attach`: include a page in the one that a configured action names, such as today's."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from kenning.markdown.editing import Editor, add_to_section
from kenning.model.errors import InvalidError
from kenning.model.settings_schema import Action
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.linking import Linker
from kenning.pages.refactor.templates import TemplateContext, actions_of, find_action
from kenning.pages.rewrites import PageRewrite, apply
from kenning.workspace.workspace import Workspace


class AttachTarget(NamedTuple):
    action: str
    title: str
    key: str


class AttachListResult(NamedTuple):
    actions: list[AttachTarget]


class AttachResult(NamedTuple):
    key: str
    title: str
    creates: list[str]
    updates: list[str]
    removes: list[str]
    dry_run: bool


def _text(result: AttachResult | AttachListResult, *, quiet: bool = False) -> str:
    """What was done, or where a document can be attached.

    Args:
        quiet: Print nothing but warnings.
    """
    if isinstance(result, AttachListResult):
        return "\n".join("\t".join(place) for place in result.actions)
    verb = "Would attach" if result.dry_run else "Attached"
    targets = [] if quiet else sorted(result.creates + result.updates)
    return "\n".join(
        f"{verb} {result.key!r} to {target!r} as [{result.title}]" for target in targets
    )


@operation(
    "attach", "write", text=_text, bare_output=True, adopts=True, effect="adds", served="write"
)
def attach(
    workspace: Workspace,
    *,
    key: Annotated[str | None, CliOption(also=("-k",))] = None,
    to: Annotated[Sequence[str], CliOption(metavar="ACTION")] = (),
    list: bool = False,
    dry_run: bool = False,
) -> AttachResult | AttachListResult:
    """Include a document in the one that an attach action names, which is made if need be.

    Args:
        key: The document.
        to: The action.
        list: Only list the actions, with their titles and targets.
        dry_run: Check and warn, but write nothing.
    """
    pages = PageSet(workspace)
    if list:
        context = TemplateContext(pages, {})
        actions = actions_of(pages, "attach").items()
        return AttachListResult(
            [
                AttachTarget(name, action.title, context.key(action.key_template))
                for name, action in actions
            ]
        )
    if key is None or not to:
        raise InvalidError("invalid_input", "give -k and --to, or else --list")
    key = pages.require(key)
    found = (attachment(pages, key, find_action(pages, "attach", name)) for name in to)
    rewrites = {rewrite.key: rewrite for rewrite in found if rewrite}
    changed = apply(workspace, "attach", key, [*rewrites.values()], dry_run=dry_run)
    return AttachResult(key, pages.title(key), *changed)


def attachment(pages: PageSet, key: str, action: Action) -> PageRewrite | None:
    """Plan the rewrite that includes a page in the action's target. None if it already does."""
    context = TemplateContext(pages, {})
    target = context.key(action.key_template)
    if target == key:
        raise InvalidError("invalid_input", f"{key} can't be attached to itself")
    link = Linker(pages).link(target, key, pages.title(key))
    if not pages.existing([target]):
        return PageRewrite(
            target, context.document(action.document_template, content=link, body=link)
        )
    if any(edge.key == key for edge in pages.edges([target], "includes")[target]):
        return None
    document = pages.blocks(target)
    editor = Editor(document)
    title = next((child for child in document.children if child.type == "header"), document)
    add_to_section(editor, title, link)
    return PageRewrite(target, edited_text(target, editor))
