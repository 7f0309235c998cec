"""Walk a folder as Git would, less hidden files and dependencies."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import rignore

from kenning.text.parts import LOCK_FILE_PREFIX
from kenning.text.secrets.files import describe_secret_file

#: Hidden folders and dependencies, which are left out even where Git doesn't ignore them.
_NEVER_SCANNED = [".*/", "node_modules/", "__pycache__/", "site-packages/", "bower_components/"]
#: A folder that holds one of these is a virtual environment or a cache, whatever its name.
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
_LINK = "it is a symbolic link; name its target to add that"


class WalkedFile(NamedTuple):
    path: str
    #: Why it can't be added, where the walk can already tell.
    problem: str | None = None


def walk(path: str) -> list[WalkedFile]:
    """List a file, or a folder's files, honouring `.gitignore` and following no symbolic link."""
    if os.path.islink(path):
        return [WalkedFile(path, _LINK)]
    if not os.path.isdir(path):
        return [WalkedFile(path)]
    files = (entry for entry in _walk(path) if entry.problem or not os.path.isdir(entry.path))
    found = sorted(files, key=lambda found: found.path)
    return found or [WalkedFile(path, "it holds no file that isn't hidden or ignored")]


def walk_names(folder: str) -> Iterator[str]:
    """The files and folders in a folder, by their paths from it, with `/`."""
    if os.path.isdir(folder):
        for found in _walk(folder):
            yield found.path[len(folder) + 1 :].replace(os.sep, "/")


def would_be_walked(folder: str, name: str) -> bool:
    """Whether `walk_names` would give a file, if there were one.

    The walker judges only files that exist, so it is shown a copy of the rules with an empty one.
    """
    import shutil
    import tempfile

    path = os.path.join(folder, *name.split("/"))
    with tempfile.TemporaryDirectory() as scratch:

        def copy_of(original: str) -> str:
            return os.path.join(scratch, os.path.splitdrive(original)[1].lstrip(os.sep))

        os.makedirs(os.path.dirname(copy_of(path)))
        open(copy_of(path), "x").close()
        above = path
        while above != (above := os.path.dirname(above)):
            if os.path.isdir(os.path.join(above, ".git")):
                os.makedirs(copy_of(os.path.join(above, ".git", "info")))
            for rules in (".gitignore", ".git", ".git/info/exclude", *_MARKERS):
                if os.path.isfile(original := os.path.join(above, rules)):
                    shutil.copyfile(original, copy_of(original))
        return name in walk_names(copy_of(folder))


def is_ignored(path: str) -> bool:
    """Whether Git's rules ignore a file, or a folder above it. They count before `git init` too."""
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    top, is_repository, folder = None, False, path
    while not is_repository and folder != (folder := os.path.dirname(folder)):
        is_repository = os.path.exists(os.path.join(folder, ".git"))
        if is_repository or os.path.exists(os.path.join(folder, ".gitignore")):
            top = folder
    if top is None:
        return False
    walker = rignore.walk(
        top,  # type: ignore[arg-type]
        ignore_hidden=False,
        read_ignore_files=False,
        require_git=is_repository,
        should_exclude_entry=lambda entry: not (path + os.sep).startswith(f"{entry}{os.sep}"),
    )
    try:
        return path not in map(str, walker)
    except (OSError, ValueError):
        return True  # if the rules can't be read, the file is taken to be private


def _is_in_repository(folder: str) -> bool:
    parent = os.path.dirname(folder)
    return os.path.exists(os.path.join(folder, ".git")) or (
        parent != folder and _is_in_repository(parent)
    )


def _walk(folder: str) -> Iterator[WalkedFile]:
    walker = rignore.walk(
        folder,  # type: ignore[arg-type]
        ignore_hidden=False,
        read_ignore_files=False,
        # In a repository, this makes the rules stop at its top, as Git's do.
        require_git=_is_in_repository(folder),
        overrides=[f"!{pattern}" for pattern in _NEVER_SCANNED],
    )
    left_out: tuple[str, ...] = ()
    while True:
        try:
            path = str(next(walker))
        except StopIteration:
            return
        except OSError as error:
            place, _, reason = str(error).partition(": IO error for operation on ")
            yield WalkedFile(place if reason else folder, str(error).rpartition(": ")[2])
            continue
        except ValueError:
            yield WalkedFile(folder, "it holds a file whose name is not UTF-8")
            continue
        name = os.path.basename(path)
        if path == folder or path.startswith(left_out):
            continue
        if os.path.islink(path):
            yield WalkedFile(path, _LINK)
        elif os.path.isdir(path):
            if any(os.path.exists(os.path.join(path, marker)) for marker in _MARKERS):
                left_out += (path + os.sep,)
            else:
                yield WalkedFile(path)
        elif not name.startswith((".", LOCK_FILE_PREFIX)) or describe_secret_file(name):
            yield WalkedFile(path)
