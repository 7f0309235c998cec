"""The `setup` command: create the store, and register kenning with hosts or remove it."""

import shutil
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.admin.init import init
from kenning.admin.models import offer_default_model, planned_download
from kenning.interfaces.agents.hosts import HOSTS, TWICE, Host, has_windows
from kenning.interfaces.agents.registration import (
    NAME,
    Program,
    SettingsScope,
    memory_kit,
    named_program,
    this_program,
    with_windows,
)
from kenning.interfaces.agents.settings_edits import FileChange, apply_edits, plan_edits
from kenning.interfaces.agents.settings_files import HostFile
from kenning.interfaces.gate.gate_events import EVENTS
from kenning.interfaces.hooks.host_events import Host as HostName
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.model.codec import plain
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.progress import unwatched
from kenning.operation import CliOption, operation
from kenning.sharing.offer import offer_team_memory
from kenning.sources.capture.backfill import backfill as run_backfill
from kenning.workspace.workspace import Workspace


class SetupResult(NamedTuple):
    #: The host that was named, if one was.
    host: HostName | None
    dry_run: bool
    removed: bool
    changes: list[FileChange]
    #: Whether a person has seen the changes, and said yes.
    confirmed: bool = False
    store: str | None = None
    #: How many turns of earlier conversations were added, if that was asked for.
    backfilled: int | None = None
    #: What is left for the user to do or to know.
    notes: Sequence[str] = ()
    #: The hosts that this run is about: the one named, or those that were found and not declined.
    hosts: Sequence[HostName] = ()
    #: The model by which recall searches by meaning, if there is one.
    model: str | None = None


def _described(changes: Sequence[FileChange]) -> str:
    return "\n".join(
        f"{change.action} {change.path}" + (f"\n{change.diff}\n" if change.diff else "")
        for change in changes
    )


def _text(result: SetupResult) -> str:
    title = ", ".join(HOSTS[name].title for name in result.hosts)
    outcome = f"{title} is set up. Its memory here is in {result.store}"
    if len(result.hosts) > 1:
        outcome = f"These are set up: {title}. Their memory here is in {result.store}"
    if result.dry_run:
        outcome = "Nothing was changed." if result.changes else "There is nothing to change."
    elif result.removed:
        outcome = f"kenning is not in these settings of {title}. Every store is as it was."
    lines = ["" if result.confirmed else _described(result.changes), outcome]
    if result.backfilled is not None:
        lines.append(f"Turns added from earlier conversations and commits: {result.backfilled:,}")
    return "\n".join(filter(None, [*lines, *result.notes]))


@operation("setup", "setup", text=_text, is_located=False, takes_draft=False, runs_on_client=True)
def setup(
    workspace: Workspace,
    host: HostName | None = None,
    *,
    project: bool = False,
    tools: Annotated[str, CliOption(metavar="SETS")] = "",
    windows: bool = False,
    command: str | None = None,
    backfill: bool = False,
    no_model: bool = False,
    remove: bool = False,
    dry_run: bool = False,
    yes: Annotated[bool, CliOption(also=("-y",))] = False,
) -> SetupResult:
    """Give an agent this memory: make the store, and register the MCP server, hooks and skills.

    It shows its changes and asks first. All else in the host's settings stays byte for byte.

    Args:
        host: The program that runs the agent. By default, each one that is installed is offered.
        project: Change this project's settings, in place of your own, which hold in every project.
        tools: Tools beyond the everyday ones, as `serve --tools` takes them.
        windows: Also register the compact tools of context windows, their gate and their skill.
            They stay until `--remove`.
        command: What the host is to run, such as `uvx kenning`. By default, this program by its
            whole path, or with `--project` the `kenning` on each person's PATH.
        backfill: Also add this project's earlier conversations, without asking.
        no_model: Don't download the model for search by meaning, which is 24 MB.
        remove: Take out what was registered. The store stays.
        dry_run: Only show the changes.
        yes: Don't ask anything: make the changes, and download the model.
    """
    tools_in(tools)
    place = _settings_scope(workspace, project)
    if command is None and project:
        command = NAME  # a team commits these files, so they hold no path of this machine
    program = this_program() if command is None else named_program(command)
    if host and windows and host not in EVENTS:
        raise InvalidError("invalid_input", f"there is no gate for {HOSTS[host].title}")
    offered = {
        name: _files(name, place, program, tools, windows=remove or (windows and name in EVENTS))
        for name in ([host] if host else list(HOSTS) if remove else _installed_hosts())
    }
    planned = {
        name: [edit.shown for edit in plan_edits(files, place, remove=remove)]
        for name, files in offered.items()
    }
    must_ask = any(planned.values()) and not yes and not dry_run
    if must_ask:
        planned = _accepted(workspace, planned)
    changes = [change for of_host in planned.values() for change in of_host]
    result = SetupResult(host, dry_run, remove, changes, confirmed=must_ask, hosts=list(planned))
    if dry_run:
        is_offered = not (remove or no_model or workspace.server)
        return result._replace(notes=planned_download(workspace) if is_offered else ())
    files = [file for name in planned for file in offered[name]]
    if workspace.server:
        store = workspace.address if remove else workspace.server.describe()
    elif not remove:
        caller = workspace.caller
        workspace.caller = caller._replace(ask=None) if yes else caller
        init(workspace)
        workspace.caller = caller
    # A host that is running may have written its settings while the person was reading.
    apply_edits(plan_edits(files, place, remove=remove), remove=remove)
    if remove:
        return result
    root = workspace.location.root
    notes = [note for name in planned for note in _notes(HOSTS[name], place, root, planned[name])]
    if shutil.which(NAME) is None:
        users = "The hooks, server and skills" if command == NAME else "The skills"
        notes.append(
            f"{users} run `kenning`, which is not on your PATH. `uv tool install` adds it."
        )
    if workspace.server:
        notes.append("Start the host with KENNING_URL and KENNING_TOKEN in its environment.")
        turns = run_backfill.function(workspace).turns if backfill else None
        return result._replace(store=store, backfilled=turns, notes=notes)
    if not no_model:
        model, note = offer_default_model(workspace, yes=yes)
        result = result._replace(model=model)
        notes += filter(None, [note])
    is_project = workspace.location.scope == "project"
    is_wanted = backfill or (is_project and not yes and _wants_backfill(workspace))
    turns = run_backfill(workspace).turns if is_wanted else None
    if not is_project:
        notes.append("This is no project, so nothing is captured here. Run `kenning init` in each.")
    if is_project and turns is None:
        notes.append("`kenning backfill` adds this project's earlier conversations.")
    if is_project:
        notes += filter(None, [offer_team_memory(workspace, may_ask=False)])
    if is_project and not project:
        notes.append("`kenning init` gives any other project a memory of its own.")
    return result._replace(
        store=workspace.location.folder, backfilled=turns, notes=list(dict.fromkeys(notes))
    )


