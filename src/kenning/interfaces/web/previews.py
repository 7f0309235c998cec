"""Show what an action would do, and refuse it if what was shown no longer holds.

A form sends back, as `shown`, a digest of what its screen showed. The operations of the inbox, of
drafts and of formations take such a digest themselves. An undo is fixed by its number, apart from
what it sends to the team.
"""

from collections.abc import Callable, Mapping
from typing import Any

from kenning.commit.change import Edit, net_edits
from kenning.commit.drafts import staged_edits
from kenning.erasure.forget import ForgetResult, forget
from kenning.facts.disputes import disputing
from kenning.facts.remember import fact_show
from kenning.history.draft_checks import ChangesetShowResult, assess
from kenning.history.undo_command import undo
from kenning.interfaces.web.stale_facts import evidence_changes, fact_digest
from kenning.interfaces.web.team_reach import is_shared, sent_by, shared_among
from kenning.interfaces.web.templating import Screen
from kenning.model.codec import digest
from kenning.model.entities import Entity, Fact, Job, Page, Proposal, Source
from kenning.model.errors import ConflictError, NotFoundError
from kenning.store import log, pages
from kenning.store.drafts import find_draft
from kenning.workspace.workspace import Workspace

Arguments = Mapping[str, Any]


def job_digest(job: Job | None) -> str:
    return digest(job and (job.status, job.attempts))


def sent_by_draft(workspace: Workspace, name: str) -> list[Entity]:
    return sent_by(workspace, staged_edits(workspace.live, find_draft(workspace.live, name)))


def draft_digest(draft: ChangesetShowResult, sent: list[Entity]) -> str:
    return digest([(issue.code, issue.page, issue.target) for issue in draft.new_errors], sent)


def share_digest(*facts: Fact) -> str:
    return digest([(fact.statement, fact.status, fact.citations) for fact in facts])


def _withdrawn(workspace: Workspace, plan: ForgetResult) -> list[Fact | Page]:
    return shared_among(workspace, (workspace.view.get(Fact, id) for id in plan.reached.facts))


def _forget_digest(workspace: Workspace, plan: ForgetResult) -> str:
    withdrawn = [fact.id for fact in _withdrawn(workspace, plan)]
    return digest(plan.fact.statement, plan.reached, plan.pages_to_review, withdrawn)


def _sent_by_undo(workspace: Workspace, operation: int) -> list[Entity]:
    entry = log.entry(workspace.database, operation)
    edits = net_edits(log.versions_of_command(workspace.database, entry.command)) if entry else []
    return sent_by(workspace, [Edit(after, before) for before, after in edits])


def _digest_now(workspace: Workspace, action: str, arguments: Arguments) -> str | None:
    if action == "forget":
        return _forget_digest(workspace, forget(workspace, arguments["id"], dry_run=True))
    if action == "undo":
        return digest(_sent_by_undo(workspace, arguments.get("operation") or 0))
    if action == "ingest retry":
        return job_digest(workspace.view.get(Job, arguments["source_id"]))
    if action == "changeset commit":
        workspace.absorb()
        draft = assess(workspace, find_draft(workspace.live, arguments["name"]), 0)
        return draft_digest(draft, sent_by_draft(workspace, draft.name))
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
    sent = _sent_by_undo(workspace, plan.undone.id)
    is_single = is_one_entry and len(plan.effects) == 1 and not sent
    return Screen(
        "previews/undo.html", plan=plan, is_single=is_single, sent=sent, shown=digest(sent)
    )


def _forgetting(workspace: Workspace, arguments: Arguments) -> Screen:
    plan, view = forget(workspace, arguments["id"], dry_run=True), workspace.view

    def claims(ids: list[str]) -> list[Fact | Proposal]:
        others = (id for id in ids if id != plan.fact.id)
        return list(filter(None, (view.get(Fact, id) or view.get(Proposal, id) for id in others)))

    return Screen(
        "previews/forget.html",
        plan=plan,
        shown=_forget_digest(workspace, plan),
        withdrawn=_withdrawn(workspace, plan),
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
        is_shared=is_shared(workspace, fact),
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
