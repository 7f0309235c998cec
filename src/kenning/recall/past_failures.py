"""Find earlier failures of a command, and the steps that were taken after them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Within
from kenning.model.conversation import WORK, Turn
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.recall.items import Item, items
from kenning.recall.query import parse_query
from kenning.store.redactions import masked_turn, unmasked_turns_of
from kenning.store.view import View
from kenning.workspace.searching import Opened

_TURNS_READ = 80
#: A person may well be the one who knows the cure, but by their second prompt they have moved on.
_PROMPTS_PASSED = 1
_MOST_STEPS = 6
_CANDIDATES = 30
_ONLY_LOOKS = (
    r"(?:cd \S+ && )?(?:cat|find|grep|head|ls|nl|pwd|rg|sed -n|tail|tree|wc|which"
    r"|git (?:diff|log|show|status))\b[^>;&]*"
)


class Precedent(NamedTuple):
    #: The failure, whose text goes on to tell the steps.
    item: Item
    #: The commands and edits that came next, less those that only looked around.
    steps: list[Turn]
    #: The last step is the command that had failed, and this time it succeeded.
    was_mended: bool


def what_followed(opened: Opened, error: str, limit: int = 3) -> list[Precedent]:
    """Find earlier cases of this error that were acted on, those that were fixed first."""
    from kenning.sources.error_output import error_lines, signature

    store, searcher = opened
    wanted = signature(error)
    if not wanted:
        return []
    question = parse_query("\n".join(error_lines(error)), searcher)
    found = items(store, searcher, question._replace(within=Within([Shape.FAILURE])))
    alike = (
        item
        for item in islice(found, _CANDIDATES)
        if 2 * len(wanted & signature(item.text.split("\n", 2)[-1])) >= len(wanted)
    )
    sequels = _Sequels(store.view)
    precedents = [followed for followed in map(sequels.of, _distinct_work(alike)) if followed.steps]
    return sorted(precedents, key=lambda precedent: not precedent.was_mended)[:limit]


def with_sequels(view: View, ranking: Iterable[Item], until: str | None = None) -> Iterator[Item]:
    """Drop repeated commands and edits, and append to each failure what was done next."""
    sequels = _Sequels(view, until)
    for item in _distinct_work(ranking):
        yield sequels.of(item).item if _is_work(item) and "\nFailed" in item.text else item


def _is_work(item: Item) -> bool:
    return item.type == "source" and item.citations[0].role == WORK


def _distinct_work(ranking: Iterable[Item]) -> Iterator[Item]:
    seen = set()
    for item in ranking:
        if _is_work(item):
            is_routine = item.text.startswith("$ ") and "\n" not in item.text
            key = (item.text, None if is_routine else item.citations[0].path)
            if key in seen:
                continue
            seen.add(key)
        yield item


class _Sequels:
    def __init__(self, view: View, until: str | None = None) -> None:
        self._view = view
        self._until = until
        self._read = cache(unmasked_turns_of)

    def of(self, item: Item) -> Precedent:
        turns = map(masked_turn, self._turns_from(item))
        failed = next(turns, None)
        steps = list(_steps(failed, islice(turns, _TURNS_READ))) if failed else []
        was_mended = bool(failed and steps and _mends(steps[-1], failed))
        # What came last before a success is the likeliest cure.
        steps = steps[-_MOST_STEPS:] if was_mended else steps[:_MOST_STEPS]
        told = ["Then:", *map(_told, steps)] if steps else []
        return Precedent(item._replace(text="\n".join([item.text, *told])), steps, was_mended)

    def _turns_from(self, item: Item) -> Iterator[Turn]:
        from kenning.store.conversations import turns_from

        cited = item.citations[0]
        source = self._view.get(Source, cited.source_id)
        for _, turn in turns_from(self._view, source, cited.turn_id, cited.lines[0], self._read):
            if not (self._until and turn.ts and turn.ts > self._until):
                yield turn


def _steps(failed: Turn, later: Iterable[Turn]) -> Iterator[Turn]:
    prompts = 0
    told = {_told(failed)}
    for turn in later:
        prompts += turn.role == "user"
        if prompts > _PROMPTS_PASSED:
            return
        if _mends(turn, failed):
            yield turn
            return
        is_step = (
            turn.role == WORK and turn.text and not re.fullmatch(_ONLY_LOOKS, turn.command or "")
        )
        if is_step and _told(turn) not in told:
            told.add(_told(turn))
            yield turn


def _mends(turn: Turn, failed: Turn) -> bool:
    """Whether a turn reruns the failed command, perhaps behind `uv run`, and succeeds."""
    is_same = f" {failed.command} " in f" {turn.command} "
    return is_same and turn.has_failed is False


def _told(step: Turn) -> str:
    outcome = {True: "  # failed", False: "  # succeeded", None: ""}[step.has_failed]
    return step.text.partition("\n")[0] + outcome
