"""On the PYTHONPATH of every test, so that no hook runs out of time because the machine is slow.

A test about one of the deadlines names it in KEEP_DEADLINE: `input` or `work`, or for the wait
for a worker, `greeting` or `output`.
A server starts a worker only with KEEP_WORKER, since most tests of servers run no hook.
HIDE_ANCESTORS keeps kenning from seeing an agent that runs the tests.
"""

import os
import sys

SECONDS = 300

is_kenning = any(os.path.basename(word).startswith("kenning") for word in sys.orig_argv[1:3])
if is_kenning and os.environ.get("HIDE_ANCESTORS"):
    from kenning.workspace import presence

    presence.ancestors = list

if is_kenning and "serve" in sys.orig_argv and not os.environ.get("KEEP_WORKER"):
    from contextlib import nullcontext

    from kenning.interfaces.hooks import worker_supervisor

    worker_supervisor.keeping_worker = nullcontext

if os.environ.get("KEEP_WORKER"):
    from kenning.interfaces.hooks import handover

    handover.SECONDS_FOR_A_STEP = SECONDS
    if os.environ.get("KEEP_DEADLINE") != "greeting":
        handover._SECONDS_TO_BE_TAKEN = SECONDS
    handover.SECONDS_OF_GRACE = 0 if os.environ.get("KEEP_DEADLINE") == "output" else SECONDS
    # A test that waits for this to pass needs the worker to have begun by then.
    handover._SECONDS_FOR_OUTPUT = 3 if os.environ.get("KEEP_DEADLINE") == "output" else SECONDS

if "hook" in sys.orig_argv:
    from kenning.interfaces.hooks import hook_command, host_events

    if os.environ.get("KEEP_DEADLINE") != "input":
        hook_command._SECONDS_FOR_INPUT = SECONDS
    if os.environ.get("KEEP_DEADLINE") != "work":
        hook_command._SECONDS_TO_START = SECONDS
        host_events.Registration.timeout = SECONDS
