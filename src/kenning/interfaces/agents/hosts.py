"""The supported hosts: which of their files `setup` edits, and what can keep that from working."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from kenning.interfaces.agents.plugin_manifests import FOLDER
from kenning.interfaces.agents.reader import READING, reader_file
from kenning.interfaces.agents.registration import (
    NAME,
    STORE_VARIABLES,
    Kit,
    SettingsScope,
    is_our_hook,
    named_program,
)
from kenning.interfaces.agents.settings_entries import (
    HooksEntry,
    ListEntry,
    Part,
    ServerEntry,
    Settings,
    found,
    grouped_hooks,
)
from kenning.interfaces.agents.settings_files import (
    HostFile,
    OwnFile,
    SettingsFile,
    settings_at,
    skill_files,
    text_at,
)
from kenning.interfaces.agents.skills import WINDOWS_SKILL
from kenning.interfaces.hooks.host_events import Host as HostName
from kenning.model.codec import dig
from kenning.workspace.location import is_inside

#: Read-only tools that Claude Code may call without asking. It asks about the others as usual.
_ALLOWED = tuple(f"mcp__{NAME}__{tool}" for tool in ("recall", "read", "retrieve", "inbox_list"))
#: These change only a window, or the inbox. It still asks before a role's reach is widened.
_ALLOWED_IN_WINDOWS = tuple(
    f"mcp__{NAME}__context_window_{tool}"
    for tool in ("start", "brief", "submit", "judge", "finish")
)
#: Codex starts a turn without the tools of any server that takes over a second, as the MCP SDK
#: does to import. It would wait for one that is `required`, but then wouldn't run without it.
CODEX_STARTUP_GRACE = "mcp_optional_startup_grace_ms = 10000  # added by kenning setup"
_PLUGIN_HOOKS = "hooks/codex.json"
_CHOICES_MARK = "\nconst registered = "


class Obstacle(NamedTuple):
    """A setting or state of the user's that keeps a registration from working."""

    problem: str
    remedy: str


TWICE = Obstacle(
    "kenning's plugin is installed too, so every hook runs twice.",
    "Uninstall the plugin, or run `kenning setup` with --remove.",
)


class Host(NamedTuple):
    title: str
    #: The names of its programs.
    programs: tuple[str, ...]
    #: The folders that it makes for a user's settings.
    folders: Callable[[SettingsScope], Sequence[str]]
    files: Callable[[SettingsScope, Kit], Sequence[HostFile]]
    obstacles: Callable[[SettingsScope], Sequence[Obstacle]] = lambda _: ()
    #: Whether the user has installed kenning as a plugin.
    has_plugin: Callable[[], bool] = lambda: False
    #: An approval that only the user can give, each time that the registration changes.
    approval: Obstacle | None = None
    #: What keeps even the user's own registration from working in a project's folder.
    folder_obstacles: Callable[[str], Sequence[Obstacle]] = lambda _: ()

    @property
    def is_installed(self) -> bool:
        folders = self.folders(SettingsScope(None))
        return any(map(shutil.which, self.programs)) or any(map(os.path.isdir, folders))


def _claude_folder(place: SettingsScope) -> str:
    return place.folder(".claude", moved_by="CLAUDE_CONFIG_DIR")


def _claude_settings(place: SettingsScope) -> str:
    return os.path.join(_claude_folder(place), "settings.json")


def _claude_files(place: SettingsScope, kit: Kit) -> list[HostFile]:
    of_windows = _ALLOWED_IN_WINDOWS if WINDOWS_SKILL in kit.skills else ()
    allowed = ListEntry(("permissions", "allow"), (*_ALLOWED, *READING, *of_windows))
    parts: list[Part] = [grouped_hooks(kit), allowed]
    servers = os.path.join(place.moved("CLAUDE_CONFIG_DIR") or place.top, ".claude.json")
    if place.project:
        servers = os.path.join(place.project, ".mcp.json")
        parts.append(ListEntry(("enabledMcpjsonServers",), (NAME,)))
    return [
        SettingsFile(_claude_settings(place), "json", parts),
        SettingsFile(servers, "json", [ServerEntry(("mcpServers",), kit.server())]),
        *skill_files(_claude_folder(place), kit),
        reader_file(_claude_folder(place), kit),
    ]


