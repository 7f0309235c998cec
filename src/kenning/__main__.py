"""The entry point: set the process up, run the command, and exit without cleaning up."""

import gc
import os
import sys

_INTERRUPTED = 130


def run() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Arguments and file names are UTF-8 whatever the locale says, which only a start can set.
        os.execv(
            sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "kenning", *sys.argv[1:]]
        )
    # Importing makes many objects and no garbage, so collecting during it is wasted time.
    gc.set_threshold(50_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(encoding="utf-8", errors="replace", newline="\n")
    status = _INTERRUPTED
    try:
        # A hook runs at every prompt, so it bypasses the command line and all that it imports.
        if sys.argv[1:2] == ["hook"] or sys.argv[1:4] == ["internal", "claude", "hook"]:
            from kenning.interfaces.hooks.hook_command import main
        elif sys.argv[1:2] == ["gate"]:
            from kenning.interfaces.gate.gate_command import main
        elif sys.argv[1:2] == ["recall"] and _is_recalled_by_worker():
            os._exit(0)
        else:
            from kenning.interfaces.cli.main import main

        status = main(sys.argv[1:])
        sys.stdout.flush()
    except (KeyboardInterrupt, OSError):
        pass  # a reply that couldn't be written has been reported already
    # Everything is closed and flushed. Taking the interpreter apart would add a tenth to a recall.
    os._exit(status)


def _is_recalled_by_worker() -> bool:
    """Hand `recall` to a server's worker, unless it runs at a terminal, which that can't see."""
    if sys.stdout.isatty() or sys.stderr.isatty():
        return False
    from kenning.interfaces.hooks.handover import hand_over

    return hand_over(sys.argv[1:]) != "not done"


if __name__ == "__main__":
    run()
