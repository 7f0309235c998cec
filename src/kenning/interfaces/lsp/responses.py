"""Error handling that gives every LSP request a response, with a readable message on failure."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lsprotocol.types import ClientCapabilities, LSPErrorCodes
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.protocol import LanguageServerProtocol

from kenning.interfaces.json_requests import as_kenning_error


class AnsweringProtocol(LanguageServerProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        """Reply to a malformed request, which pygls would drop, leaving the editor waiting."""
        try:
            return super().structure_message(data)  # type: ignore[no-untyped-call,unused-ignore]
        except JsonRpcException:
            if "method" in data and isinstance(data.get("id"), int | str):
                error = JsonRpcInvalidParams(f"the parameters don't fit {data['method']}")
                self._send_response(data["id"], error=error.to_response_error())
            raise


def capability(client: ClientCapabilities, path: str) -> Any:
    """Look up a client capability by its dotted path. None if any step is missing."""
    value: Any = client
    for name in path.split("."):
        value = getattr(value, name, None)
    return value


def explained(fault: Exception) -> tuple[str, str]:
    """Return an exception's error code, and a message for the user."""
    error = as_kenning_error(fault)
    if error.code == "internal_error":
        logging.getLogger("kenning").error(error.message, exc_info=fault)
        return error.code, f"{error.message}. This is a bug in kenning; the server's log has more."
    return error.code, ". ".join(filter(None, [error.message, error.hint]))


@contextmanager
def answering() -> Iterator[None]:
    try:
        yield
    except Exception as fault:
        code, message = explained(fault)
        raise JsonRpcException(message, LSPErrorCodes.RequestFailed, {"code": code}) from None