def _claude_obstacles(place: SettingsScope) -> list[Obstacle]:
    return [
        Obstacle(f"{path} turns all hooks off.", "Take disableAllHooks out of it.")
        for path in sorted({_claude_settings(place), _claude_settings(SettingsScope(None))})
        if settings_at(path, "json").get("disableAllHooks")
    ]


def _claude_has_plugin() -> bool:
    plugins = found(
        settings_at(_claude_settings(SettingsScope(None)), "json"), ("enabledPlugins",), dict
    )
    return any(is_on for name, is_on in plugins.items() if name.startswith(f"{NAME}@"))


_UNTRUSTED = Obstacle(
    "Codex skips a hook, silently, until you trust it, and again once its command changes.",
    "Start Codex, type /hooks, and approve kenning's.",
)
_TURNED_OFF = Obstacle(
    "One of kenning's hooks is turned off in Codex.", "Start Codex, type /hooks, and turn it on."
)


def _codex_path(place: SettingsScope, name: str) -> str:
    return os.path.join(place.folder(".codex", moved_by="CODEX_HOME"), name)


def _codex_files(place: SettingsScope, kit: Kit) -> list[HostFile]:
    passed_on = {"env_vars": [*STORE_VARIABLES, "KENNING_HOME"]}
    server = ServerEntry(("mcp_servers",), kit.server(), passed_on)
    return [
        SettingsFile(_codex_path(place, "hooks.json"), "json", [grouped_hooks(kit)]),
        SettingsFile(_codex_path(place, "config.toml"), "toml", [server], line=CODEX_STARTUP_GRACE),
        *skill_files(place.folder(".agents"), kit),
    ]


def _codex_user_table(*keys: str) -> Any:
    return found(settings_at(_codex_path(SettingsScope(None), "config.toml"), "toml"), keys, dict)


def _codex_obstacles(place: SettingsScope) -> list[Obstacle]:
    obstacles = []
    if _codex_user_table("features").get("hooks") is False:
        path = _codex_path(SettingsScope(None), "config.toml")
        obstacles.append(Obstacle(f"{path} turns all hooks off.", "Take out features.hooks."))
    if (
        place.project
        and _codex_user_table("projects", place.project).get("trust_level") != "trusted"
    ):
        obstacles.append(
            Obstacle(
                "Codex reads a project's settings only if it trusts the project.",
                "Start Codex here, and say that you do.",
            )
        )
    path = _codex_path(place, "hooks.json")
    states = _codex_hook_states(path, settings_at(path, "json"))
    for plugin in _codex_plugins():
        shipped = settings_at(os.path.join(FOLDER, _PLUGIN_HOOKS), "json")
        states += _codex_hook_states(f"{plugin}:{_PLUGIN_HOOKS}", shipped)
    if any(state.get("enabled") is False for state in states):
        obstacles.append(_TURNED_OFF)
    if any("trusted_hash" not in state for state in states):
        obstacles.append(_UNTRUSTED)
    return obstacles


def _codex_hook_states(origin: str, settings: Settings) -> list[Settings]:
    """Return Codex's trust records of our hooks, which it keys by file, event and position."""
    names = [
        f"{origin}:{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{position}:0"
        for event in found(settings, ("hooks",), dict)
        for position, group in enumerate(found(settings, ("hooks", event), list))
        for handler in found(group, ("hooks",), list)[:1]
        if is_our_hook(found(handler, ("command",), str))
    ]
    return [_codex_user_table("hooks", "state", name) for name in names]


def _codex_plugins() -> list[str]:
    names = [name for name in _codex_user_table("plugins") if name.startswith(f"{NAME}@")]
    return [name for name in names if _codex_user_table("plugins", name).get("enabled", True)]


