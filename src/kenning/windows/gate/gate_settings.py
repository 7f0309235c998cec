"""Set how strict the gate is, and what a role may do: `observe gate-mode` and `gate-policy`."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from kenning.model.errors import WindowError
from kenning.model.gate import GateGrant, GateMode, GateSetting
from kenning.operation import operation
from kenning.text.globs import GlobError, matches
from kenning.windows.acts import acting, observing
from kenning.windows.gate.confinement import grant_of
from kenning.windows.gate.modes import VARIABLE, mode_of, pinned_mode
from kenning.windows.gate.path_rules import absolute, rule_of
from kenning.windows.gate.tool_calls import host_pattern
from kenning.workspace.workspace import Workspace


class ObserveGateModeResult(NamedTuple):
    mode: GateMode
    #: Whether the environment decides it, whatever the window says.
    pinned: bool


class ObserveGatePolicyResult(NamedTuple):
    policy: GateGrant
    mode: GateMode
    #: Where the policy grants more, or less, than it may seem to.
    advisories: list[str]


@operation("observe gate-mode", "window", effect="adds")
def observe_gate_mode(workspace: Workspace, mode: GateMode | None = None) -> ObserveGateModeResult:
    """Show or set how strictly the gate treats this window's roles.

    Args:
        mode: `enforce` denies what is out of reach, `observe` only records it, and `off` does
            neither. A window starts in `observe`.
    """
    pinned = pinned_mode()
    if mode is None:
        with observing(workspace, "gate.mode") as act:
            return ObserveGateModeResult(mode_of(act.view, act.window.id), pinned is not None)
    with acting(workspace, "gate.mode", host_only=True) as act:
        if pinned not in (None, mode):
            raise WindowError(
                "policy_violation",
                f"{VARIABLE} pins the gate's mode to {pinned}",
                hint="Only whoever started this program can change that.",
            )
        act.put(GateSetting(act.window.id, mode))
        act.detail["mode"] = mode
    return ObserveGateModeResult(mode, pinned is not None)


@operation("observe gate-policy", "window", effect="adds")
def observe_gate_policy(
    workspace: Workspace,
    role: str,
    *,
    tools: Sequence[str] = (),
    read_paths: Sequence[str] = (),
    write_paths: Sequence[str] = (),
    web_hosts: Sequence[str] = (),
    bash_allow: Sequence[str] = (),
    workdir: str = ".",
    note: str = "",
) -> ObserveGatePolicyResult:
    """Say what a role may do outside its window. This replaces the role's whole policy.

    What isn't listed is not granted. kenning's own tools need no grant, only the role's handle.

    Args:
        role: A role that is bound.
        tools: The host's tools, by name or glob, such as Read, Grep, Edit, Bash or mcp__docs__*.
        read_paths: Files, folders or globs that it may read. A leading ! excludes.
        write_paths: Those that it may write, and so read too.
        web_hosts: Hosts that it may reach, such as example.org or *.example.org.
        bash_allow: Commands that it may run, word by word. A last * is any further words.
        workdir: Where the relative paths start. By default, the top of the project.
        note: Why it needs these.
    """
    with acting(workspace, "gate.policy", host_only=True) as act:
        name = act.partition.role(role).name
        hosts = tuple(map(_host, web_hosts))
        lists = (tuple(tools), tuple(read_paths), tuple(write_paths), hosts, tuple(bash_allow))
        policy = GateGrant(act.window.id, name, *lists, workdir, note)
        _check(policy, absolute(workdir, workspace.location.root or workspace.caller.folder))
        act.put(policy)
        act.detail["role"] = name
        mode = mode_of(act.view, act.window.id)
    return ObserveGatePolicyResult(policy, mode, list(_advisories(policy, mode)))


def _host(pattern: str) -> str:
    if (host := host_pattern(pattern)) is None:
        raise WindowError(
            "bad_argument",
            f"{pattern!r} is not a host",
            hint="Give a name such as example.org or *.example.org, with no scheme, port or path.",
        )
    return host


def _check(policy: GateGrant, workdir: str) -> None:
    paths = (*policy.read_paths, *policy.write_paths)
    for pattern in (*paths, *policy.tools, *policy.bash_allow, policy.workdir):
        if not pattern.strip("! ") or "\0" in pattern:
            raise WindowError(
                "bad_argument",
                f"{pattern!r} names no path, tool or command",
                hint="Leave it out. The whole project is `.`",
            )
    try:
        for path in paths:
            matches([rule_of(path, workdir).glob], "")
    except GlobError as error:
        raise WindowError("bad_argument", str(error), hint="The policy is as it was.") from None


def _advisories(policy: GateGrant, mode: GateMode) -> Iterator[str]:
    has_shell = any(fnmatch("Bash", tool) for tool in policy.tools)
    if mode != "enforce":
        yield f"The gate's mode is {mode}, so nothing is denied until it is enforce."
    if not policy.tools and (policy.read_paths or policy.write_paths or policy.web_hosts):
        yield "It grants no tool with which to use those paths or hosts."
    if policy.bash_allow and not has_shell:
        yield "Its commands can't be run until Bash is among its tools."
    if policy.bash_allow and has_shell:
        yield "The gate sees a command's words, but not what the program then opens or runs."
    for pattern in policy.bash_allow:
        if grant_of(pattern) is None:
            yield f"`{pattern}` is not one plain command, so it grants only exactly that line."
