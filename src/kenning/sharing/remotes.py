"""Name a Git remote, and tell whether two addresses lead to one repository."""

import os
import re
from urllib.parse import unquote

from kenning.mirrors.branch.branch import Branch
from kenning.model.errors import InvalidError, NotFoundError
from kenning.workspace.workspace import Workspace

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/]*@")
#: `SCHEME://HOST/PATH`, or `HOST:PATH` where the host is more than a drive's letter.
_REMOTE = re.compile(r"(?!file:)(?:[a-z+]+::)?(?:[a-z+]+://[^/]*|[^/\\]{2,}?:(?!:))(.*)", re.I)


def shown_address(address: str) -> str:
    return _USER_AND_PASSWORD.sub("", address)


def is_local(address: str) -> bool:
    return _REMOTE.fullmatch(address) is None


def repository_name(address: str, folder: str) -> str:
    """What every spelling of a repository has in common. Hosts have aliases, so it has no host.

    Args:
        folder: Where a relative path starts.
    """
    if remote := _REMOTE.fullmatch(address):
        path = os.path.normpath("/" + unquote(remote[1]).lstrip("/").removeprefix("~/"))
    else:
        path = unquote(re.sub("^file://[^/]*", "", address)) if "://" in address else address
        path = os.path.realpath(os.path.join(folder, os.path.expanduser(path)))
    return path.replace(os.sep, "/").lower().removesuffix(".git").strip("/")


def default_remote(branch: Branch) -> str | None:
    names = branch.remotes
    return "origin" if "origin" in names else names[0] if len(names) == 1 else None


def remote_named(workspace: Workspace, branch: Branch | None, remote: str | None) -> str:
    """Check a remote's name, address or path, and return it as Git is to be given it."""
    names = branch.remotes if branch else []
    hint = "Give a remote's name, address or path, or add one with `git remote add origin URL`."
    if remote is None:
        if branch and (default := default_remote(branch)):
            return default
        found = f"the remotes {', '.join(names)}, and no origin" if names else "no remote"
        raise NotFoundError("remote_not_found", f"this repository has {found}", hint=hint)
    if remote in names:
        return remote
    if not remote.strip() or remote.startswith("-") or not remote.isprintable():
        raise InvalidError("invalid_input", f"{remote!r} can't be a remote", hint=hint)
    if os.path.exists(path := workspace.path(remote)):
        return path
    if ":" not in remote:
        raise NotFoundError("remote_not_found", f"there is no remote {remote}", hint=hint)
    return remote
