"""Crashes.

Each trial copies a small store, forks, and runs one command that something interrupts. The rename
rewrites 500 files of an adopted folder. `add` and `consolidate` get small batches, so that they
commit several times and `add` starts its indexing process. A move is the first write to a store
that the first release kept in the work tree, with a draft, an erasure and a backup. Its new place
is on the same file system, or across on another.

- **Kills** are SIGKILL. Half come after a random share of the command's CPU time, and half just
  before a random one of its writing statements and file changes. In `add` the victim is the
  command, its indexing process, or both. A kill that comes too late is drawn again.
- **A full disk** is a tmpfs with a random part of the space that the command needs, or none, or
  else a limit on the size of files.
- **Read-only** is the mount, the project, or one folder or file of the store or its mirrors.

While the disk is still full or read-only, `recall` must find the last acknowledged write. After
every trial the store must open and hold all that was acknowledged; the command, or each batch, must
be whole or absent, and whole if it reported success; the next command must change nothing; `doctor`
must pass; page files and search results must match the store, with no temporary file among the
pages; and repeating the command must give what an undisturbed run gives. Power cuts aren't tried.
"""

import argparse
import gc
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

import mishaps
import ordeals
from measuring import Inputs, MissingInputError
from mishaps import Disk, Mishap, Outcome, forked
from ordeals import Ordeal, reply, require
from reporting import table

from kenning.admin import job_runner, job_store
from kenning.facts import consolidate
from kenning.sources import batches
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

KINDS = ("kill", "full disk", "read-only")
#: How many trials of each kind a command gets. A rename costs as much as twenty of the others.
TRIALS, RENAME_TRIALS = (150, 24, 14), (100, 8, 8)
_WORKERS = 2
#: What a user may be told when the disk is the cause.
DISK_ERRORS = ("io_error", "store_read_only", "changeset_committed_materialization_failed")
_INDEXER_CPU_SECONDS = 0.04


class Trial(NamedTuple):
    command: str
    kind: str
    mishap: str
    #: How much of the command the store held afterwards: `absent`, `some batches` or `whole`.
    extent: str
    problem: str | None


