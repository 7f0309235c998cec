"""The compact tools, which run a formation from start to finish.

Each calls the window operations that a host or a role would otherwise call one by one, so it has
no walls of its own.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.gate import READING_COMMANDS, READING_GIT_COMMANDS, GateGrant
from kenning.model.windows import Role, TerminalState, Variable
from kenning.operation import CliOption, Words, operation
from kenning.store.windows import events
from kenning.text.fences import CLOSE_WINDOW
from kenning.text.secrets.files import describe_secret_file
from kenning.windows.access import reads_work
from kenning.windows.acts import (
    Act,
    acting,
    check_positive,
    observing,
    recording,
    reusing_files,
    using_handle,
)
from kenning.windows.attestation import evidence_attest
from kenning.windows.formations.binding import bind_plan, recorded_build
from kenning.windows.formations.building import BuildOptions
from kenning.windows.formations.file_access import READING_TOOLS, WRITING_TOOLS, access_for
from kenning.windows.formations.formation_library import open_library
from kenning.windows.formations.progress import START, SUBMIT, Progress, schedule_of
from kenning.windows.formations.role_briefs import Files, Texts, plan_of, supplied
from kenning.windows.formations.routing import route_of
from kenning.windows.gate.gate_settings import observe_gate_mode, observe_gate_policy
from kenning.windows.gate.modes import pinned_mode
from kenning.windows.gate.path_rules import grants, rule_of
from kenning.windows.harnesses import check_consent
from kenning.windows.judged_files import files_made, named
from kenning.windows.judged_lines import content_of
from kenning.windows.lifecycle import check_not_a_role, window_close, window_seal
from kenning.windows.memories import window_propose
from kenning.windows.partition import Partition
from kenning.windows.region_rendering import tagged, window_render
from kenning.windows.regions import region_write
from kenning.windows.ticks import scope_tick, scope_unbind, tick
from kenning.windows.verdicts import is_current, verdict_submit, verdicts_on
from kenning.workspace.workspace import Workspace

_USUAL_FORMATION = "maker-checker"
_TEST = "test"
_MOST_FILES = 30
_MOST_DENIALS = 5
_MOST_QUOTED_CHARACTERS = 40_000
_PROMPT = (
    "You are the {role}. Call kenning's context_window_brief with handle {handle}, and do what it"
    " says."
)


class RolePrompt(NamedTuple):
    role: str
    #: Roles in one step can work at the same time.
    step: int
    #: It holds the role's secret handle.
    prompt: str
    #: What the role may do with the project's files.
    files: Literal["edits", "reads", "none"]


class WindowStartResult(NamedTuple):
    window: str
    formation: str
    #: The host's.
    handle: str
    roles: list[RolePrompt]
    next: str


class WindowBriefResult(NamedTuple):
    text: str


class WindowTurnResult(NamedTuple):
    #: What the role is to do now.
    next: str


class WindowAllowResult(NamedTuple):
    policy: GateGrant


class FinishedWork(NamedTuple):
    role: str
    ended: TerminalState
    output: str
    #: The files that it could write, and that have changed since the start.
    files: str | None = None
    #: What its judges said of the work as it stands.
    verdicts: list[str] | None = None


class WindowFinishResult(NamedTuple):
    #: `unjudged` if the formation has no judge.
    outcome: Literal["success", "failed", "unjudged"]
    work: list[FinishedWork]
    #: Whether the gate saw each verdict come from its judge's own agent.
    attributed: bool
    #: The gate's first denials.
    denied: list[str]
    #: The id of each fact that now waits in the inbox.
    proposals: list[str] | None = None


@operation("window start", "window", effect="adds")
def window_start(
    workspace: Workspace,
    task: Words,
    *,
    formation: str | None = None,
    paths: Annotated[Sequence[str], CliOption("--path")] = (),
    commands: Annotated[Sequence[str], CliOption("--command")] = (),
    test: str | None = None,
    criterion: str | None = None,
    material: Texts = (),
    material_file: Files = (),
    rounds: int = 3,
) -> WindowStartResult:
    """Have a task done and independently checked. Gives a prompt for each role's subagent.

    It routes the task, binds the roles in a new window, has the gate enforce, and seals it.

    Args:
        task: The whole task. Roles see nothing of your conversation.
        formation: Such as maker-checker. By default the task decides.
        paths: Files or folders that the maker may edit. By default, all.
        commands: Commands that roles may run, such as `pytest *`.
        test: A command that kenning runs at the finish, and that must pass.
        criterion: What the judge decides by.
        material: Text that the formation needs, as NAME=TEXT.
        material_file: The same, as NAME=PATH.
        rounds: How often work may be judged.
    """
    check_not_a_role(workspace, START)
    check_positive(rounds=rounds)
    library = open_library(workspace)
    if not task.strip():
        raise WindowError("bad_argument", "the task is empty", hint="Say what is to be done.")
    name, skill, agent = formation, None, None
    if not name:
        route = route_of(task, library.entries, workspace)
        name, skill, agent = route.formation or _USUAL_FORMATION, route.skill, route.agent
    shape = library.find("formation", name, library.entries.formations)
    texts = supplied(workspace, shape, material, material_file, criterion)
    skills = [skill] if skill else []
    plan = plan_of(name, library.entries, task=task, skills=skills, supplied=texts, agent=agent)
    if needs := plan.unfilled:
        wanted = "; ".join(f"{need} ({shape.materials[need].about.rstrip('.')})" for need in needs)
        raise WindowError(
            "bad_argument",
            f"the formation {name} needs: {wanted}",
            hint=f"Give material or material_file, or name a formation such as {_USUAL_FORMATION}.",
            details={"needs": needs},
        )
    tests = [] if test is None else [test]
    if tests and not any(role.judges for role in shape.roles.values()):
        message = f"the formation {name} judges nobody, so no test can decide"
        raise WindowError("bad_argument", message, hint="Leave out test.")
    check_consent(workspace, [Variable(_TEST, command.strip()) for command in tests])
    files: dict[str, list[str]] = {}
    for key, _, path in (argument.partition("=") for argument in material_file):
        files.setdefault(key, []).append(workspace.location.tracked(workspace.path(path)))
    runnable = [*commands, *tests]
    policies, quotable = access_for(
        plan, shape, paths=_from_here(workspace, paths), commands=runnable, material_files=files
    )
    declared = [f"{_TEST}={command}" for command in tests]
    options = BuildOptions(max(rounds, shape.rounds), declared, is_compact=True)
    schedule = schedule_of(shape)
    with using_handle(workspace, None), recorded_build(workspace, START) as act:
        act.detail |= {"formation": name, **schedule}
        if quotable:
            act.detail["quotable"] = {role: list(its) for role, its in quotable.items()}
        built = bind_plan(act, plan, options, None)
        assert built.handle
        with using_handle(workspace, built.handle):
            for policy in policies.values():
                _grant(workspace, policy)
            if pinned_mode() is None:
                observe_gate_mode(workspace, "enforce")
            window_seal(workspace)
    handles = {role.role: role.handle for role in built.roles}
    roles = [
        RolePrompt(
            role, number, _PROMPT.format(role=role, handle=handles[role]), _use(policies[role])
        )
        for number, step in enumerate(schedule["steps"], 1)
        for role in step
    ]
    then = "Step by step, give each prompt unchanged to a fresh subagent. Then finish."
    return WindowStartResult(built.window, name, built.handle, roles, then)


def _from_here(workspace: Workspace, patterns: Sequence[str]) -> list[str]:
    """Turn paths that start at the caller's folder into a policy's, which start at the top."""

    def from_the_top(pattern: str) -> str:
        if not pattern.strip("! ") or "\0" in pattern:
            return pattern  # for the policy to refuse
        name = workspace.location.tracked(workspace.path(pattern.removeprefix("!")))
        name = f"./{name}" if name.startswith(("!", "~")) else name
        return f"!{name}" if pattern.startswith("!") else name

    return list(map(from_the_top, patterns))


def _use(policy: GateGrant) -> Literal["edits", "reads", "none"]:
    if policy.write_paths:
        return "edits"
    return "reads" if policy.read_paths else "none"


def _grant(workspace: Workspace, policy: GateGrant) -> GateGrant:
    fields = policy._asdict()
    del fields["window"]
    return observe_gate_policy(workspace, **fields).policy


@contextmanager
def _turn(workspace: Workspace, type: str, *, needs_files: bool) -> Iterator[tuple[Act, Progress]]:
    """Open a role's act, within which other operations can be called with its handle."""
    with (
        using_handle(workspace, workspace.caller.handle),
        acting(workspace, type, needs_files=lambda act: needs_files and reads_work(act)) as act,
    ):
        role, progress = act.as_role(), Progress(act.partition)
        progress.check_ready(role)
        yield act, progress


