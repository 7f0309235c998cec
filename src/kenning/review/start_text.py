"""Build the text that the policy gives an agent when a conversation starts. Hooks call this."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kenning.model.codec import dig
from kenning.model.errors import GuardError, InvalidError
from kenning.review.policy import (
    AT_START,
    COOKBOOK_KEY,
    EXCLUDE,
    INJECTION,
    KEY,
    START_TOKENS,
    MemoryPolicy,
    read_policy,
)
from kenning.store import pages
from kenning.store.view import View
from kenning.text.fences import defuse
from kenning.text.printable import one_line, printable
from kenning.text.tokens import count_tokens
from kenning.workspace.workspace import Workspace

_DEFAULT_HEADING = "Most recently recorded:"
_DEFAULT_LIMIT = 20
_LONGEST_TITLE = 160
#: A line costs more than this, which bounds how many pages are worth looking up.
_CHEAPEST_LINE = 4


class Opening(NamedTuple):
    #: It can't open or close kenning's own tags. It is empty if there is nothing to say.
    text: str
    #: The pages that it lists.
    keys: list[str]
    #: How many more it would have listed, but for the budgets.
    omitted: int
    #: What is wrong with the policy, each with its place.
    problems: list[str]


class _Listing(NamedTuple):
    heading: str
    keys: list[str]
    #: The field that they are sorted by, which is shown.
    field: str | None
    limit: int
    max_tokens: int


def opening(workspace: Workspace, budget: int) -> Opening:
    """Render the slices and the "At session start" section in at most `budget` tokens.

    It writes nothing. A bad knob or slice is named in the text and in `problems`; the rest works.
    """
    policy = read_policy(workspace.view)
    problems = [error.message for error in policy.unknown_knobs()]
    listings: list[_Listing] = []
    try:
        budget = min(budget, policy.number(START_TOKENS) or budget)
    except InvalidError as error:
        problems.append(error.message)
    try:
        listings = list(_listings(workspace, policy, problems))
    except (GuardError, InvalidError) as error:
        problems.append(error.message)
    problems = list(dict.fromkeys(problems))
    faults = [
        f"The memory policy needs mending. {one_line(problem, 300)}" for problem in problems[:3]
    ]
    notes = defuse(printable("\n".join([*faults, policy.sections.get(AT_START, "")]).strip()))
    # The notes get half, and then whatever the slices leave.
    room = budget - min(_cost(notes), budget // 2)
    blocks, listed, omitted = _packed(workspace.view, listings, room)
    blocks.append(_clipped(notes, budget - sum(map(_cost, blocks))))
    return Opening("\n\n".join(filter(None, blocks)), listed, omitted, problems)


def _listings(
    workspace: Workspace, policy: MemoryPolicy, problems: list[str]
) -> Iterator[_Listing]:
    is_default = policy.given(INJECTION) is None
    newest = pages.by_field_descending(workspace.view, "created") if is_default else []
    default = _Listing(_DEFAULT_HEADING, newest, "created", _DEFAULT_LIMIT, 0)
    if is_default and policy.given(EXCLUDE) is None:
        yield default
        return
    from kenning.pages.page_set import PageSet
    from kenning.review.slices import read_exclusion, read_slices

    page_set = PageSet(workspace)
    exclusion = read_exclusion(policy)
    excluded = exclusion(page_set) if exclusion else set()
    if is_default:
        yield default._replace(keys=[key for key in newest if key not in excluded])
    for slice in read_slices(policy):
        if isinstance(slice, GuardError):
            problems.append(slice.message)
        else:
            keys = [key for key in slice.keys(page_set) if key not in excluded]
            field = slice.sorts[0].path if slice.sorts else None
            yield _Listing(slice.heading, keys, field, slice.limit, slice.max_tokens)


def _packed(view: View, listings: list[_Listing], room: int) -> tuple[list[str], list[str], int]:
    blocks: list[str] = []
    listed: list[str] = []
    wanted: set[str] = set()
    for listing in listings:
        taken = {KEY, COOKBOOK_KEY, *listed}
        keys = [key for key in listing.keys if key not in taken][: listing.limit or None]
        block, count = _block(view, listing, keys, min(room, listing.max_tokens or room))
        wanted.update(keys)
        listed += keys[:count]
        blocks.append(block)
        room -= _cost(block)
    return blocks, listed, len(wanted) - len(listed)


def _block(view: View, listing: _Listing, keys: list[str], room: int) -> tuple[str, int]:
    """As many of a slice's lines as fit, and how many that is."""
    nearest = keys[: max(room, 0) // _CHEAPEST_LINE]
    described = pages.describe_keys(view, nearest)
    lines = [_line(described[key], listing.field) for key in nearest]
    heading = [defuse(one_line(listing.heading, _LONGEST_TITLE))] if listing.heading else []

    def text(count: int) -> str:
        rest = [f"- and {len(keys) - count} more"] if count < len(keys) else []
        return "\n".join([*heading, *lines[:count], *rest]) if count else ""

    counts = range(1, len(lines) + 1)
    count = bisect_right(counts, room, key=lambda count: _cost(text(count)))
    return text(count), count


def _line(described: pages.PageInfo, field: str | None) -> str:
    value = dig(json.loads(described.fields), *field.split(".")) if field else None
    shown = "" if value is None else f" · {field}: {one_line(str(value), 60)}"
    title = one_line(described.title, _LONGEST_TITLE)
    return defuse(f"- {title} ({printable(described.page.key)}){shown}")


def _cost(block: str) -> int:
    """Count tokens line by line, so that blocks add up, including the blank line that follows."""
    return sum(count_tokens(f"{line}\n") for line in block.split("\n")) + 1 if block else 0


def _clipped(text: str, room: int) -> str:
    """Cut text to fit by whole paragraphs or lines, since half a sentence may say the opposite."""
    if _cost(text) <= room:
        return text
    lines = text.split("\n")
    ends: Sequence[int] = [
        end
        for end in range(1, len(lines))
        if not lines[end].strip()
        or lines[end].startswith(("- ", "* "))
        or lines[end - 1].endswith(".")
    ]

    def kept(end: int) -> str:
        return "\n".join([*lines[:end], f"… see the page {KEY}"])

    count = bisect_right(ends, room, key=lambda end: _cost(kept(end)))
    return kept(ends[count - 1]) if count else ""
