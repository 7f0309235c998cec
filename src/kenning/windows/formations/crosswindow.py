"""`loops crosswindow`: run a formation as separate model calls, which share no context."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Unpack

from kenning.llm.model_options import ModelOptions, configure
from kenning.llm.protocols import ModelPrompt
from kenning.llm.spending import Spent
from kenning.model.errors import ConflictError, InvalidError, ModelError, NotFoundError
from kenning.model.windows import NO_WINDOW, RunCall
from kenning.operation import CliOption, Words, operation
from kenning.text.encoding import storable
from kenning.text.secrets import mask_secrets
from kenning.windows.acts import Act, acting, observing, recording, using_handle
from kenning.windows.formations.building import check, uncontained
from kenning.windows.formations.definitions import MOST_ROUNDS, choices, crossed_walls
from kenning.windows.formations.formation_library import open_library
from kenning.windows.formations.model_calls import (
    CrosswindowRun,
    LeakReport,
    load_run,
    planned,
    report_of,
    report_text,
)
from kenning.windows.formations.role_briefs import (
    Files,
    FormationPlan,
    Texts,
    missing,
    plan_of,
    supplied,
)
from kenning.windows.formations.routing import route_of
from kenning.windows.lifecycle import check_not_a_role, window_create, window_seal
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.llm.client import Endpoint

_TEXT = CliOption(metavar="TEXT", takes_dash=True)


class NextCall(NamedTuple):
    call_id: str
    role: str
    #: To be sent as it is, to a model that has seen nothing else.
    prompt: str


class CrosswindowStatusResult(NamedTuple):
    done: int
    remaining: int
    complete: bool
    #: The calls that can be made now, in any order or at once.
    ready: list[str]
    next: NextCall | None


class LoopsCrosswindowCreateResult(NamedTuple):
    #: Secret: it is the handle of the run's window, and opens every prompt.
    run_id: str
    window: str
    formation: str
    calls: list[str]
    status: CrosswindowStatusResult


class LoopsCrosswindowRunResult(NamedTuple):
    spent: Spent
    report: LeakReport


def status_text(status: CrosswindowStatusResult) -> str:
    lines = [f"{status.done} of {status.done + status.remaining} calls are made."]
    if status.next:
        lines += [f"Ready: {', '.join(status.ready)}", f"The prompt of {status.next.call_id}:", ""]
        lines.append(status.next.prompt)
    return "\n".join(lines)


def created_text(created: LoopsCrosswindowCreateResult) -> str:
    return f"Planned {created.formation} as {', '.join(created.calls)}.\nRun id: {created.run_id}"


@operation("loops crosswindow create", "window", text=created_text, effect="adds")
def loops_crosswindow_create(
    workspace: Workspace,
    task: Words,
    *,
    formation: str | None = None,
    material: Texts = (),
    material_file: Files = (),
    criterion: str | None = None,
    rounds: int | None = None,
    name: str | None = None,
) -> LoopsCrosswindowCreateResult:
    """Plan a task as one model call for each role and round. No call is made yet.

    Args:
        task: What is to be done.
        formation: By default, the one that `loops route` chooses.
        material: The text of one of the formation's materials, as NAME=TEXT.
        material_file: The same from a file of the project, as NAME=PATH.
        criterion: What the judge decides by, in place of the formation's own rubric.
        rounds: How often each role is called, if not as the formation says.
        name: For the window that holds the run.
    """
    check_not_a_role(workspace, "crosswindow.create")
    with recording(workspace, NO_WINDOW, "crosswindow.create") as outer:
        plan = _plan(workspace, task, formation, material, material_file, criterion)
        rounds = plan.formation.rounds if rounds is None else rounds
        if not 1 <= rounds <= MOST_ROUNDS:
            raise InvalidError("invalid_input", f"rounds must be from 1 to {MOST_ROUNDS}")
        with using_handle(workspace, None):  # which also keeps the request's id to this operation
            handle = window_create(workspace, name).handle
        with using_handle(workspace, handle), acting(workspace, "crosswindow.plan") as act:
            for entity in planned(act.window.id, plan, rounds):
                act.put(entity)
            act.detail["formation"] = outer.detail["formation"] = plan.name
    with using_handle(workspace, handle):
        window_seal(workspace)  # not nested, so that it anchors the window's ledger
    run = load_run(workspace.live, act.window.id)
    return LoopsCrosswindowCreateResult(
        handle, act.window.name, plan.name, list(run.calls), _status(run)
    )


@operation("loops crosswindow status", "window", text=status_text, effect="reads")
def loops_crosswindow_status(
    workspace: Workspace, run_id: str, *, call_id: str | None = None
) -> CrosswindowStatusResult:
    """Show how far a run has come, and the prompt of its next call.

    Args:
        run_id: From `loops crosswindow create`.
        call_id: Give this call's prompt, and not the first that is ready.
    """
    with _opened(workspace, run_id, "crosswindow.status") as run:
        return _status(run, None if call_id is None else _ready_call(run, call_id))


@operation("loops crosswindow ingest", "window", text=status_text, effect="adds")
def loops_crosswindow_ingest(
    workspace: Workspace,
    run_id: str,
    call_id: str,
    response: Annotated[str, _TEXT],
    *,
    sent: Annotated[str | None, _TEXT] = None,
) -> CrosswindowStatusResult:
    """Hand in the response of a call that you made. Doing so twice changes nothing.

    Args:
        run_id: From `loops crosswindow create`.
        call_id: The call.
        response: What the model said.
        sent: All that the model was sent. Without it, the report can't vouch for this call.
    """
    return _status(_ingest(workspace, run_id, call_id, response, sent, "caller"))


@operation(
    "loops crosswindow run",
    "window",
    text=lambda finished: report_text(finished.report),
    fails=lambda finished: finished.report.bound_holds is False,
    effect="adds",
)
def loops_crosswindow_run(
    workspace: Workspace, run_id: str, **options: Unpack[ModelOptions]
) -> LoopsCrosswindowRunResult:
    """Make a run's remaining calls through the configured endpoint, and report.

    Each response is stored as it comes, so a run that was stopped goes on where it was.

    Args:
        run_id: From `loops crosswindow create`.
    """
    from kenning.llm.client import Endpoint

    with _opened(workspace, run_id, "crosswindow.run") as run:
        endpoint = Endpoint(configure(workspace.settings.llm, options))
    while run.ready:
        call = run.ready[0]
        workspace.caller.progress(_status(run).done, len(run.calls), f"calling {call.name}")
        prompt = ModelPrompt(run.instructions(call), run.text(call))
        response = _response(workspace, endpoint, call, prompt)
        sent = f"{prompt.instructions}\n\n{prompt.text}"
        run = _ingest(workspace, run_id, call.name, response, sent, "kenning")
    return LoopsCrosswindowRunResult(endpoint.meter.spent, report_of(run))


@operation(
    "loops crosswindow report",
    "window",
    text=report_text,
    fails=lambda report: report.bound_holds is False,
    effect="reads",
)
def loops_crosswindow_report(workspace: Workspace, run_id: str) -> LeakReport:
    """Give a run's responses, and search all that was sent and said for what was withheld.

    Args:
        run_id: From `loops crosswindow create`.
    """
    with _opened(workspace, run_id, "crosswindow.report") as run:
        return report_of(run)


def _plan(
    workspace: Workspace,
    task: str,
    name: str | None,
    texts: Sequence[str],
    files: Sequence[str],
    criterion: str | None,
) -> FormationPlan:
    library = open_library(workspace)
    route = route_of(task, library.entries, workspace)
    chosen = name or route.formation
    if chosen is None:
        hint = "Name one with --formation: maker-checker suits any task."
        raise NotFoundError("not_found", "no formation matches this task", hint=hint)
    formation = library.find("formation", chosen, library.entries.formations)
    plan = plan_of(
        chosen,
        library.entries,
        task=task,
        skills=[route.skill] if route.skill else [],
        supplied=supplied(workspace, formation, texts, files, criterion),
        agent=route.agent if chosen == route.formation else None,
    )
    if crossed_walls(formation):
        raise uncontained(check(workspace, plan).problems)
    if plan.unfilled:
        raise missing(plan.unfilled)
    return plan


def _response(
    workspace: Workspace, endpoint: "Endpoint", call: RunCall, prompt: ModelPrompt
) -> str:
    reply = endpoint.ask(prompt)
    if reply.ending in ("refused", "too long") or not reply.text.strip():
        why = {"refused": "it refused", "too long": "the prompt is too long for it"}
        raise ModelError(
            "model_request_refused" if reply.ending in why else "model_reply_unreadable",
            f"the model gave no answer to {call.name}: {why.get(reply.ending, 'it said nothing')}",
            hint="Run it again with another --model, or make this call yourself and ingest it.",
        )
    if reply.ending == "cut off":
        workspace.warnings.append(f"the response of {call.name} was cut off at llm.reply_tokens")
    return storable(reply.text)


def _ingest(
    workspace: Workspace,
    run_id: str,
    call_id: str,
    response: str,
    sent: str | None,
    witness: Literal["kenning", "caller"],
) -> CrosswindowRun:
    response, sent = mask_secrets(response), mask_secrets(sent) if sent else sent
    with (
        using_handle(workspace, run_id),
        acting(workspace, "crosswindow.ingest", host_only=True) as act,
    ):
        run = _run_in(act)
        call = _ready_call(run, call_id)
        if not response.strip() or (sent is not None and not sent.strip()):
            raise InvalidError("invalid_input", "the response, or what was sent, is empty")
        act.detail["call"] = call_id
        if call.response is None:
            call = call._replace(response=response, answered=_status(run).done)
        if call.sent is None and sent is not None:
            call = call._replace(sent=sent, witness=witness)
        if call.response != response or sent not in (None, call.sent):
            hint = "Later prompts may hold the first. To change it, create another run."
            raise ConflictError("entity_conflict", f"{call_id} is already answered", hint=hint)
        act.put(call)
    return run._replace(calls={**run.calls, call_id: call})


@contextmanager
def _opened(workspace: Workspace, run_id: str, type_: str) -> Iterator[CrosswindowRun]:
    with using_handle(workspace, run_id), observing(workspace, type_) as act:
        yield _run_in(act)


def _run_in(act: Act) -> CrosswindowRun:
    run = load_run(act.view, act.window.id)
    if not run.calls:
        hint = "Give the run_id from `loops crosswindow create`."
        raise NotFoundError("not_found", f"window {act.window.name} holds no run", hint=hint)
    return run


def _ready_call(run: CrosswindowRun, call_id: str) -> RunCall:
    if call_id not in run.calls:
        hint = choices(call_id, run.calls)
        raise NotFoundError("not_found", f"this run has no call {call_id!r}", hint=hint)
    call = run.calls[call_id]
    if awaited := run.awaited(call):
        hint = f"These are ready: {', '.join(other.name for other in run.ready)}."
        raise InvalidError("invalid_input", f"{call_id} waits for {', '.join(awaited)}", hint=hint)
    return call


def _status(run: CrosswindowRun, call: RunCall | None = None) -> CrosswindowStatusResult:
    ready = run.ready
    call = call or next(iter(ready), None)
    remaining = sum(call.response is None for call in run.calls.values())
    return CrosswindowStatusResult(
        done=len(run.calls) - remaining,
        remaining=remaining,
        complete=not remaining,
        ready=[call.name for call in ready],
        next=NextCall(call.name, call.role, run.prompt(call)) if call else None,
    )
