"""Where each host keeps its transcripts on this machine."""

import os
import re
from collections.abc import Iterator
from glob import glob

from kenning.sources.transcripts.compression import SUFFIXES, uncompressed_name

#: The hosts that keep transcripts in a folder of their own. Gemini comes last, since its older
#: sessions are placed by the folders that the others name.
HOSTS = ("claude", "codex", "opencode", "cursor", "pi", "copilot", "cline", "qwen", "gemini")


def transcripts_of(host: str) -> list[str]:
    """List a host's transcripts. Of two forms of one conversation, the fuller comes first."""
    paths: dict[str, str] = {}
    for folder, pattern in dict.fromkeys(_places(host)):
        extension = os.path.splitext(pattern)[1]
        endings = tuple(extension + suffix for suffix in ("", *SUFFIXES))
        for name in sorted(glob(pattern + "*", root_dir=folder, recursive=True)):
            if name.endswith(endings):
                path = os.path.realpath(os.path.join(folder, name))
                paths.setdefault(uncompressed_name(path), path)
    # Gemini goes on with an older `.json` session in a `.jsonl` file of the same name.
    return [path for name, path in paths.items() if name + "l" not in paths]


def claude_folders() -> list[str]:
    return _folders("CLAUDE_CONFIG_DIR", ".claude")


def codex_folders() -> list[str]:
    return _folders("CODEX_HOME", ".codex")


def is_host_note(path: str) -> bool:
    """Whether a stored path is one of the memory notes that a host writes for itself."""
    ending = r"/(?:projects/[^/]+/memory/.+|memories/(?:MEMORY|rollout_summaries/[^/]+))\.md"
    return bool(re.search(ending + "$", path)) and any(
        path.startswith(os.path.realpath(folder).replace(os.sep, "/"))
        for folder in claude_folders() + codex_folders()
    )


def _places(host: str) -> Iterator[tuple[str, str]]:
    if host == "claude":
        for folder in claude_folders():
            yield folder, "projects/*/*.jsonl"
            yield folder, "projects/*/*/subagents/**/agent-*.jsonl"
    elif host == "codex":
        for folder in codex_folders():
            yield folder, "sessions/**/*.jsonl"
            yield folder, "archived_sessions/**/*.jsonl"
    elif host == "gemini":
        for pattern in (".gemini/tmp/*/chats/**/*.jsonl", ".gemini/tmp/*/chats/**/*.json"):
            yield _folder("GEMINI_CLI_HOME", ""), pattern
    elif host == "opencode":
        for pattern in ("opencode/opencode*.db", "opencode/storage/session/*/*.json"):
            yield _folder("XDG_DATA_HOME", ".local/share"), pattern
    elif host == "cursor":
        for folder in _editor_settings():
            yield folder, "Cursor/User/globalStorage/state.vscdb"
        yield _home(".cursor"), "projects/*/agent-transcripts/**/*.jsonl"
    elif host == "pi":
        for folder in (_folder("PI_CODING_AGENT_DIR", ".pi/agent"), _home(".omp/agent")):
            yield folder, "sessions/*/*.jsonl"
    elif host == "copilot":
        for folder in _folders("COPILOT_HOME", ".copilot"):
            yield folder, "session-state/*/events.jsonl"
            yield folder, "session-state/*.jsonl"
    elif host == "cline":
        servers = (".vscode-server", ".vscode-remote", ".cursor-server")
        for folder in (*_editor_settings(), *map(_home, servers)):
            yield folder, "*/User/globalStorage/saoudrizwan.claude-dev/tasks/*/ui_messages.json"
        for folder in _folders("CLINE_DIR", ".cline"):
            yield folder, "data/tasks/*/ui_messages.json"
    elif host == "qwen":
        for folder in _folders("QWEN_HOME", ".qwen"):
            yield folder, "projects/*/chats/**/*.jsonl"
            yield folder, "tmp/*/chats/*.jsonl"


def _editor_settings() -> list[str]:
    return [
        _folder("XDG_CONFIG_HOME", ".config"),
        _home("Library/Application Support"),
        _folder("APPDATA", "AppData/Roaming"),
    ]


def _folders(variable: str, usual: str) -> list[str]:
    return list(dict.fromkeys([_folder(variable, usual), _home(usual)]))


def _folder(variable: str, usual: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or _home(usual))


def _home(folder: str) -> str:
    return os.path.join(os.path.expanduser("~"), folder)
