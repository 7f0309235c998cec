"""The error tree as HTTP replies."""

import logging

from starlette.responses import JSONResponse, Response

from kenning.doors.http.messages import Failure, Fault
from kenning.doors.requests import as_kenning_error
from kenning.doors.statuses import status_of
from kenning.model.codec import plain

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def failure(raised: Exception) -> Response:
    error = as_kenning_error(raised)
    if error.code == "internal_error":
        logging.getLogger("uvicorn.error").error("a request failed", exc_info=raised)
    status = status_of(error)
    fault = Fault(type(error).__name__, error.code, error.message, error.hint, error.details)
    return JSONResponse(plain(Failure(fault)), status, _HEADERS.get(status))
