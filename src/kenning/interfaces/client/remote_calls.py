"""Carry out an operation on a server or, if it reads this machine's files, here."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kenning.interfaces.client.remote import RemoteStore
from kenning.interfaces.http.messages import route_of
from kenning.interfaces.http.served_operations import (
    check_offered,
    is_repeatable,
    offered_arguments,
)
from kenning.interfaces.json_requests import name_of
from kenning.model.citation import parse_source_handle
from kenning.model.codec import plain, typed
from kenning.model.errors import InvalidError, RefusedError, io_error
from kenning.operation import Operation


def usable_arguments(operation: Operation[..., Any]) -> tuple[str, ...] | None:
    """The arguments that a client may give, or None if it can't use the operation."""
    if operation.name == "add" or operation.runs_on_client:
        return tuple(map(name_of, operation.parameters))
    return offered_arguments(operation) if operation.served else None


def call(remote: RemoteStore, operation: Operation[..., Any], given: Mapping[str, Any]) -> Any:
    arguments = operation.bind((), dict(given))
    try:
        operation.check_reach(remote.workspace.caller)
        if operation.runs_on_client:
            if remote.workspace.caller.handle is not None:
                remote.describe()  # only the server knows a role's handle, and refuses it this
            return operation.function(remote.workspace, **arguments)
        if operation.name == "add":
            return _add(remote, arguments["paths"])
        for parameter in operation.parameters:
            if parameter.cli.adds and (paths := arguments.pop(parameter.name)):
                skipped = _add(remote, paths).skipped
                remote.workspace.warnings += [f"skipped: {skip.reason}" for skip in skipped]
        result = typed(operation.result_type, _call_there(remote, operation, arguments))
        if operation.name == "recall" and remote.present_texts:
            from kenning.interfaces.client.present_texts import filled_result

            return filled_result(result, remote.present_texts)
        return result
    except OSError as error:
        raise io_error(error) from error


def _add(remote: RemoteStore, paths: tuple[str, ...]) -> Any:
    from kenning.interfaces.client.remote_add import add

    return add(remote, paths)


def _call_there(
    remote: RemoteStore, operation: Operation[..., Any], arguments: dict[str, Any]
) -> Any:
    stated = [
        parameter
        for parameter in operation.parameters
        if arguments.get(parameter.name) not in (None, (), parameter.default)
    ]
    body = {name_of(parameter): plain(arguments[parameter.name]) for parameter in stated}
    check_offered(operation, body)
    route = route_of(operation.name)
    if operation.served == "read":
        return remote.read(route, body).result
    files: dict[str, bytes] = {}
    for parameter in stated:
        if parameter.cli.cites:
            references = arguments[parameter.name]
            body[name_of(parameter)] = [
                _cited(remote, place, files)
                if parameter.name == "cite" or _is_here(remote, place)
                else place
                for place in references
            ]
    if cited := list(_renewed_paths(remote, operation.name, arguments)):
        moved_to = [verdict.path for verdict in remote.verdicts if verdict.path]
        files = _still_here(remote, [*cited, *moved_to]) | files
    return remote.write(route, body, files, is_repeatable=is_repeatable(operation)).result


def _renewed_paths(remote: RemoteStore, name: str, arguments: dict[str, Any]) -> Iterator[str]:
    """The files whose citations a command renews, so that it needs them as they are today."""

    def ask(command: str, **body: str) -> Any:
        return remote.read(route_of(command), body).result

    ids, cited = [], []
    if name in ("fact confirm", "remember") and not arguments["cite"]:
        ids = list(filter(None, [arguments.get("id") or arguments.get("replaces")]))
    elif name == "inbox accept":
        shown = (ask("inbox show", id=id)["proposal"] for id in arguments["ids"])
        ids = [id for proposal in shown for id in proposal["conflicts_with"]]
    elif name == "page confirm" or (name == "page put" and arguments["confirm"]):
        exhibits = ask("evidence", type="page", identifier=arguments["slug"])["exhibits"]
        cited = [exhibit["citation"] for exhibit in exhibits if exhibit.get("freshness")]
    cited += [old for id in ids for old in ask("fact show", id=id)["fact"]["citations"]]
    return (citation["path"] for citation in cited if "turn_id" not in citation)


def _is_here(remote: RemoteStore, source: str | int) -> bool:
    """Whether a page's source names a file on this machine, and not just one that is stored."""
    from kenning.sources.citing import REFERENCE

    match = REFERENCE.fullmatch(str(source))
    is_path = match is not None and not str(source).isdecimal()
    return bool(match and is_path and os.path.isfile(remote.workspace.path(match["path"])))


def _cited(remote: RemoteStore, reference: str, files: dict[str, bytes]) -> str:
    """Upload a cited transcript, or add a cited document to `files`. Return its full path."""
    from kenning.sources.citing import REFERENCE, cited_path
    from kenning.sources.reading import snapshots_of_one

    match = REFERENCE.fullmatch(reference)
    if match is None or parse_source_handle(reference):
        return reference
    path = cited_path(remote.workspace, match["path"])
    on_disk = remote.location.on_disk(path)
    for snapshot in snapshots_of_one(remote, on_disk, path):
        if snapshot.bookmark:
            remote.put("add", path, [snapshot])
        else:
            files[path] = snapshot.content
    return on_disk + reference[match.end("path") :]


def _still_here(remote: RemoteStore, paths: Iterable[str]) -> dict[str, bytes]:
    """Read, with secrets masked, those of the paths that exist in this project."""
    from kenning.interfaces.client.freshness_answers import own_file
    from kenning.sources.documents.conversion import read_as_text
    from kenning.sources.snapshot import file_snapshot

    files = {}
    for path in paths:
        if (on_disk := own_file(remote.location, path)) and os.path.isfile(on_disk):
            try:
                files[path] = file_snapshot(path, read_as_text(on_disk, path), on_disk).content
            except (InvalidError, RefusedError) as error:
                remote.workspace.warn(f"it can't be cited again: {error.message}")
    return files
