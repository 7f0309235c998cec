"""The order in which recall gives items, over one store or both. `eval` scores the same one."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from kenning.recall.items import Item, items
from kenning.recall.past_failures import with_sequels
from kenning.recall.replaced import current_first
from kenning.recall.semantic import Asker
from kenning.text.terms import query_terms, terms_of
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

# MERGED: Leave out a passage that only says again what a better one has said.

#: So much of a passage's runs of three words must be in the earlier one.
_LEAST_SHARED = 0.8
#: "Yes, do that" means something else each time that it is said.
_FEWEST_WORDS = 8
_NEGATIONS = ("not", "no", "never", "t", "cannot", "nor", "without", "none")
_WORD = re.compile(r"\w+")
_ARTICLES = ("a", "an", "the")
#: A word, or a comparison. A `>` at the start of a line only quotes it.
_TOKEN = r"\w+|[<>=!]=|(?<=\S )[<>](?= )"
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


def without_repeats(ranking: Iterable[Item], terms: Collection[str]) -> Iterator[Item]:
    """Facts all stay, and a page isn't set against a source, nor one speaker against another."""
    turns = set()
    voices: dict[object, _Given] = {}
    for item in ranking:
        turn = item.citations[0].turn_id if item.type == "source" else None
        # A transcript that was moved or forked holds the same turns again.
        if turn is not None and (turn, item.date, item.text) in turns:
            continue
        turns.add((turn, item.date, item.text))
        words = _WORD.findall(item.text.lower())
        is_compared = item.type != "fact" and len(words) >= _FEWEST_WORDS
        voice = item.type, turn and item.author
        if not is_compared or voices.setdefault(voice, _Given(terms)).admit(item.text, words):
            yield item


class _Given:
    def __init__(self, terms: Collection[str]) -> None:
        self._terms = set(terms)
        self._texts: list[str] = []
        #: The first text that had each run of words.
        self._owners: dict[tuple[str, ...], int] = {}

    def admit(self, text: str, words: list[str]) -> bool:
        runs = set(zip(words, words[1:], words[2:], strict=False))
        shared = runs & self._owners.keys()
        if len(shared) >= _LEAST_SHARED * len(runs):
            [(owner, count)] = Counter(map(self._owners.__getitem__, shared)).most_common(1)
            if count >= _LEAST_SHARED * len(runs) and not self._differs(text, self._texts[owner]):
                return False
        self._owners |= dict.fromkeys(runs - shared, len(self._texts))
        self._texts.append(text)
        return True

    def _differs(self, text: str, earlier: str) -> bool:
        """One word can be the whole point: a negation, or any in a sentence that matches.

        In a passage that was found by its meaning alone, that could be any sentence.
        """
        if text == earlier:
            return False
        if _negations(text) != _negations(earlier):
            return True
        said = _wording(earlier)
        new = [
            sentence
            for sentence in _SENTENCE_END.split(text)
            if (wording := _wording(sentence)).strip() and wording not in said
        ]
        if new and self._terms.isdisjoint(terms_of(text)):
            return True
        return any(self._terms.intersection(terms_of(sentence)) for sentence in new)


def _negations(text: str) -> int:
    return sum(map(_WORD.findall(text.lower()).count, _NEGATIONS))


def _wording(text: str) -> str:
    """Its words in order, with a space on each side of each."""
    tokens = (each for each in re.findall(_TOKEN, text.lower()) if each not in _ARTICLES)
    return f" {' '.join(tokens)} "


# MERGED: The order in which recall gives items, over one store or both. `eval` scores the same one.


class Recaller:
    def __init__(
        self,
        workspace: Workspace,
        opened: Sequence[Opened],
        *,
        words_only: bool = False,
        rerank: bool = False,
    ) -> None:
        self._workspace = workspace
        self._askers = [(each, Asker(each, by_meaning=not words_only)) for each in opened]
        self._reranks = rerank or (
            not words_only and workspace.may_set("rerank") and workspace.settings.rerank.always
        )

    @property
    def has_meaning(self) -> bool:
        return any(asker.has_meaning for _, asker in self._askers)

    def ranking(
        self,
        query: str,
        file: str | None = None,
        until: str | None = None,
        *,
        is_explained: bool = False,
    ) -> Iterator[Item]:
        """Best first. It is worked out only as far as it is read."""

        def found_in(opened: Opened, asker: Asker) -> Iterable[Item]:
            question = asker.ask(query if file is None else "")
            if file is None:
                found = items(*opened, question, is_explained=is_explained)
            else:
                from kenning.recall.file_history import items_about_file

                found = items_about_file(opened, file, query)
            if until:
                found = (
                    each for each in found if each.type == "fact" or (each.date or "") <= until
                )
            return current_first(opened, question, with_sequels(opened.store.view, found, until))

        rankings = [found_in(*each) for each in self._askers]
        merged = heapq.merge(*rankings, key=lambda item: -item.score)
        ranking = without_repeats(merged, query_terms(query))
        if self._reranks and query.strip():
            from kenning.recall.reranking import reranked

            return reranked(self._workspace, query, ranking)
        return ranking
