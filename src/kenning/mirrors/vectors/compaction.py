"""Copy out the vectors that are still true of the index, and leave the rest behind."""

import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

import numpy as np

from kenning.mirrors.index.index_schema import (
    Shape,
    place_in_conversation,
    places_around,
    position_of,
)
from kenning.mirrors.index.searcher import Hit, Searcher
from kenning.mirrors.vectors.state import State
from kenning.mirrors.vectors.table import VectorRow, VectorTable
from kenning.model.entities import Page, Redaction, Source
from kenning.store import pages
from kenning.store.redactions import redacted_among
from kenning.store.view import View

# MERGED: What the model reads of each passage. It comes from the index, so nothing hidden is in it.

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_LONGEST_ASKED = 300
_PATH_SEGMENTS = 3


class Text(NamedTuple):
    hit: Hit
    text: str

    @property
    def digest(self) -> int:
        """A turn keeps more than another passage does, so the two never share a row."""
        content = bytes([self.hit.shape == Shape.TURN]) + self.text.encode()
        return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


def texts_of(view: View, searcher: Searcher, version: int) -> Iterator[Text]:
    """A passage goes with its title and heading, and a turn with what it was asked."""
    with view.database.reading():
        owner = view.recallable([version]).get(version)
        if owner is None:
            return
        document = view.document(*owner)
        title = pages.describe(view, document.id).title if isinstance(document, Page) else ""
    if isinstance(document, Source):
        end_of_path = "/".join(document.origin.split("/")[-_PATH_SEGMENTS:])
        title = end_of_path if document.title == document.origin else document.title
    earlier: Text | None = None
    for hit in searcher.passages_of(version):
        excerpt = searcher.excerpt(hit)
        if hit.shape == Shape.TURN:
            earlier = earlier or _turn_before(view, searcher, hit)
            lead = _asked(earlier.text) if earlier and earlier.hit.place == hit.place - 1 else ""
            earlier = Text(hit, excerpt.text)
        elif hit.shape in (Shape.PAGE, Shape.PROSE, Shape.CODE):
            lead = " › ".join(dict.fromkeys(filter(None, [title, excerpt.heading])))
        else:
            lead = ""
        yield Text(hit, f"{lead}\n{excerpt.text}" if lead else excerpt.text)


def _turn_before(view: View, searcher: Searcher, hit: Hit) -> Text | None:
    """A conversation that grew is several documents."""
    hits = searcher.at([hit.place - 1], []) if position_of(hit.place) else []
    shown = view.recallable([each.version for each in hits])
    last = max(
        (each for each in hits if each.version in shown), key=lambda each: each.key, default=None
    )
    return Text(last, searcher.excerpt(last).text) if last else None


def _asked(text: str) -> str:
    questions = (each for each in _SENTENCE_END.split(text) if each.endswith(("?", "？")))
    return " ".join(questions)[-_LONGEST_ASKED:]


# MERGED: Copy out the vectors that are still true of the index, and leave the rest behind.

_ROWS_A_WRITE = 16_384


def touched_by(redactions: Sequence[Redaction], view: View, table: VectorTable) -> list[int]:
    """The versions whose vectors these veils may have made untrue, by coming or by going.

    A turn is embedded with the question before it, which may be in another of its conversation's
    documents. So all of those are among them.
    """
    redacted = redacted_among(view, view.find(Source), redactions) if redactions else []
    versions = [view.recallable_version("source", str(each.id)) or 0 for each in redacted]
    places = table.rows["place"]
    for thread in {each.thread or each.id for each in redacted if each.format == "conversation"}:
        whole = places_around(place_in_conversation(thread, 0))
        is_in_it = (whole.start <= places) & (places < whole.stop)
        versions += np.unique(table.rows["version"][is_in_it]).tolist()
    return versions


def sifted(
    table: VectorTable,
    doubted: Sequence[int],
    path: str,
    state: State,
    view: View,
    searcher: Searcher,
) -> State:
    """Fill the empty `state`. Only the doubted versions' texts are read again, which is slow."""
    versions = table.rows["version"]
    trusted = np.setdiff1d(view.recallable_versions(), doubted)
    numbers = np.flatnonzero(np.isin(versions, trusted))
    for start in range(0, len(numbers), _ROWS_A_WRITE):
        state = VectorTable(path, state).append_from(table, numbers[start : start + _ROWS_A_WRITE])
    rows = _unchanged(table, np.intersect1d(versions, doubted).tolist(), view, searcher)
    while batch := list(islice(rows, _ROWS_A_WRITE)):
        state = VectorTable(path, state).append(batch)
    unfinished = table.state.unfinished
    return state._replace(unfinished=unfinished if unfinished and unfinished in trusted else None)


def _unchanged(
    table: VectorTable, versions: list[int], view: View, searcher: Searcher
) -> Iterator[VectorRow]:
    """The rows of each document of which every passage still has a text that was embedded."""
    by_digest = np.argsort(table.rows["digest"])
    digests = table.rows["digest"][by_digest]
    for version in versions:
        texts = list(texts_of(view, searcher, version))
        wanted = np.array([text.digest for text in texts], np.int64)
        found = np.searchsorted(digests, wanted).clip(max=len(digests) - 1)
        if (digests[found] == wanted).all():
            for text, digest, number in zip(texts, wanted, by_digest[found], strict=True):
                yield VectorRow(text.hit, int(digest), table.stored(number))
