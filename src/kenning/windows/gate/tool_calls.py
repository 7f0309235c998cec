"""Work out which files and web hosts a tool call would touch, whichever host's tool it is."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch, fnmatchcase
from typing import Literal
from urllib.parse import unquote, urlsplit

from kenning.model.gate import GateGrant
from kenning.model.records import NamedTuple
from kenning.windows.gate.findings import GateFinding, lacking
from kenning.windows.gate.path_rules import PathAccess, absolute, split_glob
from kenning.workspace.checkout import find_checkout
from kenning.workspace.registry import FOLDER_NAME

#: What a search of the whole web asks for.
ANYWHERE = "*"

_PLAIN_HOST = re.compile(r"[\w.:-]+")
Kind = Literal[
    "read", "search", "write", "patch", "shell", "web", "dispatch", "inert", "kenning", "unknown"
]
#: Claude Code's tools, which a policy may name on any host, and what the other hosts call each.
_TOOLS: dict[str, tuple[Kind, str]] = {
    "Read": ("read", "read read_file view_image NotebookRead"),
    "Grep": ("search", "grep grep_search search_file_content"),
    "Glob": ("search", "glob list list_directory LS"),
    "Write": ("write", "write write_file Delete"),
    "Edit": ("write", "edit replace multiedit MultiEdit NotebookEdit"),
    "apply_patch": ("patch", "patch"),
    "Bash": ("shell", "bash shell Shell run_shell_command Monitor"),
    "WebFetch": ("web", "webfetch web_fetch"),
    "WebSearch": ("web", "websearch google_web_search"),
    "Agent": ("dispatch", "Task task collaborationspawn_agent"),
    # Claude Code loads an MCP tool's schema with this, so no role could start without it.
    "ToolSearch": ("inert", ""),
}
_KENNINGS = re.compile(r"(?:mcp__(?:plugin_kenning_)?kenning__|(?:mcp_)?kenning_)(\w+)")
_PATH_KEY = re.compile(r"(path|file|filename|dir|directory|folder|cwd|source|destination)s?$")
_WRITING = re.compile(r"write|edit|create|delete|remove|move|rename|save|patch|append|put")
_PATCHED = re.compile(r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$")
_ADDRESS = re.compile(r"[a-zA-Z][a-zA-Z0-9+]*://\S+")


def host_of(address: str) -> str | None:
    """Extract an address's host. None if clients might disagree, as over a backslash or `@`."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
    except ValueError:
        return None
    is_plain = _PLAIN_HOST.fullmatch(host) and not {"\\", "@"} & set(parts.netloc)
    return host if is_plain else None


def host_pattern(pattern: str) -> str | None:
    """Normalise a `web_hosts` pattern. None unless it is `*`, a host, or `*.` and a host."""
    if pattern == ANYWHERE:
        return pattern
    name = pattern.removeprefix("*.")
    if "/" in name or name.count(":") == 1 or (host := host_of(name)) is None:
        return None
    return pattern.removesuffix(name) + host


def check_address(address: str, policy: GateGrant) -> GateFinding | None:
    if ANYWHERE in policy.web_hosts:
        return None
    if address == ANYWHERE:
        message = "this role may search only its own hosts, named in allowed_domains"
    elif (host := host_of(address)) is None:
        message = "the address doesn't plainly name one host"
    elif any(fnmatchcase(host, pattern) for pattern in policy.web_hosts):
        return None
    else:
        message = f"this role may not reach {host}"
    return lacking("host_not_granted", message, "web_hosts")


