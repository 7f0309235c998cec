"""Derive each role's gate policy from a formation's walls, so that files are no way around them."""

from collections.abc import Mapping, Sequence

from kenning.model.gate import READING_COMMANDS, READING_GIT_COMMANDS, GateGrant
from kenning.windows.formations.definitions import TASK, Formation
from kenning.windows.formations.role_briefs import FormationPlan

READING_TOOLS = ("Read", "Grep", "Glob")
WRITING_TOOLS = ("Edit", "Write")
#: The library's agents that make the work itself, although they suggest no tools.
_MAKERS = ("maker", "writer")


def policies_for(
    plan: FormationPlan,
    formation: Formation,
    *,
    paths: Sequence[str],
    commands: Sequence[str],
    material_files: Mapping[str, Sequence[str]],
) -> dict[str, GateGrant]:
    """Give each role its policy. `formation` is the library's, before routing changed an agent.

    A role edits `paths` if it makes the work and no other role is barred from seeing that. It reads
    the project unless something that it must never see may lie there.
    """
    roles = formation.roles
    makers = {
        name
        for name, role in roles.items()
        if "Edit" in plan.tools[name] or (role.agent in _MAKERS and role.tools is None)
    }
    walled_off = {source for role in roles.values() for source in role.never}
    in_files = (formation.materials.keys() - {formation.criterion}) | {TASK}
    policies = {}
    for name, role in roles.items():
        needs_files = name in makers or role.judges or TASK in role.reads
        if role.tools == () or not needs_files or in_files.intersection(role.never):
            policies[name] = GateGrant("", name)
            continue
        hidden = [
            f"!{path}"
            for material, files in material_files.items()
            if material not in role.reads
            for path in files
        ]
        is_writer = name in makers and name not in walled_off
        own = (tool for tool in plan.tools[name] if tool not in WRITING_TOOLS)
        tools = (*own, *READING_TOOLS, "Bash", "TodoWrite")
        policies[name] = GateGrant(
            "",
            name,
            tuple(dict.fromkeys((*tools, *WRITING_TOOLS) if is_writer else tools)),
            (".", *hidden),
            tuple(paths or ["."]) if is_writer else (),
            bash_allow=(*READING_COMMANDS, *(() if hidden else READING_GIT_COMMANDS), *commands),
        )
    return policies
