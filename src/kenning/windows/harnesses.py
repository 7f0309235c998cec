"""Create and consult harnesses, which say how roles are verified and what they may call."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import (
    Architecture,
    EvidencePolicy,
    Harness,
    Variable,
    VerificationPolicy,
)
from kenning.operation import CliOption, operation
from kenning.windows.acts import (
    acting,
    check_new,
    check_positive,
    checked_name,
    name_from,
    observing,
)
from kenning.workspace.workspace import Workspace

Commands = Annotated[Sequence[str], CliOption("--command", "NAME=COMMAND")]

_LONGEST_TIMEOUT_SECONDS = 86400


class HarnessCreateResult(NamedTuple):
    harness_id: str
    label: str
    architecture: Architecture
    verification_policy: VerificationPolicy
    evidence_policy: EvidencePolicy
    skills: tuple[str, ...]
    strict_skills: bool
    tool_grants: tuple[str, ...]
    requires_approval: tuple[str, ...]
    #: Their names.
    commands: list[str]
    timeout_seconds: int
    sandbox: str | None
    iteration_budget: int | None


class HarnessCallResult(NamedTuple):
    role: str
    declared: bool
    #: The action needs the host's approval, and has had it.
    gated: bool
    undeclared_calls: int


@operation(
    "window harness create",
    "window",
    effect="adds",
    served="write",
    served_with=(
        *("harness_id", "label", "architecture", "verification_policy"),
        *("evidence_policy", "skills", "strict_skills", "requires_approval"),
        *("tool_grants", "sandbox", "iteration_budget"),
    ),
)
def harness_create(
    workspace: Workspace,
    harness_id: str | None = None,
    *,
    label: str | None = None,
    architecture: Architecture = "maker_checker",
    verification_policy: VerificationPolicy | None = None,
    evidence_policy: EvidencePolicy | None = None,
    commands: Commands = (),
    timeout_seconds: int = 300,
    skills: Annotated[Sequence[str], CliOption("--skill")] = (),
    strict_skills: bool = False,
    requires_approval: Annotated[Sequence[str], CliOption(metavar="GLOB")] = (),
    tool_grants: Annotated[Sequence[str], CliOption("--tool-grant")] = (),
    sandbox: str | None = None,
    iteration_budget: int | None = None,
) -> HarnessCreateResult:
    """Declare how roles are verified, and which commands kenning may run for evidence.

    Args:
        harness_id: The name to give when binding a role. By default, the label or the architecture.
        label: What it is for.
        architecture: Its shape.
        verification_policy: What a passing tick needs. disjoint: a verdict under all five rules.
            attributed: any other role's verdict. declared: nothing, which is the default for solo.
            Success always needs all five.
        evidence_policy: Which passing ticks need evidence. objective: all but those at levels 4
            and 5. By default all if there are commands, and otherwise none.
        commands: Each as NAME=COMMAND. It is run without a shell, in the project's folder.
        timeout_seconds: A command is stopped after this long.
        skills: Those that its roles are expected to call.
        strict_skills: Refuse a call of any other.
        requires_approval: Globs for the actions that the host must approve first.
        tool_grants: For the record, the tools that its roles get. The gate enforces its own list.
        sandbox: For the record, where they run.
        iteration_budget: The most ticks of all its roles together.
    """
    harness_id = harness_id or name_from(label or architecture)
    with observing(workspace, "harness.create") as act:
        act.check_unsealed("add a harness")
        declared = tuple(map(_declared, commands))
        check_consent(workspace, declared)
    with acting(workspace, "harness.create", host_only=True) as act:
        act.check_unsealed("add a harness")
        check_new("harness", harness_id, harness_id in act.partition.harnesses)
        check_positive(iteration_budget=iteration_budget, timeout_seconds=timeout_seconds)
        harness = Harness(
            act.window.id,
            harness_id,
            label or harness_id,
            architecture,
            verification_policy or ("declared" if architecture == "solo" else "disjoint"),
            evidence_policy or ("all" if declared else "none"),
            tuple(skills),
            strict_skills,
            tuple(tool_grants),
            tuple(requires_approval),
            declared,
            min(timeout_seconds, _LONGEST_TIMEOUT_SECONDS),
            sandbox,
            iteration_budget,
        )
        act.put(harness)
        act.detail |= {"harness": harness_id, "commands": list(commands)}
        return profile(harness)


def _declared(text: str) -> Variable:
    from kenning.windows.evidence_commands import words_of

    name, _, command = text.partition("=")
    words_of(command)
    return Variable(checked_name("command", name.strip()), command.strip())


def check_consent(workspace: Workspace, commands: Sequence[Variable]) -> None:
    """Require a person's consent to commands, so that a caller with only tools gains no shell."""
    caller = workspace.caller
    if caller.interface in ("cli", "python"):  # these can run them anyway
        return
    for _, command in commands:
        if command in workspace.settings.windows.commands:
            continue
        question = f"May kenning run `{command}` in this project, to check a role's work?"
        if caller.ask is None or caller.ask(question, ["yes", "no"]) != "yes":
            raise WindowError(
                "policy_violation",
                f"no person has allowed kenning to run `{command}`",
                hint="Ask the user to list it under windows.commands in the settings.",
            )


