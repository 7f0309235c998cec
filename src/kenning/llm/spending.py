"""Count what calls to a model cost, and stop at the cap.

Hooks import this, so it must not import the HTTP client.
"""

from typing import NamedTuple

from kenning.llm.protocols import Usage
from kenning.model.errors import ModelError
from kenning.model.settings_schema import LlmSettings


class Spent(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    #: In the currency of the prices, if they were given.
    cost: float | None = None


class CapReached(ModelError):  # noqa: N818
    """The next call could cost more than is left."""


class Meter:
    """Counts spending. A call is allowed only if the most that it could cost fits the cap."""

    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self.spent = Spent(cost=self._cost(0, 0))

    def check(self, most: Usage) -> None:
        settings, after = self._settings, self._after(most)
        tokens = after.input_tokens + after.output_tokens
        if tokens > settings.max_tokens:
            raise _reached(f"{tokens:,} tokens", f"{settings.max_tokens:,}", "--max-tokens")
        if settings.max_cost is not None and (after.cost or 0) > settings.max_cost:
            raise _reached(f"a cost of {after.cost:g}", f"{settings.max_cost:g}", "--max-cost")

    def record(self, usage: Usage) -> None:
        self.spent = self._after(usage)

    def _after(self, usage: Usage) -> Spent:
        sent = self.spent.input_tokens + usage.input_tokens
        received = self.spent.output_tokens + usage.output_tokens
        return Spent(self.spent.calls + 1, sent, received, self._cost(sent, received))

    def _cost(self, sent: int, received: int) -> float | None:
        input_price, output_price = self._settings.input_price, self._settings.output_price
        if input_price is None or output_price is None:
            return None
        return (sent * input_price + received * output_price) / 1_000_000


def _reached(total: str, cap: str, flag: str) -> CapReached:
    return CapReached(
        "model_cap_reached",
        f"the next call could bring this run to {total}, and the cap is {cap}",
        hint=f"Raise {flag}. The next run goes on from here.",
    )
