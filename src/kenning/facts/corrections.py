"""Keep a fact's evidence tracked when it is confirmed or corrected."""

import re
from collections.abc import Iterable, Iterator

from kenning.model.citation import UNPLACED
from kenning.model.entities import Citation, Fact
from kenning.model.errors import InvalidError, RefusedError, StoreError
from kenning.sources.citing import Citer
from kenning.sources.freshness import FreshnessChecker
from kenning.workspace.workspace import Workspace

_NUMBER = r"(?<![\w.])\d+(?:\.\d+)*"


def confirmed_citations(workspace: Workspace, fact: Fact, citer: Citer) -> Iterator[Citation]:
    """Cite a fact's lines as they are today, or refuse if it isn't clear which they are."""
    checker = FreshnessChecker(workspace.view, workspace.location)
    for old in fact.citations:
        renewed = [old] if old.turn_id is not None else citer.renew(old, checker, fact.statement)
        if not renewed:
            source = checker.source(old.source_id)
            if source and source.shared_by and checker.check(old).freshness == "changed":
                raise _refusal(f"{old.place} doesn't say what {source.shared_by} quoted from it")
            raise _refusal(f"{old.place} is gone, and no lines have clearly taken its place")
        for new in renewed:
            if lost := (_numbers(fact.statement) & _numbers(old.quote)) - _numbers(new.quote):
                _check_not_elsewhere(citer, checker, old, new, lost)
                workspace.warn(
                    f"{fact.id} says {', '.join(sorted(lost))}, and {new.place} no longer does."
                    f" If it is wrong, correct it with `remember --replaces {fact.id}`"
                )
            yield new


def inherited_citations(
    workspace: Workspace, replaced: Fact, correction: Fact, citer: Citer
) -> list[Citation]:
    """Cite today's form of a replaced fact's lines, for a correction that cites no file itself."""
    if any(citation.turn_id is None for citation in correction.citations):
        return []
    checker = FreshnessChecker(workspace.view, workspace.location)
    stated, was_stated = _numbers(correction.statement), _numbers(replaced.statement)
    inherited = []
    for old in replaced.citations:
        if old.turn_id not in (None, UNPLACED):
            continue
        try:
            renewed = (
                []
                if old.turn_id
                else citer.renew(old, checker, correction.statement, is_corrected=True)
            )
        except (InvalidError, RefusedError, StoreError):  # the file can no longer be stored
            renewed = []
        if not renewed:
            workspace.warn(
                f"{replaced.id} cited {old.place}, for which no lines clearly stand today, so the"
                " correction isn't checked there. `fact confirm --cite` gives it evidence"
            )
        for new in renewed:
            shown = _numbers(new.quote)
            if (kept := (was_stated - stated) & shown) and not (stated - was_stated) & shown:
                workspace.warn(f"{new.place} still says {', '.join(sorted(kept))}")
        inherited += renewed
    return inherited


def _check_not_elsewhere(
    citer: Citer, checker: FreshnessChecker, old: Citation, new: Citation, lost: Iterable[str]
) -> None:
    """Refuse lines that have lost the fact's number, if it is on another line that is new."""
    known = {line.strip() for line in checker.lines_of(old.source_id)}
    for number, line in enumerate(citer.source_of(new)[1], 1):
        if line.strip() not in known and (found := _numbers(line).intersection(lost)):
            raise _refusal(f"{min(found)} has left {new.place}, and may now be on line {number}")


def _numbers(text: str | None) -> set[str]:
    return set(re.findall(_NUMBER, re.sub(r"(?<=\d)[_,](?=\d{3}\b)", "", text or "")))


def _refusal(message: str) -> RefusedError:
    hint = "Read the file and give the lines with --cite, or correct it with `remember --replaces`."
    return RefusedError("evidence_missing", message, hint=hint)
