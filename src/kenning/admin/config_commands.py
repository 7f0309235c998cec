"""`config`: show, set and unset settings."""

from typing import Annotated, Any, Final, NamedTuple

from kenning.admin.job_store import Work
from kenning.admin.jobs import start
from kenning.mirrors.engines.engine_mirror import EngineMirror
from kenning.model.errors import ConflictError, InvalidError, RefusedError
from kenning.model.settings_schema import GLOBAL_TABLES
from kenning.operation import CliOption, operation
from kenning.workspace.graph_engine import ENGINE_SETTINGS, NO_ENGINE, Setting, graph_engine
from kenning.workspace.settings import ignored_settings, layered_table, read_value
from kenning.workspace.settings_editing import config_path, private_config_path, write_settings
from kenning.workspace.sync_links import shares_automatically
from kenning.workspace.workspace import Workspace

_INHERIT = "inherit"
#: lwc words this code differently for `config` than for its other commands.
_DRAFT_ERROR: Final = "changeset_command_not_supported"


class ConfigResult(NamedTuple):
    path: str
    graph: Setting
    #: What the config files say, laid over each other. The rest have their defaults.
    settings: dict[str, Any]
    work: Work | None = None
    #: The file that has the settings which no file in the work tree may make.
    private_path: str | None = None
    #: What such files set, and that is ignored.
    ignored: list[str] | None = None


@operation("config show", "read", takes_draft=False, draft_error=_DRAFT_ERROR)
def config_show(workspace: Workspace) -> ConfigResult:
    """Show what the config files set. Every other setting has its default."""
    return _config(workspace)


@operation(
    "config set", "batched", takes_draft=False, draft_error=_DRAFT_ERROR, bypasses_review=True
)
def config_set(
    workspace: Workspace,
    name: str | None = None,
    value: str | None = None,
    *,
    graph: Annotated[str | None, CliOption(metavar="ENGINE")] = None,
) -> ConfigResult:
    """Change a setting of this store on this machine.

    Args:
        name: The setting, such as admission.mode.
        value: Its value. Text needs no quotes.
        graph: The engine that mirrors the graph for `graph query`: grafeo, surrealdb, disabled,
            or inherit for the global store's choice. Setting one builds its mirror afresh.
    """
    if name == "graph.engine":
        graph = value
    elif name is not None and value is not None:
        workspace.database.check_writable()
        if name.partition(".")[0] in GLOBAL_TABLES and workspace.location.scope != "global":
            raise InvalidError(
                "scope_not_supported",
                f"{name} is read only from the global store, since a project's may be cloned",
                hint="Add --scope global.",
            )
        _check_may_change(workspace, name)
        write_settings(workspace.location, {name: read_value(name, value)})
    if graph is None:
        if name is None or value is None:
            raise InvalidError("invalid_input", "give a setting and its value, or --graph")
        return _config(workspace)
    if graph not in (*ENGINE_SETTINGS, _INHERIT):
        choices = ", ".join((*ENGINE_SETTINGS, _INHERIT))
        raise InvalidError(
            "invalid_graph_engine", f"the engine must be one of {choices}, not {graph!r}"
        )
    workspace.database.check_writable()
    if graph in (NO_ENGINE, _INHERIT):
        write_settings(workspace.location, {"graph.engine": None if graph == _INHERIT else graph})
        return _config(workspace)
    EngineMirror(graph, workspace.location.folder, workspace.live).discard()
    write_settings(workspace.location, {"graph.engine": graph})
    try:
        return _config(workspace)._replace(work=start(workspace, "graph-project"))
    except ConflictError as error:
        workspace.warnings.append(
            f"{error.message}, so the mirror will be built when it is first read"
        )
        return _config(workspace)


@operation(
    "config unset", "batched", takes_draft=False, draft_error=_DRAFT_ERROR, bypasses_review=True
)
def config_unset(
    workspace: Workspace, name: str | None = None, *, graph: bool = False
) -> ConfigResult:
    """Go back to the global store's setting, or to the default.

    Args:
        name: The setting, such as admission.mode.
        graph: The graph engine.
    """
    if not graph and name is None:
        raise InvalidError("invalid_input", "name a setting to unset, or give --graph")
    workspace.database.check_writable()
    names = [name or "graph.engine"]
    _check_may_change(workspace, names[0])
    if graph:
        names.append("graph.engine")
    write_settings(workspace.location, dict.fromkeys(names))
    return _config(workspace)


def _check_may_change(workspace: Workspace, name: str) -> None:
    is_guarded = name.partition(".")[0] == "sharing" and workspace.caller.actor != "person"
    if is_guarded and shares_automatically(workspace.location):
        raise RefusedError(
            "confirmation_required",
            f"sync is automatic, so only a person can change {name}",
            hint="Ask the user to run this in a terminal of their own.",
        )


def _config(workspace: Workspace) -> ConfigResult:
    location = workspace.location
    notes = workspace.folder.path if workspace.adopted else None
    folders = workspace.config_folders
    ignored = [name for folder in folders for name in ignored_settings(location, folder, notes)]
    return ConfigResult(
        config_path(location),
        graph_engine(location),
        layered_table(location, notes),
        private_path=private_config_path(location),
        ignored=ignored or None,
    )