@operation("window brief", "window", text=lambda brief: brief.text, prints_text=True, effect="adds")
def window_brief(workspace: Workspace) -> WindowBriefResult:
    """As a role, get your task and all that you may read. Call it first."""
    with _turn(workspace, "window.brief", needs_files=True) as (act, progress):
        text = window_render(workspace).text.removesuffix(f"{CLOSE_WINDOW}\n")
        notes = "".join(_notes(act.partition, act.as_role(), progress))
    return WindowBriefResult(f"{text}{notes}{CLOSE_WINDOW}\n")


def _notes(partition: Partition, role: Role, progress: Progress) -> Iterator[str]:
    """Yield what a rendering lacks: verdicts on the role, the work's files, and its own reach."""
    reads = partition.reach(role).reads
    for verdict in verdicts_on(partition, role):
        said = "PASS" if verdict.passed else "FAIL"
        if reads.keys().isdisjoint(partition.role(verdict.judge).exposes):
            yield tagged(f"{said}: {verdict.reason}", by=verdict.judge, to=role.name)
    policy, files = partition.view.get(GateGrant, role.id), partition.files
    if not (policy and files and (policy.read_paths or policy.write_paths)):
        if role.name in progress.quotable:
            yield from _quoted_files(partition, role, progress)
        yield tagged("You have no files or shell. Work from this text alone.", by="host")
        return
    rules = [rule_of(pattern, files.root) for pattern in policy.read_paths]
    has_files_to_check = False
    for source in progress.sources_of(role):
        its = partition.view.get(GateGrant, source.id)
        made = files_made(partition, source) if its and its.write_paths else []
        if shown := [name for name in made if grants(rules, files.location.on_disk(name))]:
            yield tagged(named(shown, _MOST_FILES), by="kenning", files_changed_by=source.name)
            has_files_to_check = True
    usual = (*READING_COMMANDS, *READING_GIT_COMMANDS)
    commands = [f"`{command}`" for command in policy.bash_allow if command not in usual]
    reach = [
        "Read the changed files themselves" if has_files_to_check else "",
        f"You may read {' '.join(policy.read_paths)}" if policy.read_paths else "",
        f"You may edit {' '.join(policy.write_paths)}" if policy.write_paths else "Edit nothing",
        f"You may run {', '.join(commands)}" if commands else "",
    ]
    whole = (f"{line[:-2]} the project" if line.endswith(" .") else line for line in reach if line)
    yield tagged(". ".join(whole) + ".", by="host")


