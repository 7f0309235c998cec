"""Show what an action would do, and refuse it if what was shown no longer holds.

A form sends back, as `shown`, a digest of what its screen showed. The operations of the inbox, of
drafts and of formations take such a digest themselves, and an undo is fixed by its number.
"""

from collections.abc import Callable, Mapping
from typing import Any

from kenning.erasure.forget import ForgetResult, forget
from kenning.facts.disputes import disputing
from kenning.facts.remember import fact_show
from kenning.history.draft_checks import ChangesetShowResult, assess
from kenning.history.undo_command import undo
from kenning.interfaces.web.stale_facts import evidence_changes, fact_digest
from kenning.interfaces.web.templating import Screen
from kenning.model.codec import digest
from kenning.model.entities import Fact, Job, Proposal, Source
from kenning.model.errors import ConflictError, NotFoundError
from kenning.store import log, pages
from kenning.store.drafts import find_draft
from kenning.workspace.workspace import Workspace

Arguments = Mapping[str, Any]


def job_digest(job: Job | None) -> str:
    return digest(job and (job.status, job.attempts))


def errors_digest(draft: ChangesetShowResult) -> str:
    return digest([(issue.code, issue.page, issue.target) for issue in draft.new_errors])


def share_digest(*facts: Fact) -> str:
    return digest([(fact.statement, fact.status, fact.citations) for fact in facts])


def _forget_digest(plan: ForgetResult) -> str:
    return digest(plan.fact.statement, plan.reached, plan.pages_to_review)


def _digest_now(workspace: Workspace, action: str, arguments: Arguments) -> str | None:
    if action == "forget":
        return _forget_digest(forget(workspace, arguments["id"], dry_run=True))
    if action == "ingest retry":
        return job_digest(workspace.view.get(Job, arguments["source_id"]))
    if action == "changeset commit":
        workspace.absorb()
        return errors_digest(assess(workspace, find_draft(workspace.live, arguments["name"]), 0))
    if action == "share":
        return share_digest(*(fact_show(workspace, id).fact for id in arguments["ids"]))
    id = arguments.get("id") or arguments.get("replaces")
    return fact_digest(workspace, fact_show(workspace, id).fact) if id else None


def check_shown(workspace: Workspace, action: str, arguments: Arguments, shown: object) -> None:
    """Refuse an action if what it acts on has changed since its screen was drawn."""
    if shown is not None and shown != _digest_now(workspace, action, arguments):
        raise ConflictError(
            "entity_conflict",
            "this has changed since it was shown, so nothing was done",
            hint="Reload, and look again.",
        )
    workspace.warnings.clear()  # the action gives them again


def _undoing(workspace: Workspace, arguments: Arguments) -> Screen:
    plan = undo(workspace, arguments.get("operation"), dry_run=True)
    entry = log.entry(workspace.database, plan.undone.id)
    is_one_entry = entry and len(log.of_command(workspace.database, entry.command)) == 1
    is_single = is_one_entry and len(plan.effects) == 1
    return Screen("previews/undo.html", plan=plan, is_single=is_single)


def _forgetting(workspace: Workspace, arguments: Arguments) -> Screen:
    plan, view = forget(workspace, arguments["id"], dry_run=True), workspace.view

    def claims(ids: list[str]) -> list[Fact | Proposal]:
        others = (id for id in ids if id != plan.fact.id)
        return list(filter(None, (view.get(Fact, id) or view.get(Proposal, id) for id in others)))

    return Screen(
        "previews/forget.html",
        plan=plan,
        shown=_forget_digest(plan),
        local_keys={page.key for page in pages.at_keys(view, plan.pages_to_review)},
        conversations=list(filter(None, (view.get(Source, id) for id in plan.reached.sources))),
        facts=claims(plan.reached.facts),
        proposals=claims(plan.reached.proposals),
        unquoted=claims(plan.reached.quotes),
    )


def _confirming(workspace: Workspace, arguments: Arguments) -> Screen:
    fact = fact_show(workspace, arguments["id"]).fact
    return Screen(
        "previews/confirm.html",
        fact=fact,
        shown=fact_digest(workspace, fact),
        against=disputing(workspace.view, fact) if workspace.caller.actor == "person" else [],
        changes=evidence_changes(workspace, fact),
    )


_PREVIEWS: dict[str, Callable[[Workspace, Arguments], Screen]] = {
    "undo": _undoing,
    "forget": _forgetting,
    "fact confirm": _confirming,
}


def preview(workspace: Workspace, action: str, arguments: Arguments) -> Screen:
    """Work out what an action would do, for the dialog that asks whether to go ahead."""
    if action not in _PREVIEWS:
        raise NotFoundError("not_found", f"there is no preview of {action!r}")
    return _PREVIEWS[action](workspace, arguments)
