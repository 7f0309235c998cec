"""The HTTP connection to a server, with retries while it or its database restarts.

This uses `http.client`, since importing httpx would take longer than the rest of a hook.
"""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ssl import SSLCertVerificationError
from typing import Any
from urllib.parse import urlsplit

from kenning.interfaces.client import TOKEN_VARIABLE, URL_VARIABLE
from kenning.interfaces.http.messages import FailureReply, OperationReply
from kenning.model import errors
from kenning.model.codec import typed
from kenning.model.errors import AccessError, InvalidError, KenningError, StoreError

_SECONDS_TO_CONNECT = 5.0
#: An erasure or a first search may take minutes.
_SECONDS_TO_ANSWER = 900.0
_LONGEST_PAUSE = 1.0
#: What a proxy says when the server behind it is away.
_BAD_GATEWAY = (502, 503, 504)


class Connection:
    """A connection for one thread. It follows no redirect, so the token goes nowhere else."""

    def __init__(self, urls: str, token: str, lock_timeout: float) -> None:
        """Several URLs, with commas between, are servers of one store."""
        self._urls = [_checked(url.strip().rstrip("/")) for url in urls.split(",")]
        if not (token.isascii() and token.isprintable() and token.strip()):
            problem = "is malformed" if token else "isn't"
            raise AccessError(
                "token_required",
                f"{URL_VARIABLE} is set, and {TOKEN_VARIABLE} {problem}",
                hint="`kenning token create` on the server makes one.",
            )
        self._token = token
        self._lock_timeout = lock_timeout
        self._open: HTTPConnection | None = None

    @classmethod
    def from_environment(cls, lock_timeout: float) -> "Connection":
        """Read the URL and token. They never come from a file, which a clone could bring."""
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        return cls(os.environ[URL_VARIABLE], token, lock_timeout)

    @property
    def url(self) -> str:
        return self._urls[0]

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def post(
        self,
        path: str,
        body: Mapping[str, object],
        headers: Mapping[str, str] | None = None,
        *,
        is_repeatable: bool = True,
    ) -> OperationReply:
        """Send a request with retries. One that isn't repeatable is retried only if unsent."""
        content = json.dumps(body).encode()
        own = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        deadline, pause, tries = time.monotonic() + self._lock_timeout, 0.05, 0
        if not is_repeatable:
            self.close()  # the server may have closed an idle one
        while True:
            is_sent, was_open = False, self._open is not None
            try:
                self._connect()
                is_sent = True
                return self._exchange(path, content, {**own, **(headers or {})})
            except StoreError as error:
                tries += not was_open
                is_retryable = (error.details or {}).get("retryable")
                is_late = tries >= len(self._urls) and time.monotonic() + pause > deadline
                if not is_retryable or is_late or (is_sent and not is_repeatable):
                    raise
            self.close()
            self._urls.append(self._urls.pop(0))
            if tries >= len(self._urls):
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    def _connect(self) -> None:
        if self._open:
            return
        address = urlsplit(self.url)
        kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
        connection = kind(address.netloc, timeout=_SECONDS_TO_CONNECT)
        try:
            connection.connect()
        except SSLCertVerificationError as error:
            message = f"the certificate of {self.url} isn't trusted: {error.verify_message}"
            hint = "SSL_CERT_FILE names the authorities to trust."
            raise StoreError("server_unavailable", message, hint=hint) from None
        except OSError as error:
            raise self._unavailable(f"can't be reached: {error.strerror or error}") from None
        connection.sock.settimeout(_SECONDS_TO_ANSWER)
        self._open = connection

    def _exchange(self, path: str, content: bytes, headers: Mapping[str, str]) -> OperationReply:
        assert self._open
        try:
            # A server that refuses a request may hang up before all of it is sent.
            with suppress(ConnectionError):
                self._open.request("POST", urlsplit(self.url).path + path, content, dict(headers))
            response = self._open.getresponse()
            answer = response.read()
        except (OSError, HTTPException) as error:
            self.close()
            raise self._unavailable(f"gave no answer, so what it did is unknown: {error}") from None
        if response.will_close:
            self.close()
        try:
            data = json.loads(answer)
            reply = typed(OperationReply, data) if response.status == 200 else None
            if isinstance(reply, OperationReply):
                return reply
            fault = typed(FailureReply, data).error
            kind: type[KenningError[Any]] = getattr(errors, fault.type, KenningError)
            refusal = kind(fault.code, fault.message, hint=fault.hint, details=fault.details)
        except (ValueError, TypeError, AttributeError):
            said = f"answered {response.status} {response.reason}, which is no reply of kenning's"
            raise self._unavailable(said, is_retryable=response.status in _BAD_GATEWAY) from None
        raise refusal

    def _unavailable(self, problem: str, *, is_retryable: bool = True) -> StoreError:
        return StoreError(
            "server_unavailable",
            f"{self.url} {problem}",
            hint=f"Check {URL_VARIABLE}, and that `kenning serve --http` is running there.",
            details={"retryable": is_retryable},
        )


def _checked(url: str) -> str:
    """Validate a server's URL. The error doesn't quote it, since it may hold a token."""
    with suppress(ValueError):
        address = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and not set(url) & set("@?# ")
        if is_plain and address.scheme in ("http", "https") and address.hostname:
            address.hostname.encode("idna")  # raises if a label is empty or too long
            if address.port != 0:
                return url
    raise InvalidError(
        "invalid_config",
        f"{URL_VARIABLE} is not a server's address",
        hint=f"Write it as https://HOST:PORT, and put the token in {TOKEN_VARIABLE}.",
    )
