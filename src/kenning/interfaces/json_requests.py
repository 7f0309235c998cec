"""Operations as JSON: the schema of their arguments, and their replies and errors."""

from collections.abc import Collection, Mapping
from typing import Any

from kenning.model.codec import plain
from kenning.model.errors import InvalidError, KenningError, StoreError, io_error
from kenning.operation import REQUIRED, Operation, Parameter
from kenning.workspace.workspace import Workspace

_TYPES = {bool: "boolean", int: "integer", float: "number"}


def name_of(parameter: Parameter) -> str:
    return parameter.name.rstrip("_")


def arguments_schema(operation: Operation[..., Any], names: Collection[str]) -> dict[str, Any]:
    parameters = [parameter for parameter in operation.parameters if name_of(parameter) in names]
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {name_of(parameter): _schema(parameter) for parameter in parameters},
    }
    required = [name_of(parameter) for parameter in parameters if parameter.default is REQUIRED]
    return schema | ({"required": required} if required else {})


def _schema(parameter: Parameter) -> dict[str, Any]:
    one: dict[str, Any] = {"type": _TYPES.get(parameter.type, "string")}
    one |= {"enum": list(parameter.choices)} if parameter.choices else {}
    schema = {"type": "array", "items": one} if parameter.is_repeated else one
    # Help may leave a value's form to the usage line, which a model doesn't see.
    form = parameter.cli.metavar or ""
    has_form = not form.replace("_", "").isalpha() and form not in parameter.help
    description = f"{parameter.help} Written {form}." if has_form else parameter.help
    return schema | {"description": description}


def checked_arguments(
    operation: Operation[..., Any], names: Collection[str], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Validate JSON arguments, and key them as the function does. Null means left out."""
    parameters = {
        name_of(parameter): parameter
        for parameter in operation.parameters
        if name_of(parameter) in names
    }
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        if name not in parameters:
            raise InvalidError(
                "invalid_input",
                f"there is no argument {name!r}",
                hint=f"There are: {', '.join(parameters) or 'none'}.",
            )
        parameter = parameters[name]
        values = value if parameter.is_repeated and isinstance(value, list) else [value]
        if not all(_fits(parameter, item) for item in values):
            wanted = _TYPES.get(parameter.type, "string")
            if parameter.is_repeated:
                wanted = f"array of {wanted}"
            raise InvalidError("invalid_input", f"{name} must be of type {wanted}")
    if missing := [
        name
        for name, parameter in parameters.items()
        if parameter.default is REQUIRED and name not in given
    ]:
        raise InvalidError("invalid_input", f"{', '.join(missing)} must be given")
    return {parameters[name].name: value for name, value in given.items()}


def _fits(parameter: Parameter, value: object) -> bool:
    """Whether a value has a type that the parameter takes, such as an object in place of YAML."""
    return type(value) in parameter.accepts or (type(value) is int and float in parameter.accepts)


def reply_of(operation: Operation[..., Any], workspace: Workspace, result: Any) -> dict[str, Any]:
    reply: dict[str, Any] = plain(result)
    if operation.is_located:
        reply = {"scope": workspace.location.scope, "database": workspace.address} | reply
        if workspace.caller.changeset is not None:
            reply["changeset"] = workspace.caller.changeset
    if workspace.held:
        reply["proposal"] = workspace.held
    if workspace.warnings:
        reply["warnings"] = workspace.warnings
    return reply


def as_kenning_error(error: Exception) -> KenningError[Any]:
    if isinstance(error, KenningError):
        return error
    if isinstance(error, OSError):
        return io_error(error)
    hint = "This is a bug in kenning. KENNING_DEBUG=1 shows where."
    return StoreError("internal_error", f"{type(error).__name__}: {error}", hint=hint)


def failure_of(error: KenningError[Any]) -> dict[str, Any]:
    fields = {name: getattr(error, name) for name in ("code", "message", "hint", "details")}
    return {"error": plain({name: field for name, field in fields.items() if field is not None})}
