"""The skills that ship in the package's plugin folder, and the `prompt` command that prints one."""

from importlib.resources import files
from typing import Literal, NamedTuple

from kenning.operation import operation
from kenning.workspace.workspace import Workspace

SKILLS = tuple(f"kenning-{name}" for name in ("memory", "wiki", "init", "distill", "reflect"))
#: Only `setup --windows` brings its tools, so it is not among the plugin's.
WINDOWS_SKILL = "kenning-windows"


def skill_text(name: str) -> str:
    path = (
        ("windows-skill.md",) if name == WINDOWS_SKILL else ("plugin", "skills", name, "SKILL.md")
    )
    return files(__package__).joinpath(*path).read_text("utf-8")


class PromptResult(NamedTuple):
    text: str


@operation(
    "prompt",
    "setup",
    text=lambda prompt: prompt.text,
    prints_text=True,
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def prompt(
    workspace: Workspace, name: Literal["init", "distill", "reflect", "memory", "wiki", "windows"]
) -> PromptResult:
    """Print a skill's instructions.

    Args:
        name: The skill.
    """
    return PromptResult(skill_text(f"kenning-{name}").partition("\n---\n")[2].lstrip())
