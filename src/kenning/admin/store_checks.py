"""`doctor`'s checks of the store itself. What fails here can't be rebuilt, only restored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kenning.commit.chain import chain_problems
from kenning.model.check import Check, verdict
from kenning.model.conversation import read_turns
from kenning.model.entities import Citation, Fact, Page, Proposal, Source
from kenning.model.erasure import ERASED
from kenning.model.errors import InvalidError
from kenning.store import contents, log, pages
from kenning.store.auditing import row_problems, text_problems
from kenning.store.erasures import unfinished
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines, storable
from kenning.text.secrets import MASK, mask_result, mask_said
from kenning.text.secrets.files import mask_file
from kenning.workspace.workspace import Workspace

_PLACES_NAMED = 10
_REMEDY = (
    "Change each secret, then give it, or the text between <private> tags, to"
    " `kenning erase --text - --yes` on standard input."
    " `kenning erase ID --yes` removes a whole source, page or fact."
)
RESTORE = "`kenning restore --replace` goes back to a backup, and keeps this store aside."


def check_secrets(workspace: Workspace) -> Iterator[Check]:
    """List stored secrets and private text. It never fails, since some are intended."""
    live = workspace.live
    with live.database.reading():
        states = dict.fromkeys(version.state for version in contents.every_version(live.database))
        places = list(
            dict.fromkeys(filter(None, (_place_of_secret(live, state) for state in states)))
        )
    if not places:
        yield Check("secrets", True, "none found in the store")
        return
    named = "; ".join(places[:_PLACES_NAMED])
    if len(places) > _PLACES_NAMED:
        named += f"; and {len(places) - _PLACES_NAMED:,} more"
    yield Check("secrets", True, f"shown masked, but still stored in: {named}. {_REMEDY}", _REMEDY)


def _place_of_secret(live: View, state: object) -> str | None:
    if isinstance(state, Fact | Proposal):
        return state.id if mask_result(state) != state else None
    if not isinstance(state, Source | Page):
        return None
    content = live.content(state.content_hash)
    if isinstance(state, Page):
        text = decode(content).text
        return f"page {state.key}" if mask_result(text) != text else None
    if state.format == "conversation":
        turns = read_turns(content)
        lines = (turn.line for turn in turns if mask_said(turn.text, turn.role) != turn.text)
    else:
        stored = split_lines(decode(content).text)
        shown = split_lines(decode(mask_file(content, state.origin)).text)
        pairs = enumerate(zip(stored, shown, strict=False), 1)
        lines = (number for number, (line, masked) in pairs if line != masked)
    line = next(lines, None)
    return None if line is None else f"source {state.id} ({state.origin}:{line})"


def check_store(workspace: Workspace) -> Iterator[Check]:
    if workspace.server:
        yield Check("store", True, workspace.server.describe())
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
    """Check citations against the stored sources. `lint` checks them against today's files."""
    live = workspace.live
    with live.database.reading():
        facts = [fact for fact in live.find(Fact) if fact.status in ("active", "disputed")]
        claims: list[Fact | Proposal] = [*facts, *live.find(Proposal, status="pending")]
        cited = defaultdict(list)
        for claim in claims:
            for citation in claim.citations:
                cited[citation.source_id].append((claim.id, citation))
        problems = [problem for id in cited for problem in _citation_problems(live, id, cited[id])]
        count = sum(map(len, cited.values())) + len(pages.all_citations(live))
        detail = f"{count:,} checked against the stored sources"
        # A page's file may cite anything: it may have come from another machine.
        if unknown := sum(len(pages.unknown_citations(live, page.id)) for page in live.find(Page)):
            detail += f"; {unknown:,} in pages lead to none, and `kenning lint` checks those"
    remedy = "Forget or replace such a fact, and reject such a proposal."
    yield verdict("citations", problems, detail, remedy)


def _citation_problems(
    live: View, source_id: int, cited: list[tuple[str, Citation]]
) -> Iterator[str]:
    source = live.get(Source, source_id)
    if source is None:
        yield from (f"{id} cites {citation.place}, whose source is gone" for id, citation in cited)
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
    return None if all(line in text for line in said) else "which doesn't say what is quoted"


def _passages(live: View, source: Source) -> dict[object, str]:
    """Split a source into turns by their ids, or into lines by their numbers."""
    content = live.content(source.content_hash)
    if source.format != "conversation":
        return dict(enumerate(split_lines(storable(decode(content).text)), 1))
    turns: dict[object, str] = {}
    for turn in read_turns(content):
        turns[turn.id] = f"{turns.get(turn.id, '')}\n{storable(turn.text)}"
    return turns
