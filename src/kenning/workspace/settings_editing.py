"""Edit a store's settings files in place, keeping their comments."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from glob import glob
from typing import TYPE_CHECKING, Any

from kenning.mirrors.files import read_file, replace_file
from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.model.settings_schema import PRIVATE_TABLES
from kenning.text.encoding import decode
from kenning.workspace.location import PRIVATE_CONFIG, Location
from kenning.workspace.settings import private_table, read_table, unsafe_keys
from kenning.workspace.sync_links import KINDS, agree_to_unmarked, links_of

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


def config_path(location: Location) -> str:
    return location.path_of("config.toml")


def private_config_path(location: Location) -> str:
    """The file for private settings. The global store, in no work tree, has only one file."""
    return location.inside(PRIVATE_CONFIG) if location.home else config_path(location)


def write_settings(
    location: Location, settings: Mapping[str, object], *, keep: bool = False
) -> None:
    """Write settings by dotted name. None unsets, and `keep` leaves existing values alone.

    A private setting goes into the private file, and is taken out of the one in the tree.
    While sync is automatic only a person may set `sharing`, so what they set is agreed to.
    """
    private = {
        name: value
        for name, value in settings.items()
        if location.home and name.partition(".")[0] in PRIVATE_TABLES
    }
    _edit(private_config_path(location), private, keep=keep)
    _edit(config_path(location), {**settings, **dict.fromkeys(private)}, keep=keep)
    if link := links_of(location).get("team"):
        agreed = {f"sharing.{kind}": "all" for kind in link.unmarked}
        chosen = agreed | {name: value for name, value in settings.items() if value}
        agree_to_unmarked(location, (k for k in KINDS if chosen.get(f"sharing.{k}") == "all"))


def _edit(path: str, settings: Mapping[str, object], *, keep: bool) -> None:
    if not settings:
        return
    document = read_config(path)
    before = document.as_string()
    for name, value in settings.items():
        *tables, key = name.split(".")
        table: Any = document
        for step in tables:
            if not isinstance(table.get(step), dict) and value is not None:
                table[step] = {}
            table = table.get(step, {})
        if value is None:
            table.pop(key, None)
        elif not (keep and key in table):
            table[key] = value
    if document.as_string() != before:
        replace_file(path, document.as_string().encode())


def move_private_settings(location: Location, is_own: Callable[[str], bool]) -> None:
    """Move private settings and formation approvals out of the user's own `.kenning/` files.

    `is_own` is given a file's name within that folder. A file that won't parse is left to `doctor`.
    """
    with suppress(InvalidError):
        for name in glob("formations/*.toml", root_dir=location.shared):
            path = os.path.join(location.shared, name)
            if is_own(name):
                approve_formation(location, decode(read_file(path, path), path).text)
    with suppress(InvalidError):
        table = read_table(location.shared)
        if (keys := list(unsafe_keys(table))) and is_own("config.toml"):
            _move_keys(location, table, keys)


def _move_keys(location: Location, table: dict[str, Any], keys: list[tuple[str, str]]) -> None:
    """Move keys to the private file, by table and key since a command's name may hold a dot."""
    paths = private_config_path(location), config_path(location)
    private, shared = map(read_config, paths)
    for name, key in keys:
        private.setdefault(name, {}).setdefault(key, table[name][key])
        values: Any = shared[name]
        del values[key]
        if not values:
            del shared[name]
    for path, document in zip(paths, (private, shared), strict=True):
        replace_file(path, document.as_string().encode())


def approved_formations(location: Location) -> list[str]:
    return list(private_table(location).get("windows", {}).get("approved_formations", ()))


def formation_digest(text: str) -> str:
    return sha256(text.encode())[:32]


def approve_formation(location: Location, text: str) -> None:
    """Let a formation file with this text replace shipped and global entries."""
    approved, digest = approved_formations(location), formation_digest(text)
    if location.home and digest not in approved:
        write_settings(location, {"windows.approved_formations": [*approved, digest]})


def read_config(path: str) -> "TOMLDocument":
    import tomlkit

    text = decode(read_file(path, path), path).text if os.path.exists(path) else ""
    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise invalid_config(path, str(error)) from error


def invalid_config(path: str, problem: str) -> InvalidError:
    return InvalidError("invalid_config", f"{path}: {problem}")
