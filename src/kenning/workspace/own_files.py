"""A store's files that are neither database nor mirror: settings, schemas and attachments."""

import os
import shutil
from collections.abc import Mapping

from kenning.mirrors.files import read_file, replace_file
from kenning.workspace.location import PRIVATE_CONFIG, Location

_FILES = ("config.toml", PRIVATE_CONFIG, "capture.json")
_FOLDERS = ("schemas/", "formations/", "checkpoints/", "raw/assets/", "wiki/")
_PRIVATE_HEADER = b"# What only you may set. `kenning config set` edits this file.\n"


def is_own(name: str) -> bool:
    """Whether an untrusted path, relative to a store's folder, safely names such a file."""
    steps = name.split("/")
    if {"", ".", ".."} & set(steps) or any(sign in name for sign in "\\:\0"):
        return False
    is_mirror = steps[0] == "wiki" and name.endswith(".md")
    is_placed = name in _FILES or name.startswith(_FOLDERS)
    return is_placed and not is_mirror and not steps[-1].startswith(".kenning-")


def own_files(location: Location) -> dict[str, str]:
    """Map these files' names to their paths. Links, which could lead anywhere, are left out."""
    named = {name: location.path_of(name) for name in _FILES}
    for top in _FOLDERS:
        start = location.path_of(top.rstrip("/"))
        for folder, _, names in os.walk(start):
            for path in (os.path.join(folder, name) for name in names):
                named[top + os.path.relpath(path, start).replace(os.sep, "/")] = path
    return {
        name: path
        for name, path in sorted(named.items())
        if is_own(name) and os.path.isfile(path) and os.path.realpath(path) == path
    }


def ensure_private_config(location: Location) -> None:
    """Make the private settings file, so that every backup has one.

    A backup without it is from when `config.toml` held the private settings too.
    """
    if not os.path.exists(path := location.inside(PRIVATE_CONFIG)):
        replace_file(path, _PRIVATE_HEADER)


def _is_unused(private_config: str) -> bool:
    return read_file(private_config, private_config) == _PRIVATE_HEADER


def add_own_files(location: Location, files: Mapping[str, str]) -> None:
    """Copy files into a store, without replacing any that it has."""
    for name, original in files.items():
        path = location.path_of(name)
        is_free = not os.path.exists(path) or (name == PRIVATE_CONFIG and _is_unused(path))
        if os.path.realpath(path) == path and is_free:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            shutil.copyfile(original, path)
