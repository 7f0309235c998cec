"""Prepare a query, with its embedding if the store has vectors. If that fails, words still work."""

import os
from typing import TYPE_CHECKING, Any

from kenning.model.errors import KenningError, io_error
from kenning.recall.query import RecallQuery, understand, without_speakers, word_rarities
from kenning.workspace.searching import Opened

if TYPE_CHECKING:
    from kenning.embeddings.inference import Embedder
    from kenning.mirrors.vectors.table import VectorTable

#: Weighing more matches than this at first takes longer, and by words alone finds no more.
_DEPTH_BY_WORDS = 60


class Asker:
    """Prepares queries for one store. It loads no model for a store without vectors."""

    def __init__(self, opened: Opened, *, by_meaning: bool = True) -> None:
        self.opened = opened
        self._store, self._searcher = opened
        self._loaded: tuple[VectorTable, Embedder] | None = None
        if by_meaning and os.path.isdir(self._store.location.inside("vectors")):
            from kenning.workspace.vector_access import open_vectors

            try:
                self._loaded = open_vectors(opened)
            except KenningError as error:
                self._fall_back(error)
            except OSError as error:  # such as a disk too full to compact them
                self._fall_back(io_error(error))

    @property
    def has_meaning(self) -> bool:
        return self._loaded is not None

    def ask(self, query: str) -> RecallQuery:
        question = understand(query, self._searcher)
        if not self._loaded or not question.terms or question.is_only_days:
            return question._replace(depth=_DEPTH_BY_WORDS)
        from kenning.recall.query_embedding import QueryEmbedding

        try:
            text = without_speakers(question)
            rarities = word_rarities(text, question, self._searcher)
            return question._replace(embedding=QueryEmbedding(*self._loaded, text, rarities))
        except KenningError as error:
            self._fall_back(error)
            return question._replace(depth=_DEPTH_BY_WORDS)

    def _fall_back(self, error: "KenningError[Any]") -> None:
        self._loaded = None
        warning = f"searched by words alone, since {error.message}. {error.hint or ''}".strip()
        if warning not in self._store.warnings:
            self._store.warnings.append(warning)
