"""Turn a source, page or fact into index entries, one a passage."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

import tantivy

from kenning.markdown.frontmatter import read_front_matter
from kenning.mirrors.index.index_schema import (
    CONTINUED,
    IN_MID_WORK,
    NARRATION,
    Excerpt,
    Shape,
    commit_term,
    place_in_conversation,
    place_in_document,
)
from kenning.mirrors.index.passages import Passage, definitions, passages, pieces
from kenning.model.commits import COMMIT, FATES_TEXT, abbreviations, reverted_ids
from kenning.model.conversation import RECORDS, WORK, Turn
from kenning.model.entities import Document, Fact, Page, Source
from kenning.store import pages, sources
from kenning.store.redactions import shown_content, turns_of
from kenning.store.view import View
from kenning.text.encoding import decode, storable
from kenning.text.narration import is_in_mid_work, is_narration
from kenning.text.paths import paths_in, with_folders
from kenning.text.secrets import mask_live_secrets, mask_result, mask_statement
from kenning.text.terms import indexed, symbols_of

#: Fields of a page's front matter that say nothing about its subject, or are in its title.
_UNSEARCHED_FIELDS = ("title", "summary", "kind", "provenance", "sources")
_LOCAL_DESTINATION = re.compile(r"\]\([^\s():]{1,300}\)")
_PATH_SEGMENTS = 3
_MOST_PATHS = 3
#: A document's passages share most of their labels.
_indexed_label = lru_cache(maxsize=64)(indexed)


class _Entry(NamedTuple):
    excerpt: Excerpt
    place: int
    shape: Shape
    title: str = ""
    #: Where it is filed: its path, or a page's name, summary and other fields.
    path: str = ""
    files: Collection[str] = ()
    mentions: Collection[str] = ()
    commits: Collection[str] = ()
    traits: int = 0


def entries(view: View, document: Document, version: int, owner: str) -> Iterator[tantivy.Document]:
    if isinstance(document, Fact):
        found = _fact_entries(document, version)
    elif isinstance(document, Page):
        found = _page_entries(view, document, version)
    elif document.format == "conversation":
        found = _turn_entries(view, document, version)
    else:
        found = _file_entries(view, document, version)
    is_page, is_source = isinstance(document, Page), isinstance(document, Source)
    for excerpt, place, shape, title, path, files, mentions, commits, traits in list(found):
        text = excerpt.text
        entry = tantivy.Document()
        entry.add_text("owner", owner)
        # A page should match its links' text, and not the paths behind them.
        entry.add_text("words", indexed(_LOCAL_DESTINATION.sub("]", text) if is_page else text))
        if title:
            entry.add_text("title", _indexed_label(title))
        if path:
            entry.add_text("path", _indexed_label(path))
        if excerpt.speaker:
            entry.add_text("speaker", _indexed_label(excerpt.speaker))
        entry.add_text("symbols", " ".join(symbols_of(text)))
        if files:
            for name in {name for file in files for name in with_folders(file)}:
                entry.add_text("files", name)
        for name in mentions if is_source else paths_in(text):
            entry.add_text("mentions", name)
        for term in commits:
            entry.add_text("commits", term)
        entry.add_integer("layer", view.layer)
        entry.add_integer("version", version)
        entry.add_integer("place", place)
        entry.add_integer("shape", shape)
        entry.add_integer("day", _day(excerpt.said_at))
        entry.add_integer("length", len(text))
        entry.add_integer("traits", traits)
        entry.add_bytes("excerpt", excerpt.to_bytes())
        yield entry


def _day(time: str | None) -> int:
    return date.fromisoformat(time[:10]).toordinal() if time else 0


def _fact_entries(fact: Fact, version: int) -> Iterator[_Entry]:
    paths = dict.fromkeys(citation.path for citation in fact.citations if citation.turn_id is None)
    excerpt = Excerpt(mask_statement(fact.text), 1, 1, said_at=fact.created_at)
    path = " ".join(map(_path_words, paths))
    yield _Entry(excerpt, place_in_document(version, 0), Shape.FACT, path=path, files=paths)


def _page_entries(view: View, page: Page, version: int) -> Iterator[_Entry]:
    described = pages.describe(view, page.id)
    own_title, summary = mask_result((described.title, described.summary))
    text = storable(decode(shown_content(view, page)).text)
    front = read_front_matter(text)
    labels = [
        label
        for field in front.fields
        if field not in _UNSEARCHED_FIELDS
        for label in front.texts(field)
    ]
    body = "\n" * text.count("\n", 0, front.body_start) + text[front.body_start :]
    found = passages(body, "markdown") or [Passage(summary or own_title, 1, 1)]
    for position, passage in enumerate(found):
        about = [summary, *labels] if position == 0 else []
        title = " ".join(dict.fromkeys([own_title, *passage.headings]))
        place = place_in_document(version, position)
        yield _Entry(_excerpt(passage), place, Shape.PAGE, title, " ".join([page.name, *about]))


def _file_entries(view: View, source: Source, version: int) -> Iterator[_Entry]:
    text = storable(decode(shown_content(view, source)).text)
    shape = Shape.CODE if source.format == "code" else Shape.PROSE
    paths = sources.paths_holding(view, source.id)
    path = " ".join(dict.fromkeys(map(_path_words, paths[:_MOST_PATHS] or [source.origin])))
    own_title = "" if source.title == source.origin else mask_live_secrets(source.title)
    found = passages(text, source.format) or [Passage(own_title or source.title, 1, 1)]
    for position, passage in enumerate(found):
        defined = definitions(passage.text) if shape is Shape.CODE else []
        title = " ".join(dict.fromkeys([own_title, *passage.headings, *defined]))
        place = place_in_document(version, position)
        yield _Entry(_excerpt(passage), place, shape, title, path)


def _turn_entries(view: View, source: Source, version: int) -> Iterator[_Entry]:
    """Index turns. Only spoken ones are neighbours, so work never parts question and answer."""
    turns = turns_of(view, source)
    edited = _edited_for(turns)
    spoken = count(source.first_turn)
    for number, turn in enumerate(turns, start=1):
        shape = _shape_of(turn)
        if shape is Shape.TURN:
            place = place_in_conversation(source.thread or source.id, next(spoken))
        else:
            place = place_in_document(version, number - 1)
        said = (turn.line, turn.line, None, turn.id, turn.role, turn.speaker, turn.ts, number)
        if turn.fates:
            fates = [commit_term(fate, name) for name, fate in turn.fates.items()]
            yield _Entry(Excerpt(FATES_TEXT, *said), place, shape, commits=fates)
        if not turn.text:
            continue
        texts = [turn.text] if turn.role == WORK and turn.command else pieces(turn.text)
        traits = _traits(turn, turns[number] if number < len(turns) else None)
        for position, text in enumerate(texts):
            files = () if position else turn.files or edited.get(number - 1, ())
            mentions = () if turn.files and turn.role == WORK else paths_in(text, turn.cwd)
            piece = position + 1 if len(texts) > 1 else 0
            commits = _commit_terms(turn) if turn.role == COMMIT and not position else ()
            excerpt = Excerpt(text, *said, piece)
            yield _Entry(excerpt, place, shape, "", "", files, mentions, commits, traits)
            traits |= CONTINUED


def _traits(turn: Turn, following: Turn | None) -> int:
    if not is_in_mid_work(turn, following):
        return 0
    return IN_MID_WORK | NARRATION if is_narration(turn.text) else IN_MID_WORK


def _commit_terms(commit: Turn) -> list[str]:
    """A commit is found by its own hash, and by those of the copies that it replaces."""
    replaced = commit.replaces or ()
    return [
        *(commit_term("is", form) for form in abbreviations(commit.id)),
        *(commit_term("was", form) for name in replaced for form in abbreviations(name)),
        *(commit_term("replaces", name) for name in replaced),
        *(commit_term("reverts", name) for name in reverted_ids(commit)),
    ]


def _shape_of(turn: Turn) -> Shape:
    if turn.role == WORK and (turn.command or turn.files):
        return Shape.FAILURE if turn.has_failed else Shape.WORK
    return Shape.RECORD if turn.role in RECORDS else Shape.TURN


def _edited_for(turns: list[Turn]) -> dict[int, list[str]]:
    """Map each request, and its last answer, to the files that were edited between them."""
    if not any(turn.files for turn in turns):
        return {}
    starts = [position for position, turn in enumerate(turns) if turn.role == "user"]
    edited = {}
    for start, end in pairwise([0, *starts, len(turns)]):
        files = [file for turn in turns[start:end] for file in turn.files or ()]
        answers = [at for at in range(start, end) if turns[at].role == "assistant"]
        requests = [at for at in range(start, end) if turns[at].role == "user"]
        for position in requests + answers[-1:]:
            edited[position] = files
    return edited


def _excerpt(passage: Passage) -> Excerpt:
    heading = passage.headings[-1] if passage.headings else None
    return Excerpt(passage.text, passage.first_line, passage.last_line, heading)


def _path_words(path: str) -> str:
    return " ".join(path.split("/")[-_PATH_SEGMENTS:])
