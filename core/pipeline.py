"""Prepared statements that reach PostgreSQL several at a time, through libpq's pipeline mode.

The server runs them in order, each with a snapshot of its own, exactly as if they had come one by one. Django's and
psycopg's cursors would cost more than most of these statements do, and a round trip each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from select import POLLIN, POLLOUT, poll
from typing import Any

from django.db.transaction import TransactionManagementError
from psycopg import Connection, abc, adapters, errors
from psycopg.adapt import AdaptersMap, PyFormat, Transformer
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

TIMESTAMPTZ = 1184  # the type's id
FAILED, END = ExecStatus.FATAL_ERROR, ExecStatus.PIPELINE_SYNC


@dataclass(slots=True)
class _Statement:
    name: bytes
    sql: bytes
    formats: list[PyFormat]
    values: abc.Transformer
    is_prepared: bool = False
    knows_columns: bool = False


@dataclass(slots=True)
class _Request:
    statement: _Statement
    params: Sequence[Any]
    result: PGresult | None = None


class Pipeline:
    def __init__(self, database: Any) -> None:
        self._database = database  # Django's connection
        self.connection: Connection[Any] = database.connection
        self.adapters = AdaptersMap(self.connection.adapters)
        # Django's own reader of times gives the same answer, in Python.
        self.adapters.register_loader(TIMESTAMPTZ, adapters.get_loader(TIMESTAMPTZ, Format.TEXT))  # type: ignore[arg-type]
        self._statements: dict[str, _Statement] = {}
        self.waiting: list[_Request] = []

    def add(self, sql: str, params: Sequence[Any] = ()) -> Iterator[tuple[Any, ...]]:
        """Its rows. Asking for the first of them sends everything that is waiting."""
        with self._database.wrap_database_errors:
            self.waiting.append(request := self._request(sql, params))
        return self._rows(request)

    def send(self, *, commit: bool = False) -> None:
        """Raises the first error. The statements behind that one were not run."""
        requests, self.waiting, status = self.waiting, [], self.connection.pgconn.transaction_status
        if commit and status == TransactionStatus.INERROR:  # a COMMIT would roll back, and report no error
            raise TransactionManagementError("A statement failed in this transaction, and its error was ignored.")
        if not requests:
            return
        if not self.connection.autocommit and status == TransactionStatus.IDLE:
            requests.insert(0, self._request("BEGIN"))
        if commit:
            requests.append(self._request("COMMIT"))
        with self._database.wrap_database_errors:
            try:
                failure = self._exchange(requests)
            except BaseException:
                self.connection.close()  # there is no telling how much is still to come on it
                raise
            if failure is not None:
                raise errors.error_from_result(failure)

    def _request(self, sql: str, params: Sequence[Any] = ()) -> _Request:
        if not (statement := self._statements.get(sql)):
            numbered = sql % tuple(f"${number + 1}" for number in range(len(params)))
            name, formats = b"lastcall_%d" % len(self._statements), [PyFormat.TEXT] * len(params)
            statement = self._statements[sql] = _Statement(name, numbered.encode(), formats, Transformer(self))
        return _Request(statement, statement.values.dump_sequence(params, statement.formats))

    def _rows(self, request: _Request) -> Iterator[tuple[Any, ...]]:
        if request.result is None:
            self.send()
        statement, result = request.statement, request.result
        assert result is not None
        statement.values.set_pgresult(result, set_loaders=not statement.knows_columns)
        statement.knows_columns = True
        yield from statement.values.load_rows(0, result.ntuples, tuple)

    def _exchange(self, requests: list[_Request]) -> PGresult | None:
        wire = self.connection.pgconn
        asked: list[_Statement | _Request] = []
        wire.enter_pipeline_mode()
        for request in requests:
            statement = request.statement
            if not statement.is_prepared and not any(earlier is statement for earlier in asked):
                wire.send_prepare(statement.name, statement.sql)
                asked.append(statement)
            wire.send_query_prepared(statement.name, request.params)
            asked.append(request)
        wire.pipeline_sync()
        # There is one more result than was asked for if the server fails, or is stopped, after the last statement.
        results = list(self._results())
        wire.exit_pipeline_mode()
        for question, result in zip(asked, results, strict=False):
            if result.status == FAILED:
                break
            if isinstance(question, _Request):
                question.result = result
            else:
                question.is_prepared = True
        return next((result for result in results if result.status == FAILED), None)

    def _results(self) -> Iterator[PGresult]:
        wire, socket = self.connection.pgconn, poll()
        while wire.flush():  # it may be waiting for us to read before it takes any more
            socket.register(wire.socket, POLLIN | POLLOUT)
            socket.poll()
            wire.consume_input()
        socket.register(wire.socket, POLLIN)
        while True:
            while wire.is_busy():
                socket.poll()
                wire.consume_input()
            if (result := wire.get_result()) is not None:
                if result.status == END:
                    return
                yield result
