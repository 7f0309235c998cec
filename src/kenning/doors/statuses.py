"""The HTTP status of each error, for the server and the site alike."""

from typing import Any

from kenning.model import errors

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


def status_of(error: errors.KenningError[Any]) -> int:
    return _BY_CODE.get(error.code) or _BY_CLASS.get(type(error), _REFUSED)