def _flat_hooks(kit: Kit, **fields: str) -> HooksEntry:
    """Build the hooks as Cursor and Copilot list them, each handler with its own matcher."""
    entries: dict[str, list[Settings]] = {}
    for hook in kit.hooks:
        handler = {"command": kit.command(hook), "timeout": hook.seconds}
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        handler |= {"failClosed": True} if hook.fails_closed else {}
        entries.setdefault(hook.event, []).append({**fields, **handler, **matcher})
    return HooksEntry(entries)


def _cursor_files(place: SettingsScope, kit: Kit) -> list[HostFile]:
    folder = place.folder(".cursor")
    # The editor doesn't start a server in the project's folder.
    server = ServerEntry(("mcpServers",), kit.server("--project", "${workspaceFolder}"))
    return [
        SettingsFile(
            os.path.join(folder, "hooks.json"), "jsonc", [_flat_hooks(kit)], {"version": 1}
        ),
        SettingsFile(os.path.join(folder, "mcp.json"), "jsonc", [server]),
        *skill_files(folder, kit),
    ]


def _gemini_folder(place: SettingsScope) -> str:
    return os.path.join(place.moved("GEMINI_CLI_HOME") or place.top, ".gemini")


def _gemini_files(place: SettingsScope, kit: Kit) -> list[HostFile]:
    folder = _gemini_folder(place)
    # It withholds what looks like a secret, unless the server's entry names the variable.
    passed_on = {"env": {name: f"${name}" for name in STORE_VARIABLES}}
    parts: list[Part] = [
        grouped_hooks(kit, ticks_per_second=1000),
        ServerEntry(("mcpServers",), kit.server(), passed_on),
    ]
    return [
        SettingsFile(os.path.join(folder, "settings.json"), "json with comments", parts),
        *skill_files(folder, kit),
    ]


def _gemini_setting(place: SettingsScope, *keys: str) -> Any:
    path = os.path.join(_gemini_folder(place), "settings.json")
    return dig(settings_at(path, "json with comments"), *keys)


def _gemini_obstacles(place: SettingsScope) -> list[Obstacle]:
    return [
        Obstacle(
            f"The settings in {_gemini_folder(scope)} turn all hooks off.",
            "Take out hooksConfig.enabled.",
        )
        for scope in dict.fromkeys([place, SettingsScope(None)])
        if _gemini_setting(scope, "hooksConfig", "enabled") is False
    ]


