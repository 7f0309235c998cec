"""Edit a store's `config.toml` in place."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kenning.mirrors.files import read_file, replace_file
from kenning.model.errors import InvalidError
from kenning.text.encoding import decode
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


def config_path(location: Location) -> str:
    return location.inside("config.toml")


def write_settings(
    location: Location, settings: Mapping[str, object], *, keep: bool = False
) -> None:
    """Names are dotted, and None unsets. With `keep`, what the file sets already is left alone.

    Comments and other settings stay as they are.
    """
    document = read_config(location)
    before = document.as_string()
    for name, value in settings.items():
        *tables, key = name.split(".")
        table: Any = document
        for each in tables:
            if not isinstance(table.get(each), dict) and value is not None:
                table[each] = {}
            table = table.get(each, {})
        if value is None:
            table.pop(key, None)
        elif not (keep and key in table):
            table[key] = value
    if document.as_string() != before:
        replace_file(config_path(location), document.as_string().encode())


def read_config(location: Location) -> "TOMLDocument":
    import tomlkit

    path = config_path(location)
    text = decode(read_file(path, path), path).text if os.path.exists(path) else ""
    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise invalid_config(location, str(error)) from error


def invalid_config(location: Location, problem: str) -> InvalidError:
    return InvalidError("invalid_config", f"{config_path(location)}: {problem}")
