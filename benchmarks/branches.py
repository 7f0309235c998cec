"""Branches.

Each history's repository has the heads of its pull requests, under `refs/pull/`. One was merged if
a commit of the main branch ends in its number, and those that were merged by an ordinary merge are
left out, since ancestry settles them. Each is judged as a branch that was made here and deleted,
against the main branch alone. To stand for changes in review, merged ones are judged again with
only the first half of their commits. The rest were closed, are still open, or were merged by a
route that leaves no number, so not all of them are abandoned. Up to 40 of each kind are taken from
a repository. The times are for a first verdict, with nothing kept from an earlier one.
"""

import os
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import Inputs
from recorded import git, histories_in
from reporting import table

from kenning.workspace.branch_lives import Life
from kenning.workspace.branch_verdicts import BranchJudge
from kenning.workspace.checkout import Checkout
from kenning.workspace.git_cache import GitCache
from kenning.workspace.location import Location

KINDS = ("squashed", "squashed, first half", "not known to be merged")
MOST_OF_A_KIND = 40


def verdicts(source: Path) -> Iterator[tuple[str, int, str, float]]:
    """Yield the kind, number, verdict and seconds of a sample of a repository's pull requests."""
    subjects = git(source, "log", "--format=%s", "HEAD")
    merged = set(map(int, re.findall(r"(?m)\(#(\d+)\)$", subjects)))
    listed = git(source, "for-each-ref", "--no-merged=HEAD", "refs/pull/*/head").splitlines()
    heads = {int(line.split("/")[2]): line.split()[0] for line in listed}
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        git(top, "init", "-q", "-b", "main")
        objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (top / ".git/objects/info/alternates").write_bytes(os.fsencode(objects))
        git(top, "update-ref", "HEAD", git(source, "rev-parse", "HEAD"))
        (top / "kenning.db").touch()
        cache = GitCache(Location("project", folder, folder))
        for kind in KINDS:
            numbers = sorted(n for n in heads if (n in merged) == kind.startswith("squashed"))
            for number in numbers[1 :: len(numbers) // MOST_OF_A_KIND + 1]:
                own = git(top, "rev-list", "--first-parent", heads[number], "^HEAD").split()
                if "half" in kind and len(own) < 2:
                    continue
                tip = own[len(own) // 2 if "half" in kind else 0]
                cache.write("branch-lives", {"topic": [Life(0, "", 1, tip, 1)]})
                started = time.perf_counter()
                try:
                    steps = BranchJudge(Checkout(folder, f"{folder}/.git"), cache, 15).steps(
                        "topic"
                    )
                    verdict = "abandoned" if steps else "no label"
                except OSError:
                    verdict = "unreadable"
                yield kind, number, verdict, time.perf_counter() - started


def figures(inputs: Inputs) -> Iterator[str]:
    repositories = (history / "repository" for history in histories_in(inputs.sets))
    found = [verdict for repository in repositories for verdict in verdicts(repository)]
    rows = []
    for kind in KINDS:
        own = [(verdict, seconds) for its_kind, _, verdict, seconds in found if its_kind == kind]
        abandoned = sum(verdict == "abandoned" for verdict, _ in own)
        median = statistics.median(seconds for _, seconds in own)
        rows.append([kind.capitalize(), str(len(own)), str(abandoned), f"{1000 * median:.0f}"])
    yield table(["Pull requests", "Judged", "Called abandoned", "Median ms"], rows)
