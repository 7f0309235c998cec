"""Index committed batches in a second process while the first reads the next batch.

That process only does what any command would: it catches the index up with the log. So if it can't
be started, or dies, nothing is lost but time.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from kenning.model.errors import StoreError
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from subprocess import Popen

#: In lockstep, each process would often wait for the other. With more slack than this, the index's
#: lock would be held for long, and the write-ahead log would grow large.
_MOST_UNANSWERED = 4


@contextmanager
def indexing_aside(workspace: Workspace) -> Iterator[Callable[[], None]]:
    """Index the block's commits in the background, up to a few behind, and catch up at its end.

    That begins at the second commit, or sooner if the block calls what it is given.
    """
    indexer = _Indexer(workspace)
    workspace.index_later = indexer.hand_over
    try:
        yield indexer.start
    finally:
        workspace.index_later = None
        indexer.stop()
    if indexer.batches:
        workspace.follow_index()  # the file mirrors have followed each commit


class _Indexer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.batches = 0
        self._unanswered = 0
        self._may_start = (os.cpu_count() or 1) > 1
        self._process: Popen[bytes] | None = None

    def hand_over(self) -> None:
        """Have the batch that was just committed indexed."""
        self.batches += 1
        if self.batches == 1 and not self._process:
            return  # if it is the only one, no second process could help
        self.start()
        if not self._ask():
            self._workspace.index.catch_up()

    def start(self) -> None:
        """Start the second process, unless that has been tried or there is no core for it."""
        if not self._may_start:
            return
        self._may_start = False
        from subprocess import DEVNULL, PIPE, Popen

        location = self._workspace.location
        arguments = [location.scope, location.root or location.folder]
        with suppress(OSError):
            self._process = Popen(
                [sys.executable, "-P", "-X", "utf8", "-m", __name__, *arguments],
                bufsize=0,
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
            )

    def _ask(self) -> bool:
        """Signal a new batch, and now and then wait for the process. False if it isn't running."""
        process = self._process
        with suppress(OSError):
            if process and process.stdin and process.stdout:
                if self._unanswered == _MOST_UNANSWERED:
                    if not all(process.stdout.readline() for _ in range(self._unanswered)):
                        return False
                    self._unanswered = 0
                    # Only now is nobody reading, without which the write-ahead log would only grow.
                    # If that fails, as on a full disk, the signal must still be sent.
                    with suppress(StoreError):
                        self._workspace.database.fold_wal()
                self._unanswered += 1
                return bool(process.stdin.write(b"\n"))
        return False

    def stop(self) -> None:
        if self._process:
            self._process.communicate()


def _serve(caller: Caller) -> None:
    """Run the indexer: catch up at each line of input, and print a line when done."""
    gc.set_threshold(50_000)  # entries are many and short-lived, and form no cycles
    with Workspace(caller) as workspace:
        for _ in sys.stdin:
            workspace.index.catch_up()
            print(flush=True)


if __name__ == "__main__":
    _serve(Caller(sys.argv[2], "global" if sys.argv[1] == "global" else "project"))
