"""The vectors on disk: four files that only grow, and that readers map.

`rows` says which passage each vector is of. `vectors` has a byte for each dimension, and `signs`
one bit, so that a search can go through a million of them. `words` has the signs of each turn's
word vectors.
"""

import os
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kenning.embeddings.inference import Embedding, Floats
from kenning.mirrors.index.searcher import Hit
from kenning.mirrors.vectors.state import State

Numbers = NDArray[np.intp]
Bytes = NDArray[np.uint8]

_ROW = np.dtype(
    [
        *[(name, "<i8") for name in ("version", "place", "digest", "first_word")],
        *[(name, "<i4") for name in ("length", "shape", "words")],
        ("scale", "<f4"),
    ]
)
#: So many rows have their cosine worked out, of those whose signs agree best with the query's.
_SHORTLIST = 750
#: How many further times a large dimension counts.
_LARGE = 2
_ROWS_AT_ONCE = 32_768

#: For each `rows` file that this process has found sound, how it stood then.
_sound: dict[str, tuple[int, ...]] = {}


class Quantised(NamedTuple):
    """An embedding, quantised for storage."""

    vector: NDArray[np.int8]
    scale: float
    words: Bytes

    @classmethod
    def of(cls, embedding: Embedding, *, keeps_words: bool) -> "Quantised":
        scale = float(np.abs(embedding.vector).max()) / 127 or 1.0
        vector = np.round(embedding.vector / scale).astype(np.int8)
        return cls(vector, scale, _signs(embedding.words if keeps_words else embedding.words[:0]))


class VectorRow(NamedTuple):
    hit: Hit
    #: Of the text that was embedded.
    digest: int
    stored: Quantised


