"""`loops menu`: the tools of context windows, at a glance."""

from typing import Literal, NamedTuple

from kenning.operation import operation
from kenning.workspace.workspace import Workspace

Section = Literal["context", "observe", "loops"]


class MenuItem(NamedTuple):
    tool: str
    command: str
    summary: str


class LoopsMenuResult(NamedTuple):
    tools: list[MenuItem]


def _text(menu: LoopsMenuResult) -> str:
    width = max(len(item.tool) for item in menu.tools)
    return "\n".join(f"{item.tool:{width}}  {item.summary}" for item in menu.tools)


@operation(
    "loops menu",
    "setup",
    text=_text,
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_menu(workspace: Workspace, section: Section | None = None) -> LoopsMenuResult:
    """List the tools of context windows, each with its command and what it does.

    Args:
        section: Only the tools whose names start with this.
    """
    from kenning.interfaces.mcp.tool_sets import tools_in

    everyday = tools_in("")
    return LoopsMenuResult(
        [
            MenuItem(name, f"kenning {tool.operation.name}", tool.operation.summary)
            for name, tool in tools_in("windows").items()
            if name not in everyday and name.startswith(section or "")
        ]
    )
