"""Render what a role may read, in an order that a prompt cache can keep, and price it."""

import re
from collections.abc import Collection, Iterator, Sequence
from html import escape
from typing import Annotated, NamedTuple

from kenning.model.identity import sha256
from kenning.model.windows import Baseline, Region, RegionEntry, Role
from kenning.operation import CliOption, operation
from kenning.text.fences import CLOSE_WINDOW, OPEN_WINDOW, defuse
from kenning.text.tokens import count_tokens
from kenning.windows.access import note_seen, reads_work
from kenning.windows.acts import Act, acting, observing
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace

_OWN_TAG = re.compile(r"(?i)<(?=\s*+/?\s*+(?:scw|entry)\b)")


class RenderedSegment(NamedTuple):
    """A top-level region of a rendering, together with the regions shown inside it."""

    region: str
    start: int
    end: int
    tokens: int
    cached: bool
    text_hash: str


class CachePlan(NamedTuple):
    cached_tokens: int
    reprocessed_tokens: int
    #: Of those reprocessed: unchanged, but behind a change. Another order would save them.
    recoverable_tokens: int
    hit_ratio: float


class WindowRenderResult(NamedTuple):
    text: str
    tokens: int
    segments: list[RenderedSegment]
    #: The last region that a prompt cache can serve.
    cache_breakpoint_after: str | None
    cache: CachePlan
    #: The window's top-level regions that were left out.
    elided: list[str]


@operation("window render", "window", text=lambda view: view.text, effect="adds", served="write")
def window_render(
    workspace: Workspace,
    window: str | None = None,
    *,
    role: str | None = None,
    commit: Annotated[bool, CliOption(bare=True, metavar="true|false")] = True,
) -> WindowRenderResult:
    """Get all that you may read as one text for a prompt, with what a prompt cache can keep of it.

    Args:
        window: Its name, with which a person at a terminal can look without a handle.
        role: For the host: render what this role may read, in order to dispatch it.
        commit: Take this rendering as the one that the next is compared with.
    """
    if window is not None:
        with observing(workspace, "window.render", name=window, host_only=False) as act:
            if workspace.caller.handle is None:
                return render(act.partition, act.subject(role))
    with acting(workspace, "window.render", needs_files=reads_work) as act:
        viewer = act.subject(role)
        rendered = render(act.partition, viewer)
        act.detail |= {
            "viewer": viewer.name if viewer else "",
            "regions": [segment.region for segment in rendered.segments],
            "tokens": rendered.tokens,
        }
        if commit:
            keep_baseline(act, viewer, rendered)
        note_seen(act, act.partition.reach_of(viewer).reads)
        return rendered


def keep_baseline(act: Act, viewer: Role | None, rendered: WindowRenderResult) -> None:
    baseline = tuple(Baseline(segment.text_hash) for segment in rendered.segments)
    act.put(
        viewer._replace(baseline=baseline) if viewer else act.window._replace(baseline=baseline)
    )


def render(partition: Partition, role: Role | None) -> WindowRenderResult:
    reads = partition.reach_of(role).reads
    regions = partition.regions.values()
    shown = {
        region.name for region in regions if region.name in reads and region.status != "purged"
    }
    baseline = [earlier.text_hash for earlier in (role or partition.window).baseline]
    text = f"{OPEN_WINDOW}\n"
    segments: list[RenderedSegment] = []
    tops = [region for region in regions if region.name in shown and region.parent not in shown]
    for place, top in enumerate(tops):
        part = "".join(_lines(partition, top, shown))
        text_hash = sha256(part.encode())
        is_cached = (
            baseline[place : place + 1] == [text_hash]
            and top.policy.cache != "never"
            and (not segments or segments[-1].cached)
        )
        span = (len(text), len(text) + len(part))
        segments.append(RenderedSegment(top.name, *span, count_tokens(part), is_cached, text_hash))
        text += part
    if role and role.goal:
        # It comes last, since it is the one part that no other role's prompt shares.
        text += tagged(role.goal, by="host", to=role.name)
    text += f"{CLOSE_WINDOW}\n"
    return WindowRenderResult(
        text,
        count_tokens(text),
        segments,
        next((segment.region for segment in reversed(segments) if segment.cached), None),
        _plan(partition, segments, baseline),
        [region.name for region in regions if region.parent is None and region.name not in reads],
    )


def _plan(
    partition: Partition, segments: Sequence[RenderedSegment], baseline: Sequence[str]
) -> CachePlan:
    cached = sum(segment.tokens for segment in segments if segment.cached)
    fresh = [segment for segment in segments if not segment.cached]
    reprocessed = sum(segment.tokens for segment in fresh)
    recoverable = sum(
        segment.tokens
        for segment in fresh
        if segment.text_hash in baseline
        and partition.regions[segment.region].policy.cache != "never"
    )
    return CachePlan(
        cached, reprocessed, recoverable, round(cached / (cached + reprocessed or 1), 3)
    )


def _lines(partition: Partition, region: Region, shown: Collection[str]) -> Iterator[str]:
    """Render a region. Tags don't vary by viewer or time, so roles can share a cached prefix."""
    label = None if region.label == region.name else region.label
    yield f"<scw{_attributes(id=region.name, type=region.type, label=label)}>\n"
    yield from map(_entry, partition.entries(region.name))
    for child in partition.regions.values():
        if child.parent == region.name and child.name in shown:
            yield from _lines(partition, child, shown)
    yield "</scw>\n"


def _entry(entry: RegionEntry) -> str:
    return tagged(
        entry.text,
        key=entry.key,
        by="memory" if entry.origin else entry.author or "host",
        cites=", ".join(citation.place for citation in entry.citations) or entry.origin,
    )


def tagged(text: str, **attributes: str | None) -> str:
    return f"<entry{_attributes(**attributes)}>\n{_OWN_TAG.sub('&lt;', defuse(text))}\n</entry>\n"


def _attributes(**values: str | None) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in values.items() if value)
