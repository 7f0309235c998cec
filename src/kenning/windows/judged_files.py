"""Bind a verdict to files: those that its maker could write, and those that its judge read.

A snapshot covers the whole project, and only the files that differ from it are held against the
roles' policies. So a path that the maker is granted after the verdict counts too. A policy binds
only a maker whom the gate holds to it: any other answers for all that changed while it worked.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from kenning.model.errors import WindowCode, WindowError
from kenning.model.gate import READING_COMMANDS, READING_GIT_COMMANDS, GateGrant
from kenning.model.windows import FileDigest, JudgedFiles, Role, Verdict
from kenning.store.windows import events
from kenning.text.encoding import storable
from kenning.windows.gate.modes import mode_of
from kenning.windows.gate.path_rules import absolute, grants, rule_of
from kenning.windows.partition import Partition
from kenning.windows.project_files import ABSENT, ProjectFiles, differing

#: Stands for a file's name when the snapshot to compare with isn't on this machine.
UNCHECKABLE = "(the record of the files is not on this machine)"

_WHOLE_PROJECT = (".",)
_MOST_NAMED = 10
_MOST_LISTED = 100
_EVERY = 2**62


def may_judge(reader: Role, maker: Role) -> bool:
    return reader.name != maker.name and (not maker.judges or reader.name in maker.judges)


def work_to_judge(partition: Partition, reader: Role) -> set[str]:
    """The regions within a role's reach that hold work on which it could give a verdict."""
    reads = partition.reach(reader).reads
    return {
        name
        for maker in partition.roles.values()
        if may_judge(reader, maker)
        for name in partition.published(maker)
        if name in reads and partition.regions[name].tokens
    }


def bind_files(partition: Partition, maker: Role, judge: Role) -> JudgedFiles | None:
    """Bind a new verdict to the files as they are. Raises if they aren't what the judge read."""
    if (files := partition.files) is None:
        return None
    earlier = partition.view.get(Verdict, f"{maker.id}/{judge.name}")
    calls = _gate_calls(partition, judge, since=earlier.seq if earlier else 0)
    own = {name for call in calls for name in call.get("writes", ())}
    read = {
        name: digest for call in calls for name, digest in call.get("reads", ()) if name not in own
    }
    read_before = dict(earlier.files.touched) if earlier and earlier.files else {}
    touched = sorted(read.keys() | read_before.keys() | _written(partition, maker))
    bound = JudgedFiles(
        files.keep(),
        _writable(partition, maker),
        (*_searched(partition, judge), *(() if calls else _assigned(partition, files, judge))),
        tuple(FileDigest(name, files.digest(name)) for name in touched),
    )
    published = partition.published(maker)
    readings = {seen.files for seen in judge.seen if seen.files and seen.region in published}
    stale = {name for name, digest in read.items() if files.digest(name) not in (digest, ABSENT)}
    for snapshot in readings:
        for version in (bound, bound._replace(snapshot=snapshot)):
            stale.update(_changed_since(files, snapshot, covering(partition, maker, version)))
    if stale:
        raise files_refusal(
            "verdict_violation",
            f"files have changed since {judge.name} read the work of {maker.name}",
            sorted(stale),
            "Read the work again, then those files, and judge them as they now stand.",
        )
    return bound


def changed_files(partition: Partition, maker: Role, bound: JudgedFiles | None) -> list[str]:
    """Name the files of a verdict or of evidence that are no longer as they were."""
    if bound is None:
        return []
    if (files := partition.files) is None:
        return [UNCHECKABLE]
    changed = set(_changed_since(files, bound.snapshot, covering(partition, maker, bound)))
    then = dict(bound.touched)
    if UNCHECKABLE not in changed:
        # The gate may since have seen the maker write a file that snapshots leave out.
        unlisted = _written(partition, maker) - files.now.keys()
        then = dict.fromkeys(unlisted, ABSENT) | then
    changed.update(name for name, digest in then.items() if files.digest(name) != digest)
    return sorted(changed)


def as_they_stand(
    partition: Partition, maker: Role, snapshot: str | None = None
) -> JudgedFiles | None:
    """Bind evidence to the files that a maker could write."""
    if (files := partition.files) is None:
        return None
    touched = (FileDigest(name, files.digest(name)) for name in sorted(_written(partition, maker)))
    return JudgedFiles(snapshot or files.keep(), _writable(partition, maker), (), tuple(touched))


