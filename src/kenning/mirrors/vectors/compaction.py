"""Compact the vectors: copy those that still match the index, and leave the rest behind."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from kenning.mirrors.index.index_schema import (
    place_in_conversation,
    places_around,
)
from kenning.mirrors.index.searcher import Searcher
from kenning.mirrors.vectors.passage_texts import texts_of
from kenning.mirrors.vectors.state import State
from kenning.mirrors.vectors.table import VectorRow, VectorTable
from kenning.model.entities import Redaction, Source
from kenning.store.redactions import redacted_among
from kenning.store.view import View

_ROWS_A_WRITE = 16_384


def touched_by(redactions: Sequence[Redaction], view: View, table: VectorTable) -> list[int]:
    """List the versions whose vectors may be stale after adding or removing these redactions.

    A turn is embedded with the question before it, which may be in another of its conversation's
    documents. So all of those are among them.
    """
    redacted = redacted_among(view, view.find(Source), redactions) if redactions else []
    versions = [view.recallable_version("source", str(source.id)) or 0 for source in redacted]
    places = table.rows["place"]
    for thread in {source.thread or source.id for source in redacted}:
        whole = places_around(place_in_conversation(thread, 0))
        is_in_it = (whole.start <= places) & (places < whole.stop)
        versions += np.unique(table.rows["version"][is_in_it]).tolist()
    return versions


def compacted(
    table: VectorTable,
    doubted: Sequence[int],
    path: str,
    state: State,
    view: View,
    searcher: Searcher,
) -> State:
    """Copy valid rows into the empty `state`. Only `doubted` texts are reread, which is slow."""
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
    """Yield the rows of each document whose passages all still have their embedded text."""
    by_digest = np.argsort(table.rows["digest"])
    digests = table.rows["digest"][by_digest]
    for version in versions:
        texts = list(texts_of(view, searcher, version))
        wanted = np.array([text.digest for text in texts], np.int64)
        found = np.searchsorted(digests, wanted).clip(max=len(digests) - 1)
        if (digests[found] == wanted).all():
            for text, digest, number in zip(texts, wanted, by_digest[found], strict=True):
                yield VectorRow(text.hit, int(digest), table.stored(number))
