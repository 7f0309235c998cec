"""The reasons for which the gate denies or flags a call."""

from typing import Literal

from kenning.model.records import NamedTuple

Reason = Literal[
    "command_not_granted",
    "command_undeterminable",
    "dispatch_leaks",
    "foreign_handle",
    "gate_control_denied",
    "gate_error",
    "handle_in_use",
    "handle_missing",
    "host_not_granted",
    "path_outside_scope",
    "path_undeterminable",
    "tool_not_granted",
    "unattributed",
]


class GateFinding(NamedTuple):
    """Why a call is outside its caller's reach."""

    reason: Reason
    message: str
    #: What would make the call legal.
    hint: str

    def __str__(self) -> str:
        return f"kenning gate, {self.reason}: {self.message}. {self.hint}"


def lacking(reason: Reason, message: str, grant: str) -> GateFinding:
    """Make a finding that only the host can mend, by adding to the policy list `grant`."""
    hint = (
        f"If the task needs it, tell the host, who can add it to {grant} in observe_gate_policy or"
        " context_window_allow."
    )
    return GateFinding(reason, message, hint)
