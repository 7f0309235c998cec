"""Start a process that outlives its starter, and stop one with its children, on any system."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from kenning.workspace.location import Location


def start_detached(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Run one of kenning's own modules in a background process."""
    flags = 0
    if sys.platform == "win32":  # which has no sessions: Ctrl-C must miss it, and no window open
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    process = subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie
    return process


def start_on_store(module: str, location: Location, *arguments: str) -> None:
    """Run a module in the background, with a store's scope and folder as its first arguments."""
    start_detached(module, location.scope, location.root or location.folder, *arguments)


def kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process and its children. It must have been started in a session of its own."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
