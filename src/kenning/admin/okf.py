"""Schemas for the Open Knowledge Format, version 0.2."""

import os
from importlib.resources import files

import tomlkit

from kenning.mirrors.files import read_file, replace_file
from kenning.text.encoding import decode
from kenning.workspace.settings import read_table

#: The format reserves the names `index` and `log` in every folder. Any other page is a concept.
_BINDINGS = {
    "okf": ["**", "!**/index", "!**/log"],
    "okf-index": ["**/index"],
    "okf-log": ["**/log"],
}


def add_okf(folder: str) -> list[str]:
    """Add the schemas and bindings that `folder` lacks, and return the files that were written."""
    settings = read_table(folder)
    written = []
    for name in _BINDINGS:
        path = os.path.join(folder, "schemas", f"{name}.yaml")
        if not os.path.exists(path):
            replace_file(path, files(__package__).joinpath(f"okf_schemas/{name}.yaml").read_bytes())
            written.append(path)
    if missing := [name for name in _BINDINGS if name not in settings.get("schemas", {})]:
        path = os.path.join(folder, "config.toml")
        config = decode(read_file(path, path) if os.path.exists(path) else b"", path)
        document = tomlkit.parse(config.text)
        for name in missing:
            table = document.setdefault("schemas", tomlkit.table(is_super_table=True))
            table[name] = {"match": _BINDINGS[name]}
        # The format's other readers take a link for a file's path.
        document.setdefault("markdown", {}).setdefault("refs_extension", ".md")
        replace_file(path, config.encode(document.as_string()))
        written.append(path)
    return written