class Call(NamedTuple):
    tool: str
    arguments: object
    #: Where its relative paths start.
    folder: str

    @property
    def common_name(self) -> str:
        names = (name for name, (_, others) in _TOOLS.items() if self.tool in others.split())
        return next(names, self.tool)

    @property
    def kind(self) -> Kind:
        if self.operation:
            return "kenning"
        return _TOOLS[self.common_name][0] if self.common_name in _TOOLS else "unknown"

    @property
    def operation(self) -> str | None:
        """The tool's own name, if it is one of kenning's."""
        if match := _KENNINGS.fullmatch(self.tool):
            return match[1]
        # Cursor leaves the server's name out.
        match = re.fullmatch(r"MCP:((?:context|observe|loops)_\w+|recall)", self.tool)
        return match[1] if match else None

    @property
    def names(self) -> list[str]:
        """Each name by which a policy may grant it."""
        editors = ["Edit", "Write"] if self.kind == "patch" else []
        return [self.tool, self.common_name, *editors]

    @property
    def text(self) -> str:
        return "\n".join(value for _, value in _strings(self.arguments))

    def argument(self, *names: str) -> str:
        given = self.arguments if isinstance(self.arguments, dict) else {}
        return next((value for name in names if isinstance(value := given.get(name), str)), "")

    def accesses(self) -> list[PathAccess] | None:
        """List the paths that the call touches. None if it touches files and doesn't say which."""
        paths = [
            value
            for key, value in _strings(self.arguments)
            if _PATH_KEY.search(key.lower()) and value and not _ADDRESS.fullmatch(value)
        ]
        paths += [unquote(urlsplit(url).path) for url in self._addresses() if _is_file(url)]
        if self.kind == "patch":
            paths = [path.strip() for path in _PATCHED.findall(self.text)]
        elif self.kind == "search":
            return self._searched(paths or ["."])
        elif self.kind in ("shell", "dispatch", "inert"):
            return []
        elif self.kind == "kenning":  # where `source` and `destination` are not files
            strings = list(_strings(self.arguments))
            paths = [value for key, value in strings if key in ("path", "paths", "from")]
            paths += [value.rpartition(":")[0] or value for key, value in strings if key == "cite"]
        if not paths and self.kind in ("read", "write", "patch"):
            return None
        is_unknown_writer = self.kind == "unknown" and _WRITING.search(self.tool.lower())
        writes = self.kind in ("write", "patch") or bool(is_unknown_writer)
        return [PathAccess(absolute(path, self.folder), writes) for path in paths]

    def addresses(self) -> list[str]:
        if self.common_name == "WebSearch":
            domains = [value for key, value in _strings(self.arguments) if key == "allowed_domains"]
            return domains or [ANYWHERE]
        found = self._addresses()
        if not found and self.kind == "web":
            return [""]
        return [address for address in found if not _is_file(address)]

    def _addresses(self) -> list[str]:
        if self.kind == "web":
            # Gemini CLI's has its addresses in a prompt.
            return [url] if (url := self.argument("url")) else _ADDRESS.findall(self.text)
        strings = _strings(self.arguments) if self.kind == "unknown" else ()
        return [
            value
            for key, value in strings
            if _ADDRESS.fullmatch(value) or key.lower() in ("url", "urls")
        ]

    def _searched(self, folders: list[str]) -> list[PathAccess] | None:
        """List the folders searched. A glob can start outside the folder that it is given."""
        plain, wild = split_glob(self.argument("pattern") if self.common_name == "Glob" else "")
        if ".." in wild or re.search(r"[{,][/~]", wild):
            return None
        starts = [absolute(folder, self.folder) for folder in folders]
        paths = [absolute(plain or os.curdir, start) for start in starts]
        lists = self.common_name == "Glob"
        return [
            PathAccess(path, sweeps=self._enters_the_store(path), lists=lists) for path in paths
        ]

    def _enters_the_store(self, folder: str) -> bool:
        """Whether a grep enters the store. It skips it as Git does, unless a glob lets it in."""
        globs = re.split(r"[\s,{}/]+", self.argument("glob", "include"))
        is_let_in = fnmatch(FOLDER_NAME, globs[-1]) or any("kenn" in glob for glob in globs)
        return self.common_name == "Grep" and (is_let_in or find_checkout(folder) is None)


def _is_file(address: str) -> bool:
    return address.lower().startswith("file:")


def _strings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string at any depth, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, key)
