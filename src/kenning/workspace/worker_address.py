"""Where a project's worker listens. A hook reads this before all else, so it imports only `os`.

The worker is the process in which a running `kenning serve` answers hooks.
"""

import os
import sys

FOLDER_NAME = "workers"
SOCKET_SUFFIX = ".sock"
LOCK_SUFFIX = ".lock"


def workers_folder() -> str:
    home = os.environ.get("KENNING_HOME") or os.path.join("~", ".kenning")
    return os.path.join(os.path.expanduser(home), FOLDER_NAME)


def is_private(folder: str) -> bool:
    """Whether a folder is the user's own, and closed to everyone else."""
    status = os.stat(folder)
    return sys.platform != "win32" and status.st_uid == os.geteuid() and not status.st_mode & 0o077


def worker_names(folder: str) -> list[str]:
    """Name the worker of each project that encloses a folder, the nearest first.

    All worktrees of a repository have one name. Another installation of kenning has other names,
    and so has this one after an upgrade, or in a container, where paths mean other files.
    """
    program = os.stat(__file__)
    installation = [sys.hexversion, os.stat(sys.prefix).st_ino, program.st_ino, program.st_mtime_ns]
    if os.path.exists(mounts := "/proc/self/ns/mnt"):
        installation.append(os.stat(mounts).st_ino)
    names = []
    folder, child = os.path.realpath(folder), None
    while folder != child:
        if project := _project_at(folder):
            # Unlike that of a string, the hash of integers is the same in every process.
            number = hash((*installation, project.st_dev, project.st_ino))
            names.append(f"{number % 2**64:016x}")
        folder, child = os.path.dirname(folder), folder
    return names


def _project_at(folder: str) -> os.stat_result | None:
    """Stat what stands for a project with this top: Git's common folder, or else the top itself."""
    git = os.path.join(folder, ".git")
    try:
        if os.path.isfile(git):
            with open(git, "rb") as file:
                own = os.fsdecode(file.readline()).removeprefix("gitdir:").strip()
            git = os.path.join(folder, own)
            if os.path.exists(os.path.join(git, "commondir")):
                git = os.path.join(git, os.pardir, os.pardir)
        if os.path.lexists(os.path.join(git, "HEAD")):
            return os.stat(git)
        return os.stat(folder) if os.path.isdir(os.path.join(folder, ".kenning")) else None
    except (OSError, ValueError):
        return None
