"""`recall`: check the arguments, run the pipeline on the stores in scope, and mask the result."""

import os
from collections.abc import Sequence
from typing import Annotated

from kenning.model.errors import InvalidError
from kenning.model.limits import check_not_blank
from kenning.operation import CliOption, Path, operation
from kenning.recall.items import Item
from kenning.recall.packing import RecallResult, pack, render
from kenning.recall.pipeline import Recaller
from kenning.recall.spelling import corrected, render_corrections
from kenning.text.dates import (
    TimeRange,
    local_day,
    local_time,
    local_today,
    read_moment,
    read_range,
)
from kenning.text.periods import period_of_work_question
from kenning.text.secrets import mask_result
from kenning.text.tokens import count_tokens
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

#: Nobody expects these to be searched, so `--from` passes over those in a folder without a word.
_PICTURES = (".gif", ".ico", ".jpeg", ".jpg", ".png", ".webp")


@operation(
    "recall",
    "multi-store",
    text=render,
    prints_text=True,
    is_located=False,
    for_roles=True,
    masks_itself=True,
    served="read",
    writes_with=["from_"],
)
def recall(
    workspace: Workspace,
    query: Annotated[str, CliOption(words=True, unless=("file", "since", "until"))] = "",
    *,
    file: Annotated[Path | None, CliOption(metavar="PATH", only_names=True)] = None,
    budget: int = 1500,
    limit: int | None = None,
    as_of: Annotated[str | None, CliOption(metavar="DATE")] = None,
    since: Annotated[str | None, CliOption(metavar="DATE")] = None,
    until: Annotated[str | None, CliOption(metavar="DATE")] = None,
    words_only: bool = False,
    rerank: bool = False,
    explain: bool = False,
    from_: Annotated[Sequence[Path] | Path, CliOption(metavar="PATH", adds=True)] = (),
) -> RecallResult:
    """Get the facts, pages and passages that best answer a question, within a token budget.

    Each comes with who said it, when and where, and its evidence is checked against the files as
    they are now. Unless --scope says otherwise, the global store is read too. A question such as
    "what did I do last week" is answered with the episodes of those days, by title.

    Args:
        query: A question, some words, or a pasted error. It is never read as query syntax.
        file: Give only what is about this file or folder. The query is then optional.
        budget: The most tokens that the text form may take, or 0 for no bound.
        limit: The most items to give.
        as_of: Give the facts that held on this date, and nothing said or written after it.
        since: Only from this date on, or this long ago, as 7d. With no query, list the work done.
        until: Only up to this date.
        words_only: Ask no model, even if the store has vectors.
        rerank: Have a cross-encoder, or the endpoint in the settings, reorder the first items.
        explain: Give the parts of each item's score too. The budget doesn't count them.
        from_: Add this file or folder first, making a store if there is none.
    """
    if file is not None:
        check_not_blank("the file's path", str(file))
    elif since is None and until is None:
        check_not_blank("the query", query)
    if budget < 0:
        raise InvalidError("invalid_input", f"budget can't be negative, and is {budget}")
    if limit is not None and limit < 1:
        raise InvalidError("invalid_limit", f"limit must be at least 1, not {limit}")
    period = read_range(since, until)
    if from_:
        _add_first(workspace, from_)

    stores = workspace.stores(both_by_default=True)
    moment = read_moment(as_of, "--as-of", is_end=True) if as_of is not None else None
    if moment:
        for store in stores:
            store.view = store.view.as_of(moment)

    days = period_of_work_question(query, local_time(moment).date() if moment else local_today())
    if days:
        period = period.within(TimeRange.of_days(days))
    lists_work = days is not None or (file is None and not query.strip())
    words_only = words_only or file is not None or lists_work

    def answer(opened: list[Opened]) -> RecallResult:
        if lists_work:
            past = period.within(TimeRange(until=moment))
            done = _work_done(workspace, opened, past, file, budget, limit)
            if done.items or done.omitted or not query.strip():
                return done
        recaller = Recaller(workspace, opened, words_only=words_only, rerank=rerank, period=period)
        about = None if file is None else str(file)
        searched, corrections = corrected(opened, query)
        notice = count_tokens(render_corrections(corrections))
        if 0 < budget <= notice:  # nothing is corrected without saying so
            searched, corrections, notice = query, [], 0
        room = budget - notice if budget else 0
        recalled = recaller.recall(searched, about, moment, room, limit, is_explained=explain)
        if corrections:
            tokens = recalled.tokens + notice if recalled.tokens else 0
            recalled = recalled._replace(tokens=tokens, budget=budget, corrections=corrections)
        caller = workspace.caller
        is_puzzled = explain or (caller.actor == "person" and not recalled.items)
        is_told = words_only or workspace.warnings or recaller.has_meaning
        if caller.interface == "cli" and is_puzzled and not is_told:
            workspace.warnings.append(_advice(stores))
        return recalled._replace(items=list(map(_masked, recalled.items)))

    return searching(stores, answer)


def _work_done(
    workspace: Workspace,
    opened: Sequence[Opened],
    period: TimeRange,
    file: Path | None,
    budget: int,
    limit: int | None,
) -> RecallResult:
    """List a period's episodes by date. If they don't all fit, the biggest are chosen."""
    from kenning.recall.period_summary import by_date, episodes_as_items
    from kenning.recall.work_history import EpisodeFilter, names_of_file

    paths = () if file is None else names_of_file(workspace, str(file))
    found, has_more = episodes_as_items(opened, EpisodeFilter(period, paths))
    packed = pack(map(_masked, found), (), budget, limit)
    if has_more or (packed.items and packed.omitted):
        ends = {"--since": period.since, "--until": period.until}
        flags = " ".join(f"{flag} {local_day(end)}" for flag, end in ends.items() if end)
        workspace.warn(f"these are the biggest episodes. `kenning timeline {flags}` lists all.")
    return packed._replace(items=by_date(packed.items))


def _masked(item: Item) -> Item:
    """Mask secrets in an item's title, place and quotes. The index has masked its text."""
    title, place, citations, handle = mask_result(
        (item.title, item.place, item.citations, item.handle)
    )
    return item._replace(title=title, place=place, citations=citations, handle=handle)


def _advice(stores: Sequence[Workspace]) -> str:
    from kenning.model.entities import Fact, Page, Source
    from kenning.workspace.vector_access import how_to_turn_on

    if not any(store.view.count(kind) for store in stores for kind in (Source, Page, Fact)):
        return "the store is empty. Fill it with `kenning add PATH` or `kenning remember TEXT`."
    return f"searched by words alone. {how_to_turn_on(stores[0])}"


def _add_first(workspace: Workspace, paths: Sequence[Path] | Path) -> None:
    from kenning.sources.add import add, check_any_exists
    from kenning.workspace.creation import ensure_store

    assert isinstance(paths, tuple)
    check_any_exists(workspace, paths)
    if workspace.caller.scope == "all":
        raise InvalidError("scope_not_supported", "--from adds to one store, so it needs one scope")
    if not workspace.location.exists:
        ensure_store(workspace)
    if not workspace.database.writable:
        workspace.warnings.append("the store is read-only, so nothing was added")
        return
    named = {os.path.basename(path) for path in paths}
    workspace.warnings += [
        f"skipped: {file.reason}"
        for file in add(workspace, paths).skipped
        if os.path.basename(file.path) in named or not file.path.lower().endswith(_PICTURES)
    ]