class Bench:
    """One command with its prepared store, and what an undisturbed run of it comes to."""

    def __init__(self, ordeal: Ordeal, scratch: Path, elsewhere: Path, disk: Disk | None) -> None:
        self._ordeal, self._disk = ordeal, disk
        home = scratch / "home"
        self._project = (elsewhere if ordeal.move == "across" else scratch) / "project"
        #: Where the prepared state of each folder is kept.
        self._copies = {top: scratch / ordeal.name / top.name for top in (self._project, home)}
        for top in self._copies:
            shutil.rmtree(top, ignore_errors=True)
            top.mkdir()
        os.environ["KENNING_HOME"] = str(home)
        os.chdir(self._project)
        ordeal.prepare()
        reply("remember", ordeals.ACKNOWLEDGED)
        self._before = ordeals.stored()
        self._found = {self._before: ordeals.found()}
        if ordeal.move:
            ordeals.put_store_in_tree()
        for top, copy in self._copies.items():
            shutil.copytree(top, copy)
        self._reset()
        reply(*ordeal.argv)  # so that a fork has nothing left to import
        gc.freeze()
        self._reset()
        used = disk.used if disk else 0
        self._undisturbed = forked(ordeal.argv)
        self._space = max(2**17, 2 * (disk.used - used) if disk else 0)
        self._after = ordeals.stored()
        self._found[self._after] = ordeals.found()
        require(self._before != self._after or ordeal.name == "index rebuild", "nothing was done")

    def trial(self, kind: str, dice: random.Random) -> Trial:
        interrupt = dict(zip(KINDS, (self._kill, self._fill, self._forbid), strict=True))[kind]
        self._mishap, extent, problem = "", "", None
        try:
            self._reset()
            outcome = interrupt(dice)
            extent = self._extent(state := ordeals.stored())
            require(outcome.status != 0 or extent == "whole", f"it succeeded, but is {extent}")
            self._check_recovery(state)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
        return Trial(self._ordeal.name, kind, self._mishap, extent, problem)

    def _reset(self) -> None:
        with suppress(ChildProcessError):
            while os.wait():
                pass
        # A thread of tantivy's in this process may yet touch its lock file, and spoil a removal.
        for top, copy in self._copies.items():
            for _ in range(3):
                shutil.rmtree(top, ignore_errors=True)
            shutil.copytree(copy, top)
        os.chdir(self._project)
        if not self._ordeal.move:
            reply("status")  # which notes that the wiki is a copy

    def _kill(self, dice: random.Random) -> Outcome:
        argv, share = self._ordeal.argv, dice.random()
        way = dice.choice(["time", "step", *["indexer"] * (self._ordeal.name == "add")])
        self._mishap = f"{way} at {share:.3f}"
        if way == "step":
            outcome = forked(argv, fatal_step=int(share * self._undisturbed.steps))
        elif way == "time":
            outcome = forked(
                argv, partial(mishaps.die_after, share * self._undisturbed.cpu_seconds)
            )
        else:
            outcome = forked(argv, partial(_doom_indexer, share * _INDEXER_CPU_SECONDS))
        require(outcome.status in (0, -signal.SIGKILL), outcome.err)
        if outcome.status or os.path.exists("indexer-was-killed"):
            return outcome
        self._reset()
        return self._kill(dice)

    def _fill(self, dice: random.Random) -> Outcome:
        share = max(0.0, dice.uniform(-0.1, 1))
        if self._disk and dice.random() < 0.75:
            self._mishap = f"{int(share * self._space)} bytes free"
            return self._hindered(self._disk.leaving(int(share * self._space)))
        size = int(share * 1.2 * os.path.getsize(ordeals.private_folder() / "kenning.db"))
        self._mishap = f"files of {size} bytes"
        return self._hindered(nullcontext(), partial(mishaps.limit_files_to, size))

    def _forbid(self, dice: random.Random) -> Outcome:
        tops = [Path(".kenning"), ordeals.private_folder(), Path(os.environ["KENNING_HOME"])]
        inner = [*Path().glob("notes"), *Path().glob("notes/5")]
        if not self._ordeal.move:  # a file that moves couldn't be made writable again
            inner += [*tops[0].iterdir(), *tops[1].iterdir()]
        path = dice.choice([None, Path(), *tops, *sorted(inner)])
        if self._disk and path is None:
            self._mishap = "the mount"
            return self._hindered(self._disk.read_only())
        self._mishap = str(path or ".")
        return self._hindered(mishaps.read_only(path or Path()), mishaps.heed_permissions)

    def _hindered(
        self, state: AbstractContextManager[None], mishap: Mishap = lambda: None
    ) -> Outcome:
        with state:
            outcome = forked(self._ordeal.argv, mishap)
            recalled = forked(["recall", ordeals.ACKNOWLEDGED], mishap)
        require(outcome.status in (0, 1), outcome)
        if outcome.err:
            require(json.loads(outcome.err)["error"]["code"] in DISK_ERRORS, outcome.err)
        # Restoring the checkpoint takes that write back.
        is_kept = ("fact", ordeals.ACKNOWLEDGED, "active") in ordeals.stored()
        require(recalled.status == 0, f"recall failed: {recalled.err}")
        require(ordeals.ACKNOWLEDGED in recalled.out or not is_kept, "recall missed a write")
        return outcome

    def _extent(self, state: ordeals.State) -> str:
        if state in (self._before, self._after):
            return "whole" if state == self._after else "absent"
        is_between = self._ordeal.has_batches and self._before < state < self._after
        require(is_between, f"it is torn: {sorted(state ^ self._before)[:4]}")
        return "some batches"

    def _check_recovery(self, state: ordeals.State) -> None:
        found = ordeals.found()
        require(found == self._found.get(state, found), f"a search found {found}")
        require(ordeals.stored() == state, "the next command changed the store")
        is_erasing = self._ordeal.name == "erase"
        if is_erasing:
            reply("erasure", "finish")
        ordeals.check_mirrors(state)
        if state == self._before:
            require(reply(*self._ordeal.argv).get("work", {}).get("error") is None, "work failed")
        elif state != self._after:
            reply(*self._ordeal.argv)
        if state != self._after:
            require(ordeals.stored() == self._after, "repeating it gave something else")
            require(ordeals.found() == self._found[self._after], "the repeat wasn't indexed")
        if is_erasing:
            ordeals.check_erased()
        if self._ordeal.move:
            ordeals.check_moved()


