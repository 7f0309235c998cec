"""Send a prompt to a language model, with retries and under a spending cap."""

import json
import random
import ssl
from time import sleep

import httpx

from kenning.llm.endpoints import EndpointFailure, address_of, failure_of
from kenning.llm.protocols import PROTOCOLS, Json, ModelPrompt, ModelReply, Usage
from kenning.llm.spending import Meter
from kenning.model.errors import ModelError
from kenning.model.settings_schema import LlmSettings

#: Tokens that a chat template may put around the messages.
_TEMPLATE_TOKENS = 200
_LONGEST_WAIT = 120
_CONNECT_SECONDS = 10
#: Fields that some models refuse, and the name that they take instead, if there is one.
_STAND_INS = {"max_tokens": "max_completion_tokens", "temperature": None, "response_format": None}


class Endpoint:
    """A configured model that can be asked, and the meter of what it has cost."""

    def __init__(self, settings: LlmSettings) -> None:
        self.meter = Meter(settings)
        self.model = settings.model
        self._settings = settings
        self._protocol = PROTOCOLS[settings.provider or "openai"]
        self._address = address_of(self._protocol, settings.base_url)
        self._refused_fields: set[str] = set()
        self._certificates = httpx.create_ssl_context()  # slow to load, so done once

    def ask(self, prompt: ModelPrompt) -> ModelReply:
        retries = 0
        while True:
            request = self._request(prompt)
            outcome = self._call(request)
            if isinstance(outcome, ModelReply):
                return outcome
            if outcome.is_too_long:
                return ModelReply("", "too long")
            if outcome.is_filtered:
                return ModelReply("", "refused")
            if field := _refused_field(outcome, request):
                self._refused_fields.add(field)
                continue
            may_pass = outcome.code == "model_unavailable" and (outcome.wait or 0) <= _LONGEST_WAIT
            if not may_pass or retries == self._settings.retries:
                raise self._error(outcome, retries + 1)
            backoff = min(2**retries, _LONGEST_WAIT) * random.uniform(0.5, 1)
            sleep(backoff if outcome.wait is None else outcome.wait)
            retries += 1

    def _request(self, prompt: ModelPrompt) -> Json:
        request = self._protocol.request(self._settings, prompt)
        for field in self._refused_fields:
            value = request.pop(field)
            if stand_in := _STAND_INS[field]:
                request[stand_in] = value
        return request

    def _call(self, request: Json) -> ModelReply | EndpointFailure:
        content = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        # No tokenizer makes more tokens than there are bytes.
        most = Usage(len(content) + _TEMPLATE_TOKENS, self._settings.reply_tokens)
        self.meter.check(most)
        outcome, was_served = self._post(content)
        if isinstance(outcome, ModelReply) and outcome.usage:
            self.meter.record(outcome.usage)
        else:
            self.meter.record(most if was_served else Usage(0, 0))
        return outcome

    def _post(self, content: bytes) -> tuple[ModelReply | EndpointFailure, bool]:
        """What came back, and whether the model may have run and be charged for."""
        seconds = self._settings.timeout_seconds
        headers = self._protocol.headers(self._address.key) | {"content-type": "application/json"}
        try:
            response = httpx.post(
                self._address.url,
                content=content,
                headers=headers,
                timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
                follow_redirects=False,
                verify=self._certificates,
                trust_env=not self._address.is_loopback,  # a proxy has no business with those
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return EndpointFailure(None, f"no connection: {error}"), False
        except httpx.TimeoutException:
            return EndpointFailure(None, f"no answer in {seconds:g} seconds"), True
        except (httpx.HTTPError, ssl.SSLError) as error:
            return EndpointFailure(None, f"the connection broke: {error}"), True
        if not response.is_success:
            return failure_of(response), response.status_code in (502, 504)
        try:
            return self._protocol.reply(response.json()), True
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return failure_of(response), True

    def _error(self, failure: EndpointFailure, tries: int) -> ModelError:
        key = self._address.key
        said = " ".join((failure.message.replace(key, "[key]") if key else failure.message).split())
        answer = f"answered {failure.status}" if failure.status else "failed"
        if failure.status == 200:
            answer = "gave something other than a model's reply"
        after = f" on the last of {tries} tries" if tries > 1 else ""
        details = {"status": failure.status, "tries": tries, "retry_after": failure.wait}
        return ModelError(
            failure.code,
            f"{self._address!r} {answer}{after}: {said[:300]}",
            hint=failure.remedy,
            details={name: value for name, value in details.items() if value is not None},
        )


def _refused_field(failure: EndpointFailure, request: Json) -> str | None:
    if failure.status not in (400, 422):
        return None
    named = (
        field
        for field, stand_in in _STAND_INS.items()
        if field in request and (stand_in or field) in failure.words
    )
    return next(named, None)
