"""Dispatch a command line to its operation, and print the result or the error."""

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from kenning.backups.schedule import start_due_backups
from kenning.interfaces.catalog import ALIASES, COMMANDS, PROTOCOLS, operations_under
from kenning.interfaces.cli.arguments import flag_of, parse, read_files, word_positions
from kenning.interfaces.client import is_client
from kenning.interfaces.json_requests import as_kenning_error, failure_of, reply_of
from kenning.model.codec import plain
from kenning.model.entities import Actor
from kenning.model.errors import GuardError, KenningError, StoreError
from kenning.operation import Operation, Parameter
from kenning.operation.background_embedding import start_due_embedding
from kenning.text.printable import printable
from kenning.workspace.caller import Caller, inherited_handle
from kenning.workspace.presence import is_person_at_terminal
from kenning.workspace.workspace import Workspace

_FAILED = 1
_MISUSED = 2


def main(argv: Sequence[str]) -> int:
    positions = word_positions(argv)
    words = [argv[position] for position in positions]
    for length in range(len(words), 0, -1):
        if meant := ALIASES.get(" ".join(words[:length])):
            return main([*meant.split(), *_without(argv, positions[:length])])
    if words and words[0] in PROTOCOLS:
        return _run_protocol(words[0], [*argv[: positions[0]], *argv[positions[0] + 1 :]])
    operations = operations_under(words[0]) if words and words[0] in COMMANDS else {}
    for length in range(len(words), 0, -1):
        if operation := operations.get(" ".join(words[:length])):
            return _call(operation, _without(argv, positions[:length]))
    return _help(argv, words, list(operations))


def _without(argv: Sequence[str], positions: Sequence[int]) -> list[str]:
    return [word for position, word in enumerate(argv) if position not in positions]


def _run_protocol(word: str, argv: Sequence[str]) -> int:
    protocol = PROTOCOLS[word]
    if protocol.shows_all and (handle := inherited_handle()):
        from kenning.operation.roles import restrict_to_role

        try:
            with Workspace(Caller(os.getcwd(), interface="cli", handle=handle)) as workspace:
                restrict_to_role(workspace, word, is_allowed=False)
        except KenningError as error:
            _report(error, as_json=not sys.stderr.isatty())
            return _FAILED
    module = protocol.load()
    if hasattr(module, "main"):
        return int(module.main([word, *argv]))
    parser = ArgumentParser(f"kenning {word}", description=protocol.about, allow_abbrev=False)
    module.add_own_arguments(parser)
    try:
        return int(module.run(parser.parse_args(argv)))
    except BrokenPipeError:
        return 0


def _call(operation: Operation[..., Any], argv: Sequence[str]) -> int:
    arguments, options = parse(operation, argv)
    warnings: list[str] = []
    try:
        with ExitStack() as stack:
            workspace, carry_out = _opened(_caller(options, stack), operation, arguments)
            warnings = workspace.warnings
            with workspace:  # `enter_context` would import `inspect`, since Python 3.15
                result = carry_out(read_files(operation, arguments))
                start_due_backups(workspace)
                start_due_embedding(workspace)
    except Exception as error:
        if isinstance(error, StoreError):
            _advise_on_sandbox(error, operation)
        _report(error, as_json=options["json"] or not sys.stderr.isatty(), warnings=warnings)
        return _MISUSED if isinstance(error, GuardError) else _FAILED
    try:
        _print(operation, workspace, result, arguments, as_json=options["json"])
    except BrokenPipeError:
        pass  # the reader has gone, as `head` does
    except OSError as error:
        lost = StoreError(
            "io_error", f"the command was carried out, but its reply was lost: {error}"
        )
        _report(lost, as_json=not sys.stderr.isatty())
        return _FAILED
    for option in _editor_options(operation, arguments):
        if path := getattr(result, option.cli.edits):
            from kenning.interfaces.cli.terminal import open_editor

            open_editor(path)
    return _FAILED if operation.fails and operation.fails(result) else 0


def _editor_options(operation: Operation[..., Any], arguments: dict[str, Any]) -> list[Parameter]:
    """The flags on this command line that ask for an editor."""
    options = operation.text_parameters
    return [option for option in options if option.cli.edits and arguments.get(option.name)]


