"""Queries on facts."""

import json
from collections.abc import Collection, Iterator

from kenning.model.codec import typed
from kenning.model.commits import TRUNKS
from kenning.model.entities import Fact, Proposal, ProposalStatus, Source
from kenning.model.identity import now, sha256
from kenning.store.view import View
from kenning.store.visibility import FIRST_STORED

STANDING_KINDS = ("rule", "preference", "correction")


def wording_of(statement: str) -> str:
    """Hash a statement, ignoring its spacing and any closing full stop."""
    return sha256(" ".join(statement.split()).rstrip(".").encode())


def worded_like(view: View, statement: str) -> Fact | None:
    """Find the current fact that has the same wording."""
    sql = "FROM fact_wordings w JOIN current_facts e ON e.entity = w.entity WHERE w.wording = ?"
    return next(iter(view.select(Fact, sql, wording_of(statement))), None)


def current(view: View) -> list[Fact]:
    return view.select(Fact, "FROM current_facts e ORDER BY e.version")


def newest_first(view: View) -> list[Fact]:
    """List all facts, whatever their status, newest first by the log's order."""
    return view.find(Fact, f"{FIRST_STORED.format('fact')} DESC")


def standing_rules(view: View) -> list[Fact]:
    """List the verified rules, preferences and corrections, newest first."""
    sql = "FROM current_facts e WHERE e.verified = 1 AND e.kind IN ? ORDER BY e.version DESC"
    return view.select(Fact, sql, STANDING_KINDS)


def verified(view: View) -> list[Fact]:
    """List the current facts that a person stands behind, newest first."""
    return view.select(Fact, "FROM current_facts e WHERE e.verified = 1 ORDER BY e.version DESC")


def with_unchecked_quotes(view: View) -> list[Fact | Proposal]:
    """List the current facts and pending proposals whose quote no turn has borne out yet."""
    pattern = '%"unchecked_quote":%'
    pending = "FROM proposals e WHERE e.status = 'pending' AND e.rationale LIKE ?"
    own = "FROM current_facts e WHERE e.shared_by IS NULL AND e.rationale LIKE ?"
    return [*view.select(Fact, own, pattern), *view.select(Proposal, pending, pattern)]


def with_rejected_alternatives(view: View) -> list[Fact]:
    """List the current facts that name a rejected alternative, newest first."""
    sql = "FROM current_facts e WHERE e.rationale LIKE ? ORDER BY e.version DESC"
    return view.select(Fact, sql, '%"rejected":%')


def quotes_of_files(view: View, extension: str) -> Iterator[tuple[str, str, str]]:
    """Yield the id, path and quote wherever a current fact cites a file with this extension."""
    sql = (
        "SELECT e.id, e.citations FROM current_facts e WHERE e.citations LIKE ? ORDER BY e.version"
    )
    for id, citations in view.rows(sql, f'%{extension}"%'):
        for cited in json.loads(citations):
            if cited["path"].endswith(extension) and not cited.get("turn_id"):
                yield id, cited["path"], cited.get("quote") or ""


def as_it_stands(fact: Fact) -> Fact:
    """Mark a fact as expired if its time has passed, which no commit records."""
    is_over = fact.status in ("active", "disputed") and (fact.expires_at or "9") <= now()
    return fact._replace(status="expired") if is_over else fact


def proposals(view: View, status: ProposalStatus) -> list[Proposal]:
    return view.find(
        Proposal, "coalesce(valid_from, created_at), created_at, version", status=status
    )


def unread(view: View, extractor: str) -> list[Source]:
    """The conversations that an extractor hasn't finished."""
    return view.select(
        Source,
        "FROM current_sources e WHERE e.format = 'conversation' AND NOT EXISTS ("
        "SELECT 1 FROM readings r WHERE r.source_id = e.id AND r.extractor = ? AND r.is_done = 1"
        ") ORDER BY e.id",
        extractor,
    )


def citing(view: View, source_id: int) -> list[Fact]:
    sql = "FROM fact_sources c JOIN facts e ON e.entity = c.entity WHERE c.source_id = ?"
    return view.select(Fact, f"{sql} ORDER BY {FIRST_STORED.format('fact')}", source_id)


def recorded_from(view: View, turns: Collection[tuple[int, int]]) -> list[Fact]:
    """List the current facts with a rationale that cite any of these sources' lines."""
    sql = """
        FROM current_facts e WHERE e.rationale IS NOT NULL
        AND e.entity IN (SELECT entity FROM fact_sources WHERE source_id IN ?) ORDER BY e.version
    """
    found = view.select(Fact, sql, sorted({source_id for source_id, _ in turns})) if turns else []
    return [
        fact
        for fact in found
        if any((cited.source_id, cited.lines[0]) in turns for cited in fact.citations)
    ]


def retired(view: View) -> list[Fact]:
    """List the facts that were replaced, forgotten or have expired, less any still in force."""
    # `tidy` forgets unverified trivia and redacts nothing. That isn't a retraction.
    sql = """
        FROM facts e WHERE CASE
            WHEN e.status <> 'forgotten' THEN e.status = 'superseded' OR e.expires_at <= ?
            ELSE e.verified = 1 OR EXISTS (SELECT 1 FROM veils v WHERE v.entity = e.entity)
        END
        AND NOT EXISTS (SELECT 1 FROM current_facts f WHERE f.entity = e.entity)
        ORDER BY e.version DESC
    """
    return view.select(Fact, sql, now())


def replaced_off_trunk(view: View) -> list[tuple[str, str]]:
    """List the ids of facts that were replaced on a branch other than a trunk, with that branch."""
    sql = """
        SELECT e.entity, successor.branch FROM facts e
        JOIN facts successor ON successor.entity = e.replaced_by
        WHERE e.status = 'superseded' AND successor.branch IS NOT NULL
    """
    return [(id, branch) for id, branch in view.rows(sql) if branch not in TRUNKS]


def reworded(view: View) -> list[tuple[Proposal, Proposal]]:
    """List the proposed facts that were accepted in other words, before and after the edit."""
    # The last condition only spares parsing those whose statement is plainly unchanged.
    sql = """
        SELECT e.entity, earlier.state FROM proposals e
        JOIN versions v ON v.id = e.version JOIN versions earlier ON earlier.id = v.previous
        WHERE e.status = 'accepted' AND e.fact_id IS NOT NULL
        AND replace(earlier.state, '"' || e.statement || '",', '') = earlier.state
    """
    pairs = []
    for id, state in view.rows(sql):
        before, after = typed(Proposal, json.loads(state)), view.get(Proposal, id)
        if after and before.statement != after.statement:
            pairs.append((before, after))
    return pairs
