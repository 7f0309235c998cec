"""Capture a project's new commits. This is what hooks call, so Git runs only if a ref has moved."""

import os
import time
from contextlib import suppress

from kenning.mirrors.files import replace_file
from kenning.model.identity import sha256
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import Controls
from kenning.sources.local_store import new_among, source_store, turns_in_run
from kenning.sources.projects import Projects, home_of
from kenning.sources.skipping import skipping
from kenning.sources.transcripts.file import File
from kenning.workspace.checkout import Checkout, find_checkout
from kenning.workspace.location import is_inside
from kenning.workspace.workspace import Workspace


def capture_commits(workspace: Workspace, controls: Controls, deadline: float) -> int:
    """Store new commits until the `time.monotonic()` deadline, and return how many there were.

    What is left waits for the next call. If Git refuses, it is asked again once a ref moves.
    """
    location = workspace.location
    checkout = find_checkout(location.root) if location.root else None
    if checkout is None or time.monotonic() >= deadline:
        return 0
    # Lifting an exclusion brings in commits too, and another server has other ones.
    state = (_state_of_refs(checkout), controls.excluded_folders, source_store(workspace).name)
    stamp = sha256(ascii(state).encode()).encode()
    stamp_file = location.inside("hooks", f"refs-{location.checkout}")
    with suppress(OSError), open(stamp_file, "rb") as followed:
        if followed.read() == stamp:
            return 0
    home = home_of(workspace.caller.folder)
    if controls.withholds(home, workspace.caller.folder):
        return 0
    capture_filter = CaptureFilter(controls, Projects(home), lambda _: True, deadline)
    count = _capture(workspace, checkout, home, capture_filter)
    if not (capture_filter.was_cut_short or capture_filter.excluded):
        with suppress(OSError):
            os.makedirs(os.path.dirname(stamp_file), exist_ok=True)
            replace_file(stamp_file, stamp)
    return count


def _capture(
    workspace: Workspace, checkout: Checkout, home: str, capture_filter: CaptureFilter
) -> int:
    from kenning.sources.git.new_commits import commit_runs

    # Every worktree must give the repository the name that the main checkout does.
    path = os.path.realpath(checkout.common)
    name = (os.path.relpath(path, home) if is_inside(path, home) else path).replace(os.sep, "/")
    store, count = source_store(workspace), 0
    with skipping(name, {}) as report:
        file = File(path, name, report, [checkout.top])
        capture_filter.start_file(file, home)
        # Read first: commits that another process stores from now on make this bookmark stale.
        bookmark = store.bookmark(name)
        try:
            for run in commit_runs(file, store.commits(), bookmark, capture_filter):
                taken = store.put("capture", name, [run])
                count += sum(map(turns_in_run, new_among([run], taken)))
                if taken == [None]:  # it was overtaken, or the repository's history was erased
                    capture_filter.was_cut_short = store.bookmark(name) != bookmark
        except TimeoutError:
            capture_filter.was_cut_short = True
    return count


def _state_of_refs(checkout: Checkout) -> list[tuple[str, int, int, int]]:
    """List the state of the files that hold the branches and HEAD, in either of Git's formats."""
    paths = [os.path.join(checkout.common, name) for name in ("packed-refs", "shallow")]
    paths.append(os.path.join(checkout.own, "HEAD"))
    for folder in (checkout.common, checkout.own):
        paths.append(os.path.join(folder, "reftable", "tables.list"))
    for folder, _, names in os.walk(os.path.join(checkout.common, "refs", "heads")):
        paths += [os.path.join(folder, name) for name in names]
    states = []
    for path in sorted(paths):
        with suppress(OSError):
            status = os.stat(path)
            states.append((path, status.st_ino, status.st_size, status.st_mtime_ns))
    return states
