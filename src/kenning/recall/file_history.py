"""What is known about a file: the facts that cite it, the talk around its edits, its mentions."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Clause, Within
from kenning.recall.items import Item, items
from kenning.recall.query import understand
from kenning.sources.projects import Projects
from kenning.text.paths import endings, with_folders
from kenning.workspace.searching import Opened

#: What it counts to name a file in full, or only by its path's end, beside changing or citing it.
NAMED = 0.8
NAMED_IN_PART = 0.5
#: With a query, that decides the order, and being about the file counts only this much.
_BESIDE_A_QUERY = 0.05
_MOST_READ = 30


def items_about_file(
    opened: Opened, path: str, query: str = "", shapes: Sequence[Shape] = ()
) -> Iterator[Item]:
    """Best first and, among equals, newest first. The file needn't exist, and may be a folder."""
    store, searcher = opened
    question = understand(query, searcher)
    question = question._replace(full_score=question.full_score or 1.0)
    scale = _BESIDE_A_QUERY * question.full_score if query.strip() else 1
    clauses = [each._replace(weight=each.weight * scale) for each in _naming(opened, path)]
    return items(store, searcher, question._replace(within=Within(shapes, files=clauses)))


def facts_about_folders(opened: Opened, path: str) -> Iterator[Item]:
    """The facts that name a folder which the file is in, as `migrations/` or `db/migrations`."""
    store, searcher = opened
    name = store.location.tracked(store.path(path))
    folders = [] if os.path.isabs(name) else with_folders(name)[1:]
    spellings = {each for folder in folders for each in (folder, *endings(folder))}
    question = understand(" ".join(folders[:1]), searcher)._replace(within=Within([Shape.FACT]))
    for item in islice(items(store, searcher, question), _MOST_READ) if folders else ():
        named = re.findall(r"[\w.@+-]*/[\w.@+/*-]*", item.text)
        if any(each.rstrip(".").rstrip("/*").removeprefix("./") in spellings for each in named):
            yield item


def _naming(opened: Opened, path: str) -> Iterator[Clause]:
    store = opened.store
    absolute = store.path(path)
    name = Projects().name_of(os.path.realpath(absolute), os.path.realpath(store.caller.folder))
    for each in {absolute, name, store.location.tracked(absolute)}:
        yield Clause("files", each)
    for each in {absolute, name}:
        yield Clause("mentions", each, NAMED)
    for each in endings(name):
        yield Clause("mentions", each, NAMED_IN_PART)
