"""Where each host keeps its transcripts on this machine."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from glob import glob

from kenning.sources.transcripts.compression import SUFFIXES, uncompressed_name

#: The hosts that keep transcripts in a folder of their own. Qwen and Gemini come last, since their
#: older sessions are placed by the folders that the others name.
HOSTS = ("claude", "codex", "opencode", "cursor", "pi", "copilot", "cline", "qwen", "gemini")
#: The hosts that write memory notes for themselves.
NOTE_HOSTS = ("claude", "codex")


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
    return [path for name, path in paths.items() if not _has_fuller_form(name, paths)]


def _has_fuller_form(name: str, paths: dict[str, str]) -> bool:
    folder, file = os.path.split(name)
    if file == "api_conversation_history.json":
        shown = paths.get(os.path.join(folder, "ui_messages.json"), "")
        return os.path.isfile(shown) and os.path.getsize(shown) > 0
    # Gemini goes on with an older `.json` session in a `.jsonl` file of the same name.
    return name + "l" in paths


def claude_folders() -> list[str]:
    return _folders("CLAUDE_CONFIG_DIR", ".claude")


def codex_folders() -> list[str]:
    return _folders("CODEX_HOME", ".codex")


def note_folders(
    hosts: Collection[str] = NOTE_HOSTS, homes: Sequence[str] | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder of the hosts' memory notes with its notes, for these projects or all."""
    for top in claude_folders() if "claude" in hosts else ():
        projects = [re.sub(r"[^A-Za-z0-9]", "-", home) for home in homes or ()]
        for project in projects or glob("*", root_dir=os.path.join(top, "projects")):
            yield _with_files(os.path.join(top, "projects", project, "memory"), "**/*.md")
    for top in codex_folders() if "codex" in hosts else ():
        yield _with_files(os.path.join(top, "memories"), "MEMORY.md", "rollout_summaries/*.md")


def _with_files(folder: str, *patterns: str) -> tuple[str, list[str]]:
    names = (
        name for pattern in patterns for name in glob(pattern, root_dir=folder, recursive=True)
    )
    return folder, sorted(os.path.join(folder, name) for name in names)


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
        data = [os.path.join(folder, "data") for folder in _folders("CLINE_DIR", ".cline")]
        data += _folders("CLINE_DATA_DIR", ".cline/data")
        servers = (".vscode-server", ".vscode-remote", ".cursor-server")
        yield from ((folder, "sessions/*/*.messages.json") for folder in data)
        for name in ("ui_messages.json", "api_conversation_history.json"):
            for folder in (*_editor_settings(), *map(_home, servers)):
                yield folder, f"*/User/globalStorage/saoudrizwan.claude-dev/tasks/*/{name}"
            yield from ((folder, f"tasks/*/{name}") for folder in data)
    elif host == "qwen":
        for folder in _folders("QWEN_HOME", ".qwen"):
            yield folder, "projects/*/chats/**/*.jsonl"
            yield folder, "tmp/*/chats/*.jsonl"
            yield folder, "tmp/*/chats/*.json"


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