def _settings_scope(workspace: Workspace, is_projects: bool) -> SettingsScope:
    if is_projects and workspace.location.root is None:
        raise InvalidError(
            "scope_not_supported",
            "--project needs a project, and this is the global store",
            hint="Run it in the project's folder.",
        )
    return SettingsScope(workspace.location.root if is_projects else None)


def _installed_hosts() -> list[HostName]:
    """Find the user's hosts, but for those that have kenning as a plugin."""
    names = [name for name, host in HOSTS.items() if host.is_installed and not host.has_plugin()]
    if not names:
        raise InvalidError(
            "invalid_input",
            "no host was found that needs setting up",
            hint=f"Name one of {', '.join(HOSTS)}.",
        )
    return names


def _files(
    name: HostName, place: SettingsScope, program: Program, tools: str, *, windows: bool
) -> Sequence[HostFile]:
    kit = memory_kit(name, program, tools)
    if windows or has_windows(name, place):
        kit = with_windows(kit, name, place)
    return HOSTS[name].files(place, kit)


def _accepted(
    workspace: Workspace, planned: dict[HostName, list[FileChange]]
) -> dict[HostName, list[FileChange]]:
    """Ask about each host's changes, and leave out the hosts that the person declines."""
    if (ask := workspace.caller.ask) is None:
        raise RefusedError(
            "confirmation_required",
            "setup changes the host's settings, and there is no terminal at which to ask",
            hint="See the changes with --dry-run, and make them with --yes.",
            details={
                "changes": plain([change for changes in planned.values() for change in changes])
            },
        )
    accepted = {}
    for name, changes in planned.items():
        question = f"{_described(changes)}\n\nMake these changes for {HOSTS[name].title}?"
        if not changes or ask(question, ("yes", "no")) == "yes":
            accepted[name] = changes
    if not any(accepted.values()):
        raise RefusedError("confirmation_required", "you said no, so nothing was changed")
    return accepted


def _wants_backfill(workspace: Workspace) -> bool:
    if (ask := workspace.caller.ask) is None:
        return False
    # A progress bar would stay, and hide the question.
    with Workspace(workspace.caller._replace(progress=unwatched)) as quiet:
        turns = run_backfill(quiet, dry_run=True).turns
    question = f"Add this project's earlier conversations and commits? Turns: {turns:,}."
    return turns > 0 and ask(question, ("yes", "no")) == "yes"


def _notes(
    host: Host, place: SettingsScope, root: str | None, changes: Sequence[FileChange]
) -> Iterator[str]:
    obstacles = [*host.obstacles(place), *(host.folder_obstacles(root) if root else ())]
    if host.approval and changes:
        obstacles.append(host.approval)
    if host.has_plugin():
        obstacles.append(TWICE)
    yield from (f"{obstacle.problem} {obstacle.remedy}" for obstacle in obstacles)
