"""The one commit path."""

import json
import os
import re
from collections.abc import Collection, Sequence

from kenning.commit import chain
from kenning.commit.change import Change, Edit, canonical, fingerprint
from kenning.commit.validators import (
    Check,
    Validator,
    check_not_erased,
    erased_refusal,
    run_validators,
    without_secrets,
)
from kenning.model.entities import KINDS
from kenning.model.errors import ConflictError
from kenning.model.identity import now, sha256
from kenning.model.log import Intent, LogEntry
from kenning.model.progress import Progress, unwatched
from kenning.store import log, writing
from kenning.store.erasures import erasure_filter_of
from kenning.store.view import View
from kenning.text.secrets import HANDLE, MASK, TOKEN


def commit(
    view: View,
    intent: Intent,
    changes: Sequence[Change],
    waived: Collection[Validator] = (),
    *,
    schemas: Check | None = None,
    progress: Progress = unwatched,
) -> LogEntry:
    """Check the fingerprints, write the rows, append one log entry and run the validators.

    It all happens in one transaction under the write lock. The validators come last because they
    judge the store as it would be; a refusal rolls everything back.
    """
    database = view.database
    intent = without_secrets(intent)
    with database.writing():
        if erasure_filter := erasure_filter_of(database):
            intent = intent._replace(
                target=erasure_filter.text(intent.target),
                detail=erasure_filter.value(intent.detail),
            )
            if intent.nature != "absorbed":
                check_not_erased(erasure_filter, changes)
        edits = [_checked(view, change) for change in changes]
        for change in changes:
            if change.content is not None:
                writing.write_blob(database, sha256(change.content), change.content)
        records = [_record(change) for change in changes]
        salted = _salted(intent.target, intent.detail)
        last, previous_hash = log.head(database)
        entry = LogEntry(last + 1, view.layer, now(), "", intent)
        digests = [salted.digest, *(record.salted.digest for record in records)]
        entry = entry._replace(hash=chain.link(previous_hash, entry, digests))
        writing.write_entry(database, entry, salted, records, progress)
        if intent.closes:
            writing.drop_layer(database, intent.closes)
        if intent.nature != "absorbed":
            run_validators(view, edits, waived, schemas)
    return entry


def keep_receipt(view: View, request_id: str, payload_hash: str, result: str) -> None:
    """Remember a request's result, in the transaction that carried it out."""
    erasure_filter = erasure_filter_of(view.database)
    if erasure_filter and erasure_filter.holds_string(request_id):
        raise erased_refusal("the request id holds text that was erased")
    if erasure_filter and erasure_filter.holds_string(result):
        result = json.dumps(erasure_filter.value(json.loads(result)))
    result = re.sub(f"{HANDLE}|{TOKEN}", MASK, result)
    writing.write_receipt(view.database, request_id, payload_hash, result)


def describe_again(view: View) -> None:
    """Bring what is cached of the pages' texts up to date. No entity changes, so none is logged."""
    with view.database.writing():
        writing.describe_again(view.database)


def conflicts(view: View, changes: Sequence[Change]) -> list[Change]:
    """The changes whose entities are no longer as they were when the changes were computed."""
    return [
        change
        for change in changes
        if fingerprint(view.get(KINDS[change.kind], change.id)) != change.expected
    ]


def _checked(view: View, change: Change) -> Edit:
    current = view.get(KINDS[change.kind], change.id)
    if fingerprint(current) != change.expected:
        raise ConflictError(
            "entity_conflict",
            f"{change.kind} {change.id} changed after it was read",
            hint="Read it again, then repeat the change.",
            details={"entity_type": change.kind, "identifier": change.id},
        )
    return Edit(current, change.state)


def _record(change: Change) -> writing.VersionRecord:
    state = None if change.state is None else canonical(change.state)
    salted = _salted(change.kind, change.id, state)
    return writing.VersionRecord(change.kind, change.id, change.state, state, salted)


def _salted(*parts: object) -> writing.SaltedDigest:
    salt = os.urandom(16).hex()
    return writing.SaltedDigest(salt, chain.digest(salt, *parts))
