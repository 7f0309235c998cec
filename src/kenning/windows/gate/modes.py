"""Which windows the gate watches, and how strictly."""

import os
from typing import get_args

from kenning.model.gate import GateMode, GateSetting
from kenning.model.windows import Role, Window
from kenning.store.view import View

VARIABLE = "KENNING_GATE_MODE"


def pinned_mode() -> GateMode | None:
    """The mode that the environment sets for every window. A misspelt one enforces."""
    value = os.environ.get(VARIABLE, "").strip().lower()
    modes: tuple[GateMode, ...] = get_args(GateMode)
    return next((mode for mode in modes if mode == value), "enforce") if value else None


def mode_of(view: View, window: str) -> GateMode:
    setting = view.get(GateSetting, window)
    return pinned_mode() or (setting.mode if setting else "observe")


def watched(view: View) -> dict[Window, GateMode]:
    """Give the mode of each window with a bound role. An unknown subagent may be in any."""
    windows = (
        window
        for status in ("open", "sealed")
        for window in view.find(Window, status=status)
        if any(role.is_bound for role in view.find(Role, window=window.id))
    )
    return {window: mode for window in windows if (mode := mode_of(view, window.id)) != "off"}
