"""Read entities as one layer sees them."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from kenning.model.codec import is_scalar, plain, typed
from kenning.model.entities import (
    KINDS,
    Document,
    Entity,
    EntityT,
    Fact,
    FileEdit,
    Page,
    Source,
    kind_name,
)
from kenning.model.errors import StoreError
from kenning.model.identity import now
from kenning.model.log import LIVE
from kenning.store.database import IF_DAMAGED, Database, Row
from kenning.store.visibility import with_views
from kenning.text.encoding import WesternBytes

if TYPE_CHECKING:
    from kenning.markdown.conventions import Conventions

#: Both engines take many more parameters than this in one statement.
_MOST_PARAMETERS = 10_000
_NAMED_PARAMETERS = re.compile(":moment|:recorded|:held_over")
_END_OF_TIME = "9"


class View:
    """The live store, or the live store with one draft laid over it."""

    def __init__(
        self,
        database: Database,
        layer: int = LIVE,
        checkout: int | None = None,
        tree: int | None = None,
        clock: Callable[[], str] | None = None,
        role: str | None = None,
        held_over: Callable[[], Collection[str]] = tuple,
        conventions: "Callable[[], Conventions] | None" = None,
    ) -> None:
        self.database = database
        self.layer = layer
        #: The caller's worktree, and its pages. The index serves them all, and so has neither.
        self.checkout = checkout
        self.tree = tree
        #: Gives the moment at which facts are judged. The index serves every moment too.
        self.clock = clock
        #: The id of the window's role that is reading, which sees only what it has been granted.
        self.role = role
        #: Gives the ids of facts that were only replaced on a branch which the caller's lacks.
        self.held_over = held_over
        self._conventions = conventions

    @property
    def conventions(self) -> "Conventions":
        """What links mean in the caller's folder of pages."""
        if self._conventions:
            return self._conventions()
        from kenning.markdown.conventions import Conventions

        return Conventions()

    def holds(self, entity: Entity | None) -> bool:
        """Whether an entity may be touched from here: false for another worktree's page."""
        return not isinstance(entity, Page | FileEdit) or self.tree in (None, entity.tree)

    def of_layer(self, layer: int) -> "View":
        return self._with(layer, self.clock, self.role)

    def as_of(self, moment: str) -> "View":
        return self._with(self.layer, lambda: moment, self.role)

    def of_role(self, role: str | None) -> "View":
        return self._with(self.layer, self.clock, role)

    def _with(self, layer: int, clock: Callable[[], str] | None, role: str | None) -> "View":
        return View(
            self.database,
            layer,
            self.checkout,
            self.tree,
            clock,
            role,
            self.held_over,
            self._conventions,
        )

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        sql = with_views(sql, self.layer, self.checkout, self.tree, self.role)
        if names := _NAMED_PARAMETERS.findall(sql):  # only views name them, and they come first
            moment = self.clock() if self.clock else None
            is_past = moment is not None and self.clock is not now and moment < now()
            named = {
                ":moment": moment,
                ":recorded": moment if is_past else _END_OF_TIME,
                ":held_over": ["", *self.held_over()],
            }
            sql = _NAMED_PARAMETERS.sub("CAST(? AS TEXT)", sql.replace(":held_over", "?"))
            parameters = (*(named[name] for name in names), *parameters)
        return self.database.rows(sql, *parameters)

    def rows_among(self, sql: str, values: Sequence[object]) -> list[Row]:
        """Run a query whose one parameter is an `IN ?`, however many values there are."""
        return [
            row
            for start in range(0, len(values), _MOST_PARAMETERS)
            for row in self.rows(sql, values[start : start + _MOST_PARAMETERS])
        ]

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def get(self, kind: type[EntityT], id: str | int) -> EntityT | None:
        return self.first(kind, entity=str(id))

    def first(self, kind: type[EntityT], order: str = "", **equal: object) -> EntityT | None:
        return next(iter(self.find(kind, order, 1, 0, **equal)), None)

    def find(
        self,
        kind: type[EntityT],
        order: str = "",
        limit: int | None = None,
        offset: int = 0,
        **equal: object,
    ) -> list[EntityT]:
        """The entities whose fields have the given values."""
        sql = f"FROM {kind_name(kind)}s e {_where(equal)}"
        if order:
            sql += f" ORDER BY {order}"
        if limit is None:
            return self.select(kind, sql, *equal.values())
        return self.select(kind, sql + " LIMIT ? OFFSET ?", *equal.values(), limit, offset)

    def select(self, kind: type[EntityT], sql: str, *parameters: object) -> list[EntityT]:
        """Entities from a query that starts at `FROM`, and calls their table `e`."""
        columns = ", ".join(f"e.{field}" for field in kind._fields)
        found = [from_row(kind, row) for row in self.rows(f"SELECT {columns} {sql}", *parameters)]
        return found if self.role is None else [self._for_role(entity) for entity in found]

    def _for_role(self, entity: EntityT) -> EntityT:
        """Strip a fact of its quotes from sources that the role hasn't been granted."""
        if not isinstance(entity, Fact):
            return entity
        citations = tuple(cited for cited in entity.citations if self.get(Source, cited.source_id))
        return cast(EntityT, entity._replace(citations=citations, disputed_by=None))

    def count(self, kind: type[Entity], **equal: object) -> int:
        sql = f"SELECT count(*) FROM {kind_name(kind)}s e {_where(equal)}"
        return int(self.column(sql, *equal.values())[0])

    def content(self, content_hash: str) -> bytes:
        """Return the text with this hash, which is empty if gc has collected it."""
        content = self.database.value("SELECT content FROM blobs WHERE hash = ?", content_hash)
        if content is None and not self.is_collected(content_hash):
            problem = f"the store has lost the text {content_hash}"
            raise StoreError("corrupt_store", problem, hint=IF_DAMAGED)
        text = bytes(content or b"")
        is_source = "SELECT 1 FROM source_rows WHERE content_hash = ? LIMIT 1"
        if not text.isascii() and self.database.rows(is_source, content_hash):
            return WesternBytes(text)
        return text

    def is_collected(self, content_hash: str) -> bool:
        return bool(self.database.rows("SELECT 1 FROM collected WHERE hash = ?", content_hash))

    def next_number(self, kind: type[Entity]) -> int:
        """Return the next id of a numbered kind. It is valid while the write lock is held."""
        last = self.database.value("SELECT value FROM counters WHERE kind = ?", kind_name(kind))
        return int(last or 0) + 1

    def recallable(self, versions: Sequence[int]) -> dict[int, tuple[str, str]]:
        """Map those of these document versions that may be shown to their kinds and ids."""
        sql = "SELECT version, kind, entity FROM documents WHERE version IN ?"
        return {row[0]: (row[1], row[2]) for row in self.rows_among(sql, versions)}

    def recallable_version(self, kind: str, entity: str) -> int | None:
        sql = "SELECT version FROM documents WHERE kind = ? AND entity = ?"
        return next(iter(self.column(sql, kind, entity)), None)

    def recallable_versions(self) -> list[int]:
        return self.column("SELECT version FROM documents")

    def recallable_ids(self) -> list[tuple[str, str]]:
        rows = self.rows("SELECT kind, entity FROM documents ORDER BY version")
        return [(kind, entity) for kind, entity in rows]

    def referred(self, reference: str) -> Entity | None:
        """Fetch the entity that a `KIND:ID` reference names, if it still exists."""
        kind, _, entity = reference.partition(":")
        return self.get(KINDS[kind], entity)

    def document(self, kind: str, entity: str) -> Document:
        """The source, page or fact that one of the `recallable` methods named."""
        document = self.get(KINDS[kind], entity)
        assert isinstance(document, Document)
        return document

    def documents(self, owners: Mapping[int, tuple[str, str]]) -> dict[int, Document]:
        """Fetch the documents that `recallable` named, by version, in one query for each kind."""
        versions = {owner: version for version, owner in owners.items()}
        documents = {}
        for kind in {kind for kind, _ in versions}:
            entities = [entity for its_kind, entity in versions if its_kind == kind]
            for found in self.select(KINDS[kind], f"FROM {kind}s e WHERE e.entity IN ?", entities):
                assert isinstance(found, Document)
                documents[versions[kind, str(found.id)]] = found
        return documents


def _where(equal: dict[str, object]) -> str:
    return "WHERE " + " AND ".join(f"e.{field} = ?" for field in equal) if equal else ""


def to_row(entity: Entity) -> Row:
    return tuple(
        json.dumps(plain(field), ensure_ascii=False) if isinstance(field, tuple) else field
        for field in entity
    )


def from_row(kind: type[EntityT], row: Row) -> EntityT:
    fields = list(row)
    for position, annotation in _encoded_fields(kind_name(kind)):
        field = fields[position]
        fields[position] = typed(annotation, json.loads(field) if isinstance(field, str) else field)
    entity: EntityT = kind._make(fields)  # type: ignore[assignment]
    return entity


@cache
def _encoded_fields(kind: str) -> list[tuple[int, Any]]:
    """The fields that a column can't hold as they are: truth values, and tuples as JSON."""
    return [
        (position, annotation)
        for position, annotation in enumerate(KINDS[kind].__annotations__.values())
        if not is_scalar(annotation)
    ]
