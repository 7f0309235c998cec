"""On the PYTHONPATH of every test, so that no hook runs out of time because the machine is slow.

A test about one of the deadlines names it in KEEP_DEADLINE: `input` or `work`.
HIDE_ANCESTORS keeps kenning from seeing an agent that runs the tests.
"""

import os
import sys

SECONDS = 300

is_kenning = any(os.path.basename(word).startswith("kenning") for word in sys.orig_argv[1:3])
if is_kenning and os.environ.get("HIDE_ANCESTORS"):
    from kenning.workspace import presence

    presence.ancestors = list

if "hook" in sys.orig_argv:
    from kenning.interfaces.hooks import hook_command, host_events

    if os.environ.get("KEEP_DEADLINE") != "input":
        hook_command._SECONDS_FOR_INPUT = SECONDS
    if os.environ.get("KEEP_DEADLINE") != "work":
        hook_command._SECONDS_TO_START = SECONDS
        host_events.Registration.timeout = SECONDS
