"""Read the settings from their layers: global, `.iwe/`, the store's private file, `.kenning/`.

A file in the work tree may have come with a clone, so it is read without the private tables.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kenning.mirrors.files import read_file
from kenning.model.codec import checked_table, typed
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.settings_schema import CAUTIOUS_VALUES, GLOBAL_TABLES, PRIVATE_TABLES, Settings
from kenning.text.encoding import decode
from kenning.workspace.checkout import ancestors
from kenning.workspace.location import PRIVATE_CONFIG, Location, global_location
from kenning.workspace.shared_folder import shared_config_folder

IWE_FOLDER = ".iwe"

_FILE = "config.toml"


def config_folders(location: Location, adopted: str | None) -> list[str]:
    """The folders that may hold a `config.toml` and `schemas/`, the one that wins first."""
    iwe = iwe_folder(adopted, location.root) if adopted else None
    return [shared_config_folder(location), *([iwe] if iwe else [])]


def load_settings(location: Location, adopted: str | None) -> Settings:
    settings: Settings = typed(Settings, layered_table(location, adopted))
    return settings


def layered_table(location: Location, adopted: str | None) -> dict[str, Any]:
    table = read_table(global_location().folder)
    if location.scope != "global":
        table.pop("schemas", None)  # they govern the global store's own pages
    own, *iwe = config_folders(location, adopted)
    for folder in iwe:
        table = _merged(table, _safe_part(read_table(folder)))
    if location.scope == "global":
        return _merged(table, read_table(own))
    return _merged(_merged(table, private_table(location)), _safe_part(read_table(own)))


def private_table(location: Location) -> dict[str, Any]:
    if location.folder == location.shared:  # the global store, or one that is still in the tree
        return {}
    table = read_table(location.folder, PRIVATE_CONFIG)
    return {name: values for name, values in table.items() if name not in GLOBAL_TABLES}


def ignored_settings(location: Location, folder: str, adopted: str | None) -> list[str]:
    """The private settings that a `config.toml` in the tree sets, and that are ignored."""
    if folder == global_location().folder:
        return []
    asked = read_table(folder)
    effective = layered_table(location, adopted)
    return [
        f"{name}.{key}"
        for name, key in unsafe_keys(asked)
        if effective.get(name, {}).get(key) != asked[name][key]
    ]


def unsafe_keys(table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The table and key of each private setting, unless it has its most cautious value."""
    for name in PRIVATE_TABLES:
        for key, value in table.get(name, {}).items():
            if CAUTIOUS_VALUES.get(name, {}).get(key) != value:
                yield name, key


def _safe_part(table: dict[str, Any]) -> dict[str, Any]:
    for name, key in list(unsafe_keys(table)):
        del table[name][key]
    return {
        name: values
        for name, values in table.items()
        if name not in GLOBAL_TABLES and (values or name not in PRIVATE_TABLES)
    }


def read_value(name: str, text: str) -> Any:
    """A setting's value from a command line: TOML, or else bare text."""
    import tomllib

    values: list[Any] = [text]
    with suppress(ValueError):
        values.append(tomllib.loads(f"value = {text}")["value"])
    for value in reversed(values):
        table = value
        for key in reversed(name.split(".")):
            table = {key: table}
        try:
            checked_table(Settings, table)
        except ValueError as error:
            problem = str(error)
        else:
            if table.get("format") == "djot":
                raise djot_refusal(name)
            return value
    raise InvalidError("invalid_config", problem)


def iwe_folder(pages: str, root: str | None) -> str | None:
    """The `.iwe` that belongs to a folder of pages."""
    for top in (*ancestors(pages), *([root] if root else [])):
        folder = os.path.join(top, IWE_FOLDER)
        if os.path.isdir(folder) and (top in (pages, root) or pages_of(top) == pages):
            return folder
    return None


def pages_of(top: str) -> str:
    """Where the IWE workspace at `top` keeps its pages."""
    path = read_table(os.path.join(top, IWE_FOLDER)).get("workspace", {}).get("path", "")
    return os.path.realpath(os.path.join(top, path))


def read_table(folder: str, name: str = _FILE) -> dict[str, Any]:
    """A folder's `config.toml`, checked."""
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        return {}
    import tomllib

    try:
        parsed = tomllib.loads(decode(read_file(path, path), path).text)
        table: dict[str, Any] = checked_table(Settings, _modernised(parsed))
    except (ValueError, RecursionError) as error:
        raise InvalidError("invalid_config", f"{path}: {error}") from None
    if table.get("format") == "djot":
        raise djot_refusal(path)
    return table


def djot_refusal(asker: str) -> RefusedError:
    return RefusedError(
        "unsupported_format",
        f"{asker} asks for the djot format, and kenning reads only Markdown",
        hint="Convert the files to Markdown, and set the format to markdown.",
    )


def _modernised(table: dict[str, Any]) -> dict[str, Any]:
    """Translate an older IWE config in memory. Unlike IWE, leave the file as it is."""
    if "library" in table:
        table.setdefault("workspace", table.pop("library"))
    table.pop("models", None)
    table.pop("prompt_key_prefix", None)
    if isinstance(actions := table.get("actions"), dict):
        # Before IWE had commands, an action called a model. No command stands for those.
        table["actions"] = {
            name: action
            for name, action in actions.items()
            if not (isinstance(action, dict) and "model" in action)
        }
    return table


def _merged(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    return lower | {
        name: _merged(lower.get(name, {}), field) if isinstance(field, dict) else field
        for name, field in upper.items()
    }
