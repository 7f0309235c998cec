"""The Python API."""

import os
import warnings
from collections.abc import Callable
from typing import Concatenate

from kenning.admin.access_tokens import token_create, token_list, token_revoke
from kenning.admin.backup import backup, backup_list, restore
from kenning.admin.config_commands import config_set, config_show, config_unset
from kenning.admin.import_lwc import import_lwc
from kenning.admin.init import init
from kenning.admin.jobs import (
    maintenance_compact,
    maintenance_materialize,
    maintenance_reindex,
    work_cancel,
    work_list,
    work_resume,
    work_status,
    work_watch,
)
from kenning.admin.models import embed, models_list, models_pull, models_remove
from kenning.admin.status import status
from kenning.admin.stores import store_copy, store_list, store_remove
from kenning.erasure.erase import erase, erasure_finish, erasure_lift, erasure_list
from kenning.erasure.forget import forget
from kenning.erasure.gc import gc
from kenning.facts.consolidate import consolidate
from kenning.facts.remember import fact_confirm, fact_list, fact_show, remember
from kenning.facts.writeback import writeback
from kenning.history.changesets import (
    changeset_begin,
    changeset_commit,
    changeset_diff,
    changeset_discard,
    changeset_list,
    changeset_rollback,
    changeset_show,
)
from kenning.history.checkpoints import checkpoint_create, checkpoint_list, checkpoint_restore
from kenning.history.undo_command import log, undo
from kenning.history.versions import history
from kenning.interfaces.agents.setup import setup
from kenning.interfaces.agents.skills import prompt
from kenning.interfaces.doctor import doctor
from kenning.interfaces.mcp.menu import loops_menu
from kenning.interfaces.web.studio import observe_studio
from kenning.model.errors import InvalidError
from kenning.model.progress import Progress
from kenning.operation import Operation, Parameters, Path, Result
from kenning.pages.graph.engine_commands import graph_query, graph_status, graph_verify
from kenning.pages.graph.export import export
from kenning.pages.graph.related import graph_related
from kenning.pages.graph.relations import (
    graph_relation_list,
    graph_relation_retract,
    graph_relation_set,
)
from kenning.pages.graph.stats import stats, stats_similarity
from kenning.pages.graph.walks import (
    graph_explore,
    graph_impact,
    graph_neighbors,
    graph_node,
    graph_overview,
    graph_path,
)
from kenning.pages.lint.lint_command import lint
from kenning.pages.lint.validate import schema_validate
from kenning.pages.page_commands import page_links, page_list, page_remove, page_show, source_refs
from kenning.pages.put import page_put
from kenning.pages.query.find import count, find
from kenning.pages.query.infer import schema
from kenning.pages.query.query_command import query
from kenning.pages.query.retrieve import retrieve
from kenning.pages.query.tree import squash, tree
from kenning.pages.query.update_command import update
from kenning.pages.refactor.attach import attach
from kenning.pages.refactor.create import create, new
from kenning.pages.refactor.delete import delete
from kenning.pages.refactor.normalize import normalize
from kenning.pages.refactor.rename import rename
from kenning.pages.refactor.sections import extract, inline
from kenning.pages.wiki.guides import purpose_set, purpose_show, schema_set, schema_show
from kenning.pages.wiki.ingest import (
    ingest_analyze,
    ingest_claim,
    ingest_complete,
    ingest_fail,
    ingest_list,
    ingest_next,
    ingest_retry,
)
from kenning.pages.wiki.spans import span_expand, span_get
from kenning.pages.wiki.tags import (
    load_tag,
    tag_autoload,
    tag_delete,
    tag_list,
    tag_remove,
    tag_set,
)
from kenning.pages.wiki.weights import (
    weight_clear,
    weight_feedback,
    weight_feedback_clear,
    weight_list,
    weight_set,
)
from kenning.recall.evaluation import evaluate
from kenning.recall.evidence import evidence
from kenning.recall.recall import recall
from kenning.recall.search import search
from kenning.recall.why import why
from kenning.recall.wiki_context import context
from kenning.review.distill.chunks import digest, session_read
from kenning.review.distill.completing import session_complete
from kenning.review.distill.session_brief import session_brief
from kenning.review.distill.sessions import session_adopt, session_list
from kenning.review.distill.staging import session_inbox, session_stage
from kenning.review.enable import enable
from kenning.review.inbox import inbox_accept, inbox_list, inbox_reject, inbox_review, inbox_show
from kenning.review.policy_check import policy
from kenning.review.reflect import reflect
from kenning.review.tasks import task_add, task_edit, task_finish, task_list
from kenning.review.tidy import tidy
from kenning.sharing.import_store import import_store
from kenning.sharing.marking import share
from kenning.sharing.sync import publish, sync
from kenning.sources.add import add
from kenning.sources.capture.backfill import backfill
from kenning.sources.capture.capture_commands import (
    capture_exclude,
    capture_include,
    capture_pause,
    capture_resume,
    capture_status,
)
from kenning.sources.diff import source_diff
from kenning.sources.source_add import source_add, source_add_dir, source_add_manifest
from kenning.sources.source_commands import source_list, source_remove, source_show
from kenning.sources.source_status import source_status
from kenning.windows.assertions import (
    assert_admitted,
    assert_can_read,
    assert_cannot_read,
    assert_disjoint,
    assert_scope_closed,
)
from kenning.windows.attestation import evidence_attest
from kenning.windows.bridges import bridge_close, bridge_open
from kenning.windows.criteria import criterion_pin, criterion_repin
from kenning.windows.disjointness import window_disjointness
from kenning.windows.formations.binding import window_formation_build, window_route_bind
from kenning.windows.formations.browsing import (
    loops_agents,
    loops_catalog,
    loops_concepts,
    loops_skills,
)
from kenning.windows.formations.crosswindow import (
    loops_crosswindow_create,
    loops_crosswindow_ingest,
    loops_crosswindow_report,
    loops_crosswindow_run,
    loops_crosswindow_status,
)
from kenning.windows.formations.designing import loops_check, loops_remove, loops_save, loops_show
from kenning.windows.formations.routing import loops_route
from kenning.windows.gate.activity import observe_gate_activity
from kenning.windows.gate.gate_settings import observe_gate_mode, observe_gate_policy
from kenning.windows.gate.isolation import observe_isolation_level
from kenning.windows.handoff import admit, bridge_promote
from kenning.windows.harnesses import harness_call, harness_create
from kenning.windows.inspection import window_inspect
from kenning.windows.ledger import window_ledger, window_verify
from kenning.windows.lifecycle import (
    window_close,
    window_create,
    window_handle,
    window_list,
    window_reset,
    window_seal,
)
from kenning.windows.memories import region_fill, window_propose
from kenning.windows.observation import observe_attempts, observe_events, observe_traces
from kenning.windows.prompts import prompt_create, prompt_render, prompt_revise
from kenning.windows.region_rendering import window_render
from kenning.windows.regions import region_close, region_create, region_read, region_write
from kenning.windows.scopes import scope_bind, scope_closure
from kenning.windows.ticks import scope_tick, scope_unbind
from kenning.windows.verdicts import verdict_submit
from kenning.workspace.caller import Caller, Scope, inherited_handle
from kenning.workspace.workspace import Workspace


