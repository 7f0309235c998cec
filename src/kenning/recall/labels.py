"""Items as text: a label that says where each is from, and its words in a fence."""

from collections.abc import Iterator, Sequence

from kenning.recall.items import Item
from kenning.text.fences import defuse, fenced
from kenning.text.printable import one_line, printable

FLAGS = {"moved": "lines moved", "changed": "EVIDENCE CHANGED", "missing": "EVIDENCE MISSING"}
_LONGEST_LABEL = 1000
_LONGEST_SPEAKER = 60


def render_item(item: Item) -> str:
    name = {"fact": item.id, "page": f"page {item.id}", "source": None}[item.type]
    scope = "global" if item.scope == "global" else None
    label = [name, item.place, item.author, item.date and item.date[:10], scope]
    parts = [one_line(part, _LONGEST_LABEL) for part in label if part]
    parts += [FLAGS[item.freshness]] if item.freshness in FLAGS else []
    parts += ["disputed"] if item.status else []
    parts += [f"REPLACED by {item.replaced_by}"] if item.replaced_by else []
    text = (
        f"{item.text}\nSaid since, and not yet decided: {item.disputed_by}"
        if item.disputed_by
        else item.text
    )
    return defuse(f"[{' | '.join(parts)}]\n{fenced(printable(text))}\n")


def render_items(items: Sequence[Item]) -> str:
    return "".join(map(render_run, runs_of(items)))


def runs_of(items: Sequence[Item]) -> list[list[Item]]:
    """Turns that follow each other go together, as they were said, in the place of the best."""
    turns: dict[tuple[object, int], list[Item]] = {}
    for item in items:
        if item.position:
            turns.setdefault((_talk_of(item), item.position), []).append(item)
    runs = []
    for item in items:
        if not item.position:
            runs.append([item])
        elif (talk := _talk_of(item), position := item.position) in turns:
            while (talk, position - 1) in turns:
                position -= 1
            runs.append([])
            while (talk, position) in turns:
                runs[-1] += sorted(turns.pop((talk, position)), key=lambda each: each.piece or 0)
                position += 1
    return runs


def _talk_of(item: Item) -> object:
    """All that one label must say truly of each of its turns."""
    return item.scope, item.id, (item.date or "")[:10], item.replaced_by


def render_run(run: Sequence[Item]) -> str:
    """A turn's further lines are indented, so that none can pass for another speaker's."""
    if len(run) == 1:
        return render_item(run[0])
    first, last = run[0].citations[0], run[-1].citations[0]
    turns = (
        f"{one_line(item.author or '', _LONGEST_SPEAKER)}: " + "\n  ".join(item.text.splitlines())
        for item in run
    )
    place = first._replace(lines=(first.lines[0], last.lines[1])).place
    return render_item(run[0]._replace(place=place, author=None, text="\n".join(turns)))


def render_reasons(items: Sequence[Item]) -> str:
    return defuse("".join(f"{line}\n" for item in items for line in _reason_lines(item)))


def _reason_lines(item: Item) -> Iterator[str]:
    if item.reasons:
        name = item.id if item.type == "fact" else item.place or item.id
        yield f"{item.score:.3f}  {one_line(name, _LONGEST_LABEL)}"
    for text, effect, amount, terms in item.reasons or ():
        sign = "+" if effect == "adds" else "×"
        yield f"  {sign} {amount:.3f}  {text}" + (f": {' '.join(terms)}" if terms else "")
