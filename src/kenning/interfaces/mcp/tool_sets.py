"""The sets of MCP tools, and each tool's name, schema and arguments."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from kenning.interfaces.catalog import (
    COMMANDS,
    GROUPS,
    listed_operations,
    operation_named,
    operations_under,
)
from kenning.interfaces.json_requests import arguments_schema, checked_arguments, name_of
from kenning.model.errors import InvalidError
from kenning.operation import Operation

#: The operations that may be tools. One that the catalog doesn't list as a tool is in no set.
OFFERED = frozenset(listed_operations(only_tools=True))

#: Every conversation pays for these schemas, so they are few, and have few arguments.
_EVERYDAY = {
    "recall": "query budget file as_of since until",
    "read": "label page",
    "remember": "text reason rejected quote cite replaces kind",
    "forget": "id",
    "add": "paths",
    "query": "operation document dry_run",
    "page put": "slug body title kind summary sources provenance if_version confirm",
    "inbox list": "limit",
    "inbox review": "",
    "undo": "",
}
#: The set that `setup --windows` registers: all that running a formation takes.
COMPACT = "formations"
_COMPACT = {
    "window start": "task formation paths commands test criterion material material_file rounds",
    "window brief": "",
    "window submit": "work",
    "window judge": "verdict reason maker",
    "window allow": "role read_paths write_paths bash_allow web_hosts tools",
    "window finish": "stop propose quote",
}
_SETS = {
    COMPACT: (),
    "wiki": (
        *("consolidate", "inbox", "page", *GROUPS["Facts and evidence"], *GROUPS["Keeping a wiki"]),
        *("log", "history", "undo", "checkpoint", "retrieve", "timeline"),
    ),
    "docs": (*GROUPS["Querying documents"], *GROUPS["Changing documents"]),
    "windows": (*GROUPS["Context windows"],),
}
#: All that the subagent which distils a conversation may use.
READER_READS = ("session brief", "session read", "recall", "retrieve")
READER_WRITE = "session stage"
#: SCW's names for arguments, which the tools of windows take too.
_SCW_ARGUMENTS = {
    "scw_id": "region",
    "from_scw_id": "from_region",
    "to_scw_id": "to_region",
    "parent_scw_id": "parent",
    "loop_id": "role",
    "parent_loop_id": "parent",
    "loop_a": "role_a",
    "loop_b": "role_b",
    "maker_id": "maker",
    "judge_id": "judge",
}


class Tool(NamedTuple):
    """An operation as an MCP tool. One that `is_whole` has its full description and arguments."""

    operation: Operation[..., Any]
    arguments: tuple[str, ...]
    is_whole: bool = False
    takes_handle: bool = False

    @property
    def takes_changeset(self) -> bool:
        return self.is_whole and self.operation.takes_draft and "changeset" not in self.arguments

    @property
    def name(self) -> str:
        """The tool's name. Windows follow SCW: `window region read` is context_region_read."""
        words = self.operation.name.split()
        if words[0] == "window":
            words = ["context", *(words[1:] if len(words) > 2 or words[1] == "admit" else words)]
        return "_".join(words).replace("-", "_")

    @property
    def schema(self) -> dict[str, Any]:
        schema = arguments_schema(self.operation, self.arguments)
        if self.takes_changeset:
            schema["properties"]["changeset"] = {
                "type": "string",
                "description": "Work in this draft.",
            }
        if self.takes_handle:
            schema["properties"]["handle"] = {
                "type": "string",
                "description": "Your handle, if you are a window's host or role.",
            }
        return schema

    def narrowed_to(self, names: Collection[str]) -> "Tool":
        return self._replace(arguments=tuple(name for name in self.arguments if name in names))

    def handle_in(self, given: Mapping[str, Any]) -> str | None:
        return str(given["handle"]) if self.takes_handle and given.get("handle") else None

    def bind(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
        """Validate a call, and return the operation's arguments and the changeset."""
        given = dict(given)
        if self.takes_handle:
            given.pop("handle", None)
        if "formation" in self.arguments and "loop_id" in given:  # here a loop is no role
            given.setdefault("formation", given.pop("loop_id"))
        if self.operation.mode == "window":
            for theirs, ours in _SCW_ARGUMENTS.items():
                if theirs in given and theirs not in self.arguments and ours not in given:
                    given[ours] = given.pop(theirs)
        changeset = given.pop("changeset", None) if self.takes_changeset else None
        arguments = checked_arguments(self.operation, self.arguments, given)
        for parameter in self.operation.parameters:
            if parameter.tool.default is not None:
                arguments.setdefault(parameter.name, parameter.tool.default)
            if any(name in arguments for name in parameter.tool.forced_by):
                arguments[parameter.name] = True
        return arguments, None if changeset is None else str(changeset)


def tools_in(sets: str) -> dict[str, Tool]:
    """Select the everyday tools and those of each named set. `reader` stands alone."""
    if sets == "reader":
        reader = map(operation_named, (*READER_READS, READER_WRITE))
        return {tool.name: tool for tool in map(_whole, reader)}
    tools = [
        Tool(operation_named(name), tuple(arguments.split()))
        for name, arguments in _EVERYDAY.items()
    ]
    for name in filter(None, map(str.strip, sets.split(","))):
        if name not in (*_SETS, "all", "default"):
            raise InvalidError(
                "invalid_input",
                f"there is no set of tools {name!r}; there are {', '.join(_SETS)} and all"
                ", or else reader alone",
            )
        if name == COMPACT:
            brief = (
                Tool(operation_named(its), tuple(takes.split())) for its, takes in _COMPACT.items()
            )
            tools[len(_EVERYDAY) : len(_EVERYDAY)] = brief  # a whole tool of that name comes later
        for word in COMMANDS if name == "all" else _SETS.get(name, ()):
            operations = operations_under(word).values()
            tools += [_whole(operation) for operation in operations if operation.name in OFFERED]
    of_windows = [tool for tool in tools if tool.operation.mode == "window"]
    all_take_handles = any(tool.is_whole for tool in of_windows)

    def takes_handle(tool: Tool) -> bool:
        """Beside the compact tools alone, only those that a role or a window's host has use for."""
        is_in_window = tool in of_windows and tool.operation.name != "window start"
        return all_take_handles or is_in_window or (bool(of_windows) and tool.operation.for_roles)

    return {tool.name: tool._replace(takes_handle=takes_handle(tool)) for tool in tools}


def sandbox_advice(operation: Operation[..., Any]) -> str | None:
    """Name the tool that does what a command couldn't, if there is one."""
    for tools in ("default", *_SETS, "all"):
        for tool in tools_in(tools).values():
            if tool.operation is operation:
                advice = f"In a sandbox, call kenning's MCP tool `{tool.name}` instead"
                if tools == "default":
                    return f"{advice}."
                return f"{advice}, which `kenning serve --tools {tools}` offers."
    return None


def _whole(operation: Operation[..., Any]) -> Tool:
    names = tuple(
        name_of(parameter)
        for parameter in operation.parameters
        if not parameter.tool.withheld and parameter.name not in operation.writes_with
    )
    return Tool(operation, names, is_whole=True)