def _doom_indexer(cpu_seconds: float) -> None:
    class Doomed(subprocess.Popen):
        def __init__(self, command: list[str], **options: object) -> None:
            script = [sys.executable, mishaps.__file__, str(cpu_seconds), command[-1]]
            super().__init__(script, **options)

        def communicate(self) -> None:
            super().communicate()
            if self.returncode == -signal.SIGKILL:
                Path("indexer-was-killed").touch()

    subprocess.Popen = Doomed


def _work_here(_module: str, _location: object, id: str) -> None:
    with Workspace(Caller(os.getcwd())) as workspace:
        job_runner.run(workspace, id)


def trials(options: argparse.Namespace, scratch: Path, elsewhere: Path) -> Iterator[Trial]:
    """`scratch` becomes a file system of its own, where that is allowed."""
    os.environ.clear()
    os.environ.update(HOME=str(scratch), PATH=os.defpath, KENNING_BACKUP="off", KENNING_DEBUG="1")
    batches.BATCH_SNAPSHOTS, consolidate._SECONDS_A_COMMIT = 2, 0
    job_store.start_on_store = _work_here  # a rebuild's own process is the one to interrupt
    mishaps.adopt_orphans()
    try:
        disk = Disk(scratch)
    except OSError:
        disk = None
    for ordeal in ordeals.ordeals(options.renamed_files):
        if options.commands and ordeal.name not in options.commands:
            continue
        bench = Bench(ordeal, scratch, elsewhere, disk)
        plan = [
            kind for kind, count in zip(KINDS, options.trials, strict=True) for _ in range(count)
        ]
        random.Random(options.seed).shuffle(plan)
        for number, kind in enumerate(plan):
            yield bench.trial(kind, random.Random(f"{options.seed} {ordeal.name} {number}"))


def _in_process_of_its_own(name: str, counts: tuple[int, ...]) -> list[Trial]:
    command = [sys.executable, __file__, name, "--trials", *map(str, counts)]
    done = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for line in process.stdout:
            done.append(Trial(**json.loads(line)))
            print(line.decode(), end="", file=sys.stderr, flush=True)
    require(process.returncode == 0, f"{command} failed")
    return done


def figures(inputs: Inputs) -> Iterator[str]:
    if sys.platform != "linux":
        raise MissingInputError("it needs Linux")
    jobs = [("rename", RENAME_TRIALS)]
    jobs += [(each.name, TRIALS) for each in ordeals.ordeals(0) if each.name != "rename"]
    with ThreadPool(_WORKERS) as pool:
        done = pool.starmap(_in_process_of_its_own, jobs, chunksize=1)
    yield from report([trial for some in done for trial in some])


def report(done: list[Trial]) -> Iterator[str]:
    def row(name: str, some: list[Trial]) -> list[str]:
        kinds = Counter(each.kind for each in some)
        extents = Counter(each.extent for each in some)
        counts = [kinds[kind] for kind in KINDS]
        counts += [extents[extent] for extent in ("absent", "some batches", "whole")]
        return [
            name,
            *(f"{count:,}" for count in counts),
            str(sum(bool(each.problem) for each in some)),
        ]

    names = dict.fromkeys(each.command for each in done)
    rows = [row(name, [each for each in done if each.command == name]) for name in names]
    header = ["Command", "Kills", "Full disk", "Read-only", "Absent", "Some batches", "Whole"]
    yield table([*header, "Failed checks"], [*rows, row("All", done)])
    indexers = sum(each.mishap.startswith("indexer") for each in done)
    yield (
        f"{indexers} kills were of the indexing process alone. A rebuild changes nothing in the"
        " store, so it always counts as whole."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print each trial as a line of JSON.")
    parser.add_argument("commands", nargs="*", help="by default, all")
    parser.add_argument(
        "--trials", type=int, nargs=3, default=TRIALS, metavar=("KILLS", "FULL", "READ_ONLY")
    )
    parser.add_argument("--renamed-files", type=int, default=500)
    parser.add_argument("--seed", default="0")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        tops = [Path(folder, name).resolve() for name in ("scratch", "elsewhere")]
        for top in tops:
            top.mkdir()
        for each in trials(parser.parse_args(), *tops):
            print(json.dumps(each._asdict()), flush=True)
