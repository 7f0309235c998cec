"""Which operations a server offers, and with which arguments, going by their declarations."""

import os
from collections.abc import Iterable
from typing import Any, get_origin

from kenning.interfaces.catalog import COMMANDS, operations_under
from kenning.interfaces.json_requests import name_of
from kenning.model.errors import AccessError
from kenning.operation import Operation, Parameter


def every_operation() -> list[Operation[..., Any]]:
    return [operation for word in COMMANDS for operation in operations_under(word).values()]


def offered_arguments(operation: Operation[..., Any]) -> tuple[str, ...]:
    allowed = operation.served_with
    return tuple(
        name_of(parameter)
        for parameter in operation.parameters
        if not _opens_a_file(parameter) and (allowed is None or parameter.name in allowed)
    )


def check_offered(operation: Operation[..., Any], names: Iterable[str] = ()) -> None:
    withheld = set(map(name_of, operation.parameters)) - set(offered_arguments(operation))
    if operation.served is None:
        raise not_served(operation.name)
    if used := sorted(withheld.intersection(names)):
        raise not_served(f"{operation.name} with {', '.join(used)}")


def not_served(what: str) -> AccessError:
    return AccessError(
        "not_served",
        f"a server doesn't offer {what}",
        hint="Run it in the server's folder, without KENNING_URL.",
    )


def is_repeatable(operation: Operation[..., Any]) -> bool:
    """Whether a retry is always safe. Only a `write` stores its request id in its transaction."""
    return operation.served == "read" or operation.mode == "write"


def _opens_a_file(parameter: Parameter) -> bool:
    is_path = any(
        (get_origin(accepted) or accepted) is os.PathLike for accepted in parameter.accepts
    )
    return is_path and not parameter.cli.only_names
