"""The site's views of one conversation, episode by episode, and of what hiding part of it does."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Literal, NamedTuple

from markupsafe import Markup

from kenning.erasure.hiding import Hider, hiders_in, plan_hiding
from kenning.interfaces.web.briefs import Brief, BriefReader
from kenning.interfaces.web.markdown_html import as_html
from kenning.interfaces.web.templating import Screen, SiteRequest
from kenning.model.citation import parse_source_handle
from kenning.model.commits import SHORT_LENGTH
from kenning.model.conversation import WORK, Turn
from kenning.model.entities import Page, Source
from kenning.model.errors import InvalidError, NotFoundError
from kenning.recall.command_runs import RunHistory
from kenning.recall.episodes import Episode, SourcedTurn, cut_into_episodes, is_plan, narrates
from kenning.recall.evidence import EvidenceLine, ExhibitBuilder
from kenning.recall.handles import turn_handle
from kenning.recall.injections import Injection, Injections
from kenning.recall.items import Item
from kenning.recall.lessons import lessons
from kenning.recall.opening_words import standing_title
from kenning.recall.recall import recall
from kenning.recall.timeline import TimelineEntry, timeline
from kenning.sharing.marking import share_of
from kenning.sources.source_lookup import current_series, find_by_handle
from kenning.store import pages
from kenning.store.commits import marks_in
from kenning.store.conversations import conversation_named
from kenning.store.redactions import masked_turn, unmasked_turns_of
from kenning.text.secrets import mask_said
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_TURNS_AT_ONCE = 400
_MOST_COMMITS = 12
#: A prompt's brief belongs to a request that was written down within this many seconds of it.
_SECONDS_FROM_A_PROMPT = 30


class ShownTurn(NamedTuple):
    kind: Literal["said", "step", "hidden"]
    handle: str
    turn: Turn
    #: Who spoke, and whether it still holds.
    line: EvidenceLine
    #: An agent's Markdown. What a person typed is shown as it was typed.
    html: Markup | None
    is_wanted: bool
    hider: Hider | None


class EpisodeLink(NamedTuple):
    handle: str
    title: str
    started_at: str


def conversation(request: SiteRequest) -> Screen:
    """Show the episode that holds a turn, a commit or a brief, with the briefs in their places."""
    workspace, scope = request.workspace, request.workspace.location.scope
    series, line = _named(request)
    session = (series[0].session if series else None) or request.text("id")
    said = [
        (source, turn) for source in series for turn in unmasked_turns_of(workspace.view, source)
    ]
    is_commit = bool(series) and series[0].host == "git"
    if is_commit:
        said = [pair for pair in said if pair[1].line == line] or said[:1]
    records = [] if is_commit else _records(workspace, session)
    if not said and not records:
        raise NotFoundError("session_not_found", "memory holds no such conversation")

    places = _places([turn for _, turn in said], dict(records))
    wanted = sum(turn.line < line for _, turn in said)
    if request.text("brief"):
        wanted = max(0, places.get(request.number("brief"), 0) - 1)
    episodes = list(cut_into_episodes(said))
    positions = {id(turn): position for position, (_, turn) in enumerate(said)}
    starts = [0, *(positions[id(episode.turns[0][1])] for episode in episodes[1:])]
    chosen = bisect_right(starts, wanted) - 1
    start, end = starts[chosen], [*starts, len(said)][chosen + 1]
    offset = request.number("offset", (wanted - start) // _TURNS_AT_ONCE * _TURNS_AT_ONCE)
    first, last = min(start + offset, end), min(start + offset + _TURNS_AT_ONCE, end)

    reader = BriefReader(workspace)
    briefs: dict[int, list[Brief]] = {}
    for number, record in records:
        if first < places[number] <= last or places[number] == first == 0:
            briefs.setdefault(places[number], []).append(reader.brief(session, number, record))
    builder = ExhibitBuilder.of(workspace)
    shown = _shown_turns(workspace, builder, said[first:last], line if request.text("mark") else 0)
    entries: list[Brief | ShownTurn] = [*briefs.get(0, ())]
    for position, turn in enumerate(shown, first + 1):
        entries += [*filter(None, [turn]), *briefs.get(position, ())]
    links = [
        EpisodeLink(
            turn_handle(scope, episode.turns[0][0].id, episode.turns[0][1].line),
            standing_title(episode, builder.outdated_turns)[0],
            episode.started_at,
        )
        for episode in episodes
    ]
    episode = episodes[chosen] if episodes else None
    return Screen(
        "conversation.html",
        source=series[0] if series else None,
        session=session,
        episode=episode,
        links=links,
        chosen=chosen,
        commits=_commits_made(workspace, episode, links[chosen]) if episode else [],
        groups=[(kind, list(group)) for kind, group in groupby(entries, _kind)],
        offset=offset,
        has_more=last < end,
        size=_TURNS_AT_ONCE,
    )


def link_to_turn(workspace: Workspace, source_id: str, line: int | None) -> EpisodeLink | None:
    """Name a search hit in a conversation by its episode, and one in a commit by its subject."""
    view = workspace.view
    source = view.get(Source, source_id)
    if source is None or source.format != "conversation":
        return None
    series = [source] if source.host == "git" else current_series(view, source)[1]
    kept = (part for part in series if not view.is_collected(part.content_hash))
    said = [(part, turn) for part in kept for turn in unmasked_turns_of(view, part)]
    if source.host == "git":
        said = [pair for pair in said if pair[1].line == line]
    episodes = list(cut_into_episodes(said))
    if not (episodes and line):
        return None
    begun = [episode for episode in episodes if episode.turns[0][1].line <= line]
    episode = begun[-1] if begun else episodes[0]
    title = standing_title(episode, ExhibitBuilder.of(workspace).outdated_turns)[0]
    handle = turn_handle(workspace.location.scope, source.id, line)
    return EpisodeLink(handle, title, episode.started_at)


def _kind(entry: Brief | ShownTurn) -> str:
    return "brief" if isinstance(entry, Brief) else entry.kind


def _named(request: SiteRequest) -> tuple[Sequence[Source], int]:
    """Find the sources and the line that an address names, by a handle or by the host's id."""
    workspace, name = request.workspace, request.text("at")
    if not name:
        found = conversation_named(workspace.view, request.text("id"))
        return found.sources if found else (), 0
    if handle := parse_source_handle(name):
        source = find_by_handle(workspace.view, workspace.location.scope, handle)
        line = handle.lines[0]
    else:
        commit = _commit(workspace, name)
        held = workspace.view.get(Source, commit.citations[0].source_id) if commit else None
        if not (commit and held):
            raise NotFoundError("source_not_found", f"memory holds no turn or commit {name}")
        source, line = held, commit.citations[0].lines[0]
    if source.format != "conversation":
        raise NotFoundError("source_not_found", f"{name} is in a file, and not in a conversation")
    series = [source] if source.host == "git" else current_series(workspace.view, source)[1]
    kept = [part for part in series if not workspace.view.is_collected(part.content_hash)]
    return kept, line