def files_made(partition: Partition, maker: Role, bound: JudgedFiles | None = None) -> list[str]:
    """Name the files that a maker could write, and that differ from how the window found them.

    Snapshots can't tell that of an ignored file, which counts if the gate saw it written. Given
    a verdict's files, what has changed elsewhere since then is left out.
    """
    if (files := partition.files) is None or files.start is None:
        return []
    made: Iterable[str] = differing(files.start, files.now)
    if bound or _is_held(partition, maker):
        own = JudgedFiles(bound.snapshot if bound else "", (), (), ())
        made = filter(covering(partition, maker, own), made)
    unlisted = _written(partition, maker) - files.now.keys()
    return sorted({*made, *(name for name in unlisted if files.digest(name) != ABSENT)})


def covering(partition: Partition, maker: Role, bound: JudgedFiles) -> Callable[[str], bool]:
    """Make the test of whether a file is among a verdict's."""
    files = partition.files
    assert files
    named = {name for name, _ in bound.touched} | _written(partition, maker)
    if not _is_held(partition, maker) and (judged := files.kept(bound.snapshot)) is not None:
        named.update(differing(files.start or {}, judged))
    lists = {bound.writable, bound.readable, _writable(partition, maker)}
    rules = [[rule_of(pattern, files.root) for pattern in patterns] for patterns in lists]
    return lambda name: (
        name in named or any(grants(its, files.location.on_disk(name)) for its in rules)
    )


def files_refusal(code: WindowCode, message: str, names: Sequence[str], hint: str) -> WindowError:
    return WindowError(
        code,
        f"{message}: {named(names)}",
        hint=hint,
        details={"files": list(map(storable, names[:_MOST_LISTED]))},
    )


def named(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return storable(", ".join(names[:most])) + more


def _changed_since(
    files: ProjectFiles, snapshot: str, is_covered: Callable[[str], bool]
) -> Iterable[str]:
    before = files.kept(snapshot)
    return [UNCHECKABLE] if before is None else filter(is_covered, differing(before, files.now))


def _writable(partition: Partition, maker: Role) -> tuple[str, ...]:
    """The paths that a role could write. Without any listed, only the gate can keep it from all."""
    policy, files = partition.view.get(GateGrant, maker.id), partition.files
    if policy is None or files is None:
        return _WHOLE_PROJECT
    if not policy.write_paths:
        only_looks = set(policy.bash_allow) <= {*READING_COMMANDS, *READING_GIT_COMMANDS}
        return () if only_looks and _is_held(partition, maker) else _WHOLE_PROJECT
    hidden = (pattern for pattern in policy.read_paths if pattern.startswith("!"))
    patterns = _from_the_top([*policy.write_paths, *hidden], policy)
    rules = [rule_of(pattern, files.root) for pattern in patterns]
    # Paths that lead nowhere, such as a misspelt one, don't say where the work is.
    is_there = any(os.path.lexists(rule.base) for rule in rules if not rule.excludes)
    return patterns if is_there or _is_held(partition, maker) else _WHOLE_PROJECT


def _is_held(partition: Partition, maker: Role) -> bool:
    """Whether the gate is seen to hold a role to its policy."""
    is_enforced = mode_of(partition.view, maker.window) == "enforce"
    return is_enforced and bool(_gate_calls(partition, maker))


def _searched(partition: Partition, judge: Role) -> list[str]:
    """The folders whose content the gate saw a judge search. Finding nothing is evidence too."""
    names = {name for call in _gate_calls(partition, judge) for name in call.get("searches", ())}
    return sorted(os.path.join(os.curdir, name) for name in names)


def _assigned(partition: Partition, files: ProjectFiles, judge: Role) -> tuple[str, ...]:
    """What a judge whom the gate didn't see was given to read, short of the whole project."""
    policy = partition.view.get(GateGrant, judge.id)
    patterns = _from_the_top(policy.read_paths, policy) if policy else ()
    rules = {pattern: rule_of(pattern, files.root) for pattern in patterns}
    return tuple(pattern for pattern, rule in rules.items() if not rule.covers(files.root))


def _from_the_top(patterns: Iterable[str], policy: GateGrant) -> tuple[str, ...]:
    workdir = os.path.expanduser(policy.workdir)
    return tuple(
        f"!{absolute(pattern[1:], workdir)}" if pattern[0] == "!" else absolute(pattern, workdir)
        for pattern in patterns
    )


def _written(partition: Partition, maker: Role) -> set[str]:
    return {name for call in _gate_calls(partition, maker) for name in call.get("writes", ())}


def _gate_calls(partition: Partition, role: Role, since: int = 0) -> list[dict[str, Any]]:
    """The details of a role's tool calls in the window's present run."""
    view, window = partition.view, role.window
    if partition.window.run > 1:
        resets = events(view, window, types=["window.reset"], refused=False, limit=1, newest=True)
        since = max([since, *(reset.seq for reset in resets)])
    found = events(view, window, role=role.name, types=["gate.call"], since=since, limit=_EVERY)
    return [dict(event.detail) for event in found]
