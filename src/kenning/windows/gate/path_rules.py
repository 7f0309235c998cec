"""Check file paths against a role's policy, after resolving symbolic links."""

import os
import re
from collections.abc import Iterator, Sequence

from kenning.model.gate import GateGrant
from kenning.model.records import NamedTuple
from kenning.text.globs import matches
from kenning.windows.gate.findings import GateFinding, lacking
from kenning.workspace.location import is_inside

_WILD = re.compile(r"[*?\[{]")
_STREAMS = (os.devnull, "/dev/stdin", "/dev/stdout", "/dev/stderr")


class PathAccess(NamedTuple):
    #: Absolute, with any links and `..` still in it. A folder stands for all that is below it.
    path: str
    writes: bool = False
    #: The access would enter hidden and ignored folders too.
    sweeps: bool = False
    #: Of a folder it shows only the names, and nothing of what the files hold.
    lists: bool = False


class ProtectedPaths(NamedTuple):
    """The project, and the places that no policy opens."""

    root: str
    #: The stores and the hosts' transcripts, which hold every role's text and handle.
    unreadable: tuple[str, ...] = ()
    #: The hosts' settings, in which the gate could be turned off.
    unwritable: tuple[str, ...] = ()


class PathRule(NamedTuple):
    """One of a policy's paths: a real file or folder, and any glob for what is below it."""

    base: str
    glob: str
    excludes: bool

    def covers(self, real: str) -> bool:
        # Where names ignore case, a change of case mustn't get past an exclusion.
        base, glob, real = (
            text.casefold() if self.excludes else text for text in (self.base, self.glob, real)
        )
        if not is_inside(real, base):
            return False
        if glob in ("", "**"):
            return True
        below = os.path.relpath(real, base).replace(os.sep, "/")
        globs = [glob, glob.removesuffix("/**"), f"{glob}/**"]
        if not self.excludes and not glob.endswith("**"):
            return not os.path.isdir(real) and matches([glob], below)
        return below != "." and matches(globs, below)

    def may_lie_below(self, folder: str) -> bool:
        folder, base = folder.casefold(), self.base.casefold()
        return is_inside(base, folder) or (bool(self.glob) and is_inside(folder, base))


def absolute(path: str, folder: str) -> str:
    return os.path.join(folder, os.path.expanduser(path))


def split_glob(pattern: str) -> tuple[str, str]:
    """Split a glob into its leading literal folders and the rest."""
    names = pattern.replace(os.sep, "/").split("/")
    first = next((at for at, name in enumerate(names) if _WILD.search(name)), len(names))
    root = "/" if pattern.startswith("/") else ""
    return "/".join(names[:first]) or root, "/".join(names[first:])


def rule_of(pattern: str, workdir: str) -> PathRule:
    path = pattern.removeprefix("!")
    # A name such as `[id].tsx` is itself, if there is such a file.
    plain, glob = (path, "") if os.path.lexists(absolute(path, workdir)) else split_glob(path)
    return PathRule(os.path.realpath(absolute(plain, workdir)), glob, pattern.startswith("!"))


def touches_the_gate(access: PathAccess, protected: ProtectedPaths) -> GateFinding | None:
    """Refuse an access to a protected path, whatever the policy says."""
    guarded = [*protected.unreadable, *(protected.unwritable if access.writes else ())]
    places = [os.path.realpath(path).casefold() for path in guarded]
    goes_down = access.sweeps or access.writes
    for real in _destinations(access):
        path = real.casefold()
        if any(
            is_inside(path, place) or (goes_down and is_inside(place, path)) for place in places
        ):
            return GateFinding(
                "gate_control_denied",
                f"{_shown(real, protected)} takes in kenning's store or the host's own files",
                "No policy grants those. Name a narrower path, or use the context_ tools.",
            )
    return None


def check_path(
    access: PathAccess, policy: GateGrant, protected: ProtectedPaths
) -> GateFinding | None:
    workdir = absolute(policy.workdir, protected.root)
    reads, writes = (
        [rule_of(pattern, workdir) for pattern in patterns]
        for patterns in (policy.read_paths, policy.write_paths)
    )
    hidden = [rule for rule in reads if rule.excludes]
    for real in _destinations(access):
        may_write = grants([*writes, *hidden], real)
        if not may_write and (access.writes or not grants(reads, real)):
            verb = "write" if access.writes else "read"
            shown = _shown(real, protected)
            what = f"all of {shown}" if os.path.isdir(real) else shown
            return lacking(
                "path_outside_scope", f"this role may not {verb} {what}", f"{verb}_paths"
            )
    return None


def grants(rules: Sequence[PathRule], real: str) -> bool:
    """Whether rules allow a path. An exclusion wins, and bars a search of the folders above."""
    is_folder = os.path.isdir(real)
    for rule in rules:
        if rule.excludes and (rule.covers(real) or (is_folder and rule.may_lie_below(real))):
            return False
    return any(rule.covers(real) for rule in rules if not rule.excludes)


def _destinations(access: PathAccess) -> Iterator[str]:
    """Resolve a path both ways: the system follows links before `..`, and some tools after."""
    if access.path not in _STREAMS:
        forms = (access.path, os.path.normpath(access.path))
        yield from dict.fromkeys(map(os.path.realpath, forms))


def _shown(real: str, protected: ProtectedPaths) -> str:
    if real != protected.root and is_inside(real, protected.root):
        return os.path.relpath(real, protected.root)
    return real
