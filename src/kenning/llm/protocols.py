"""What OpenAI's chat completions and Anthropic's messages look like on the wire."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from kenning.model.settings_schema import LlmSettings, Provider

Json = dict[str, Any]


class ModelPrompt(NamedTuple):
    instructions: str
    text: str
    #: A JSON Schema for the reply, for endpoints that can hold a model to one.
    schema: Json | None = None


class Usage(NamedTuple):
    input_tokens: int
    output_tokens: int


class ModelReply(NamedTuple):
    text: str
    #: `too long` is about the prompt, and `cut off` about the reply.
    ending: Literal["complete", "cut off", "refused", "too long"]
    usage: Usage | None = None


class WireProtocol(NamedTuple):
    """How to write one provider's requests and read its replies."""

    base_url: str
    path: str
    #: Where the provider's own tools look for a key.
    key_variable: str
    headers: Callable[[str], dict[str, str]]
    request: Callable[[LlmSettings, ModelPrompt], Json]
    reply: Callable[[Json], ModelReply]


def _openai_headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _openai_request(settings: LlmSettings, prompt: ModelPrompt) -> Json:
    schema = {"name": "facts", "strict": True, "schema": prompt.schema}
    format_ = {"response_format": {"type": "json_schema", "json_schema": schema}}
    return {
        "model": settings.model,
        "messages": [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.text},
        ],
        # The older name: a server that ignored the newer one would reply without a limit.
        "max_tokens": settings.reply_tokens,
        "temperature": 0,
        **(format_ if prompt.schema else {}),
    }


def _openai_reply(body: Json) -> ModelReply:
    choice = body["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    usage = usage_in(body, ("prompt_tokens",), "completion_tokens")
    if message.get("refusal") or reason == "content_filter":
        return ModelReply("", "refused", usage)
    return ModelReply(
        _text(message.get("content")), "cut off" if reason == "length" else "complete", usage
    )


def _anthropic_headers(key: str) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def _anthropic_request(settings: LlmSettings, prompt: ModelPrompt) -> Json:
    return {
        "model": settings.model,
        "system": prompt.instructions,
        "messages": [{"role": "user", "content": prompt.text}],
        "max_tokens": settings.reply_tokens,
        "temperature": 0,
    }


def _anthropic_reply(body: Json) -> ModelReply:
    sent = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    reason, usage = body.get("stop_reason"), usage_in(body, sent, "output_tokens")
    if reason == "refusal":
        return ModelReply("", "refused", usage)
    is_cut = reason in ("max_tokens", "model_context_window_exceeded")
    return ModelReply(_text(body["content"]), "cut off" if is_cut else "complete", usage)


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block["type"] == "text")


def usage_in(body: Json, sent: tuple[str, ...], received: str) -> Usage | None:
    """Read the token counts, or None: some servers leave them out, or fill them with zeros."""
    usage = body.get("usage")
    if not isinstance(usage, dict):
        return None
    counts = [usage.get(received), *(usage.get(name) or 0 for name in sent)]
    whole = [count for count in counts if type(count) is int and count >= 0]
    return Usage(sum(whole[1:]), whole[0]) if whole == counts and any(whole[1:]) else None


PROTOCOLS: Mapping[Provider, WireProtocol] = {
    "openai": WireProtocol(
        base_url="https://api.openai.com/v1",
        path="/chat/completions",
        key_variable="OPENAI_API_KEY",
        headers=_openai_headers,
        request=_openai_request,
        reply=_openai_reply,
    ),
    "anthropic": WireProtocol(
        base_url="https://api.anthropic.com",
        path="/v1/messages",
        key_variable="ANTHROPIC_API_KEY",
        headers=_anthropic_headers,
        request=_anthropic_request,
        reply=_anthropic_reply,
    ),
}
