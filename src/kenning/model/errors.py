"""The error tree.

KenningError
  InvalidError    the request is wrong; sending it again won't help
  NotFoundError   it names something that isn't there
  ConflictError   something changed first; read again, then decide
  RefusedError    it is well formed, but would break a rule of the store
  GuardError      a query, a guard or a schema stopped it; the command line exits with 2
  WindowError     a context window refused it, and its ledger says so
  AccessError     a server refused the token, or doesn't offer the operation
  StoreError      the store or the file system failed
  ModelError      a model, or its endpoint, can't be used, or the spending cap was reached

Each error has a stable `code`, listed with its class.
"""

from collections.abc import Mapping
from typing import Generic, TypeVar

from kenning.model.records import Literal

Code = TypeVar("Code", bound=str)


class KenningError(Exception, Generic[Code]):
    """A failure that names its cause and, where there is one, the remedy."""

    def __init__(
        self,
        code: Code,
        message: str,
        *,
        hint: str | None = None,
        details: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details

    def __str__(self) -> str:
        return self.message


InvalidCode = Literal[
    "backup_invalid",
    "changeset_command_not_supported",
    "changeset_command_unsupported",
    "changeset_lint_override_invalid",
    "changeset_name_invalid",
    "checkpoint_invalid",
    "checkpoint_name_invalid",
    "input_too_large",
    "invalid_branch",
    "invalid_citation",
    "invalid_confidence",
    "invalid_config",
    "invalid_formation",
    "invalid_front_matter",
    "invalid_graph_depth",
    "invalid_graph_engine",
    "invalid_graph_limit",
    "invalid_graph_query",
    "invalid_ingest_status",
    "invalid_input",
    "invalid_limit",
    "invalid_manifest",
    "invalid_offset",
    "invalid_policy",
    "invalid_provenance",
    "invalid_query",
    "invalid_semantic_relation",
    "invalid_slug",
    "invalid_tag",
    "invalid_tag_policy",
    "invalid_tag_reason",
    "invalid_template",
    "invalid_utf8",
    "invalid_weight",
    "method_not_allowed",
    "project_root_invalid",
    "project_root_mismatch",
    "project_scope_conflict",
    "scope_not_supported",
    "source_diff_path_required",
    "source_diff_too_large",
    "unreadable_document",
]


class InvalidError(KenningError[InvalidCode]):
    """The request is wrong."""


NotFoundCode = Literal[
    "backup_not_found",
    "action_not_found",
    "block_not_found",
    "changeset_not_found",
    "checkpoint_not_found",
    "erasure_not_found",
    "fact_not_found",
    "graph_node_not_found",
    "ingest_job_not_found",
    "not_found",
    "nothing_to_undo",
    "operation_not_found",
    "page_not_found",
    "proposal_not_found",
    "remote_not_found",
    "repository_not_found",
    "semantic_relation_not_found",
    "session_not_found",
    "source_diff_path_not_found",
    "source_diff_unavailable",
    "source_diff_untracked",
    "source_not_found",
    "span_not_found",
    "store_not_found",
    "tag_not_found",
    "task_not_found",
    "template_not_found",
    "token_not_found",
    "work_not_found",
]


class NotFoundError(KenningError[NotFoundCode]):
    """The request names something that isn't there."""


ConflictCode = Literal[
    "backup_exists",
    "branch_moved",
    "changeset_conflict",
    "changeset_exists",
    "changeset_rollback_conflict",
    "checkpoint_exists",
    "entity_conflict",
    "invalid_ingest_state",
    "page_exists",
    "request_conflict",
    "stale_span",
    "store_conflict",
    "token_exists",
    "undo_conflict",
    "work_busy",
]


class ConflictError(KenningError[ConflictCode]):
    """Something changed between reading and writing."""


RefusedCode = Literal[
    "extra_missing",
    "changeset_empty",
    "changeset_lint_failed",
    "confirmation_required",
    "erased_text",
    "evidence_missing",
    "external_source_requires_acknowledgement",
    "fact_not_active",
    "graph_engine_unavailable",
    "ingest_integration_required",
    "merge_in_progress",
    "not_normalizable",
    "not_shareable",
    "not_undoable",
    "not_your_write",
    "pages_exist",
    "page_in_use",
    "possible_secret_detected",
    "project_root_escape",
    "proposal_decided",
    "review_required",
    "semantic_disabled",
    "session_live",
    "source_in_use",
    "source_summary_missing",
    "tag_empty",
    "unsupported_format",
    "version_gone",
    "work_not_resumable",
]


class RefusedError(KenningError[RefusedCode]):
    """The request would break a rule of the store."""


GuardCode = Literal[
    "already_enabled",
    "block_edit_refused",
    "expect_failed",
    "guard_required",
    "invalid_query",
    "invalid_schema",
    "schema_violation",
]


class GuardError(KenningError[GuardCode]):
    """A query is malformed, or a write isn't what its guards or its schema allow."""


WindowCode = Literal[
    "attestation_violation",
    "bad_argument",
    "budget_exceeded",
    "chain_broken",
    "containment_failed",
    "criterion_violation",
    "disjointness_violation",
    "duplicate_id",
    "expired_handle",
    "foreign_handle",
    "handle_required",
    "harness_violation",
    "isolation_violation",
    "loop_exhausted",
    "nesting_violation",
    "policy_violation",
    "prompt_violation",
    "region_closed",
    "unknown_bridge",
    "unknown_criterion",
    "unknown_handle",
    "unknown_harness",
    "unknown_prompt",
    "unknown_region",
    "unknown_role",
    "unknown_window",
    "verdict_violation",
]


class WindowError(KenningError[WindowCode]):
    """A context window refused the act. The hint says what would make it legal."""


AccessCode = Literal[
    "not_served",
    "origin_refused",
    "token_insufficient",
    "token_required",
    "token_revoked",
    "token_unknown",
]


class AccessError(KenningError[AccessCode]):
    """A server won't do this for this caller."""


StoreCode = Literal[
    "artifact_write_failed",
    "changeset_committed_materialization_failed",
    "changeset_rolled_back_materialization_failed",
    "command_failed",
    "corrupt_store",
    "database_busy",
    "database_unavailable",
    "git_failed",
    "index_damaged",
    "internal_error",
    "io_error",
    "partial_import",
    "server_unavailable",
    "store_read_only",
    "unsupported_store_version",
    "vectors_damaged",
    "work_failed",
    "work_timeout",
]


class StoreError(KenningError[StoreCode]):
    """The store or the file system failed."""

    @property
    def is_unwritable(self) -> bool:
        """The disk is full or read-only, so reading may still work."""
        return self.code in ("io_error", "store_read_only")


ModelCode = Literal[
    "model_cap_reached",
    "model_changed",
    "model_damaged",
    "model_key_refused",
    "model_missing",
    "model_not_found",
    "model_quota_exhausted",
    "model_reply_unreadable",
    "model_request_refused",
    "model_unavailable",
    "model_unusable",
    "semantic_unavailable",
]


class ModelError(KenningError[ModelCode]):
    """A model can't be asked, or gives no answer that can be used."""


def io_error(error: OSError) -> StoreError:
    """Say what the operating system refused, and on which file."""
    reason = error.strerror or str(error)
    return StoreError("io_error", f"{error.filename}: {reason}" if error.filename else reason)