class KenningWarning(UserWarning):
    """Something that the caller should know about an operation that succeeded."""


def _method(
    operation: Operation[Parameters, Result],
) -> Callable[Concatenate["Memory", Parameters], Result]:
    def method(self: "Memory", /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with Workspace(self._caller) as workspace:
            result = operation(workspace, *args, **kwargs)
        for warning in workspace.warnings:
            warnings.warn(warning, KenningWarning, stacklevel=2)
        return result

    method.__doc__ = operation.function.__doc__
    method.__wrapped__ = operation.function  # type: ignore[attr-defined]
    return method


class Memory:
    """Every command as a method with a typed result: `page put` is `page_put`.

    A `Memory` holds nothing open between calls, so it needs no closing, always sees what other
    processes have committed, and can be shared between threads.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    @classmethod
    def open(cls, path: Path = ".", *, scope: Scope | None = None) -> "Memory":
        """Use the store at or above `path`, from which relative paths are taken too.

        If there is no store yet, call `init` first.
        """
        folder = os.path.abspath(os.path.expanduser(path))
        if not os.path.isdir(folder):
            raise InvalidError("invalid_input", f"{folder} is not a folder")
        return cls(Caller(folder, scope, handle=inherited_handle()))

    def using(
        self,
        *,
        scope: Scope | None = None,
        changeset: str | None = None,
        request_id: str | None = None,
        progress: Progress | None = None,
        handle: str | None = None,
    ) -> "Memory":
        """The same memory with what the command line's common options would set.

        Args:
            scope: Which store to use.
            changeset: The draft to read and write in.
            request_id: Makes one write safe to retry: a repeat gets the first answer.
            progress: Called during long work with the steps done, their total and the current one.
            handle: Act as the host of a context window, or as one of its roles.
        """
        caller = self._caller
        return Memory(
            caller._replace(
                scope=scope or caller.scope,
                changeset=caller.changeset if changeset is None else changeset,
                request_id=request_id or caller.request_id,
                progress=progress or caller.progress,
                handle=caller.handle if handle is None else handle,
            )
        )

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is held open, but a `with` block reads well and does no harm."""

    add = _method(add)
    remember = _method(remember)
    recall = _method(recall)
    why = _method(why)

    backfill = _method(backfill)
    capture_status = _method(capture_status)
    capture_pause = _method(capture_pause)
    capture_resume = _method(capture_resume)
    capture_exclude = _method(capture_exclude)
    capture_include = _method(capture_include)
    consolidate = _method(consolidate)

    inbox_list = _method(inbox_list)
    inbox_show = _method(inbox_show)
    inbox_accept = _method(inbox_accept)
    inbox_reject = _method(inbox_reject)
    inbox_review = _method(inbox_review)

    enable = _method(enable)
    policy = _method(policy)
    digest = _method(digest)
    reflect = _method(reflect)
    tidy = _method(tidy)

    session_brief = _method(session_brief)
    session_list = _method(session_list)
    session_read = _method(session_read)
    session_stage = _method(session_stage)
    session_inbox = _method(session_inbox)
    session_complete = _method(session_complete)
    session_adopt = _method(session_adopt)

    task_add = _method(task_add)
    task_edit = _method(task_edit)
    task_finish = _method(task_finish)
    task_list = _method(task_list)

    fact_list = _method(fact_list)
    fact_show = _method(fact_show)
    fact_confirm = _method(fact_confirm)

    page_put = _method(page_put)
    page_show = _method(page_show)
    page_list = _method(page_list)
    page_links = _method(page_links)
    page_remove = _method(page_remove)

    evidence = _method(evidence)
    search = _method(search)

    span_get = _method(span_get)
    span_expand = _method(span_expand)

    graph_related = _method(graph_related)
    graph_explore = _method(graph_explore)
    graph_neighbors = _method(graph_neighbors)
    graph_impact = _method(graph_impact)
    graph_path = _method(graph_path)
    graph_node = _method(graph_node)
    graph_overview = _method(graph_overview)
    graph_relation_set = _method(graph_relation_set)
    graph_relation_list = _method(graph_relation_list)
    graph_relation_retract = _method(graph_relation_retract)
    graph_status = _method(graph_status)
    graph_verify = _method(graph_verify)
    graph_query = _method(graph_query)

    find = _method(find)
    retrieve = _method(retrieve)
    count = _method(count)
    tree = _method(tree)
    squash = _method(squash)
    query = _method(query)

    stats = _method(stats)
    stats_similarity = _method(stats_similarity)

    export = _method(export)
    create = _method(create)
    new = _method(new)
    update = _method(update)
    delete = _method(delete)
    rename = _method(rename)
    extract = _method(extract)
    inline = _method(inline)
    attach = _method(attach)
    normalize = _method(normalize)
    context = _method(context)

    source_add = _method(source_add)
    source_add_dir = _method(source_add_dir)
    source_add_manifest = _method(source_add_manifest)
    source_list = _method(source_list)
    source_show = _method(source_show)
    source_remove = _method(source_remove)
    source_status = _method(source_status)
    source_diff = _method(source_diff)
    source_refs = _method(source_refs)

    ingest_list = _method(ingest_list)
    ingest_next = _method(ingest_next)
    ingest_claim = _method(ingest_claim)
    ingest_analyze = _method(ingest_analyze)
    ingest_complete = _method(ingest_complete)
    ingest_fail = _method(ingest_fail)
    ingest_retry = _method(ingest_retry)

    changeset_begin = _method(changeset_begin)
    changeset_show = _method(changeset_show)
    changeset_diff = _method(changeset_diff)
    changeset_list = _method(changeset_list)
    changeset_discard = _method(changeset_discard)
    changeset_commit = _method(changeset_commit)
    changeset_rollback = _method(changeset_rollback)

    lint = _method(lint)

    purpose_show = _method(purpose_show)
    purpose_set = _method(purpose_set)

    schema = _method(schema)
    schema_validate = _method(schema_validate)
    schema_show = _method(schema_show)
    schema_set = _method(schema_set)

    tag_set = _method(tag_set)
    tag_remove = _method(tag_remove)
    tag_delete = _method(tag_delete)
    tag_autoload = _method(tag_autoload)
    tag_list = _method(tag_list)

    load_tag = _method(load_tag)

    weight_set = _method(weight_set)
    weight_list = _method(weight_list)
    weight_clear = _method(weight_clear)
    weight_feedback = _method(weight_feedback)
    weight_feedback_clear = _method(weight_feedback_clear)

    window_create = _method(window_create)
    window_reset = _method(window_reset)
    window_seal = _method(window_seal)
    window_close = _method(window_close)
    window_handle = _method(window_handle)
    window_list = _method(window_list)
    window_region_create = _method(region_create)
    window_region_write = _method(region_write)
    window_region_read = _method(region_read)
    window_region_close = _method(region_close)
    window_scope_bind = _method(scope_bind)
    window_scope_closure = _method(scope_closure)
    window_bridge_open = _method(bridge_open)
    window_bridge_close = _method(bridge_close)
    window_render = _method(window_render)
    window_scope_tick = _method(scope_tick)
    window_scope_unbind = _method(scope_unbind)
    window_bridge_promote = _method(bridge_promote)
    window_admit = _method(admit)
    window_harness_create = _method(harness_create)
    window_harness_call = _method(harness_call)
    window_prompt_create = _method(prompt_create)
    window_prompt_revise = _method(prompt_revise)
    window_prompt_render = _method(prompt_render)
    window_criterion_pin = _method(criterion_pin)
    window_criterion_repin = _method(criterion_repin)
    window_evidence_attest = _method(evidence_attest)
    window_verdict_submit = _method(verdict_submit)
    window_disjointness = _method(window_disjointness)
    window_inspect = _method(window_inspect)
    window_assert_can_read = _method(assert_can_read)
    window_assert_cannot_read = _method(assert_cannot_read)
    window_assert_scope_closed = _method(assert_scope_closed)
    window_assert_disjoint = _method(assert_disjoint)
    window_assert_admitted = _method(assert_admitted)
    window_ledger = _method(window_ledger)
    window_verify = _method(window_verify)
    window_region_fill = _method(region_fill)
    window_propose = _method(window_propose)
    observe_gate_mode = _method(observe_gate_mode)
    observe_gate_policy = _method(observe_gate_policy)
    observe_gate_activity = _method(observe_gate_activity)
    observe_isolation_level = _method(observe_isolation_level)
    observe_events = _method(observe_events)
    observe_attempts = _method(observe_attempts)
    observe_traces = _method(observe_traces)
    observe_studio = _method(observe_studio)

    share = _method(share)
    publish = _method(publish)
    sync = _method(sync)

    forget = _method(forget)
    erase = _method(erase)
    erasure_list = _method(erasure_list)
    erasure_finish = _method(erasure_finish)
    erasure_lift = _method(erasure_lift)
    gc = _method(gc)
    log = _method(log)
    history = _method(history)
    undo = _method(undo)

    checkpoint_create = _method(checkpoint_create)
    checkpoint_list = _method(checkpoint_list)
    checkpoint_restore = _method(checkpoint_restore)

    loops_menu = _method(loops_menu)
    loops_route = _method(loops_route)
    loops_concepts = _method(loops_concepts)
    loops_skills = _method(loops_skills)
    loops_agents = _method(loops_agents)
    loops_catalog = _method(loops_catalog)
    loops_show = _method(loops_show)
    loops_check = _method(loops_check)
    loops_save = _method(loops_save)
    loops_remove = _method(loops_remove)
    loops_crosswindow_create = _method(loops_crosswindow_create)
    loops_crosswindow_status = _method(loops_crosswindow_status)
    loops_crosswindow_ingest = _method(loops_crosswindow_ingest)
    loops_crosswindow_run = _method(loops_crosswindow_run)
    loops_crosswindow_report = _method(loops_crosswindow_report)
    window_route_bind = _method(window_route_bind)
    window_formation_build = _method(window_formation_build)

    setup = _method(setup)
    doctor = _method(doctor)
    prompt = _method(prompt)

    init = _method(init)
    import_lwc = _method(import_lwc)
    import_store = _method(import_store)
    writeback = _method(writeback)
    status = _method(status)
    backup = _method(backup)
    backup_list = _method(backup_list)
    restore = _method(restore)
    store_copy = _method(store_copy)
    store_list = _method(store_list)
    store_remove = _method(store_remove)
    token_create = _method(token_create)
    token_list = _method(token_list)
    token_revoke = _method(token_revoke)

    config_show = _method(config_show)
    config_set = _method(config_set)
    config_unset = _method(config_unset)

    maintenance_reindex = _method(maintenance_reindex)
    maintenance_materialize = _method(maintenance_materialize)
    maintenance_compact = _method(maintenance_compact)

    work_list = _method(work_list)
    work_status = _method(work_status)
    work_watch = _method(work_watch)
    work_cancel = _method(work_cancel)
    work_resume = _method(work_resume)

    eval = _method(evaluate)
    models_pull = _method(models_pull)
    models_list = _method(models_list)
    models_remove = _method(models_remove)
    embed = _method(embed)
