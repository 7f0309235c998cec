"""An endpoint's address and key, and what its errors mean: wait, send less, or give up."""

import ipaddress
import os
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

import httpx

from kenning.llm.model_options import KEY_VARIABLE
from kenning.llm.protocols import WireProtocol
from kenning.model.errors import InvalidError, ModelCode

_NO_MONEY = re.compile(
    r"insufficient_quota|billing_error|credit.balance|(?:spend|usage).limit", re.IGNORECASE
)
_TOO_LONG = re.compile(
    r"context.(?:length|size|window)|prompt is too long|request.too.large", re.IGNORECASE
)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")
_REMEDIES: dict[ModelCode, str] = {
    "model_key_refused": f"Check {KEY_VARIABLE}, and that the key may use this model.",
    "model_not_found": "Check --model and --base-url, which for most servers ends in /v1.",
    "model_quota_exhausted": "Add credit or raise the account's limit; waiting won't help.",
    "model_unavailable": "Run it again later, and it goes on from here.",
}


class EndpointAddress(NamedTuple):
    url: httpx.URL
    key: str

    def __repr__(self) -> str:
        """The URL without the key or the query, so that it can go in any message."""
        return str(self.url.copy_with(query=None))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.url.host).is_loopback
        except ValueError:
            return self.url.host == "localhost"


def address_of(protocol: WireProtocol, base_url: str | None) -> EndpointAddress:
    """The URL for a protocol's requests, and the key that may be sent there."""
    url = _url(base_url or protocol.base_url, protocol.path, KEY_VARIABLE)
    # A provider's own key is often set for other tools' sake, so it goes to that provider only.
    is_own = url.netloc == httpx.URL(protocol.base_url).netloc
    variable = (
        protocol.key_variable if is_own and not os.environ.get(KEY_VARIABLE) else KEY_VARIABLE
    )
    address = _with_key(url, variable)
    if is_own and not address.key:
        raise _invalid(f"{url.host} needs a key", f"Set {KEY_VARIABLE} or {protocol.key_variable}.")
    return address


def address_at(base_url: str, path: str, variable: str) -> EndpointAddress:
    """The address of an endpoint that has a variable of its own for its key."""
    return _with_key(_url(base_url, path, variable), variable)


def _with_key(url: httpx.URL, variable: str) -> EndpointAddress:
    address = EndpointAddress(url, os.environ.get(variable, "").strip())
    if not (address.key.isascii() and address.key.isprintable()):
        raise _invalid(f"{variable} holds characters that no key has", "Copy the key again.")
    if address.key and url.scheme == "http" and not address.is_loopback:
        raise _invalid(
            f"the key would travel to {url.host} unencrypted", f"Use https, or unset {variable}."
        )
    return address


def _url(base_url: str, path: str, variable: str) -> httpx.URL:
    example = "Write it like http://localhost:11434/v1."
    try:
        url = httpx.URL(base_url.strip())
    except httpx.InvalidURL:
        raise _invalid("the base URL is not a URL", example) from None
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise _invalid("the base URL needs http:// or https://, a host and a valid port", example)
    if url.userinfo:
        raise _invalid("the base URL holds a credential", f"Put the key in {variable}.")
    folder = url.path.rstrip("/").removesuffix(path)
    if path.startswith("/v1"):
        folder = folder.removesuffix("/v1")
    return url.copy_with(path=folder + path)


def _invalid(problem: str, hint: str) -> InvalidError:
    return InvalidError("invalid_config", problem, hint=hint)


class EndpointFailure(NamedTuple):
    #: None if no answer came.
    status: int | None
    message: str
    #: The error's `type`, `code` and `param`, as far as the endpoint gave them.
    labels: str = ""
    #: The seconds that the endpoint asks to be left alone for.
    wait: float | None = None

    @property
    def words(self) -> str:
        return f"{self.labels} {self.message}"

    @property
    def is_too_long(self) -> bool:
        """Whether the prompt was too long. Servers say so with 400, 413, 429 or 500."""
        return self.status == 413 or bool(_TOO_LONG.search(self.words))

    @property
    def is_filtered(self) -> bool:
        return self.status == 400 and bool(_FILTERED.search(self.labels))

    @property
    def code(self) -> ModelCode:
        """The error's code. Only `model_unavailable` is worth another try."""
        if self.status == 402 or _NO_MONEY.search(self.words):
            return "model_quota_exhausted"
        if self.status is None or self.status in (408, 409, 429) or self.status >= 500:
            return "model_unavailable"
        if self.status in (401, 403):
            return "model_key_refused"
        return "model_not_found" if self.status == 404 else "model_request_refused"

    @property
    def remedy(self) -> str | None:
        return _REMEDIES.get(self.code)


def failure_of(response: httpx.Response) -> EndpointFailure:
    status = response.status_code
    if 300 <= status < 400:
        return EndpointFailure(
            status, "a redirect, which is never followed: give the final address"
        )
    try:
        error = response.json()["error"]
    except (ValueError, LookupError, TypeError, RecursionError):
        error = response.text
    if not isinstance(error, dict):
        return EndpointFailure(status, str(error) or response.reason_phrase, wait=_wait(response))
    if response.is_success and type(error.get("code")) is int:
        status = error["code"]  # a gateway that had sent its own status before the model failed
    labels = " ".join(str(error.get(name) or "") for name in ("type", "code", "param", "details"))
    return EndpointFailure(status, str(error.get("message", "")), labels, _wait(response))


def _wait(response: httpx.Response) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = response.headers.get(name, "")
        if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", value):
            return float(value) * unit
        if moment := parsedate_tz(value):
            return max(mktime_tz(moment) - time.time(), 0)
    return None