def profile(harness: Harness) -> HarnessCreateResult:
    return HarnessCreateResult._make(harness[1:])._replace(
        commands=[command.name for command in harness.commands]
    )


@operation("window harness call", "window", served="write")
def harness_call(
    workspace: Workspace,
    *,
    skill_id: str | None = None,
    action: str | None = None,
    approved: bool = False,
    role: str | None = None,
    harness_id: str | None = None,
) -> HarnessCallResult:
    """Check a skill or an action against your harness before you use it, and record that you did.

    Args:
        skill_id: The skill.
        action: The action, such as deploy:staging.
        approved: For the host: approve one call of this action by the role.
        role: The role that the host approves it for.
        harness_id: Refuse the call unless this is the role's harness.
    """
    with acting(workspace, "harness.call") as act:
        caller = act.subject(role) if approved and not act.actor else act.as_role(role)
        harness = act.partition.harness_of(caller) if caller else None
        if caller is None or harness is None or not (action or skill_id):
            message = "it takes a role that has a harness, and a skill or an action"
            raise WindowError("bad_argument", message, hint="The host gives harness_id at binding.")
        if harness_id not in (None, harness.name):
            message = f"role {caller.name} is under harness {harness.name}, not {harness_id!r}"
            raise WindowError("harness_violation", message, hint="Leave out harness_id.")
        doing = action or skill_id or ""
        is_declared = skill_id is None or skill_id in harness.skills
        is_gated = any(fnmatchcase(doing, glob) for glob in harness.requires_approval)
        if not is_declared and harness.strict_skills:
            message = f"harness {harness.name} doesn't declare the skill {skill_id!r}"
            hint = f"Use one of: {', '.join(harness.skills) or 'none'}."
            raise WindowError("harness_violation", message, hint=hint)
        approvals = list(caller.approvals)
        if not act.actor:
            approvals.append(doing)
        elif is_gated and doing in approvals:
            approvals.remove(doing)
        elif is_gated:
            raise WindowError(
                "harness_violation",
                f"{doing} needs the host's approval, which a role can't give itself",
                hint=f'The host calls context_harness_call(role="{caller.name}", action="{doing}",'
                " approved=true).",
            )
        undeclared = caller.undeclared_calls + (not is_declared)
        act.put(caller._replace(approvals=tuple(approvals), undeclared_calls=undeclared))
        act.detail |= {"role": caller.name, "skill": skill_id, "action": action, "gated": is_gated}
        return HarnessCallResult(caller.name, is_declared, is_gated, undeclared)
