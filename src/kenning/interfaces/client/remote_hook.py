"""Answer a hook from a server's store. Its records stay here, so any server can answer."""

import time
from collections.abc import Callable
from typing import Any

from kenning.interfaces.client.remote import RemoteStore
from kenning.interfaces.hooks import journal
from kenning.interfaces.hooks.host_events import HookEvent, Moment, Registration
from kenning.interfaces.hooks.pending_transcripts import Pending
from kenning.interfaces.http import messages
from kenning.interfaces.http.messages import BriefingReply, BriefingRequest
from kenning.model.codec import plain, typed
from kenning.model.errors import StoreError
from kenning.recall.injections import Injections, still_held
from kenning.text.encoding import storable
from kenning.workspace.caller import Caller, inherited_handle

_END_CHARACTERS = 30_000
#: The shares of the hook's time after which each step reads no more. Sending follows each.
_FOR_READING = 0.4
_FOR_COMMITS = 0.55


def respond(event: HookEvent, registration: Registration, say: Callable[[str], None]) -> None:
    """Answer one event, without waiting for an absent server: turns are captured next time."""
    moment = registration.moment
    caller = Caller(event.folder, interface="hook", lock_timeout=0)
    remote = RemoteStore(caller._replace(handle=inherited_handle()))
    with remote.workspace as workspace:
        location, injections = remote.location, Injections(remote.location)
        if event.transcript and not event.agent:
            Pending(location).mark(event.transcript)
        earlier = injections.of(event.conversation) if event.conversation else []
        occasion = BriefingRequest(
            _to_send(remote, event, moment), moment, still_held(earlier, event.agent)
        )
        briefed: BriefingReply = typed(
            BriefingReply, remote.read(messages.BRIEFING, plain(occasion)).result
        )
        if briefed.text and remote.present_texts:
            from kenning.interfaces.client.present_texts import filled_briefing

            briefed = briefed._replace(text=filled_briefing(briefed.text, remote.present_texts))
        if briefed.text:
            say(briefed.text)
            given = briefed.injection.given if briefed.injection else ()
            summary = f"{len(given)} item(s), {len(briefed.text.encode())} bytes"
            journal.note(location, "injection", event[:3], summary)
        if briefed.injection:
            injections.append(event.conversation, briefed.injection)
        if moment == "capture":
            workspace.act_as(caller)  # capture is the hook's own work, whoever was speaking
            _end_turn(remote, event, registration.deadline, briefed.switched_off)
        elif workspace.warnings:
            raise StoreError("artifact_write_failed", workspace.warnings[0])


def _to_send(remote: RemoteStore, event: HookEvent, moment: Moment) -> HookEvent:
    """Prepare an event for the server, masking secrets, which its search doesn't need."""
    transcript = remote.location.tracked(event.transcript) if event.transcript else ""
    return event._replace(
        transcript=storable(transcript),
        folder="",
        prompt=_masked(event.prompt),
        arguments=_masked(event.arguments),
        response=_masked(event.response) if moment == "after-tool" else "",
    )


def _masked(value: Any) -> Any:
    """Mask secrets in every string. A long one is cut to its two ends, all that is read."""
    if isinstance(value, dict):
        return {storable(name): _masked(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    if not isinstance(value, str) or not value:
        return value
    from kenning.text.printable import both_ends
    from kenning.text.secrets import mask_secrets

    return mask_secrets(storable(both_ends(value, _END_CHARACTERS)))


def _end_turn(
    remote: RemoteStore, event: HookEvent, seconds: float, switched_off: list[str]
) -> None:
    from kenning.interfaces.hooks.on_stop import read_pending
    from kenning.interfaces.hooks.standing_rules import owe_rules
    from kenning.sources.capture.controls import read_controls
    from kenning.sources.capture.following import capture_commits
    from kenning.sources.capture.rereading import reread

    Injections(remote.location).expire()
    if event.drops_context and "start" not in switched_off:
        owe_rules(remote.location, event)  # this host has no event after a compaction
    if "capture" not in switched_off:
        workspace, started, controls = remote.workspace, time.monotonic(), read_controls()
        read = read_pending(workspace, event, controls, started + _FOR_READING * seconds)
        commits = capture_commits(workspace, controls, started + _FOR_COMMITS * seconds)
        read._replace(turns=read.turns + commits).report(workspace, event, remote.proposed)
        reread(workspace, controls, started + _FOR_READING * seconds)