def _commit(workspace: Workspace, commit_hash: str) -> Item | None:
    if len(commit_hash) < SHORT_LENGTH or commit_hash.strip("0123456789abcdef"):
        return None
    for item in recall(workspace, commit_hash).items:
        is_here = item.scope == workspace.location.scope
        if is_here and item.commit and commit_hash.startswith(item.commit.hash):
            return item
    return None


def _commits_made(
    workspace: Workspace, episode: Episode, link: EpisodeLink
) -> list[tuple[str, str, TimelineEntry]]:
    """List the commits that an episode made: each one's hash and subject, and the entry on it."""
    times = [turn.ts for _, turn in episode.commit_commands if turn.ts]
    if not times:
        return []
    made = []
    for entry in timeline(workspace, since=min(times), until=episode.ended_at, limit=200).episodes:
        if (entry.started_at, entry.title) == (link.started_at, link.title):
            for position, name in enumerate(entry.commits):
                item = _commit(workspace, name) if position < _MOST_COMMITS else None
                made.append((name, item.text.partition("\n")[0] if item else "", entry))
    return made


def _records(workspace: Workspace, session: str) -> list[tuple[int, Injection]]:
    """Number the briefs that gave anything. A subagent's are on record under its parent's id."""
    record = Injections(workspace.location)
    found = list(enumerate(record.of(session))) if session else []
    parent, _, own = session.partition("/")
    if own and not found:
        found = [
            (number, brief)
            for number, brief in enumerate(record.of(parent))
            if brief.agent and own.endswith(brief.agent)
        ]
    return [(number, brief) for number, brief in found if brief.given]


