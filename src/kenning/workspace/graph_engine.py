"""Read the `graph.engine` setting. A project's value overrides the global one."""

import os

from kenning.model.records import Literal, NamedTuple
from kenning.workspace.location import Location, global_location
from kenning.workspace.settings_editing import config_path, invalid_config, read_config
from kenning.workspace.workspace import Workspace

NO_ENGINE = "disabled"
ENGINE_SETTINGS = (NO_ENGINE, "grafeo", "surrealdb")


class Setting(NamedTuple):
    setting: str
    origin: Literal["project", "global", "built-in"]


class GraphState(NamedTuple):
    engine: str
    #: An engine's mirror is `pending` until it is next read.
    status: Literal["ready", "pending"]


def graph_engine(location: Location) -> Setting:
    for layer in (location, global_location()):
        if os.path.exists(path := config_path(layer)):
            table = read_config(path).get("graph", {})
            engine = table.get("engine") if isinstance(table, dict) else table
            if engine in ENGINE_SETTINGS and isinstance(table, dict):
                return Setting(str(engine), layer.scope)
            if engine is not None:
                engines = ", ".join(ENGINE_SETTINGS)
                raise invalid_config(path, f"graph.engine must be one of {engines}")
    return Setting(NO_ENGINE, "built-in")


def graph_state(workspace: Workspace) -> GraphState:
    engine = graph_engine(workspace.location).setting
    return GraphState("built-in", "ready") if engine == NO_ENGINE else GraphState(engine, "pending")
