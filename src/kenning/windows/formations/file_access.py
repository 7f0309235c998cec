"""Derive each role's gate policy from a formation's walls, so that files are no way around them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kenning.model.gate import READING_COMMANDS, READING_GIT_COMMANDS, GateGrant
from kenning.windows.formations.definitions import TASK, Formation
from kenning.windows.formations.role_briefs import FormationPlan
from kenning.windows.formations.wording import orders_work

READING_TOOLS = ("Read", "Grep", "Glob")
WRITING_TOOLS = ("Edit", "Write")
#: The library's agents that make the work itself, although they suggest no tools.
_MAKERS = ("maker", "writer")
#: Most of its tasks are audits, which ask for findings and for no change.
_AUDITING_FORMATION = "red-team"


class FileAccess(NamedTuple):
    policies: dict[str, GateGrant]
    #: For each role that has no files but follows a maker: those that its brief may quote.
    quotable: dict[str, tuple[str, ...]]


def access_for(
    plan: FormationPlan,
    formation: Formation,
    *,
    paths: Sequence[str],
    commands: Sequence[str],
    material_files: Mapping[str, Sequence[str]],
) -> FileAccess:
    """Give each role its policy. `formation` is the library's, before routing changed an agent.

    A role reads the project unless something that it must never see may lie there. It edits `paths`
    if it makes the work, no role is barred from that work, and none of its readers from the files.
    """
    roles = formation.roles
    makers = {
        name
        for name, role in roles.items()
        if "Edit" in plan.tools[name] or (role.agent in _MAKERS and role.tools is None)
    }
    in_files = (formation.materials.keys() - {formation.criterion}) | {TASK}
    barred = {
        name
        for name, role in roles.items()
        if role.tools == ()
        or (in_files.intersection(role.never) and "Read" not in (role.tools or ()))
    }
    in_text = {source for role in roles.values() for source in role.never}
    in_text |= {source for name in barred for source in roles[name].sources}
    is_audit = plan.name == _AUDITING_FORMATION and not (paths or orders_work(plan.texts[TASK]))
    access = FileAccess({}, {})
    for name, role in roles.items():
        hidden = [
            f"!{path}"
            for material, files in material_files.items()
            if material not in role.reads
            for path in files
        ]
        needs_files = name in makers or role.judges or TASK in role.reads
        if name in barred or not (needs_files or "Read" in (role.tools or ())):
            access.policies[name] = GateGrant("", name)
            if name not in barred and makers.intersection(role.reads):
                access.quotable[name] = (".", *hidden)
            continue
        is_writer = name in makers and name not in in_text and not is_audit
        own = (tool for tool in plan.tools[name] if tool not in WRITING_TOOLS)
        tools = (*own, *READING_TOOLS, "Bash", "TodoWrite")
        access.policies[name] = GateGrant(
            "",
            name,
            tuple(dict.fromkeys((*tools, *WRITING_TOOLS) if is_writer else tools)),
            (".", *hidden),
            tuple(paths or ["."]) if is_writer else (),
            bash_allow=(*READING_COMMANDS, *(() if hidden else READING_GIT_COMMANDS), *commands),
        )
    return access
