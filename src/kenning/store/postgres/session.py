"""Connections to PostgreSQL, and the two ways in which they run a statement."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGresult

from kenning.store.database import Row

_PREPARABLE = ("SELECT", "WITH", "INSERT", "UPDATE", "DELETE")
_MOST_PREPARED = 256
#: A generic plan searches a list from end to end for each row, where a custom one hashes it.
_LONGEST_LIST = 500


class PostgresSession:
    """Runs statements through psycopg's cursors, whose waiting a signal can interrupt."""

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self.connection = connection

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        cursor = self.connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.pgresult is not None and cursor.pgresult.nfields else []

    def run_script(self, script: str) -> None:
        self.connection.execute(script)


class PreparingSession(PostgresSession):
    """For a server's threads, which repeat a few statements and receive no signals.

    Each statement is planned once, since planning the visibility rule takes far longer than running
    it. It then runs in one call of libpq, where a cursor gives up the GIL several times.
    """

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        super().__init__(connection)
        self._transformer = Transformer(connection)
        #: By text and parameter types, with the least recently used first.
        self._names: dict[tuple[str, tuple[int, ...] | None], bytes] = {}
        self._numbers = count()
        # A plan that was made while a table was small would go on reading all of it.
        self.rows("SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off")

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        if not any(type(value) is list and len(value) > _LONGEST_LIST for value in parameters):
            return self._rows(sql, parameters)
        self._rows("SET plan_cache_mode = force_custom_plan")
        try:
            return self._rows(sql, parameters)
        finally:
            with suppress(psycopg.Error):  # a failed transaction's rollback restores it
                self._rows("SET plan_cache_mode = force_generic_plan")

    def run_script(self, script: str) -> None:
        self._names.clear()  # their tables may change, and psycopg then deallocates them all
        super().run_script(script)

    def _rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        libpq, transformer = self.connection.pgconn, self._transformer
        if parameters or (sql.lstrip().startswith(_PREPARABLE) and ";" not in sql):
            values = transformer.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
            name = self._prepared(sql, transformer.types)
            result = self._checked(libpq.exec_prepared(name, values, transformer.formats))  # type: ignore[arg-type]
        else:
            result = self._checked(libpq.exec_(sql.encode()))
        if not result.ntuples:
            return []
        transformer.set_pgresult(result)
        try:
            return transformer.load_rows(0, result.ntuples, tuple)
        finally:
            transformer.set_pgresult(None)  # an idle connection keeps nobody's text

    def _prepared(self, sql: str, types: tuple[int, ...] | None) -> bytes:
        libpq = self.connection.pgconn
        name = self._names.pop((sql, types), None)
        if name is None:
            name = b"kenning_%d" % next(self._numbers)
            self._checked(libpq.prepare(name, sql.encode(), types))
            if len(self._names) >= _MOST_PREPARED:
                oldest = self._names.pop(next(iter(self._names)))
                self._checked(libpq.exec_(b"DEALLOCATE " + oldest))
        self._names[sql, types] = name
        return name

    def _checked(self, result: PGresult) -> PGresult:
        if result.status != ExecStatus.FATAL_ERROR:
            return result
        error = error_from_result(result)
        if self.connection.pgconn.status == ConnStatus.BAD:
            raise psycopg.OperationalError(str(error))
        raise error
