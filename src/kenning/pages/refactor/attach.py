"""`attach`: include a document in another that an action names, such as today's."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from kenning.markdown.editing import Editor, add_to_section
from kenning.model.errors import InvalidError
from kenning.model.settings_schema import Action
from kenning.operation import CliOption, operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.linking import Linker
from kenning.pages.refactor.templates import Filling, actions_of, find_action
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
    return "\n".join(f"{verb} {result.key!r} to {each!r} as [{result.title}]" for each in targets)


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
    library = PageSet(workspace)
    if list:
        filling = Filling(library, {})
        actions = actions_of(library, "attach").items()
        return AttachListResult(
            [
                AttachTarget(name, each.title, filling.key(each.key_template))
                for name, each in actions
            ]
        )
    if key is None or not to:
        raise InvalidError("invalid_input", "give -k and --to, or else --list")
    key = library.require(key)
    found = (attachment(library, key, find_action(library, "attach", name)) for name in to)
    rewrites = {each.key: each for each in found if each}
    changed = apply(workspace, "attach", key, [*rewrites.values()], dry_run=dry_run)
    return AttachResult(key, library.title(key), *changed)


def attachment(library: PageSet, key: str, action: Action) -> PageRewrite | None:
    """None if the target includes it already."""
    filling = Filling(library, {})
    target = filling.key(action.key_template)
    if target == key:
        raise InvalidError("invalid_input", f"{key} can't be attached to itself")
    link = Linker(library).link(target, key, library.title(key))
    if not library.existing([target]):
        return PageRewrite(
            target, filling.document(action.document_template, content=link, body=link)
        )
    if any(edge.key == key for edge in library.edges([target], "includes")[target]):
        return None
    document = library.blocks(target)
    editor = Editor(document)
    title = next((each for each in document.children if each.type == "header"), document)
    add_to_section(editor, title, link)
    return PageRewrite(target, edited_text(target, editor))
