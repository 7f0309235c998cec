"""The `erase` and `erasure` commands: plan a rewrite of history, commit it, and clear each copy."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, NamedTuple

from kenning.commit.erasing import HistoryRewrite, commit_erasure, lift_bans
from kenning.erasure.erasure_report import copies_beyond, reached_by, removed_by
from kenning.erasure.places import PLACES, Leftover, drop_reminder, files_holding_text, finish
from kenning.erasure.replay import drop_replays
from kenning.erasure.rewrite import Rewriter
from kenning.erasure.store_history import StoreHistory
from kenning.erasure.targets import ErasureOrder, orders_for, text_mark
from kenning.erasure.tombstones import bury, erased_revisions, personal_copies, shared_copies
from kenning.model.codec import plain
from kenning.model.erasure import Copy, Erasure, Mark
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.operation import CliOption, operation
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.erasures import banned_by, empty_erasure_filter, erasure_filter_of, erasures
from kenning.workspace.workspace import Workspace


class EraseResult(NamedTuple):
    #: Every place was cleared, and the final scan found nothing.
    complete: bool
    #: How many entities, versions and other rows were changed or removed, by place.
    reached: dict[str, int]
    #: What is gone whole.
    removed: list[str]
    #: The places that were written anew from what remains.
    cleared: list[str]
    left: list[Leftover]
    #: Where the text may still be, outside kenning's own files.
    copies: list[Copy]


class ErasureListResult(NamedTuple):
    erasures: list[Erasure]


class _Plan(NamedTuple):
    store: Workspace
    erasure_filter: ErasureFilter
    rewrite: HistoryRewrite
    copies: list[Copy]
    #: The revisions on the memory branch that hold the erased text.
    revisions: set[str]

    @property
    def changes_nothing(self) -> bool:
        return not any(self.rewrite)


def _text(reply: EraseResult) -> str:
    lines = ["Erased, and a final scan found nothing." if reply.complete else "NOT COMPLETE."]
    lines += [f"  removed {name}" for name in reply.removed]
    lines += [f"  {place}: {count}" for place, count in reply.reached.items()]
    if reply.cleared:
        lines.append(f"  cleared: {', '.join(reply.cleared)}")
    lines += [f"Still in the {leftover.place}: {leftover.problem}" for leftover in reply.left]
    if reply.left:
        lines.append("Mend that, then run `kenning erasure finish`.")
    if reply.copies:
        lines.append("kenning doesn't own these, and has left them:")
    return "\n".join(lines + [f"  {copy.path}: {copy.what}" for copy in reply.copies])


def _is_incomplete(reply: EraseResult) -> bool:
    return not reply.complete


@operation(
    "erase",
    "multi-store",
    text=_text,
    fails=_is_incomplete,
    is_located=False,
    takes_draft=False,
    served="admin",
    effect="changes",
)
def erase(
    workspace: Workspace,
    id: str | None = None,
    *,
    text: Annotated[str | None, CliOption(metavar="STRING", takes_dash=True)] = None,
    yes: bool = False,
) -> EraseResult:
    """Remove something for good from every file that kenning wrote, and keep it from coming back.

    It can't be undone. Unless --scope says otherwise, the global store is covered too. If it is
    interrupted, run it again.

    Args:
        id: A fact, a proposal, a page, or a source by its number, hash or path.
        text: A string to take out of everything that holds it, whatever its case or line breaks.
        yes: Do it. Without this it only says what it would reach, and fails.
    """
    if (id is None) == (text is None):
        raise InvalidError("invalid_input", "give either an id or --text")
    stores = _stores(workspace)
    with ExitStack() as stack:
        for store in stores:
            stack.enter_context(store.database.writing() if yes else store.database.reading())
        histories = [StoreHistory(store.live) for store in stores]
        if id is None:
            mark = text_mark(text or "", stores[0].database)
            subject, orders = (
                Mark("subject", mark.text),
                [ErasureOrder(set(), {mark}) for _ in stores],
            )
        else:
            subject, orders = Mark("subject", id), orders_for(stores, histories, id)
        earlier = [_earlier(store, subject) for store in stores]
        if not orders and not any(earlier):
            hint = "To erase a string, use --text."
            message = f"no fact, proposal, page or source has been called {id}"
            raise NotFoundError("not_found", message, hint=hint)
        marks = {subject}.union(*(order.marks for order in orders))
        plans = [_plan(*target, marks) for target in zip(stores, histories, orders, strict=False)]
        if not yes:
            raise _unconfirmed(plans)
        for plan, done in zip(plans, earlier, strict=False):
            if not (done and plan.changes_nothing):
                actor, reached = workspace.caller.actor, reached_by(plan.rewrite)
                commit_erasure(
                    plan.store.live, plan.rewrite, plan.erasure_filter, actor, reached, plan.copies
                )
                bury(plan.store, plan.revisions)
        workspace.caller.progress(0, 1, "committing")
    return _finished(stores, earlier)._replace(removed=_removed(plans))


@operation(
    "erasure finish",
    "multi-store",
    text=_text,
    fails=_is_incomplete,
    is_located=False,
    takes_draft=False,
    served="admin",
    effect="changes",
)
def erasure_finish(workspace: Workspace) -> EraseResult:
    """Finish the erasures that were interrupted, or whose scan found something."""
    stores = _stores(workspace)
    return _finished(stores, [[] for _ in stores])


@operation("erasure list", "read", takes_draft=False, served="admin")
def erasure_list(workspace: Workspace) -> ErasureListResult:
    """List the erasures. What they erased is not on record."""
    return ErasureListResult(erasures(workspace.database))


@operation("erasure lift", "write", takes_draft=False, served="admin")
def erasure_lift(workspace: Workspace, id: int) -> Erasure:
    """Let what an erasure keeps out be added again. Nothing comes back by itself.

    Args:
        id: Its number in `kenning erasure list`.
    """
    erasure = next((erasure for erasure in erasures(workspace.database) if erasure.id == id), None)
    if erasure is None:
        hint = "See `kenning erasure list`."
        raise NotFoundError("erasure_not_found", f"there is no erasure {id}", hint=hint)
    drop_replays(workspace.database, id)
    lift_bans(workspace.live, erasure, workspace.caller.actor)
    return erasure


def _stores(workspace: Workspace) -> list[Workspace]:
    stores = workspace.stores(both_by_default=True)
    for store in stores:
        drop_reminder(store)
    return stores


def _earlier(store: Workspace, subject: Mark) -> list[int]:
    """The ids of earlier erasures of the same subject."""
    erasure_filter = erasure_filter_of(store.database, [])
    return banned_by(store.database, erasure_filter.ban(subject)) if erasure_filter else []


def _plan(store: Workspace, history: StoreHistory, order: ErasureOrder, marks: set[Mark]) -> _Plan:
    keyed = empty_erasure_filter(store.database)
    erasure_filter = ErasureFilter(keyed.key, map(keyed.ban, marks))
    rewrite = Rewriter(history, order.removed, erasure_filter, store.caller.progress).rewrite()
    copies = list(dict.fromkeys(copies_beyond(store, history, rewrite)))
    revisions = erased_revisions(history, rewrite)
    copies += shared_copies(store) if revisions else ()
    copies += personal_copies(store) if any(rewrite) else ()
    return _Plan(store, erasure_filter, rewrite, erasure_filter.value(copies), revisions)


def _removed(plans: Sequence[_Plan]) -> list[str]:
    return [
        name if plan is plans[0] else f"{name} (global)"
        for plan in plans
        for name in removed_by(plan.rewrite)
    ]


def _unconfirmed(plans: Sequence[_Plan]) -> RefusedError:
    """The refusal that says what an erasure would reach, for a caller without `--yes`."""
    reached = sum((Counter(reached_by(plan.rewrite)) for plan in plans), Counter[str]())
    files = (
        found for plan in plans for found in files_holding_text(plan.store, plan.erasure_filter)
    )
    reached.update(f"{place} (files)" for place, _ in files if place)
    removed = _removed(plans)
    copies = list(dict.fromkeys(copy for plan in plans for copy in plan.copies))
    places = ", ".join(f"{place}: {count}" for place, count in reached.items()) or "nothing"
    message = f"nothing has been erased. It would reach {places}."
    if removed:
        rest = " and more" if len(removed) > 20 else ""
        message += f" It would remove {', '.join(removed[:20])}{rest}."
    return RefusedError(
        "confirmation_required",
        message,
        hint="It can't be undone. Add --yes to go ahead.",
        details={"reached": dict(reached), "removed": removed, "copies": plain(copies)},
    )


def _finished(stores: Sequence[Workspace], repeated: Sequence[list[int]]) -> EraseResult:
    reached = Counter[str]()
    left, copies, cleared = [], [], []
    for store, ids in zip(stores, repeated, strict=True):
        if due := [
            erasure
            for erasure in erasures(store.database)
            if not erasure.is_complete or erasure.id in ids
        ]:
            store.database.check_writable()
            finished = finish(store, due)
            left += finished.left
            copies += finished.copies
            cleared = [
                place.name
                for place in PLACES
                if all(place.name != leftover.place for leftover in left)
            ]
            for erasure in due:
                reached.update(erasure.reached)
    return EraseResult(not left, dict(reached), [], cleared, left, list(dict.fromkeys(copies)))
