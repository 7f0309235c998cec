"""Claude Code."""

import os

from kenning.doors.hosts.files import HostFile, SettingsFile, settings_at, skill_files
from kenning.doors.hosts.host import Host, Obstacle
from kenning.doors.hosts.kit import NAME, Kit, Place
from kenning.doors.hosts.parts import Listed, Part, Server, found, grouped_hooks
from kenning.doors.hosts.reader import READING, reader_file

#: These only read, so they needn't ask each time. The host asks about the others as it would.
_ALLOWED = tuple(f"mcp__{NAME}__{tool}" for tool in ("recall", "retrieve", "inbox_list"))


def _folder(place: Place) -> str:
    return place.folder(".claude", moved_by="CLAUDE_CONFIG_DIR")


def _settings(place: Place) -> str:
    return os.path.join(_folder(place), "settings.json")


def _files(place: Place, kit: Kit) -> list[HostFile]:
    allowed = Listed(("permissions", "allow"), (*_ALLOWED, *READING))
    parts: list[Part] = [grouped_hooks(kit), allowed]
    servers = os.path.join(place.moved("CLAUDE_CONFIG_DIR") or place.top, ".claude.json")
    if place.project:
        servers = os.path.join(place.project, ".mcp.json")
        parts.append(Listed(("enabledMcpjsonServers",), (NAME,)))
    return [
        SettingsFile(_settings(place), "json", parts),
        SettingsFile(servers, "json", [Server(("mcpServers",), kit.server())]),
        *skill_files(_folder(place), kit),
        reader_file(_folder(place), kit),
    ]


def _obstacles(place: Place) -> list[Obstacle]:
    return [
        Obstacle(f"{path} turns all hooks off.", "Take disableAllHooks out of it.")
        for path in sorted({_settings(place), _settings(Place(None))})
        if settings_at(path, "json").get("disableAllHooks")
    ]


def _has_plugin() -> bool:
    plugins = found(settings_at(_settings(Place(None)), "json"), ("enabledPlugins",), dict)
    return any(is_on for name, is_on in plugins.items() if name.startswith(f"{NAME}@"))


CLAUDE = Host("Claude Code", _files, _obstacles, _has_plugin)
