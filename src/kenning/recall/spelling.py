"""Correct a slip of the keys: a word that no store has, and that is one edit from a rare one.

The index also holds what the caller may not see. So it only suggests where to look, and a
correction is always a word read from a passage that may be shown.
"""

import re
from collections.abc import Iterator, Sequence

from kenning.mirrors.index.searcher import Clause, Hit
from kenning.model.entities import Page, Source
from kenning.model.records import NamedTuple
from kenning.recall.query_expansion import weighted_terms
from kenning.recall.vocabulary import forms_of, is_common
from kenning.store.redactions import recallable_hits
from kenning.text.dates import without_dates
from kenning.text.terms import analyzer, query_terms, searchable
from kenning.workspace.searching import Opened

_WORD = r"(?<![^\W_])[^\W\d_]{5,40}(?![^\W_])"
_SHORTEST = 5
#: A shorter word is one edit from too many real ones, so fewer kinds of slip are allowed for.
_LONG = 7
#: Of a pasted page only so many words are checked, and only the longest unknown ones corrected.
_MOST_CHECKED, _MOST_CORRECTED = 40, 4
_FIELDS = ("words", "title", "path", "speaker")
#: A word that is in more passages than this is taken to be in one that may be shown.
_SURELY_SHOWN = 20
_PASSAGES_READ = 8

_LATIN = "abcdefghijklmnopqrstuvwxyz"
_CYRILLIC = "абвгдежзиклмнопрстуфхцчшщъыьэюя"
_OTHER_SCRIPTS = "\u0500"
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_SOUND_ALIKE = ("aeiouy", "ck", "cs", "sz", "dt", "mn")


class Correction(NamedTuple):
    typed: str
    #: What was searched for in its place.
    searched: str


def corrected(
    stores: Sequence[Opened], query: str, *, is_unasked: bool = False
) -> tuple[str, list[Correction]]:
    """Return a query with its slips corrected, and the corrections.

    A short word is corrected only to one that stands beside another of the query's words. If the
    search `is_unasked`, as a hook's is, that holds for every word.
    """
    undated = without_dates(query).lower()
    words = [word for word in dict.fromkeys(re.findall(_WORD, query)) if word.lower() in undated]
    unknown = [
        word
        for word in words[:_MOST_CHECKED]
        if not any(_is_known(store, word) for store in stores)
    ]
    if not unknown:
        return query, []
    unknown_terms = query_terms(" ".join(unknown))
    others = [term for term in query_terms(query) if not is_common(term)]
    others = [term for term in others if term not in unknown_terms]
    corrections = []
    for word in sorted(unknown, key=len, reverse=True)[:_MOST_CORRECTED]:
        if is_unasked and len(word) < _LONG and not others:
            continue
        company = others if is_unasked or len(word) < _LONG else []
        found = [match for store in stores for match in _matches(store, word, others, company)]
        if found:
            corrections.append(Correction(word, max(found)[-1]))
    spellings = dict(corrections)
    return re.sub(_WORD, lambda word: spellings.get(word[0], word[0]), query), corrections


def render_corrections(corrections: Sequence[Correction] | None) -> str:
    """Say what was corrected, in a line. It is empty if nothing was."""
    changes = [f'"{searched}" in place of "{typed}"' for typed, searched in corrections or ()]
    return f"Searched for {', and '.join(changes)}.\n" if changes else ""


def _is_known(opened: Opened, word: str) -> bool:
    """Whether a word is everyday English, or in any form in a passage that may be shown."""
    store, searcher = opened
    if word.lower()[0] >= _OTHER_SCRIPTS or not (terms := query_terms(word)):
        return True
    term = terms[0]
    if is_common(term) or len(forms_of(term)) > 1:
        return True
    if store.view.role is None and searcher.frequency("words", term) > _SURELY_SHOWN:
        return True
    is_one_word = word[1:].islower() or word.isupper()
    forms = list(weighted_terms(word, searcher)[1]) if is_one_word else [term]
    return bool(_shown(opened, forms, []))


