"""Find what is known about a file: facts that cite it, turns around its edits, and mentions."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Clause, Within
from kenning.model.entities import Fact
from kenning.recall.items import Item, item_of_fact, items
from kenning.recall.query import parse_query
from kenning.sources.freshness import FreshnessChecker
from kenning.sources.projects import Projects
from kenning.sources.tracking.work_tree import WorkTree
from kenning.store import facts
from kenning.text.paths import endings, with_folders
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

#: What it counts to name a file in full, or only by its path's end, beside changing or citing it.
NAMED = 0.8
NAMED_IN_PART = 0.5
#: With a query, that decides the order, and being about the file counts only this much.
_BESIDE_A_QUERY = 0.05
_MOST_READ = 30


def items_about_file(
    opened: Opened, path: str, query: str = "", shapes: Sequence[Shape] = ()
) -> Iterator[Item]:
    """Yield items about a file or folder, which needn't exist: best first, then newest."""
    store, searcher = opened
    question = parse_query(query, searcher)
    question = question._replace(full_score=question.full_score or 1.0)
    scale = _BESIDE_A_QUERY * question.full_score if query.strip() else 1
    naming = dict.fromkeys(_naming(opened, path))
    clauses = [clause._replace(weight=clause.weight * scale) for clause in naming]
    found = items(store, searcher, question._replace(within=Within(shapes, files=clauses)))
    if query.strip():
        return found
    moved = {fact.id: item_of_fact(store, fact) for fact in _facts_moved_into(store, path)}
    others = (item for item in found if item.id not in moved)
    return chain((item._replace(score=1.0) for item in moved.values()), others)


def _facts_moved_into(store: Workspace, path: str) -> Iterator[Fact]:
    """Find the facts whose cited lines have come to this file from another."""
    location, view = store.location, store.view
    name = location.tracked(store.path(path))
    extension = os.path.splitext(name)[1]
    if not extension or os.path.isabs(name) or location.remote_caller or view.role:
        return
    quotes = [quote for quote in facts.quotes_of_files(view, extension) if quote[1] != name]
    words = _words(WorkTree(location).peek(name).decode(errors="replace")) if quotes else ""
    for id, _, quote in quotes:
        # Following every citation would be slow, so the file must have its longest opening line.
        opening = _words(max(quote.split("\n")[:3], key=len))
        if opening.strip() and opening in words and view.recallable_version("fact", id):
            fact, checker = view.get(Fact, id), FreshnessChecker(view, location)
            if fact and any(checker.check(cited).citation.path == name for cited in fact.citations):
                yield fact


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text), ""])


def facts_about_folders(opened: Opened, path: str) -> Iterator[Item]:
    """The facts that name a folder which the file is in, as `migrations/` or `db/migrations`."""
    store, searcher = opened
    name = store.location.tracked(store.path(path))
    folders = [] if os.path.isabs(name) else with_folders(name)[1:]
    if not folders:
        return
    forms = {form for folder in folders for form in (folder, *endings(folder))}
    question = parse_query(folders[0], searcher)._replace(within=Within([Shape.FACT]))
    for item in islice(items(store, searcher, question), _MOST_READ):
        named = re.findall(r"[\w.@+-]*/[\w.@+/*-]*", item.text)
        if any(text.rstrip(".").rstrip("/*").removeprefix("./") in forms for text in named):
            yield item


def _naming(opened: Opened, path: str) -> Iterator[Clause]:
    for absolute in paths_over_time(opened.store, path):
        yield from _naming_path(opened.store, absolute)


def paths_over_time(store: Workspace, path: str) -> list[str]:
    """List a path, the one that its file has now and those that it has had, all absolute."""
    absolute, tree = store.path(path), WorkTree(store.location)
    present = tree.present_name(store.location.tracked(absolute)) if tree.has_git else None
    names = [present, *tree.former_names(present)] if present else []
    return list(dict.fromkeys([absolute, *map(store.location.on_disk, names)]))


def _naming_path(store: Workspace, absolute: str) -> Iterator[Clause]:
    name = Projects().name_of(os.path.realpath(absolute), os.path.realpath(store.caller.folder))
    for form in {absolute, name, store.location.tracked(absolute)}:
        yield Clause("files", form)
    for form in {absolute, name}:
        yield Clause("mentions", form, NAMED)
    for form in endings(name):
        yield Clause("mentions", form, NAMED_IN_PART)
