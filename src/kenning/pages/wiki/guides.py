"""`schema show|set` and `purpose show|set`: written guidance for the agents that keep the wiki."""

from typing import Annotated, NamedTuple

from kenning.commit.change import change
from kenning.model.entities import Guide
from kenning.model.limits import check_not_blank
from kenning.operation import CliOption, operation
from kenning.store.guides import GuideName, guide_text
from kenning.workspace.workspace import Workspace

Prose = Annotated[str, CliOption(from_file=True)]


class SchemaGuideResult(NamedTuple):
    schema: str


class PurposeResult(NamedTuple):
    purpose: str


def _text(reply: SchemaGuideResult | PurposeResult) -> str:
    return reply[0]


@operation("schema show", "read", text=_text, served="read")
def schema_show(workspace: Workspace) -> SchemaGuideResult:
    """Show the rules by which pages are written."""
    return SchemaGuideResult(guide_text(workspace.view, "schema"))


@operation("schema set", "write", text=_text, served="write")
def schema_set(workspace: Workspace, text: Prose) -> SchemaGuideResult:
    """Replace the rules by which pages are written.

    Args:
        text: The rules, in Markdown.
    """
    return SchemaGuideResult(_set(workspace, "schema", text))


@operation("purpose show", "read", text=_text, served="read")
def purpose_show(workspace: Workspace) -> PurposeResult:
    """Show what the wiki is for."""
    return PurposeResult(guide_text(workspace.view, "purpose"))


@operation("purpose set", "write", text=_text, served="write")
def purpose_set(workspace: Workspace, text: Prose) -> PurposeResult:
    """Replace what the wiki is for.

    Args:
        text: The purpose, in Markdown.
    """
    return PurposeResult(_set(workspace, "purpose", text))


def _set(workspace: Workspace, name: GuideName, text: str) -> str:
    check_not_blank(f"the {name}", text)
    old = workspace.view.get(Guide, name)
    if old is None or old.text != text:
        workspace.commit(f"{name}_set", name, [change(old, Guide(name, text))])
    return text