class VectorTable:
    """The memory-mapped rows that a state lists. Raises ValueError if the files lack them."""

    def __init__(self, path: str, state: State) -> None:
        self.state = state
        self._folder = os.path.join(path, state.folder)
        width = -(-state.dimensions // 64) * 8
        self.rows = self._map("rows", _ROW, state.rows)
        self._vectors = self._map("vectors", np.int8, state.rows, state.dimensions)
        self._signs = self._map("signs", np.uint8, state.rows, width)
        self._words = self._map("words", np.uint8, state.words, width)
        self._files = {
            "rows": self.rows,
            "vectors": self._vectors,
            "signs": self._signs,
            "words": self._words,
        }

    def _map(self, name: str, kind: Any, *shape: int) -> NDArray[Any]:
        if not shape[0]:
            return np.zeros(shape, kind)
        try:
            return np.asarray(np.memmap(os.path.join(self._folder, name), kind, "r", shape=shape))
        except (OSError, ValueError) as error:
            raise ValueError(f"the file `{name}` is missing or cut short") from error

    def verify(self) -> None:
        """Check every file against its checksum."""
        for name, checksum in zip(self._files, self.state.checksums, strict=True):
            self._compare(name, checksum)

    def verify_rows(self) -> None:
        """Check only `rows`, which points into the rest, whose damage only worsens a ranking."""
        if self.state.rows:
            stamp = os.stat(os.path.join(self._folder, "rows")).st_ctime_ns, self.state.rows
            if _sound.get(self._folder) != stamp:
                self._compare("rows", self.state.checksums[0])
                _sound[self._folder] = stamp

    def _compare(self, name: str, checksum: int) -> None:
        if zlib.crc32(self._files[name].reshape(-1).view(np.uint8).data) != checksum:
            raise ValueError(f"the file `{name}` isn't as it was written")

    def append(self, rows: Sequence[VectorRow]) -> State:
        """Write rows, and return the state that includes them."""
        records = [
            (hit.version, hit.place, digest, 0, hit.length, hit.shape, len(kept.words), kept.scale)
            for hit, digest, kept in rows
        ]
        vectors = np.array([row.stored.vector for row in rows], np.int8)
        words = np.concatenate([row.stored.words for row in rows])
        return self._extend(np.array(records, _ROW), vectors, words)

    def append_from(self, other: "VectorTable", numbers: Numbers) -> State:
        """Append rows copied from another table."""
        rows = other.rows[numbers]
        return self._extend(rows, other._vectors[numbers], other._words_of(rows))

    def _extend(self, rows: NDArray[Any], vectors: NDArray[np.int8], words: Bytes) -> State:
        state = self.state
        rows["first_word"] = state.words + np.cumsum(rows["words"]) - rows["words"]
        additions = [array.tobytes() for array in (rows, vectors, _signs(vectors), words)]
        os.makedirs(self._folder, exist_ok=True)
        for (name, present), added in zip(self._files.items(), additions, strict=True):
            path = os.path.join(self._folder, name)
            with open(path, "r+b" if os.path.exists(path) else "wb") as file:
                file.seek(present.nbytes)
                file.write(added)
                file.flush()
                os.fsync(file.fileno())
        return state._replace(
            rows=state.rows + len(rows),
            words=state.words + len(words),
            checksums=tuple(map(zlib.crc32, additions, state.checksums)),
        )

    def _words_of(self, rows: NDArray[Any]) -> Bytes:
        """Concatenate the word vectors of these rows."""
        starts = np.cumsum(rows["words"]) - rows["words"]
        offsets = np.repeat(rows["first_word"] - starts, rows["words"])
        return np.asarray(self._words[offsets + np.arange(len(offsets))])

    def stored(self, number: int) -> Quantised:
        row = self.rows[number]
        words = self._words[row["first_word"] : row["first_word"] + row["words"]]
        return Quantised(self._vectors[number].copy(), float(row["scale"]), words.copy())

    def with_digests(self, digests: Sequence[int]) -> dict[int, int]:
        """A row for each of these texts that has been embedded before."""
        numbers = _where_among(self.rows["digest"], digests)
        return dict(zip(self.rows["digest"][numbers].tolist(), numbers.tolist(), strict=True))

    def numbers_of(self, hits: Sequence[Hit]) -> Numbers:
        """Find each passage's row number, or -1. Length tells apart those that share a place."""
        near = np.flatnonzero(np.isin(self.rows["version"], [hit.version for hit in hits]))
        near = near[_where_among(self.rows["place"][near], [hit.place for hit in hits])]
        keys = self.rows[["version", "place", "length"]][near].tolist()
        numbers = dict(zip(keys, near.tolist(), strict=True))
        wanted = ((hit.version, hit.place, hit.length) for hit in hits)
        found = np.array([numbers.get(key, -1) for key in wanted], np.intp)
        if len(numbers) < len(keys):
            _tell_twins_apart(found, hits, [numbers[key] for key in keys], near)
        return found

    def cosines(self, numbers: Numbers, query: Floats) -> Floats:
        products = np.einsum("rd,d->r", self._vectors[numbers].astype(np.float32), query)
        return np.asarray(products * self.rows["scale"][numbers], np.float32)

    def distances(self, query: Floats) -> NDArray[np.uint16]:
        """Compute the Hamming distance between each row's signs and the query's."""
        signs, wanted = self._signs.view(np.uint64), _signs(query).view(np.uint64)
        distances = np.zeros(len(signs), np.uint16)
        for start in range(0, len(signs), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            for column, bits in enumerate(wanted):
                distances[part] += np.bitwise_count(signs[part, column] ^ bits)
        return distances

    def nearest(
        self, query: Floats, distances: NDArray[np.uint16], count: int, shape: int | None
    ) -> tuple[Numbers, Floats]:
        """The closest rows and their cosines, closest first."""
        shortlist = max(_SHORTLIST, 4 * count)
        if shape is None:
            numbers = _smallest(distances, shortlist)
        else:
            numbers = np.flatnonzero(self.rows["shape"] == shape)
            numbers = numbers[_smallest(distances[numbers], shortlist)]
        cosines = self.cosines(numbers, query)
        best = np.argsort(-cosines, kind="stable")[:count]
        return numbers[best], cosines[best]

    def word_cosines(self, numbers: Numbers, words: Floats) -> Floats:
        """For each row and each of these words, the cosine with the row's closest word.

        It is estimated from which signs differ. Those of a word's large dimensions count more.
        """
        found = np.zeros((len(numbers), len(words)), np.float32)
        has_words = self.rows["words"][numbers] > 0
        rows = self.rows[numbers[has_words]]
        if not len(rows):
            return found
        starts = np.cumsum(rows["words"]) - rows["words"]
        theirs = self._words_of(rows).view(np.uint64).T.copy()
        dimensions = self.state.dimensions
        is_large = np.abs(words) > dimensions**-0.5
        signs, masks = _signs(words).view(np.uint64), _signs(is_large).view(np.uint64)
        for column, large in enumerate(is_large.sum(1)):
            differing = theirs ^ signs[column, :, None]
            counts = np.bitwise_count(differing)
            counts += _LARGE * np.bitwise_count(differing & masks[column, :, None])
            least = np.minimum.reduceat(counts.sum(0, np.uint16), starts)
            found[has_words, column] = 1 - 2.0 * least / (dimensions + _LARGE * large)
        return found


def _smallest(distances: NDArray[np.uint16], count: int) -> Numbers:
    """List the positions of the smallest distances, in order. Of a tie, the last ones stay.

    They have few values, so counting those is several times quicker than `np.argpartition`.
    """
    limit = int(np.searchsorted(np.bincount(distances).cumsum(), count))
    near = np.flatnonzero(distances <= limit)
    ties = np.flatnonzero(distances[near] == limit)
    return np.delete(near, ties[: max(0, len(near) - count)])


def _tell_twins_apart(found: Numbers, hits: Sequence[Hit], lasts: list[int], rows: Numbers) -> None:
    """Give equally long pieces of a turn their own rows, in the index's order.

    All were matched to the last of those rows, which `lasts` has for each of `rows`.
    """
    for last in {last for last, row in zip(lasts, rows.tolist(), strict=True) if last != row}:
        own = rows[np.equal(lasts, last)]
        twins = sorted(np.flatnonzero(found == last).tolist(), key=lambda at: hits[at].key)
        found[twins[: len(own)]] = own[: len(twins)]


def _signs(vectors: NDArray[Any]) -> Bytes:
    """A bit for each dimension, in a whole number of 64-bit words."""
    bits = np.zeros((*vectors.shape[:-1], -(-vectors.shape[-1] // 64) * 64), np.bool_)
    bits[..., : vectors.shape[-1]] = vectors > 0
    return np.packbits(bits, axis=-1)


def _where_among(column: NDArray[np.int64], values: Sequence[int]) -> Numbers:
    """Find the positions of `values` in a column. `np.isin` would sort the whole column."""
    wanted = np.sort(np.array(values, np.int64))
    if not len(wanted):
        return np.zeros(0, np.intp)
    return np.flatnonzero(wanted.take(np.searchsorted(wanted, column), mode="clip") == column)
