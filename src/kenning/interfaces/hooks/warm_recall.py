"""Run `kenning recall` in a worker, which spares the command its imports and loading the model."""

import io
import os
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout

from kenning.interfaces.cli.main import main
from kenning.interfaces.client import URL_VARIABLE
from kenning.interfaces.hooks.warm_state import WarmState
from kenning.store import log
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

#: These add files or ask a second model, which may take any time.
_SLOW_OPTIONS = ("--from", "--rerank")


def recall_warm(argv: Sequence[str], warm: WarmState, write: Callable[[str, str], None]) -> bool:
    """Run the command and write its output. False leaves a slow or failing one to its process."""
    if os.environ.get(URL_VARIABLE) or any(word.startswith(_SLOW_OPTIONS) for word in argv):
        return False
    output, errors = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(output), redirect_stderr(errors):
            if not _is_quick(warm) or main(argv) != 0:
                return False
    except (Exception, SystemExit):
        return False
    write(output.getvalue(), errors.getvalue())
    return True


def _is_quick(warm: WarmState) -> bool:
    """Whether this is the worker's own project, with nothing to index first or to rerank."""
    with Workspace(Caller(os.getcwd(), scans=False, lock_timeout=warm.LOCK_TIMEOUT)) as workspace:
        if not warm.serves(workspace.location):
            return False
        with warm.connections.lent_to(workspace):
            is_indexed = workspace.index.cursor == log.head(workspace.database)[0]
            reranks = workspace.may_set("rerank") and workspace.settings.rerank.always
            return is_indexed and not reranks
