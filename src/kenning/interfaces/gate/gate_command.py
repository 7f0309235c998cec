"""The `gate` command: read a host's hook event, and deny the tool call or let it pass.

A host lets a call through if its hook crashes or is late, so the call is judged in a supervised
process. If that fails, a second one finds out whether any window is enforced. If that fails too,
the call is denied.
"""

import sys

from kenning.interfaces.hooks.deadline import standard_input, supervised

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Callable, Sequence

USAGE = "usage: kenning gate --host HOST, with the event on stdin"
#: Together these stay below `gate_events.HOST_SECONDS`.
SECONDS_FOR_INPUT = 2.0
SECONDS_TO_JUDGE = 8.0
SECONDS_TO_RECOVER = 3.0
#: Every host takes this status, with a message on standard error, as a denial.
_DENIAL_STATUS = 2


def add_own_arguments(parser: "ArgumentParser") -> None:
    from kenning.interfaces.gate.gate_events import EVENTS

    parser.add_argument("--host", choices=EVENTS, required=True, help="Who is calling.")


def main(argv: "Sequence[str]") -> int:
    """Run the gate and return its exit status. `argv` starts with `gate`."""
    if "--help" in argv or "-h" in argv:
        print(USAGE)
        return 0
    try:
        content = standard_input(SECONDS_FOR_INPUT)
        outcome = _outcome(lambda: _judge(argv, content), SECONDS_TO_JUDGE)
        if outcome.startswith("!"):
            fault = outcome[1:]
            outcome = _outcome(lambda: _recover(argv, content, fault), SECONDS_TO_RECOVER)
            outcome = _fault_denial(fault) if outcome.startswith("!") else outcome
    except BaseException as error:
        outcome = _fault_denial(type(error).__name__)
    if outcome:
        return _reply(outcome, argv)
    if argv[-1].endswith("cursor"):
        # Its editor takes silence for failure. Its own approval comes after this hook.
        print('{"permission": "allow"}')
    return 0


def _outcome(work: "Callable[[], str]", seconds: float) -> str:
    """Run `work` supervised. Return its result, or `!` and a fault if it fails or is silent."""
    import os

    reading, writing = os.pipe()

    def tell() -> None:
        try:
            outcome = work()
        except BaseException as error:
            from kenning.interfaces.gate.gate_request import described

            outcome = f"!{described(error)}"
        # It is short enough for any pipe to hold until it is read.
        os.write(writing, outcome.encode(errors="replace")[:2000] + b"\n")

    if fault := supervised(tell, seconds):
        return f"!{fault}"
    os.close(writing)
    told = os.read(reading, 4096).decode(errors="replace")
    os.close(reading)
    return told[:-1] if told else "!the gate gave no answer"


def _judge(argv: "Sequence[str]", content: bytes) -> str:
    from kenning.interfaces.gate.gate_request import judge

    return judge(argv, content)


def _recover(argv: "Sequence[str]", content: bytes, fault: str) -> str:
    from kenning.interfaces.gate.gate_request import may_pass_unjudged

    return "" if may_pass_unjudged(argv, content, fault) else _fault_denial(fault)


def _fault_denial(fault: str) -> str:
    return (
        f"kenning gate, gate_error: the call is denied because it couldn't be judged: {fault}."
        " Try again, and if it persists, tell the host to run `kenning doctor`."
    )


def _reply(reason: str, argv: "Sequence[str]") -> int:
    """Send the host a denial. Only Cursor is sent `allow`, which elsewhere skips approval."""
    if not argv[-1].endswith(("claude", "codex", "gemini")):
        print(reason, file=sys.stderr)
        return _DENIAL_STATUS
    import json

    # A project's command for these may end in `; exit 0`, so no status could deny.
    if argv[-1].endswith("gemini"):
        print(json.dumps({"decision": "deny", "reason": reason}))
        return 0
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}))
    return 0
