"""Use the time that a turn's capture leaves to read outdated transcripts again."""

from kenning.facts.consolidate import consolidate_until
from kenning.model.errors import StoreError
from kenning.sources.capture.controls import Controls
from kenning.sources.capture.rereading import reread
from kenning.workspace.workspace import Workspace

#: The shares of the hook's time by which each step must stop. A commit follows each.
_FOR_READING = 0.35
_FOR_EXTRACTING = 0.55


def reread_in_time(
    workspace: Workspace, controls: Controls, started: float, seconds: float
) -> None:
    """Do what fits in a hook that began at the `time.monotonic()` `started`, and has `seconds`."""
    try:
        if reread(workspace, controls, started + _FOR_READING * seconds):
            consolidate_until(workspace, started + _FOR_EXTRACTING * seconds)
    except StoreError as error:
        if error.code != "database_busy":
            raise