def _places(turns: Sequence[Turn], records: dict[int, Injection]) -> dict[int, int]:
    """Say how many turns come before each brief. Records name no turn, so this goes by time."""
    times, requests = [], []
    latest = 0.0
    for position, turn in enumerate(turns):
        if turn.ts:
            latest = max(latest, datetime.fromisoformat(turn.ts).timestamp())
        times.append(latest)
        if turn.role == "user" or is_plan(turn):
            requests.append(position)
    places = {}
    for number, record in records.items():
        moment = datetime.fromisoformat(record.at).timestamp()
        places[number] = bisect_left(times, moment) if latest else 0
        if record.moment == "prompt" and requests:
            gap, nearest = min((abs(times[position] - moment), position) for position in requests)
            if gap <= _SECONDS_FROM_A_PROMPT:
                places[number] = nearest + 1
    return places


def _shown_turns(
    workspace: Workspace, builder: ExhibitBuilder, said: Sequence[SourcedTurn], wanted: int
) -> Iterator[ShownTurn | None]:
    """Prepare each turn to be read. One that was withdrawn, and not hidden, gives None."""
    view = workspace.view
    with_blanks = {source for source, turn in said if not turn.text}
    hiders = {source: hiders_in(view, source) for source in with_blanks}
    marks = {source: marks_in(view, source) for source in {source for source, _ in said}}
    following = [*(turn for _, turn in said[1:]), None]
    for (source, stored), after in zip(said, following, strict=False):
        turn, hider = masked_turn(stored), hiders.get(source, {}).get((stored.line, stored.id))
        if not turn.text and hider is None:
            yield None
            continue
        is_step = turn.role == WORK or narrates(turn, after)
        is_markdown = turn.role == "assistant" or is_plan(turn)
        yield ShownTurn(
            "hidden" if hider else "step" if is_step else "said",
            turn_handle(workspace.location.scope, source.id, turn.line),
            turn,
            builder.line_of(source, turn, marks[source]),
            _rendered(turn.text) if is_markdown else None,
            turn.line == wanted,
            hider,
        )


def _rendered(markdown: str) -> Markup | None:
    try:
        return as_html(markdown, lambda target: None)
    except InvalidError:  # it is nested too deeply
        return None


def hiding(request: SiteRequest) -> Screen:
    """Show all that hiding some turns, lessons and documents would do, and offer to do it."""
    workspace = request.workspace
    turns, documents = request.text("turn").split(), request.text("document").split()
    if named := request.text("lesson").split():
        turns += searching([workspace], lambda opened: _failures_behind(opened[0], named))
    turns = list(dict.fromkeys(turns))
    plan = plan_hiding(workspace, turns, documents)
    losses = [
        loss._replace(
            turn=masked_turn(loss.turn),
            sentences=loss.sentences
            and [mask_said(text, loss.turn.role) for text in loss.sentences],
        )
        for loss in plan.losses
    ]
    back = request.text("back")
    return Screen(
        "hide.html",
        plan=plan._replace(losses=losses),
        arguments={"turns": turns, "documents": documents, "if_plan": plan.digest},
        lowered=[
            pages.describe(workspace.view, document.id).title
            if isinstance(document, Page)
            else document.origin
            for document in plan.lowered
        ],
        is_shared=any(share_of(workspace.view, loss.source) for loss in plan.losses),
        handle_of=lambda loss: turn_handle(
            workspace.location.scope, loss.source.id, loss.turn.line
        ),
        back=request.root + (back if back.startswith("/") and "{" not in back else "/"),
    )


def _failures_behind(opened: Opened, handles: Sequence[str]) -> list[str]:
    """A lesson is drawn from several failures, and stands until they are hidden."""
    found = list(handles)
    for lesson in lessons(RunHistory(opened)):
        failures = [failure.run.handle for failure in lesson.failures]
        if not set(failures).isdisjoint(handles):
            found += failures
    return found
