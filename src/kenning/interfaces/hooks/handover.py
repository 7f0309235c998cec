"""Hand a command to the project's worker, which has the store and the model loaded.

This is all that a hook runs when there is a worker, so it imports only built-in modules.

    worker: READY    caller: the request    worker: OUTPUT    caller: PRINTED    worker: DONE

A caller that hears nothing in time, or whose connection is closed, does the work itself. The worker
starts only on a request from a caller that is still waiting, and records what a hook gave only
after PRINTED. So nothing is given or recorded twice, and nothing is recorded that wasn't given.
"""

# `socket` and `json` wrap these two, and would take a quarter of a hook's time to import.
import _json
import _socket
import marshal
import os
import sys
import time

from kenning.workspace.worker_address import (
    LOCK_SUFFIX,
    SOCKET_SUFFIX,
    is_private,
    worker_names,
    workers_folder,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal

    Outcome = Literal["done", "not done", "cut short"]

READY = b"R"
PRINTED = b"P"
DONE = None

#: The events that a worker would refuse, and that so needn't wait their turn.
CAPTURES = (
    *("Stop", "PreCompact", "SessionEnd", "AfterAgent", "PreCompress"),
    *("stop", "preCompact", "sessionEnd"),
)

#: Long enough for the hooks of eight agents to take turns.
_SECONDS_TO_BE_TAKEN = 0.75
#: From the start of the wait. It leaves a hook a second of its deadline to do the work itself.
_SECONDS_FOR_OUTPUT = 1.5
#: A worker that is still at work this long after its caller gave up is ended as hung. Any sooner,
#: and a busy machine would lose its worker just when it can least afford to load another.
SECONDS_OF_GRACE = 5.0
#: How long either side waits for a step that takes the other no work.
SECONDS_FOR_A_STEP = 1.0
#: In bytes. macOS allows 103, and Linux 107.
_LONGEST_ADDRESS = 100
_LENGTH_BYTES = 8


def hand_over(argv: "Sequence[str]", content: bytes = b"") -> "Outcome":
    """Have the worker run a command with this input, and print its output.

    It is "cut short" if the output was printed, but the worker didn't live to record that.
    """
    ends_at = time.monotonic() + _SECONDS_FOR_OUTPUT
    outcome: Outcome = "not done"
    event, folder = _event_and_folder(content)
    if event in CAPTURES or (reached := _reach_worker(folder, _SECONDS_TO_BE_TAKEN)) is None:
        return outcome
    connection, address = reached
    try:
        _send_request(connection, address + LOCK_SUFFIX, argv, content, ends_at)
        connection.settimeout(max(0, ends_at - time.monotonic()))
        while (output := receive(connection)) is not DONE:
            printed, warnings = output
            print(warnings, end="", file=sys.stderr, flush=True)
            print(printed, end="", flush=True)
            outcome = "cut short"
            connection.settimeout(SECONDS_FOR_A_STEP)
            connection.sendall(PRINTED)
        return "done"
    except (OSError, EOFError, ValueError):
        return outcome
    finally:
        connection.close()


def has_worker(folder: str) -> bool:
    """Whether a worker would take a hook from this folder now."""
    if reached := _reach_worker(folder, _SECONDS_TO_BE_TAKEN / 3):
        reached[0].close()
    return reached is not None


def _reach_worker(folder: str, seconds: float) -> "tuple[_socket.socket, str] | None":
    """Connect to a worker that is ready for a request, and give its address too."""
    if sys.platform == "win32":  # where Python has no Unix sockets
        return None
    connection = None
    try:
        if address := _find_worker(folder):
            connection = _socket.socket(_socket.AF_UNIX)
            connection.settimeout(seconds)
            _connect(connection, address + SOCKET_SUFFIX)
            if connection.recv(1) == READY:
                return connection, address
    except (OSError, ValueError):
        pass
    if connection:
        connection.close()
    return None


def _find_worker(folder: str) -> str | None:
    """The path, without a suffix, of the files of the nearest project's worker."""
    workers = workers_folder()
    if not is_private(workers):
        return None
    paths = (os.path.join(workers, name) for name in worker_names(folder))
    return next((path for path in paths if os.path.exists(path + SOCKET_SUFFIX)), None)


def _connect(connection: _socket.socket, path: str) -> None:
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        connection.connect(path)
        return
    here = os.getcwd()
    os.chdir(os.path.dirname(path))
    try:
        connection.connect(os.path.basename(path))
    finally:
        os.chdir(here)


def _send_request(
    connection: _socket.socket, lock: str, argv: "Sequence[str]", content: bytes, ends_at: float
) -> None:
    if sys.platform == "win32":
        return
    # A sandbox that keeps a command from writing the stores may still let it connect. The worker
    # runs with the caller's environment, so it wants proof: one of its files, open for writing.
    proof = os.open(lock, os.O_WRONLY)
    try:
        rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, proof.to_bytes(4, sys.byteorder)
        connection.sendmsg([b"\0"], [rights])
    finally:
        os.close(proof)
    umask = os.umask(0)
    os.umask(umask)
    send(connection, (list(argv), content, os.getcwd(), dict(os.environb), umask, ends_at))


def send(connection: _socket.socket, message: "Any") -> None:
    packed = marshal.dumps(message)
    connection.sendall(len(packed).to_bytes(_LENGTH_BYTES) + packed)


def receive(connection: _socket.socket) -> "Any":
    return marshal.loads(_read(connection, int.from_bytes(_read(connection, _LENGTH_BYTES))))


def _read(connection: _socket.socket, size: int) -> bytearray:
    received = bytearray()
    while len(received) < size:
        if not (chunk := connection.recv(min(size - len(received), 1 << 20))):
            raise EOFError
        received += chunk
    return received


class _JsonOptions:
    """What `json`'s scanner reads from a decoder."""

    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_int = parse_constant = str


def _event_and_folder(content: bytes) -> tuple[object, str]:
    """Guess an event's name and where its agent works. The worker checks both."""
    try:
        text = content.decode(errors="replace")
        scan = _json.make_scanner(_JsonOptions)  # type: ignore[arg-type]
        fields = scan(text, text.index("{"))[0]
        folder = fields.get("cwd") or (fields.get("workspace_roots") or [os.curdir])[0]
        return fields.get("hook_event_name"), os.fspath(folder)
    except Exception:  # the hook itself says what is wrong with its input
        return None, os.curdir
