"""What `serve --http` and `ui` share: the listening socket, and each error's HTTP status."""

import socket
from typing import Any

from kenning.model import errors
from kenning.model.errors import InvalidError, StoreError

_LAST_PORT = 65535
_BY_CLASS = {
    errors.InvalidError: 400,
    errors.AccessError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StoreError: 500,
    errors.ModelError: 502,
}
_BY_CODE = {
    "token_required": 401,
    "token_unknown": 401,
    "token_revoked": 401,
    "method_not_allowed": 405,
    "input_too_large": 413,
    "database_busy": 503,
    "database_unavailable": 503,
}
_REFUSED = 422


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= _LAST_PORT:
        raise InvalidError("invalid_input", f"a port is from 0 to {_LAST_PORT}, not {port}")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = f"can't listen on {host}, port {port}: {error.strerror}"
        raise StoreError("io_error", message, hint="--port 0 takes any free one.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def status_of(error: errors.KenningError[Any]) -> int:
    return _BY_CODE.get(error.code) or _BY_CLASS.get(type(error), _REFUSED)
