"""The `hook` command. It always exits with 0: to a host, 2 is a veto, and 1 a warning on screen.

Nothing is imported before the fork, since the child pays for each page of memory that it inherits.
"""

from kenning.interfaces.hooks.deadline import standard_input, supervised

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Sequence

_SECONDS_FOR_INPUT = 0.5
#: This holds until the event is known, which has a deadline of its own.
_SECONDS_TO_START = 2.0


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

        HookRequest(argv, content).answer()

    try:
        content = standard_input(_SECONDS_FOR_INPUT)
        if fault := supervised(answer, _SECONDS_TO_START):
            from kenning.interfaces.hooks.hook_request import HookRequest

            HookRequest(argv, content).note_error(fault)
    except BaseException:  # there is nowhere left to record it
        pass
    return 0
