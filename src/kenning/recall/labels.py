"""Items as text: a label that says where each is from, and its words in a fence."""

from collections.abc import Iterator, Sequence

from kenning.model.citation import Citation, is_relative
from kenning.model.commits import DROPPED_MARK
from kenning.recall.handles import LONGEST_PLACE, citation_handle
from kenning.recall.items import HowOutdated, Item
from kenning.text.dates import local_day
from kenning.text.fences import defuse, fenced
from kenning.text.printable import one_line, printable

FLAGS = {"moved": "lines moved", "changed": "EVIDENCE CHANGED", "missing": "EVIDENCE MISSING"}
_LONGEST_LABEL = 1000
_LONGEST_SPEAKER = 60
_LONGEST_SENTENCE = 300


def render_item(item: Item) -> str:
    name = f"commit {item.commit.hash}" if item.commit else item.handle
    scope = "global" if item.scope == "global" else None
    label = [name, _place(item), item.author, item.date and local_day(item.date), scope]
    parts = [one_line(part, _LONGEST_LABEL) for part in label if part]
    parts += [FLAGS[item.freshness]] if item.freshness in FLAGS else []
    parts += ["disputed"] if item.status else []
    if item.outdated:
        is_partly = bool(item.outdated_sentences)
        parts.append(outdated_mark(item.outdated, item.replaced_by, is_partly=is_partly))
    if item.commit and item.commit.reverted_by:
        parts.append(f"REVERTED by {one_line(item.commit.reverted_by, _LONGEST_LABEL)}")
    if item.commit and item.commit.is_dropped:
        parts.append(DROPPED_MARK)
    if item.commit and item.commit.command:
        made_at = citation_handle(item.scope, item.commit.command)
        parts.append(f"made in conversation {one_line(made_at, _LONGEST_LABEL)}")
    text = item.text
    if item.disputed_by:
        text += f"\nSaid since, and not yet decided: {item.disputed_by}"
    for sentence in item.outdated_sentences or ():
        text += f"\nNo longer holds: {one_line(sentence, _LONGEST_SENTENCE)}"
    return defuse(f"[{' | '.join(parts)}]\n{fenced(printable(text))}\n")


def outdated_mark(how: HowOutdated, fact_id: str | None, *, is_partly: bool) -> str:
    """Say in a label how a passage is outdated, and which fact holds in its place."""
    mark = f"PARTLY {how.upper()}" if is_partly else how.upper()
    if fact_id is None:
        return mark
    return f"{mark} by {fact_id}" if how == "replaced" else f"{mark}, see {fact_id}"


def _place(item: Item) -> str | None:
    """Say where an item stands, if its handle doesn't. A transcript's path says nothing."""
    if not item.place or item.place == item.handle:
        return None
    if item.type == "fact":
        names = {cited.place: _cited_place(item.scope, cited) for cited in item.citations}
        return ", ".join(names.get(place, place) for place in item.place.split(", "))
    if item.type == "source" and item.citations[0].turn_id is not None:
        return None
    return _shortened(item.place)


def _cited_place(scope: str, cited: Citation) -> str:
    return _shortened(cited.place) if cited.turn_id is None else citation_handle(scope, cited)


def _shortened(place: str) -> str:
    """Leave only the end of a long path that is outside the project."""
    if len(place) <= LONGEST_PLACE or is_relative(place.rpartition(":")[0]):
        return place
    return "…/" + "/".join(place.split("/")[-2:])


def render_items(items: Sequence[Item]) -> str:
    return "".join(map(render_run, runs_of(items)))


def runs_of(items: Sequence[Item]) -> list[list[Item]]:
    """Group consecutive turns into runs, in spoken order, each ranked where its best turn was."""
    turns: dict[tuple[object, int], list[Item]] = {}
    for item in items:
        if item.position:
            turns.setdefault((_label_key(item), item.position), []).append(item)
    runs = []
    for item in items:
        if not item.position:
            runs.append([item])
        elif (key := _label_key(item), position := item.position) in turns:
            while (key, position - 1) in turns:
                position -= 1
            runs.append([])
            while (key, position) in turns:
                runs[-1] += sorted(turns.pop((key, position)), key=lambda turn: turn.piece or 0)
                position += 1
    return runs


def _label_key(item: Item) -> object:
    """Return what turns must have in common to share one label."""
    marks = item.outdated, item.replaced_by, tuple(item.outdated_sentences or ())
    return item.scope, item.id, item.date and local_day(item.date), marks


def render_run(run: Sequence[Item]) -> str:
    """Render turns under one label. Further lines are indented, so none can fake a speaker."""
    if len(run) == 1:
        return render_item(run[0])
    first, last = run[0].citations[0], run[-1].citations[0]
    turns = (
        f"{one_line(item.author or '', _LONGEST_SPEAKER)}: " + "\n  ".join(item.text.splitlines())
        for item in run
    )
    handle = citation_handle(run[0].scope, first._replace(lines=(first.lines[0], last.lines[1])))
    return render_item(run[0]._replace(handle=handle, author=None, text="\n".join(turns)))


def render_reasons(items: Sequence[Item]) -> str:
    return defuse("".join(f"{line}\n" for item in items for line in _reason_lines(item)))


def _reason_lines(item: Item) -> Iterator[str]:
    if item.reasons:
        yield f"{item.score:.3f}  {one_line(item.handle, _LONGEST_LABEL)}"
    for text, effect, amount, terms in item.reasons or ():
        sign = "+" if effect == "adds" else "×"
        yield f"  {sign} {amount:.3f}  {text}" + (f": {' '.join(terms)}" if terms else "")
