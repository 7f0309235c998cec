"""The OpenAPI document, made from the declarations."""

from importlib.metadata import version
from typing import Any

from kenning.interfaces.http import messages
from kenning.interfaces.http.json_schemas import Schema, SchemaBuilder
from kenning.interfaces.http.messages import Client, FailureReply, Health
from kenning.interfaces.http.routes import CLIENT_ROUTES, ClientRoute
from kenning.interfaces.http.served_operations import (
    every_operation,
    is_repeatable,
    offered_arguments,
)
from kenning.interfaces.json_requests import arguments_schema
from kenning.model.remote_caller import Access, FreshnessQuestion
from kenning.operation import Operation


def document() -> dict[str, Any]:
    shapes = SchemaBuilder()
    paths = {
        messages.route_of(operation.name): {"post": _operation(shapes, operation)}
        for operation in every_operation()
        if operation.served
    }
    paths |= {route.path: {"post": _client_route(shapes, route)} for route in CLIENT_ROUTES}
    paths[messages.HEALTH] = {
        "get": {
            "operationId": "health",
            "summary": "Whether the store answers.",
            "security": [],
            "responses": {
                "200": _json("It does.", shapes.of(Health)),
                "503": _json("It doesn't.", shapes.of(Health)),
            },
        }
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "kenning", "version": version("kenning")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shapes.components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(shapes: SchemaBuilder, operation: Operation[..., Any]) -> Schema:
    assert operation.served
    body = arguments_schema(operation, offered_arguments(operation))
    parameters = []
    if operation.takes_draft:
        parameters.append(_parameter("changeset", "query", "Work in this draft."))
    if operation.served != "read":
        about = "A repeat with the same key gets the first answer"
        about += "." if is_repeatable(operation) else ", once the first has finished."
        parameters.append(_parameter(messages.REQUEST_ID_HEADER, "header", about))
        about = (
            "Names the agent, among several with one token. A bare `undo` takes only its writes."
        )
        parameters.append(_parameter(messages.SESSION_HEADER, "header", about))
    if operation.for_roles or operation.mode == "window":
        about = "Act as a context window's host, or as one of its roles."
        parameters.append(_parameter(messages.HANDLE_HEADER, "header", about))
    return _route(shapes, operation.served, body, operation.result_type) | {
        "operationId": operation.name.replace(" ", "_").replace("-", "_"),
        "tags": [operation.name.split()[0]],
        "summary": operation.summary,
        "description": operation.description,
        "parameters": parameters,
    }


def _client_route(shapes: SchemaBuilder, route: ClientRoute) -> Schema:
    body = shapes.components[shapes.of(route.request_type)["$ref"].rpartition("/")[2]]
    return _route(shapes, route.access, body, route.function.__annotations__["return"]) | {
        "operationId": f"client_{route.path.rpartition('/')[2]}",
        "tags": ["client"],
        "summary": route.function.__doc__,
    }


def _route(shapes: SchemaBuilder, access: Access, body: Schema, result: Any) -> Schema:
    properties = body["properties"] | {"client": shapes.of(Client)}
    body = body | {"properties": properties, "additionalProperties": False}
    reply = {
        "type": "object",
        "properties": {
            "result": shapes.of(result),
            "warnings": shapes.of(list[str]),
            "proposal": shapes.of(str),
            "questions": shapes.of(list[FreshnessQuestion]),
        },
        "required": ["result", "warnings"],
    }
    return {
        "security": [{"token": [access]}],
        "requestBody": _json("The arguments.", body) | {"required": bool(body.get("required"))},
        "responses": {
            "200": _json("It was carried out.", reply),
            "default": _json("It was refused, or it failed.", shapes.of(FailureReply)),
        },
    }


def _parameter(name: str, place: str, about: str) -> Schema:
    return {"name": name, "in": place, "description": about, "schema": {"type": "string"}}


def _json(about: str, schema: Schema) -> Schema:
    return {"description": about, "content": {"application/json": {"schema": schema}}}
