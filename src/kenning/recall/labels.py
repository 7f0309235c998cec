"""Items as text: a label that says where each is from, and its words in a fence."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from kenning.model.citation import Citation, PresentText, is_relative
from kenning.model.commits import DROPPED_MARK
from kenning.recall.handles import LONGEST_PLACE, citation_handle
from kenning.recall.items import EpisodeSummary, HowOutdated, Item, joined
from kenning.text.dates import local_day
from kenning.text.fences import defuse, fenced
from kenning.text.printable import one_line, printable

FLAGS = {"moved": "lines moved", "changed": "EVIDENCE CHANGED", "missing": "EVIDENCE MISSING"}
_LONGEST_LABEL = 1000
_LONGEST_SPEAKER = 60
_LONGEST_SENTENCE = 300
_FILES_NAMED = 3
_SHARE_ALREADY_SAID = 0.75


def render_item(item: Item) -> str:
    name = f"commit {item.commit.hash}" if item.commit else item.handle
    scope = "global" if item.scope == "global" else None
    label = [name, _place(item), item.part, item.author, item.date and local_day(item.date), scope]
    parts = [one_line(part, _LONGEST_LABEL) for part in label if part]
    parts += [FLAGS[item.freshness]] if item.freshness in FLAGS else []
    parts += ["disputed"] if item.status else []
    if item.unconfirmed:  # its mark has the date
        parts = [part for part in parts if part != local_day(item.date or "")]
        parts.append(_unconfirmed_mark(item))
    if item.unmerged:
        parts.append(one_line(item.unmerged.mark, _LONGEST_LABEL))
    if item.outdated:
        is_partly = bool(item.outdated_sentences)
        parts.append(outdated_mark(item.outdated, item.replaced_by, is_partly=is_partly))
    if item.changed_by:
        parts.append(_changed_mark(item.changed_by))
    if item.commit and item.commit.reverted_by:
        parts.append(f"REVERTED by {one_line(item.commit.reverted_by, _LONGEST_LABEL)}")
    if item.commit and item.commit.is_dropped and not item.is_abandoned:
        parts.append(DROPPED_MARK)
    if item.commit and item.commit.command:
        made_at = citation_handle(item.scope, item.commit.command)
        parts.append(f"made in conversation {one_line(made_at, _LONGEST_LABEL)}")
    text = item.text + _meaning(item, [item])
    if item.disputed_by:
        text += f"\nSaid since, and not yet decided: {item.disputed_by}"
    for sentence in item.outdated_sentences or ():
        text += f"\nNo longer holds: {one_line(sentence, _LONGEST_SENTENCE)}"
    for present in item.now or ():
        text += f"\n{render_present(present)}"
    return defuse(f"[{' | '.join(parts)}]\n{fenced(printable(text))}\n")


def render_present(present: PresentText) -> str:
    """Say what stands in place of changed evidence."""
    path = one_line(present.path, _LONGEST_LABEL)
    if present.lines is None:
        return f"The cited lines are gone from {path}."
    place = Citation(0, path, present.lines).place
    if present.text is None:
        return f"Now at {place}."
    lead = "The cited lines are gone. In their place, at" if present.is_unrelated else "Now at"
    return f"{lead} {place}:\n{present.text}"


def _unconfirmed_mark(item: Item) -> str:
    return f"said on {local_day(item.date or '')}, not confirmed"


def _meaning(item: Item, shown: Sequence[Item]) -> str:
    """Add an unconfirmed statement if the turns beside it don't say it, as a "yes" doesn't."""
    if not item.unconfirmed:
        return ""
    wanted = set(re.findall(r"\w+", item.unconfirmed.lower()))
    said = re.findall(r"\w+", " ".join(turn.text for turn in shown).lower())
    is_said = len(wanted.intersection(said)) >= _SHARE_ALREADY_SAID * len(wanted)
    return "" if is_said else f"\nTaken to mean: {one_line(item.unconfirmed, _LONGEST_LABEL)}"


def _changed_mark(handle: str) -> str:
    return f"MAY BE OUTDATED by {handle}"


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
    if cited.turn_id is not None:
        return citation_handle(scope, cited)
    return _shortened(cited.place) + cited.label.removeprefix(cited.place)


def _shortened(place: str) -> str:
    """Leave only the end of a long path that is outside the project."""
    if len(place) <= LONGEST_PLACE or is_relative(place.rpartition(":")[0]):
        return place
    return "…/" + "/".join(place.split("/")[-2:])


def render_items(items: Sequence[Item]) -> str:
    return "".join(map(render_run, runs_of(items)))


def runs_of(items: Sequence[Item]) -> list[list[Item]]:
    """Group an episode's turns, and other consecutive ones, into runs in spoken order.

    Each run is ranked where its best turn was. A turn that is marked as outdated stands apart.
    """
    turns: dict[tuple[object, int], list[Item]] = {}
    episodes: dict[str, list[Item]] = {}
    for item in items:
        if item.episode and not item.outdated:
            episodes.setdefault(item.episode.handle, []).append(item)
        elif item.position:
            turns.setdefault((_label_key(item), item.position), []).append(item)
    runs = []
    for item in items:
        if item.episode and not item.outdated:
            if told := episodes.pop(item.episode.handle, None):
                runs.append(sorted(told, key=_spoken_order))
        elif not item.position:
            runs.append([item])
        elif (key := _label_key(item), position := item.position) in turns:
            while (key, position - 1) in turns:
                position -= 1
            runs.append([])
            while (key, position) in turns:
                runs[-1] += sorted(turns.pop((key, position)), key=lambda turn: turn.piece or 0)
                position += 1
    return runs


def _spoken_order(item: Item) -> tuple[int, int]:
    return item.episode.turn if item.episode else 0, item.piece or 0


def _label_key(item: Item) -> object:
    """Return what turns must have in common to share one label."""
    marks = item.outdated, item.replaced_by, tuple(item.outdated_sentences or ()), item.unmerged
    return item.scope, item.id, item.date and local_day(item.date), marks


def render_run(run: Sequence[Item]) -> str:
    """Render turns under one label. Further lines are indented, so none can fake a speaker."""
    if run[0].episode and not run[0].outdated:
        return _render_episode(run[0].episode, run)
    if len(run) == 1:
        return render_item(run[0])
    first, last = run[0].citations[0], run[-1].citations[0]
    turns = (_spoken(item.author, [item], run) for item in run)
    handle = citation_handle(run[0].scope, first._replace(lines=(first.lines[0], last.lines[1])))
    text = "\n".join(turns)
    return render_item(run[0]._replace(handle=handle, author=None, text=text, unconfirmed=None))


def _spoken(author: str | None, pieces: Sequence[Item], run: Sequence[Item]) -> str:
    speaker, text = one_line(author or "", _LONGEST_SPEAKER), _text_of_turn(pieces)
    if marked := next((piece for piece in pieces if piece.unconfirmed), None):
        speaker, text = f"{speaker}, {_unconfirmed_mark(marked)}", text + _meaning(marked, run)
    return f"{speaker}: " + "\n  ".join(text.splitlines())


def _render_episode(episode: EpisodeSummary, run: Sequence[Item]) -> str:
    turns = [list(pieces) for _, pieces in groupby(run, key=lambda item: _spoken_order(item)[0])]
    days = dict.fromkeys(map(local_day, (episode.started_at, episode.ended_at)))
    parts = [episode.handle, " to ".join(days), episode.branch and f"on {episode.branch}"]
    if unmerged := next((item.unmerged for item in reversed(run) if item.unmerged), None):
        parts[-1] = unmerged.mark
    parts.append("global" if run[0].scope == "global" else None)
    if len(turns) < episode.turns or any(pieces[-1].text.endswith("…") for pieces in turns):
        parts.append("in part")
    if changed_by := next((item.changed_by for item in run if item.changed_by), None):
        parts.append(_changed_mark(changed_by))
    if episode.files:
        names = [file.rpartition("/")[2] for file in episode.files[:_FILES_NAMED]]
        parts.append("changed " + ", ".join(names) + ("…" if episode.files[len(names) :] else ""))
    if episode.code_since:
        parts.append(f"CODE SINCE {episode.code_since.upper()}")
    for commit in episode.commits or ():
        fate = f" REVERTED by {commit.reverted_by}" if commit.reverted_by else ""
        parts.append(f"commit {commit.hash}{fate}")
    if not any(episode.title.removesuffix("…") in " ".join(item.text.split()) for item in run):
        parts.append(episode.title)
    label = " | ".join(one_line(part, _LONGEST_LABEL) for part in parts if part)
    text = "\n".join(_spoken(_speaker(pieces, episode), pieces, run) for pieces in turns)
    return defuse(f"[{label}]\n{fenced(printable(text))}\n")


def _speaker(pieces: Sequence[Item], episode: EpisodeSummary) -> str | None:
    """Add a matching turn's own handle, to cite it by, unless the label's covers it."""
    first = pieces[0]
    is_covered = first.handle in (episode.handle, first.place)
    if is_covered or not any(piece.score for piece in pieces):
        return first.author
    return f"{first.author} ({first.handle})"


def _text_of_turn(pieces: Sequence[Item]) -> str:
    text = pieces[0].text
    for before, piece in pairwise(pieces):
        is_next = (before.piece or 0) + 1 == piece.piece
        text = joined([text, piece.text]) if is_next else f"{text}\n{piece.text}"
    return text


def render_reasons(items: Sequence[Item]) -> str:
    return defuse("".join(f"{line}\n" for item in items for line in _reason_lines(item)))


def _reason_lines(item: Item) -> Iterator[str]:
    if item.reasons:
        yield f"{item.score:.3f}  {one_line(item.handle, _LONGEST_LABEL)}"
    for text, effect, amount, terms in item.reasons or ():
        sign = "+" if effect == "adds" else "×"
        yield f"  {sign} {amount:.3f}  {text}" + (f": {' '.join(terms)}" if terms else "")
