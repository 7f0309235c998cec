"""Which model to ask: by flags, then the environment, then the global store's `[llm]` table."""

import math
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypedDict, get_args

from kenning.model.errors import InvalidError
from kenning.model.settings_schema import LlmSettings, Provider
from kenning.operation import CliOption, ToolOption

KEY_VARIABLE = "KENNING_LLM_API_KEY"

HostName = Literal["claude", "codex"]

_TYPES = {
    "provider": str,
    "base_url": str,
    "model": str,
    "max_tokens": int,
    "max_cost": float,
    "input_price": float,
    "output_price": float,
    "reply_tokens": int,
    "timeout_seconds": float,
    "retries": int,
}


class ModelOptions(TypedDict, total=False):
    """How to reach a model, and what a run may spend.

    Args:
        provider: The endpoint's protocol. Ollama and llama.cpp speak openai's.
        base_url: The endpoint, such as http://localhost:11434/v1, if it isn't the provider's own.
        host: The client for --extractor host. By default, the one that you used here last.
        model: The model's name at that endpoint, or in that client.
        max_tokens: The most tokens that this run may spend on the model, sent and received.
        max_cost: The most money that this run may spend. It needs both prices.
        input_price: What a million tokens sent cost.
        output_price: What a million tokens received cost.
    """

    # With these two, an agent could send the user's key to any address.
    provider: Annotated[Provider | None, ToolOption(withheld=True)]
    base_url: Annotated[str | None, CliOption(metavar="URL"), ToolOption(withheld=True)]
    host: Annotated[HostName | None, ToolOption(withheld=True)]
    model: Annotated[str | None, CliOption(metavar="NAME")]
    max_tokens: int | None
    max_cost: Annotated[float | None, CliOption(metavar="AMOUNT")]
    input_price: Annotated[float | None, CliOption(metavar="AMOUNT")]
    output_price: Annotated[float | None, CliOption(metavar="AMOUNT")]


def configure(table: LlmSettings, options: Mapping[str, Any]) -> LlmSettings:
    """Merge flags, environment and `table`, and check the result."""
    settings = table._replace(**_from_environment() | _flags(options, "host", "host"))
    if settings.provider is None and not settings.base_url:
        raise InvalidError(
            "invalid_config",
            "no endpoint is set for the model",
            hint="Give --base-url, such as http://localhost:11434/v1, or --provider.",
        )
    if settings.provider not in (None, *get_args(Provider)):
        raise _invalid(f"the provider must be openai or anthropic, not {settings.provider!r}")
    if not (settings.model or "").strip():
        raise InvalidError(
            "invalid_config", "no model is named", hint="Give --model, or set KENNING_LLM_MODEL."
        )
    return _with_checked_limits(settings)


def configure_host(table: LlmSettings, options: Mapping[str, Any]) -> LlmSettings:
    """As `configure`, for a host's client. A configured model is an endpoint's, so is ignored."""
    flags = _flags(options, "llm", "provider", "base_url")
    flags.pop("host", None)
    flags.setdefault("model", None)
    return _with_checked_limits(table._replace(**_from_environment() | flags))


def _flags(options: Mapping[str, Any], other_extractor: str, *its_own: str) -> dict[str, Any]:
    """The options that were given. Those that only the other extractor takes are refused."""
    flags = {name: value for name, value in options.items() if value is not None}
    for name in flags.keys() & its_own:
        problem = f"--{name.replace('_', '-')} is for --extractor {other_extractor}"
        raise InvalidError("invalid_input", problem)
    return flags


def _with_checked_limits(settings: LlmSettings) -> LlmSettings:
    for name, value in settings._asdict().items():
        if isinstance(value, int | float) and not 0 <= value < math.inf:
            raise _invalid(f"{name} must be a number, not below 0, and is {value}")
    if not settings.reply_tokens or not settings.timeout_seconds:
        raise _invalid("reply_tokens and timeout_seconds must be above 0")
    prices = (settings.input_price, settings.output_price)
    if None in prices and (settings.max_cost is not None or prices != (None, None)):
        raise _invalid("counting money needs both --input-price and --output-price")
    return settings


def _from_environment() -> dict[str, Any]:
    found = {}
    for name, convert in _TYPES.items():
        variable = f"KENNING_LLM_{name.upper()}"
        if text := os.environ.get(variable, "").strip():
            try:
                found[name] = convert(text)
            except ValueError:
                kind = "a whole number" if convert is int else "a number"
                raise _invalid(f"{variable} must be {kind}, not {text!r}") from None
    return found


def _invalid(problem: str) -> InvalidError:
    return InvalidError("invalid_config", problem)