def _quoted_files(partition: Partition, role: Role, progress: Progress) -> Iterator[str]:
    """Quote the work for a role that can't open it: the files changed, or else those named."""
    if (files := partition.files) is None:
        return
    names: list[str] = []
    for source in progress.sources_of(role):
        if (its := partition.view.get(GateGrant, source.id)) and its.write_paths:
            words = re.split(r"""[\s`'"()<>,;:]+""", partition.output(source))
            said = (word.removeprefix("./").rstrip(".") for word in words)
            names += files_made(partition, source) or (name for name in said if name in files.now)
    rules = [rule_of(pattern, files.root) for pattern in progress.quotable[role.name]]
    room, cut = _MOST_QUOTED_CHARACTERS, []
    for name in dict.fromkeys(names):
        path = files.location.on_disk(name)
        if grants(rules, path) and not describe_secret_file(os.path.basename(path)):
            text = content_of(files, name).decode(errors="replace")
            if shown := text[:room]:
                yield tagged(shown, by="kenning", file=named([name]))
            cut += [name] if shown != text else []
            room -= len(shown)
    if cut:
        yield tagged(f"Too long to show whole: {named(cut)}. Say so.", by="kenning")


@operation("window submit", "window", effect="adds")
def window_submit(
    workspace: Workspace, work: Annotated[str, CliOption(takes_dash=True)]
) -> WindowTurnResult:
    """As a role, publish your work, after your last edit. It replaces what you published before.

    Args:
        work: The work itself or, if it is in files, what you changed. Leave your reasoning out.
    """
    with _turn(workspace, SUBMIT, needs_files=False) as (act, progress):
        partition, role = act.partition, act.as_role()
        if makers := progress.makers_of(role):
            message = (
                f"role {role.name} is the judge of {', '.join(maker.name for maker in makers)}"
            )
            raise WindowError("policy_violation", message, hint="Call context_window_judge.")
        seen = {read.region: read.revision for read in role.seen}
        for name in (name for source in progress.sources_of(role) for name in source.exposes):
            if seen.get(name) != partition.regions[name].revision:
                message = f"role {role.name} hasn't read {name} as it now stands"
                raise WindowError("policy_violation", message, hint="Call context_window_brief.")
        [out] = role.exposes
        published = (out, partition.regions[out].revision)
        others = (other for other in progress.roles if other.name != role.name)
        # Work that another role has read is a finished round. Until then it can be corrected.
        is_read = any(read[:2] == published for other in others for read in other.seen)
        if is_read and partition.entries(out) and scope_tick(workspace).status == "exhausted":
            message = f"role {role.name} has had all of its {role.max_iterations} round(s)"
            raise WindowError("loop_exhausted", message, hint="Stop, and tell the host.")
        region_write(workspace, out, work, mode="replace")
    return WindowTurnResult("Stop now, and change no more files.")


