"""Keep a graph engine in step with the store, one document at a time."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from kenning.mirrors.files import replace_file
from kenning.model.errors import RefusedError
from kenning.model.progress import Progress, unwatched
from kenning.store import log
from kenning.store.graph import Graph, GraphEdge, GraphNode
from kenning.store.sqlite import locked
from kenning.store.view import View

_BATCH = 500
_LOCK_TIMEOUT_SECONDS = 900.0


class Vertex(NamedTuple):
    """A node with the edges that leave it."""

    node: GraphNode
    edges: frozenset[GraphEdge]


class EngineSession(Protocol):
    def read(self) -> tuple[list[GraphNode], list[GraphEdge]]: ...
    def remove_nodes(self, identifiers: Sequence[str]) -> None: ...
    def put_nodes(self, nodes: Sequence[GraphNode]) -> None: ...
    def replace_edges(self, origins: Sequence[str], edges: Sequence[GraphEdge]) -> None: ...


class Engine(Protocol):
    """What each engine's module provides."""

    def session(self, path: str) -> AbstractContextManager[EngineSession]: ...
    def query(self, path: str, text: str) -> list[Any]: ...


class Differences(NamedTuple):
    #: In the store and not in the engine.
    missing: list[str]
    #: In the engine and not in the store.
    stale: list[str]
    mismatched: list[str]


def check_installed(name: str) -> None:
    if find_spec(name) is None:
        from kenning.installation import command_to_add

        problem = f"the {name} extra is not installed"
        if name == "grafeo" and sys.version_info < (3, 12):
            problem += ", and needs Python 3.12 or later"
        raise RefusedError(
            "graph_engine_unavailable",
            problem,
            hint=f"Run `{command_to_add(name)}`. Only `graph query` needs an engine.",
        )


class EngineMirror:
    """The graph, copied to an engine. It catches up on reads, as loading takes up to a second."""

    def __init__(self, name: str, store_folder: str, live: View) -> None:
        check_installed(name)
        self._engine: Engine = import_module(f"kenning.mirrors.engines.{name}")
        self._folder = os.path.join(store_folder, f"graph-{name}")
        self._live = live

    def catch_up(self, progress: Progress = unwatched) -> None:
        with self._current(progress):
            pass

    def verify(self) -> Differences:
        with self._current() as path, self._engine.session(path) as session:
            return differences(project(*Graph(self._live).whole()), project(*session.read()))

    def query(self, text: str) -> list[Any]:
        with self._current() as path:
            return self._engine.query(path, text)

    @contextmanager
    def _current(self, progress: Progress = unwatched) -> Iterator[str]:
        """Catch up, and yield the engine's path. A draft gets a temporary mirror."""
        database = self._live.database
        if self._live.layer or not database.writable:
            from tempfile import TemporaryDirectory

            with TemporaryDirectory(prefix="kenning-") as scratch, database.reading():
                self._follow(os.path.join(scratch, "data"), progress)
                yield os.path.join(scratch, "data")
            return
        path, cursor_path = (os.path.join(self._folder, name) for name in ("data", "cursor.json"))
        with locked(self._folder + ".lock", _LOCK_TIMEOUT_SECONDS), database.reading():
            cursor = json.dumps(
                [*log.head(database), self._live.checkout, self._live.tree]
            ).encode()
            if _read(cursor_path) != cursor or not os.path.exists(path):
                os.makedirs(self._folder, exist_ok=True)
                self._follow(path, progress)
                replace_file(cursor_path, cursor)
            yield path

    def discard(self) -> None:
        discard_engine(self._folder)

    def _follow(self, path: str, progress: Progress) -> None:
        """Write only the documents that differ, so interrupted work resumes where it stopped."""
        wanted = project(*Graph(self._live).whole())
        with self._engine.session(path) as session:
            missing, stale, mismatched = differences(wanted, project(*session.read()))
            session.remove_nodes(stale)
            changed = [wanted[identifier] for identifier in missing + mismatched]
            session.put_nodes([vertex.node for vertex in changed])
            for start in range(0, len(changed), _BATCH):
                progress(start, len(changed), "projecting")
                batch = changed[start : start + _BATCH]
                edges = [edge for vertex in batch for edge in vertex.edges]
                session.replace_edges([vertex.node.identifier for vertex in batch], edges)


def discard_engine(folder: str) -> None:
    """Delete an engine's data, even if it is uninstalled. The next read rebuilds it."""
    with locked(folder + ".lock", _LOCK_TIMEOUT_SECONDS):
        shutil.rmtree(folder, ignore_errors=True)


def _read(path: str) -> bytes | None:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None


def project(nodes: list[GraphNode], edges: list[GraphEdge]) -> dict[str, Vertex]:
    leaving: dict[str, set[GraphEdge]] = {}
    for edge in edges:
        leaving.setdefault(edge.from_, set()).add(edge)
    return {
        node.identifier: Vertex(node, frozenset(leaving.get(node.identifier, ()))) for node in nodes
    }


def differences(wanted: dict[str, Vertex], found: dict[str, Vertex]) -> Differences:
    return Differences(
        missing=sorted(wanted.keys() - found.keys()),
        stale=sorted(found.keys() - wanted.keys()),
        mismatched=sorted(
            name for name in wanted.keys() & found.keys() if wanted[name] != found[name]
        ),
    )
