"""The `hook` command. It always exits with 0: to a host, 2 is a veto, and 1 a warning on screen.

It hands the event to a server's worker if it can, and otherwise answers in a supervised child.
Little is imported before that fork, since the child pays for each page of memory that it inherits.
"""

import time

from kenning.interfaces.hooks.deadline import standard_input, supervised
from kenning.interfaces.hooks.handover import hand_over

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Sequence

_SECONDS_FOR_INPUT = 0.5
#: This holds until the event is known, which has a deadline of its own.
_SECONDS_TO_START = 2.0
_CUT_SHORT = "the server stopped before it had recorded what the hook gave"


def add_own_arguments(parser: "ArgumentParser") -> None:
    """Declare the flags for the reference and completions. The hook itself doesn't use a parser."""
    from kenning.interfaces.hooks.host_events import REGISTRATIONS

    parser.add_argument("--host", choices=REGISTRATIONS, required=True, help="Who is calling.")


def main(argv: "Sequence[str]") -> int:
    """`argv` starts with `hook`, or with `internal claude hook`."""
    if "--help" in argv or "-h" in argv:
        from kenning.interfaces.hooks.hook_request import USAGE

        print(USAGE)
        return 0

    def answer() -> None:
        from kenning.interfaces.hooks.hook_request import HookRequest

        HookRequest(argv, content).answer(waited)

    try:
        content = standard_input(_SECONDS_FOR_INPUT)
        started = time.monotonic()
        outcome = hand_over(argv, content)
        waited = time.monotonic() - started
        fault = _CUT_SHORT if outcome == "cut short" else None
        if outcome == "not done":
            fault = supervised(answer, _SECONDS_TO_START)
        if fault:
            from kenning.interfaces.hooks.hook_request import HookRequest

            HookRequest(argv, content).note_error(fault)
    except BaseException:  # there is nowhere left to record it
        pass
    return 0