def _matches(
    opened: Opened, word: str, others: Sequence[str], company: Sequence[str]
) -> Iterator[tuple[bool, int, str]]:
    """Yield the stored words that are one slip away, after what makes each the likelier."""
    edits = _edits(searchable(word).split()[0].lower())
    held = opened.searcher.held_among(_FIELDS[:3], set(analyzer().analyze(" ".join(edits))))
    for term in held:
        if is_common(term):
            continue
        beside = _shown(opened, [term], others) if others else {}
        shown = beside or ({} if company else _shown(opened, [term], []))
        texts = (_text(opened, hit, owner) for hit, owner in list(shown.items())[:_PASSAGES_READ])
        if spelling := next(filter(None, (_spelling(text, term, edits) for text in texts)), None):
            yield bool(beside), len(shown), spelling if not word[1:].islower() else spelling.lower()


def _shown(
    opened: Opened, terms: Sequence[str], company: Sequence[str]
) -> dict[Hit, tuple[str, str]]:
    """Find some passages that may be shown, with any of `terms` and any of `company`."""
    store, searcher = opened
    clauses = [Clause(field, term) for field in _FIELDS for term in terms]
    clauses = [clause for clause in clauses if searcher.frequency(clause.field, clause.term)]
    beside = [Clause("words", term) for term in company]
    depth = _PASSAGES_READ
    while clauses:
        hits = searcher.having(clauses, beside, depth)
        owners = recallable_hits(store.view, [hit.version for hit in hits], searcher.operation)
        if owners or len(hits) < depth:
            return {hit: owners[hit.version] for hit in hits if hit.version in owners}
        depth *= 8
    return {}


def _text(opened: Opened, hit: Hit, owner: tuple[str, str]) -> str:
    """A passage's text, with its document's title and name."""
    view = opened.store.view
    text = opened.searcher.excerpt(hit).text
    document = view.document(*owner)
    if isinstance(document, Page):
        from kenning.store import pages

        labels = f"{pages.describe(view, document.id).title} {document.name}"
    elif isinstance(document, Source) and document.format != "conversation":
        labels = f"{document.title} {document.origin}"
    else:
        return text
    return f"{text} {labels}"


def _spelling(text: str, term: str, edits: set[str]) -> str | None:
    """Find the word of a text that has this term and is, but for a plural, one of the edits."""
    for word in dict.fromkeys(re.findall(_WORD, searchable(text))):
        lower = word.lower()
        forms = [lower, lower.removesuffix("s"), f"{lower}s"] if len(word) > _LONG else [lower]
        if not edits.isdisjoint(forms) and analyzer().analyze(word) == [term]:
            return str(word)
    return None


def _edits(word: str) -> set[str]:
    """The words for which this one may be a slip: a letter swapped, added, left out or wrong."""
    alphabet = _LATIN if word.isascii() else _CYRILLIC if word[0] in _CYRILLIC else ""
    if not alphabet:
        return set()
    is_long = len(word) >= _LONG
    edits = set()
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        edits.add(before + after[:1] + letter + after[1:])
        if at or len(word) > _LONG:  # another first letter mostly makes another word
            edits.update(before + missing + letter + after for missing in alphabet)
            if is_long or letter in word[at - 1] + after[:1]:
                edits.add(before + after)
            if is_long:
                edits.update(before + meant + after for meant in _confused_with(letter))
    if is_long:
        edits.update(word + missing for missing in alphabet)
    return {edit for edit in edits if len(edit) >= _SHORTEST and edit != word}


def _confused_with(letter: str) -> str:
    """The letters that sound like this one, or whose keys are next to it."""
    if not letter.isascii():
        return _CYRILLIC
    alike = "".join(group for group in _SOUND_ALIKE if letter in group)
    for row, keys in enumerate(_KEYBOARD):
        if (column := keys.find(letter)) >= 0:
            rows = _KEYBOARD[max(row - 1, 0) : row + 2]
            alike += "".join(near[max(column - 1, 0) : column + 2] for near in rows)
    return alike
