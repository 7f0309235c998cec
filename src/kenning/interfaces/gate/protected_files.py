"""List the files through which a role could bypass the gate: stores, transcripts, settings."""

import os

from kenning.windows.gate.path_rules import ProtectedPaths
from kenning.workspace.location import Location, global_location

#: Each host's folder under HOME, the variable that overrides it, and its transcripts folder.
_TRANSCRIPTS = (
    (".claude", "CLAUDE_CONFIG_DIR", "projects"),
    (".codex", "CODEX_HOME", "sessions"),
    (".gemini", "", "tmp"),
    (".cursor", "", "projects"),
    (".local/share", "XDG_DATA_HOME", "opencode"),
)
_IN_A_HOSTS_FOLDER = ("settings.json", "hooks.json", "mcp.json", "config.toml", "plugins")
_USERS_SETTINGS = (".claude.json", ".config/opencode")
_PROJECTS_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    ".codex",
    ".gemini",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
)


def protected_paths(location: Location) -> ProtectedPaths:
    home = os.path.expanduser("~")
    root = location.root or os.path.dirname(location.folder)
    unreadable = [location.shared, location.folder, global_location().folder]
    unwritable = [os.path.join(home, name) for name in _USERS_SETTINGS]
    unwritable += [os.path.join(root, name) for name in _PROJECTS_SETTINGS]
    for name, variable, inside in _TRANSCRIPTS:
        folder = os.environ.get(variable) or os.path.join(home, name)
        unreadable.append(os.path.join(folder, inside))
        unwritable += [os.path.join(folder, file) for file in _IN_A_HOSTS_FOLDER]
    return ProtectedPaths(root, tuple(unreadable), tuple(unwritable))
