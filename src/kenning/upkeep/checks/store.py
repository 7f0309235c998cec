"""Checks on the store itself. Nothing can rebuild what fails here, so the remedy is a backup."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kenning.commit.verifying import chain_problems
from kenning.model.check import Check, verdict
from kenning.model.conversation import read_turns
from kenning.model.entities import Citation, Fact, Page, Proposal, Source
from kenning.model.erasure import ERASED
from kenning.model.errors import InvalidError
from kenning.sources.outpost import Outpost
from kenning.store import log, pages
from kenning.store.auditing import row_problems, text_problems
from kenning.store.erasures import unfinished
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines, storable
from kenning.text.secrets import MASK
from kenning.workspace.workspace import Workspace

RESTORE = "`kenning restore --replace` goes back to a backup, and keeps this store aside."


def check_store(workspace: Workspace) -> Iterator[Check]:
    if isinstance(workspace, Outpost):
        yield Check("store", True, workspace.describe())
        return
    database = workspace.database
    access = "" if database.writable else ", read-only"
    yield verdict("store", database.damage(), workspace.location.folder + access, RESTORE)


def check_settings(workspace: Workspace) -> Iterator[Check]:
    try:
        _ = workspace.settings
    except InvalidError as error:
        yield Check("settings", False, error.message, error.hint or "Mend that file.")


def check_erasures(workspace: Workspace) -> Iterator[Check]:
    if unfinished(workspace.database):
        yield Check("erasures", False, "one is not complete", "Run `kenning erasure finish`.")


def check_log(workspace: Workspace) -> Iterator[Check]:
    with (database := workspace.database).reading():
        count, head = log.head(database)
        whole = f"{count:,} operations, chained up to {head[:12]}"
        yield verdict("log", chain_problems(database), whole, RESTORE)


def check_texts(workspace: Workspace) -> Iterator[Check]:
    with (database := workspace.database).reading():
        whole = f"{database.count('blobs'):,} match their hashes"
        yield verdict("texts", text_problems(database), whole, RESTORE)


def check_rows(workspace: Workspace) -> Iterator[Check]:
    with (database := workspace.database).reading():
        yield verdict("rows", row_problems(database), "each is its last version", RESTORE)


def check_citations(workspace: Workspace) -> Iterator[Check]:
    """Against the stored sources. Whether the files still say so is for `lint`."""
    live = workspace.live
    with live.database.reading():
        facts = [each for each in live.find(Fact) if each.status in ("active", "disputed")]
        claims: list[Fact | Proposal] = [*facts, *live.find(Proposal, status="pending")]
        cited = defaultdict(list)
        for claim in claims:
            for citation in claim.citations:
                cited[citation.source_id].append((claim.id, citation))
        problems = [each for id in cited for each in _citation_problems(live, id, cited[id])]
        count = sum(map(len, cited.values())) + len(pages.all_citations(live))
        detail = f"{count:,} checked against the stored sources"
        # A page's file may cite anything: it may have come from another machine.
        if unknown := sum(len(pages.unknown_citations(live, each.id)) for each in live.find(Page)):
            detail += f"; `kenning lint` lists {unknown:,} in pages that lead to none"
    remedy = "Forget or replace such a fact, and reject such a proposal."
    yield verdict("citations", problems, detail, remedy)


def _citation_problems(
    live: View, source_id: int, cited: list[tuple[str, Citation]]
) -> Iterator[str]:
    source = live.get(Source, source_id)
    if source is None:
        yield from (f"{id} cites {each.place}, whose source is gone" for id, each in cited)
    elif not live.is_collected(source.content_hash):
        passages = _passages(live, source)
        for id, citation in cited:
            if problem := _problem(source, passages, citation):
                yield f"{id} cites {citation.place}, {problem}"


def _problem(source: Source, passages: dict[object, str], citation: Citation) -> str | None:
    first, last = citation.lines
    is_said = source.format == "conversation"
    keys: Sequence[object] = [citation.turn_id] if is_said else range(first, last + 1)
    if not all(key in passages for key in keys):
        return "which its source doesn't have"
    text = " ".join(" ".join(passages[key] for key in keys).split())
    # Erasing and masking may have cut the two at different places, and a quote may skip lines.
    lines = split_lines(citation.quote or "") if ERASED not in text else []
    said = (" ".join(line.split()) for line in lines if ERASED not in line and MASK not in line)
    return None if all(each in text for each in said) else "which doesn't say what is quoted"


def _passages(live: View, source: Source) -> dict[object, str]:
    """Turns by their ids, or lines by their numbers."""
    content = live.content(source.content_hash)
    if source.format != "conversation":
        return dict(enumerate(split_lines(storable(decode(content).text)), 1))
    turns: dict[object, str] = {}
    for turn in read_turns(content):
        turns[turn.id] = f"{turns.get(turn.id, '')}\n{storable(turn.text)}"
    return turns
