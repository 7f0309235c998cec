"""kenning's entries in a host's parsed settings. Each can add, find and remove itself."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from kenning.interfaces.agents.registration import NAME, Kit, executable_of, is_our_hook
from kenning.model.codec import dig

Settings = dict[str, Any]


class ServerEntry(NamedTuple):
    #: The keys that lead to the host's servers.
    path: tuple[str, ...]
    entry: Settings
    #: Members of a list or an object in the entry, which are added where the user has none.
    defaults: Mapping[str, list[str] | dict[str, str]] = MappingProxyType({})

    def add(self, settings: Settings) -> None:
        """Set our keys in the entry, keeping any others that the user added."""
        entry = _ensure(settings, (*self.path, NAME), dict)
        for key in ("env", "environment"):  # an earlier run may have left a path of its machine
            if key not in self.entry or "KENNING_HOME" not in self.entry[key]:
                found(entry, (key,), dict).pop("KENNING_HOME", None)
        for key, value in self.entry.items():
            if isinstance(value, dict):
                _ensure(entry, (key,), dict).update(value)
            else:
                entry[key] = value
        for key, members in self.defaults.items():
            if isinstance(members, dict):
                entry[key] = members | _ensure(entry, (key,), dict)
            else:
                ListEntry((key,), tuple(members)).add(entry)

    def remove(self, settings: Settings) -> None:
        if found(settings, self.path, dict).pop(NAME, None) is not None:
            _prune(settings, self.path)

    def lacks(self, settings: Settings) -> str | None:
        return None if self.executables(settings) else "the MCP server"

    def executables(self, settings: Settings) -> list[str]:
        command = found(settings, (*self.path, NAME), dict).get("command")
        words = command if isinstance(command, list) else [command]
        return [word for word in words[:1] if isinstance(word, str)]


class HooksEntry(NamedTuple):
    #: For each event, its handlers, or its groups of them.
    entries: dict[str, list[Settings]]

    def add(self, settings: Settings) -> None:
        """Add our hooks, replacing old ones in place: Codex trusts a hook by its position."""
        events = _ensure(settings, ("hooks",), dict)
        for event in {**events, **self.entries}:
            self._put(events, event, self.entries.get(event, []))

    def remove(self, settings: Settings) -> None:
        if self.executables(settings):
            HooksEntry({}).add(settings)
            _prune(settings, ("hooks",))

    def lacks(self, settings: Settings) -> str | None:
        missing = [
            event
            for event, ours in self.entries.items()
            if len(_our_commands(settings, event)) < len(ours)
        ]
        return f"the hooks for {', '.join(missing)}" if missing else None

    def executables(self, settings: Settings) -> list[str]:
        events = found(settings, ("hooks",), dict)
        return [
            executable_of(command) for event in events for command in _our_commands(settings, event)
        ]

    @staticmethod
    def _put(events: Settings, event: str, ours: Sequence[Settings]) -> None:
        if not ours and not _our_commands({"hooks": events}, event):
            return
        waiting, kept = list(ours), []
        for entry in _ensure(events, (event,), list):
            others = [handler for handler in _handlers(entry) if not _is_ours(handler)]
            if others == _handlers(entry):
                kept.append(entry)
            elif others:
                kept.append(entry | {"hooks": others})
            elif waiting:
                kept.append(waiting.pop(0))
        events[event] = kept + waiting
        if not events[event]:
            del events[event]


class ListEntry(NamedTuple):
    """Optional values in a list that others share, such as the allowed tools."""

    path: tuple[str, ...]
    values: tuple[str, ...]

    def add(self, settings: Settings) -> None:
        listed = _ensure(settings, self.path, list)
        listed += [value for value in self.values if value not in listed]

    def remove(self, settings: Settings) -> None:
        listed = found(settings, self.path, list)
        if any(value in listed for value in self.values):
            listed[:] = [value for value in listed if value not in self.values]
            _prune(settings, self.path)


Part = ServerEntry | HooksEntry | ListEntry


def grouped_hooks(kit: Kit, *, ticks_per_second: int = 1) -> HooksEntry:
    """Build the hooks in Claude Code's format, which Codex and Gemini share."""
    entries: dict[str, list[Settings]] = {}
    for hook in kit.hooks:
        handler = {
            "type": "command",
            "command": kit.command(hook),
            "timeout": hook.seconds * ticks_per_second,
        }
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        entries.setdefault(hook.event, []).append({**matcher, "hooks": [handler]})
    return HooksEntry(entries)


def found(settings: Any, path: Sequence[str], kind: type) -> Any:
    """Return the value of type `kind` at a path of keys, or else an empty `kind`."""
    value = dig(settings, *path)
    return value if isinstance(value, kind) else kind()


def _ensure(settings: Any, path: Sequence[str], kind: type) -> Any:
    for depth, key in enumerate(path, start=1):
        wanted = kind if depth == len(path) else dict
        settings = settings.setdefault(key, wanted())
        if not isinstance(settings, wanted):
            raise ValueError(f"{key} must be {'a list' if wanted is list else 'an object'}")
    return settings


def _prune(settings: Settings, path: Sequence[str]) -> None:
    for depth in reversed(range(len(path))):
        parent = found(settings, path[:depth], dict)
        if not parent[path[depth]]:
            del parent[path[depth]]


def _handlers(entry: Any) -> list[Any]:
    return list(found(entry, ("hooks",), list)) or [entry]


def _is_ours(handler: Any) -> bool:
    return is_our_hook(found(handler, ("command",), str))


def _our_commands(settings: Settings, event: str) -> list[str]:
    entries = found(settings, ("hooks", event), list)
    return [
        handler["command"] for entry in entries for handler in _handlers(entry) if _is_ours(handler)
    ]