@operation("window judge", "window", effect="adds")
def window_judge(
    workspace: Workspace, verdict: Literal["pass", "fail"], *, reason: str, maker: str | None = None
) -> WindowTurnResult:
    """As a judge, pass or fail the work. A later change to its files voids the verdict.

    Args:
        verdict: Fail what you couldn't verify.
        reason: Your evidence, or what to mend. The maker reads this.
        maker: Whose work, if you judge several.
    """
    with _turn(workspace, "window.judge", needs_files=True) as (act, progress):
        partition, judge = act.partition, act.as_role()
        makers = progress.makers_of(judge)
        names = [role.name for role in makers]
        if not names:
            raise WindowError(
                "harness_violation",
                f"role {judge.name} is nobody's judge, and no role can judge its own work",
                hint="Call context_window_submit, and stop.",
            )
        if (maker is None and names[1:]) or not reason.strip():
            message = "no maker is named" if reason.strip() else "the reason is blank"
            hint = f"Give a reason, and one of: {', '.join(names)}."
            raise WindowError("bad_argument", message, hint=hint)
        maker = maker or names[0]
        verdict_submit(workspace, maker, verdict, reason=reason)
        key = maker if names[1:] else "verdict"
        said = reason if reason.startswith(verdict.upper()) else f"{verdict.upper()}: {reason}"
        region_write(workspace, judge.exposes[0], said, key=key)
        left = [
            role.name
            for role in makers
            if not any(
                given.judge == judge.name and is_current(partition, given)
                for given in verdicts_on(partition, role)
            )
        ]
    return WindowTurnResult(f"Judge {', '.join(left)} too." if left else "Stop now.")


@operation("window allow", "window", effect="adds")
def window_allow(
    workspace: Workspace,
    role: str,
    *,
    read_paths: Sequence[str] = (),
    write_paths: Sequence[str] = (),
    bash_allow: Sequence[str] = (),
    web_hosts: Sequence[str] = (),
    tools: Sequence[str] = (),
) -> WindowAllowResult:
    """As the host, grant a role something that the gate denied it and that the task needs.

    It adds to the role's policy, with the tools that the new grants are used by.

    Args:
        role: The role.
        read_paths: To read.
        write_paths: To edit.
        bash_allow: Commands.
        web_hosts: Hosts.
        tools: Other tools.
    """
    with (
        using_handle(workspace, workspace.caller.handle),
        acting(workspace, "window.allow", host_only=True) as act,
    ):
        policy = act.view.get(GateGrant, act.partition.role(role).id) or GateGrant("", role)
        needed = [
            *tools,
            *(READING_TOOLS if read_paths or write_paths else ()),
            *(WRITING_TOOLS if write_paths else ()),
            *(["Bash"] if bash_allow else ()),
            *(["WebFetch", "WebSearch"] if web_hosts else ()),
        ]
        policy = policy._replace(
            tools=_joined(policy.tools, needed),
            read_paths=_joined(policy.read_paths, _from_here(workspace, read_paths)),
            write_paths=_joined(policy.write_paths, _from_here(workspace, write_paths)),
            bash_allow=_joined(policy.bash_allow, bash_allow),
            web_hosts=_joined(policy.web_hosts, web_hosts),
        )
        return WindowAllowResult(_grant(workspace, policy))


def _joined(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*old, *new]))


