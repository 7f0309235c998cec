"""Find the lines that some edits put into Git, and look for them in today's files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from kenning.recall.items import CodeSince
from kenning.sources.tracking.work_tree import WorkTree
from kenning.workspace.patches import GitReader, Patch, net_changes

#: The next commit to the files holds their last edits if it comes soon. If it has most of the
#: files, it may take hours, or a week where the work can't have been committed elsewhere.
_SOON, _HOURS, _WEEK = 600, 4 * 3600, 7 * 24 * 3600
_MOST_COMMITS = 30
#: Code is gone if no more than this share of its pairs of adjacent words is left.
_MOST_LEFT = 0.25
_FEWEST_PAIRS = 4
_WORDS_SOUGHT = 12
_MOST_OTHER_FILES = 60

_Pairs = set[tuple[str, str]]


class Edits(NamedTuple):
    """The files that an episode changed, and when it first and last did, in Unix seconds."""

    files: Sequence[str]
    start: int
    end: int
    is_on_trunk: bool


def fate_of_lines(
    git: GitReader, tree: WorkTree, edits: Edits, present: Sequence[str]
) -> CodeSince | None:
    """Say what became of edits, if nearly nothing is left. `present` are their files' names now.

    Pairs of words are compared, which formatting doesn't change, and a new name hardly does.
    """
    patches = _commits_holding(git, edits)
    lines = (line for changes in net_changes(patches) for own in changes.values() for line in own)
    written = _pairs(line for line in lines if not line.startswith("-")) - _removed(patches)
    if not (present or patches):  # whichever lines it wrote, they went with their files
        last = git.commits("-1", "--no-merges", revisions=["HEAD", "--", *edits.files])
        written = _removed(git.patches(last, edits.files))
    least_missing = max(_FEWEST_PAIRS, (1 - _MOST_LEFT) * len(written))
    missing = written
    gone = set(edits.files) - set(present)
    names = chain(present, _possible_homes(git, tree, gone, written))
    while len(missing) >= least_missing:
        if (name := next(names, None)) is None:
            return "rewritten" if present or _namesakes(tree, gone) else "deleted"
        shared = missing.intersection(_pairs_in(tree, name))
        if name in present or len(shared) >= _FEWEST_PAIRS:
            missing = missing - shared
    return None


def _commits_holding(git: GitReader, edits: Edits) -> list[Patch]:
    files, start, end, is_on_trunk = edits
    options = ("--no-merges", "--reverse", "--full-history", "--format=%at")
    period = (f"--max-age={start}", f"--min-age={end + _WEEK}")
    listed = git.commits(*options, *period, revisions=["HEAD", "--", *files])
    times = dict(zip(listed[1::3], map(int, listed[2::3]), strict=False))  # "commit HASH TIME"
    during = [commit for commit, time in times.items() if start <= time < end][-_MOST_COMMITS:]
    after = [commit for commit, time in times.items() if time >= end][:1]

    def is_its_own(patch: Patch) -> bool:
        wait = _WEEK if is_on_trunk or patch.is_pull_request else _HOURS
        return patch.authored_at <= end + (wait if 2 * len(patch.added) > len(files) else _SOON)

    return list(filter(is_its_own, git.patches(during + after, files)))


def _pairs(lines: Iterable[str]) -> _Pairs:
    return {pair for line in lines for pair in pairwise(line.split())}


def _removed(patches: Iterable[Patch]) -> _Pairs:
    return _pairs(line for patch in patches for own in patch.removed.values() for line in own)


def _pairs_in(tree: WorkTree, name: str) -> Iterator[tuple[str, str]]:
    return pairwise(re.findall(r"\w+", tree.peek(name).decode(errors="replace")))


def _namesakes(tree: WorkTree, paths: set[str]) -> list[str]:
    bases = {path.rpartition("/")[2] for path in paths}
    return [path for path in tree.files if path.rpartition("/")[2] in bases] if bases else []


def _possible_homes(git: GitReader, tree: WorkTree, gone: set[str], code: _Pairs) -> Iterator[str]:
    """Yield the namesakes of files that are gone, then files with the code's longest words."""
    yield from _namesakes(tree, gone)[:_MOST_OTHER_FILES]
    words = sorted({word for pair in code for word in pair}, key=lambda word: (-len(word), word))
    search = ("grep", "--untracked", "--no-textconv", "--no-color", "-I", "-F", "-w", "-c", "-z")
    listed = git.run("-c", "grep.fullName=false", *search, "-f", "-", stdin=words[:_WORDS_SOUGHT])
    counts = {name: int(count) for name, count in re.findall(r"([^\0\n]+)\0(\d+)", listed)}
    yield from sorted(counts, key=lambda name: -counts[name])[:_MOST_OTHER_FILES]