def _gemini_trusts(folder: str) -> bool:
    """Decide as Gemini CLI does: of the rules that cover the folder, the longest holds."""
    user = SettingsScope(None)
    if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    if _gemini_setting(user, "security", "folderTrust", "enabled") is False:
        return True
    usual = os.path.join(_gemini_folder(user), "trustedFolders.json")
    rules = settings_at(
        user.moved("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual, "json with comments"
    )
    for path in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if is_inside(os.path.realpath(folder), os.path.realpath(covered)):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _gemini_folder_obstacles(folder: str) -> list[Obstacle]:
    problem = "Gemini CLI runs no hook or server in this folder until you trust it."
    remedy = "Start Gemini CLI here, and say that you do, or type /permissions."
    return [] if _gemini_trusts(folder) else [Obstacle(problem, remedy)]


def _copilot_folder(place: SettingsScope) -> str:
    return place.folder(".github" if place.project else ".copilot", moved_by="COPILOT_HOME")


def _vs_code_folder(place: SettingsScope) -> str:
    if place.project:
        return place.folder(".vscode")
    folders = {
        "win32": place.folder(os.path.join("AppData", "Roaming"), moved_by="APPDATA"),
        "darwin": place.folder("Library/Application Support"),
    }
    usual = place.folder(".config", moved_by="XDG_CONFIG_HOME")
    return os.path.join(folders.get(sys.platform, usual), "Code", "User")


def _copilot_files(place: SettingsScope, kit: Kit) -> list[HostFile]:
    """Copilot CLI and VS Code share hooks and skills, but each has its own list of servers."""
    folder, editors = _copilot_folder(place), _vs_code_folder(place)
    hooks = os.path.join(folder, "hooks", f"{NAME}.json")
    servers = os.path.join(folder, "mcp.json" if place.project else "mcp-config.json")
    server = {"type": "stdio", **kit.server()}
    files: list[HostFile] = [
        SettingsFile(hooks, "json", [_flat_hooks(kit, type="command")], {"version": 1}),
        SettingsFile(servers, "json", [ServerEntry(("mcpServers",), server, {"tools": ["*"]})]),
        *skill_files(folder, kit),
    ]
    if place.project or os.path.isdir(editors):
        entry = ServerEntry(("servers",), server)
        files.append(SettingsFile(os.path.join(editors, "mcp.json"), "jsonc", [entry]))
    return files


def _opencode_folder(place: SettingsScope) -> str:
    if place.project:
        return place.folder(".opencode")
    return os.path.join(place.folder(".config", moved_by="XDG_CONFIG_HOME"), "opencode")


def _opencode_files(place: SettingsScope, kit: Kit) -> list[HostFile]:
    """OpenCode has no hooks, so it gets a plugin. Both of its versions read these settings."""
    folder = _opencode_folder(place)
    server = kit.server()
    entry = {"type": "local", "command": [server["command"], *server["args"]]}
    entry |= {"environment": server["env"]} if "env" in server else {}
    return [
        SettingsFile(
            _opencode_settings(place.project or folder), "jsonc", [ServerEntry(("mcp",), entry)]
        ),
        OwnFile(
            os.path.join(folder, "plugins", f"{NAME}.js"), _opencode_plugin(kit), _CHOICES_MARK
        ),
        *skill_files(folder, kit),
    ]


def _opencode_settings(folder: str) -> str:
    """Choose opencode.json or .jsonc: the one with our entry, or else the one that exists."""
    plain, commented = (os.path.join(folder, name) for name in ("opencode.json", "opencode.jsonc"))
    is_in_plain = f'"{NAME}"' in (text_at(plain) or "")
    return commented if os.path.exists(commented) and not is_in_plain else plain


def _opencode_plugin(kit: Kit) -> str:
    hooks = [
        hook._asdict() | {"arguments": [*kit.program.words, *hook.arguments]} for hook in kit.hooks
    ]
    registered = {"environment": dict(kit.program.environment), "hooks": hooks}
    code = files(__package__).joinpath("opencode.js").read_text("utf-8")
    return f"{code}{_CHOICES_MARK}{json.dumps(registered, indent=2)};\n"


HOSTS: dict[HostName, Host] = {
    "claude": Host(
        "Claude Code",
        ("claude",),
        lambda place: [_claude_folder(place)],
        _claude_files,
        _claude_obstacles,
        _claude_has_plugin,
    ),
    "codex": Host(
        "Codex",
        ("codex",),
        lambda place: [_codex_path(place, "")],
        _codex_files,
        _codex_obstacles,
        lambda: bool(_codex_plugins()),
        _UNTRUSTED,
    ),
    "gemini": Host(
        "Gemini CLI",
        ("gemini",),
        lambda place: [_gemini_folder(place)],
        _gemini_files,
        _gemini_obstacles,
        folder_obstacles=_gemini_folder_obstacles,
    ),
    "cursor": Host(
        "Cursor", ("cursor", "cursor-agent"), lambda place: [place.folder(".cursor")], _cursor_files
    ),
    "opencode": Host(
        "OpenCode", ("opencode",), lambda place: [_opencode_folder(place)], _opencode_files
    ),
    "copilot": Host(
        "GitHub Copilot",
        ("copilot",),
        lambda place: [
            _copilot_folder(place),
            os.path.join(_vs_code_folder(place), "globalStorage", "github.copilot-chat"),
        ],
        _copilot_files,
    ),
}


def has_windows(name: HostName, place: SettingsScope) -> bool:
    """Whether `setup --windows` has been run in this scope, judging by its skill file."""
    kit = Kit(named_program(NAME), "", (), (WINDOWS_SKILL,))
    paths = (file.path for file in HOSTS[name].files(place, kit))
    return any(os.path.exists(path) for path in paths if WINDOWS_SKILL in path.split(os.sep)[-2:])
