"""The text to embed for each passage. It comes from the index, so nothing hidden is in it."""

import re
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from kenning.mirrors.index.index_schema import (
    Shape,
    position_of,
)
from kenning.mirrors.index.searcher import Hit, Searcher
from kenning.model.entities import Page, Source
from kenning.store import pages
from kenning.store.view import View

#: Edits, and commands that worked, are found by their words. They would take a third of the time.
EMBEDDED_SHAPES = tuple(shape for shape in Shape if shape != Shape.WORK)

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


_LONGEST_ASKED = 300


_PATH_SEGMENTS = 3


class PassageText(NamedTuple):
    hit: Hit
    text: str

    @property
    def digest(self) -> int:
        """A hash of the text and of whether it is a turn, whose row also keeps word vectors."""
        content = bytes([self.hit.shape == Shape.TURN]) + self.text.encode()
        return int.from_bytes(blake2b(content, digest_size=8).digest(), signed=True)


def texts_of(view: View, searcher: Searcher, version: int) -> Iterator[PassageText]:
    """Yield a document's passages, each led by its title and heading, or a turn by its question."""
    with view.database.reading():
        owner = view.recallable([version]).get(version)
        if owner is None:
            return
        document = view.document(*owner)
        title = pages.describe(view, document.id).title if isinstance(document, Page) else ""
    if isinstance(document, Source):
        end_of_path = "/".join(document.origin.split("/")[-_PATH_SEGMENTS:])
        title = end_of_path if document.title == document.origin else document.title
    earlier: PassageText | None = None
    for hit in searcher.passages_of(version):
        if hit.shape not in EMBEDDED_SHAPES:
            continue
        excerpt = searcher.excerpt(hit)
        if hit.shape == Shape.TURN:
            earlier = earlier or _turn_before(view, searcher, hit)
            lead = _asked(earlier.text) if earlier and earlier.hit.place == hit.place - 1 else ""
            earlier = PassageText(hit, excerpt.text)
        elif hit.shape in (Shape.PAGE, Shape.PROSE, Shape.CODE):
            lead = " › ".join(dict.fromkeys(filter(None, [title, excerpt.heading])))
        else:
            lead = ""
        yield PassageText(hit, f"{lead}\n{excerpt.text}" if lead else excerpt.text)


def _turn_before(view: View, searcher: Searcher, hit: Hit) -> PassageText | None:
    """Find the previous turn, which is in another document if the conversation grew."""
    hits = searcher.at([hit.place - 1], []) if position_of(hit.place) else []
    shown = view.recallable([other.version for other in hits])
    hits = [other for other in hits if other.version in shown]
    last = max(hits, key=lambda other: other.key, default=None)
    return PassageText(last, searcher.excerpt(last).text) if last else None


def _asked(text: str) -> str:
    questions = (part for part in _SENTENCE_END.split(text) if part.endswith(("?", "？")))
    return " ".join(questions)[-_LONGEST_ASKED:]
