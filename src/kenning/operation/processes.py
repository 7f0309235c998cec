"""Start a process that outlives its starter, and stop one with its children, on any system."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from kenning.workspace.location import Location, global_location

_NICENESS = 10


def start_detached(
    module: str, *arguments: str, keeps_terminal: bool = False
) -> "subprocess.Popen[bytes]":
    """Run one of kenning's own modules in a background process."""
    return _start(module, arguments, is_low=False, keeps_terminal=keeps_terminal)


def start_at_low_priority(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Run a module in a background process that gives way to others, even while it starts."""
    process = _start(module, arguments, is_low=True)
    if sys.platform != "win32":
        with suppress(OSError):
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
    return process


def _start(
    module: str, arguments: Sequence[str], *, is_low: bool, keeps_terminal: bool = False
) -> "subprocess.Popen[bytes]":
    flags = 0
    if sys.platform == "win32":  # which has no sessions: Ctrl-C must miss it, and no window open
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        if not keeps_terminal:
            flags |= subprocess.CREATE_NO_WINDOW
        if is_low:
            flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS
    process = subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments],
        stdin=None if keeps_terminal else subprocess.DEVNULL,
        stdout=None if keeps_terminal else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Linux may share out the processor by session first, so niceness counts only within one.
        start_new_session=not is_low,
        process_group=0 if is_low and sys.platform != "win32" else None,
        creationflags=flags,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie
    return process


def start_on_store(module: str, location: Location, *arguments: str) -> None:
    """Run a module in the background, with a store's scope and folder as its first arguments."""
    start_detached(module, location.scope, location.root or location.folder, *arguments)


def leave_start_folder() -> None:
    """Leave the working directory, which Windows couldn't delete and no system could unmount."""
    os.environ["KENNING_HOME"] = global_location().folder
    os.environ.pop("KENNING_PROJECT_ROOT", None)  # which may be relative, and has done its job
    os.chdir(os.path.abspath(os.sep))


def kill_with_children(process: "subprocess.Popen[bytes] | subprocess.Popen[str]") -> None:
    """Kill a process and its children. It must have been started in a session of its own."""
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:  # once it has ended, another may have its number
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