@operation("window finish", "window", fails=lambda ended: ended.outcome == "failed", effect="adds")
def window_finish(
    workspace: Workspace, *, stop: bool = False, propose: bool = False, quote: str | None = None
) -> WindowFinishResult:
    """As the host, get the result and close the window. If it isn't done, says whom to dispatch.

    Args:
        stop: End it as it stands, done or not.
        propose: Put the passed output in the inbox, as a fact that cites its lines.
        quote: Propose only these words of it.
    """
    with using_handle(workspace, workspace.caller.handle):
        evidence = _tested(workspace, is_stopped=stop)
        with acting(workspace, "window.finish", host_only=True, needs_files=_has_judges) as act:
            progress = Progress(act.partition)
            endings = progress.endings(is_stopped=stop)
            for name, evidence_id in evidence.items():
                if evidence_id is None:
                    endings[name] = "blocked"
            result = _result(act.partition, progress, endings)
            passed = [name for name, ending in endings.items() if ending == "success"]
            for name in passed:
                # The verdict earns the tick, so the maker isn't dispatched just to ask for it.
                with recording(workspace, act.window.id, "scope.tick", role=name) as ticking:
                    tick(ticking, "Taken by `window finish`.", True, None, evidence.get(name))
            if passed and (propose or quote):
                result = result._replace(proposals=list(_proposed(act, passed, quote)))
            for name, ending in endings.items():
                if act.partition.role(name).is_bound:
                    scope_unbind(workspace, name, terminal_state=ending)
            act.detail["outcome"] = result.outcome
        with reusing_files(act.partition.files):
            window_close(workspace)
    return result


def _has_judges(act: Act) -> bool:
    return not act.actor and any(role.judges for role in act.partition.bound)


def _tested(workspace: Workspace, *, is_stopped: bool) -> dict[str, str | None]:
    """Run the declared test on each passed role's work. Give its evidence, or None if it fails."""
    with observing(workspace, "window.finish") as act:
        harnesses = act.partition.harnesses.values()
        if act.window.status == "closed" or not any(harness.commands for harness in harnesses):
            return {}
        progress = Progress(act.partition)
        endings = progress.endings(is_stopped=is_stopped)
    evidence = {}
    for name in (name for name, ending in endings.items() if ending == "success"):
        ran = evidence_attest(workspace, "command", role=name, command=_TEST)
        evidence[name] = None if ran.exit_code else ran.evidence_id
        if ran.exit_code and not is_stopped:
            with observing(workspace, "window.finish"):
                message = f"the test exited with {ran.exit_code}, which {name} must be told"
                raise progress.refusal(
                    "attestation_violation", message, [name], printed=ran.printed
                )
    return evidence


def _proposed(act: Act, passed: Sequence[str], quote: str | None) -> Iterator[str]:
    outputs = {name: act.partition.output(act.partition.role(name)) for name in passed}
    quoted = [name for name, output in outputs.items() if (quote or "") in output]
    if not quoted:
        raise WindowError(
            "verdict_violation",
            "the quote is not in the output, so the verdict doesn't cover it",
            hint="Copy it exactly.",
            details={"outputs": outputs},
        )
    for name in quoted:
        if proposal := window_propose(act.workspace, name, quote=quote or None).proposal:
            yield proposal.id


def _result(
    partition: Partition, progress: Progress, endings: dict[str, TerminalState]
) -> WindowFinishResult:
    """Report the judged roles' work, or without a judge the work that no later role reads."""
    sources = {source.name for role in progress.roles for source in progress.sources_of(role)}
    judged = [role for role in progress.roles if role.judges]
    work, agents = [], []
    for role in judged or [role for role in progress.roles if role.name not in sources]:
        given = [one for one in verdicts_on(partition, role) if is_current(partition, one)]
        agents += [verdict.agent for verdict in given]
        said = [f"{one.judge}, {'pass' if one.passed else 'fail'}: {one.reason}" for one in given]
        policy = partition.view.get(GateGrant, role.id)
        bound = given[-1].files if given else None
        made = files_made(partition, role, bound) if policy and policy.write_paths else []
        about = (partition.output(role), named(made, _MOST_FILES) or None, said or None)
        work.append(FinishedWork(role.name, endings[role.name], *about))
    calls = events(partition.view, partition.window.id, types=["gate.call"], refused=True)
    denials = (call for call in calls if call.detail.get("denied"))
    denied = dict.fromkeys(f"{call.role or 'host'}: {call.detail['message']}" for call in denials)
    outcome: Literal["success", "failed", "unjudged"] = "unjudged"
    if judged:
        outcome = "success" if progress.has_succeeded(endings.values()) else "failed"
    is_attributed = bool(agents) and all(agents)
    return WindowFinishResult(outcome, work, is_attributed, list(denied)[:_MOST_DENIALS])
