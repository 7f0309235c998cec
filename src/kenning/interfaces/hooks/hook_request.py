"""One call of the hook, from its arguments and input to its reply or its recorded fault."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from kenning.interfaces.client import URL_VARIABLE
from kenning.interfaces.hooks import journal
from kenning.interfaces.hooks.deadline import print_if_cut_short, set_deadline, supervised
from kenning.interfaces.hooks.host_events import (
    REGISTRATIONS,
    HookEvent,
    Host,
    MalformedEventError,
    Registration,
    context_reply,
    is_duplicate,
    read_event,
    registration_of,
)
from kenning.model.errors import KenningError, io_error
from kenning.workspace.location import Location

if TYPE_CHECKING:
    from kenning.interfaces.hooks.warm_state import WarmState

USAGE = f"usage: kenning hook --host {{{','.join(REGISTRATIONS)}}}, with the event on stdin"

#: IWE's hooks, by the word after `internal claude hook`.
_IWE_HOOKS = {"session-start": "SessionStart", "post-tool": "PostToolUse"}
_FORESEEN = (KenningError, MalformedEventError, OSError)
#: With a start's own deadline, this is still within the host's limit.
_CATCHING_UP = Registration("", "capture", timeout=2)


class CallerLeftError(BaseException):
    """The hook has given up on the worker, so what was to be said has not been given."""


class HookRequest:
    def __init__(self, argv: Sequence[str], content: bytes) -> None:
        self._event: HookEvent | MalformedEventError
        try:
            self._host, implied = _arguments(argv)
            self._event = read_event(self._host, content, implied)
        except MalformedEventError as error:
            self._event = error

    def answer(self, waited: float) -> None:
        """Answer in this process. The seconds spent waiting for a worker count as used."""
        try:
            if isinstance(self._event, MalformedEventError):
                raise self._event
            if not is_duplicate(self._host, self._event):
                _answer(self._event, waited)
        except BaseException as error:
            if str(error) == USAGE:
                print(USAGE, file=sys.stderr, flush=True)
            elif os.environ.get("KENNING_DEBUG") and not isinstance(error, _FORESEEN):
                sys.excepthook(type(error), error, error.__traceback__)
            self.note_error(*_described(error))

    def answer_warm(self, warm: "WarmState", write: Callable[[str], None]) -> bool:
        """Answer in a worker. False leaves the event to the hook's own process.

        That takes every capture, which would keep other hooks waiting, and has to be finished
        although the host is stopping its servers.
        """
        event = self._event
        if isinstance(event, MalformedEventError) or os.environ.get(URL_VARIABLE):
            return False
        registration = registration_of(event.host, event.name)
        if not registration or registration.moment == "capture" or is_duplicate(self._host, event):
            return False
        has_spoken = False

        def write_once(reply: str) -> None:
            nonlocal has_spoken
            write(reply)
            has_spoken = True

        try:
            location = journal.store_for(event.folder)
            if not location or not warm.serves(location):
                return False
            if registration.moment == "start" and _is_behind(location, event):
                return False
            _speak(location, event, registration, write_once, warm)
        except Exception as error:
            if not has_spoken and not isinstance(error, KenningError):
                return False  # the fault may be the worker's alone
            self.note_error(*_described(error))
        return True

    def note_error(self, fault: str, hint: str | None = None) -> None:
        event = self._event if isinstance(self._event, HookEvent) else None
        if not (location := journal.store_for(event.folder if event else os.getcwd())):
            return
        registration = registration_of(event.host, event.name) if event else None
        moment = registration.moment if registration else ""
        journal.note(location, "error", event[:3] if event else ("", "", ""), fault, hint, moment)
        if event and moment == "start":
            from kenning.interfaces.hooks.standing_rules import owe_rules

            owe_rules(location, event)


def _answer(event: HookEvent, waited: float) -> None:
    registration = registration_of(event.host, event.name)
    if event.name == "PreCompress" and not event.drops_context:
        return  # Gemini CLI sends it before every request
    if not registration or not (location := journal.store_for(event.folder)):
        return
    if registration.moment == "start":
        with suppress(OSError):
            _catch_up(location, event)
    set_deadline(registration.deadline - waited)
    _speak(location, event, registration, _write)


def _speak(
    location: Location,
    event: HookEvent,
    registration: Registration,
    write: Callable[[str], None],
    warm: "WarmState | None" = None,
) -> None:
    if event.host == "gemini" and registration.moment in ("prompt", "after-tool"):
        _notice_compression(location, event)

    def say(context: str) -> None:
        write(context_reply(event, context) if context else "")

    _respond(location, event, registration, say, warm)
    journal.note_success(location, event.host, registration.moment)


def _notice_compression(location: Location, event: HookEvent) -> None:
    from kenning.interfaces.hooks.gemini_compression import loses_context

    if loses_context(location, event):
        from kenning.interfaces.hooks.standing_rules import owe_rules

        owe_rules(location, event._replace(cause="compact"))


def _respond(
    location: Location,
    event: HookEvent,
    registration: Registration,
    say: Callable[[str], None],
    warm: "WarmState | None" = None,
) -> None:
    if os.environ.get(URL_VARIABLE):
        from kenning.interfaces.client import remote_hook

        remote_hook.respond(event, registration, say)
    else:
        from kenning.interfaces.hooks import handlers

        has_model, connections = (warm.has_model, warm.connections) if warm else (False, None)
        handlers.respond(location, event, registration, say, has_model, connections)


def _is_behind(location: Location, event: HookEvent) -> bool:
    from kenning.interfaces.hooks.pending_transcripts import Pending

    return Pending(location).is_behind(event.transcript)


def _catch_up(location: Location, event: HookEvent) -> None:
    """Capture what an interrupted conversation left, so that this one can start from there.

    It is supervised apart, so whatever becomes of it the rules still go out. What it doesn't
    finish falls to the next capture, and so does any fault.
    """

    def capture() -> None:
        with suppress(Exception):
            _respond(location, event._replace(cause=""), _CATCHING_UP, _write)

    if _is_behind(location, event):
        set_deadline(_CATCHING_UP.timeout)
        supervised(capture, _CATCHING_UP.deadline)


def _arguments(argv: Sequence[str]) -> tuple[Host, str | None]:
    """The host, and the event if the command line implies one."""
    if argv[0] == "internal" and len(argv) == 4 and argv[3] in _IWE_HOOKS:
        return "claude", _IWE_HOOKS[argv[3]]
    for host in REGISTRATIONS:
        if list(argv[1:]) in (["--host", host], [f"--host={host}"]):
            return host, None
    raise MalformedEventError(USAGE)


def _write(reply: str) -> None:
    print_if_cut_short("")
    sys.stdout.write(reply)
    sys.stdout.flush()


def _described(error: BaseException) -> tuple[str, str | None]:
    """An error's message and hint. An unforeseen one may quote anything, so it gives its place."""
    if isinstance(error, OSError):
        error = io_error(error)
    if isinstance(error, KenningError):
        return error.message, error.hint
    if isinstance(error, MalformedEventError):
        return str(error), "Register the hook again with `kenning setup`."
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" at {trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}" if trace else ""
    return f"{type(error).__name__}{place}", "Run the hook with KENNING_DEBUG=1 for the traceback."