def _advise_on_sandbox(error: StoreError, operation: Operation[..., Any]) -> None:
    """Name the MCP tool in a read-only error: hosts sandbox commands, but not MCP servers."""
    if error.code == "store_read_only":
        from kenning.interfaces.mcp.tool_sets import sandbox_advice

        error.hint = " ".join(filter(None, (sandbox_advice(operation), error.hint)))


def _opened(
    caller: Caller, operation: Operation[..., Any], arguments: dict[str, Any]
) -> tuple[Workspace, Callable[[dict[str, Any]], Any]]:
    """Open a local or remote workspace, and return it with a function that runs the operation."""
    if not is_client(caller):
        workspace = Workspace(caller)
        return workspace, lambda given: operation(workspace, **given)
    from kenning.interfaces.client.remote import RemoteStore
    from kenning.interfaces.client.remote_calls import call
    from kenning.interfaces.http.served_operations import not_served

    if options := _editor_options(operation, arguments):
        raise not_served(flag_of(options[0]))
    remote = RemoteStore(caller)
    return remote.workspace, lambda given: call(remote, operation, given)


def _print(
    operation: Operation[..., Any],
    workspace: Workspace,
    result: Any,
    arguments: dict[str, Any],
    *,
    as_json: bool,
) -> None:
    if as_json or not (operation.prints_text or sys.stdout.isatty()):
        print(
            json.dumps(reply_of(operation, workspace, result), indent=2, ensure_ascii=False),
            flush=True,
        )
        return
    for warning in workspace.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if operation.text is None:
        from kenning.interfaces.cli.terminal import print_fields

        print_fields(plain(result))
    elif text := operation.render(result, arguments):
        print(printable(text).removesuffix("\n"), flush=True)


def _caller(options: dict[str, Any], stack: ExitStack) -> Caller:
    is_person = is_person_at_terminal()
    actor: Actor = "person" if is_person else "agent"
    caller = Caller(
        os.getcwd(),
        options["scope"],
        options["changeset"],
        actor,
        options["request_id"],
        interface="cli",
        handle=options["handle"] or inherited_handle(),
    )
    if not sys.stderr.isatty():
        return caller
    from kenning.interfaces.cli.terminal import ask, progress_bar

    caller = caller._replace(ask=ask if is_person else None)
    return caller._replace(progress=stack.enter_context(progress_bar()))


def _report(error: Exception, *, as_json: bool, warnings: Sequence[str] = ()) -> None:
    if os.environ.get("KENNING_DEBUG") and not isinstance(error, KenningError | OSError):
        raise error
    error = as_kenning_error(error)
    if as_json:
        failure = failure_of(error) | ({"warnings": warnings} if warnings else {})
        print(json.dumps(failure, ensure_ascii=False), file=sys.stderr)
    else:
        lines = [
            *(f"warning: {warning}" for warning in warnings),
            f"error: {error.message}",
            error.hint,
        ]
        print(printable("\n".join(filter(None, lines))), file=sys.stderr)


def _help(argv: Sequence[str], words: list[str], names: list[str]) -> int:
    """Answer a command line that names no operation."""
    from difflib import get_close_matches
    from importlib.metadata import version

    from kenning.interfaces.cli.help import family_help, full_help, short_help

    if words[:1] == ["help"]:
        return main([*words[1:], "--help-all" if "--help-all" in argv else "--help"])
    if not words and ("--version" in argv or "-V" in argv):
        print(f"kenning {version('kenning')}")
        return 0
    known = list(words)
    while known and not any(name.startswith(" ".join(known) + " ") for name in names):
        known.pop()
    program_help = full_help if "--help-all" in argv else short_help
    text = family_help(known) if known else program_help()
    if known == words and (not argv or {"--help", "--help-all", "-h"}.intersection(argv)):
        print(text)
        return 0
    if known != words:
        unknown = " ".join(words[: len(known) + 1])
        near = get_close_matches(unknown, names or [*COMMANDS, *PROTOCOLS], n=1)
        advice = f"Did you mean `kenning {near[0]}`?" if near else "See `kenning --help-all`."
        text = f"kenning: there is no command {unknown!r}. {advice}"
    print(text, file=sys.stderr)
    return _MISUSED
