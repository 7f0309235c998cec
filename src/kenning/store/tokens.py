"""Queries on a server's access tokens. Their names are stored only in the log."""

from kenning.model.records import NamedTuple
from kenning.model.remote_caller import Access
from kenning.store.database import Database

_SELECT = (
    "SELECT t.id, made.target, t.access, made.created_at, ended.created_at"
    " FROM tokens t"
    " JOIN operations made ON made.id = t.id LEFT JOIN operations ended ON ended.id = t.revoked_by"
)


class Token(NamedTuple):
    #: The number of the log entry that made it.
    id: int
    name: str
    access: Access
    created_at: str
    revoked_at: str | None


def every_token(database: Database) -> list[Token]:
    return [*map(Token._make, database.rows(f"{_SELECT} ORDER BY t.id"))]


def token_with(database: Database, digest: str) -> Token | None:
    return next(map(Token._make, database.rows(f"{_SELECT} WHERE t.digest = ?", digest)), None)
