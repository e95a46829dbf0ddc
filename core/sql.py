"""Running the statements that the ORM can't express or builds too slowly.

SQLite runs each at once. On PostgreSQL one waits until an answer is needed, and then goes with all that wait beside it.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from django.db import DEFAULT_DB_ALIAS, DataError, connections

if TYPE_CHECKING:
    from core.pipeline import Pipeline

# A plan is kept, and may have been made while its tables were nearly empty, when reading all of one was cheapest.
BY_KEY = "-c enable_seqscan=off -c enable_bitmapscan=off -c enable_hashjoin=off -c enable_mergejoin=off"
CHANGED = "A row has changed since it was read."


class LostRace(RuntimeError):
    """A guarded row was no longer as it had been read."""


class _Current(threading.local):
    flush: Callable[[], None] | None = None


_current = _Current()


def ask(sql: str, params: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    database = connections[DEFAULT_DB_ALIAS]
    if _current.flush:
        _current.flush()
    if database.vendor != "sqlite":
        return _pipeline(database, sql).add(sql, params)
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        rows: list[tuple[Any, ...]] = cursor.fetchall()
    return iter(rows)


def change(sql: str, params: Sequence[Any], rows: int) -> None:
    """On PostgreSQL, inside `gathering`: a write that must change this many rows."""
    _pipeline(connections[DEFAULT_DB_ALIAS], sql).add(_counted(sql), [*params, rows])


@cache
def _counted(sql: str) -> str:
    # The server itself must raise the error, because the COMMIT is already on its way. A failed cast quotes its input.
    check = f"(CASE WHEN count(*) = %s THEN '1' ELSE '{CHANGED}' END)::int"
    return f"WITH changed AS ({sql} RETURNING 1) SELECT {check} FROM changed"


def change_each(sql: str, rows: Sequence[Sequence[Any]]) -> None:
    """On SQLite: a write that must change one row for each of these."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(sql, rows)
        if cursor.rowcount != len(rows):
            raise LostRace(CHANGED)


@contextmanager
def gathering(flush: Callable[[], None], *, commit: bool) -> Iterator[None]:
    """Inside a transaction: call `flush` before each query and at the end, and keep the ORM's queries in their turn."""
    database = connections[DEFAULT_DB_ALIAS]

    def send(*, commit: bool = False) -> None:
        flush()
        if pipeline := database.__dict__.get("pipeline"):
            pipeline.send(commit=commit)

    def in_turn(execute: Callable[..., Any], *arguments: Any) -> Any:
        send()
        return execute(*arguments)

    _current.flush = flush
    database.execute_wrappers.append(in_turn)
    try:
        yield
        send(commit=commit and not database.needs_rollback)
    except DataError as error:
        if CHANGED in str(error):
            raise LostRace(CHANGED) from None
        raise
    finally:
        database.execute_wrappers.pop()
        _current.flush = None
        if pipeline := database.__dict__.get("pipeline"):
            pipeline.waiting.clear()


def _pipeline(database: Any, sql: str) -> "Pipeline":
    database.validate_no_broken_transaction()
    if database.queries_logged:
        database.queries_log.append({"sql": sql, "time": "0"})
    pipeline: Pipeline | None = database.__dict__.get("pipeline")
    if pipeline is None or pipeline.connection is not database.connection:
        import core.pipeline  # embedded mode never loads psycopg

        database.ensure_connection()
        pipeline = database.pipeline = core.pipeline.Pipeline(database)
    return pipeline


def plan_by_key() -> None:
    """For a thread that only ever looks rows up through indexes. It must not have connected yet."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        options = database.settings_dict["OPTIONS"]
        wider = options | {"options": f"{options['options']} {BY_KEY}"}
        database.settings_dict = database.settings_dict | {"OPTIONS": wider}


def end_stalled_transactions() -> int:
    """On PostgreSQL: free the locks of processes that froze halfway through sending, and say how many there were.

    The server ends a transaction that is idle for too long, but one that has had part of a pipeline counts as active.
    """
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND usename = session_user"
            " AND starts_with(application_name, 'lastcall:') AND state = 'active' AND wait_event = 'ClientRead'"
            " AND now() - query_start > nullif(current_setting('idle_in_transaction_session_timeout'), '0')::interval"
        )
        return int(cursor.rowcount)


def lock_names(names: Iterable[str], *, with_next_read: bool = False, shared: bool = False) -> None:
    """Hold each name until the transaction ends: a lock for rows that may not exist yet.

    Those who hold a name `shared` don't wait for each other.
    """
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":  # it has one writer at a time
        return
    if keys := sorted({int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True) for name in names}):
        lock = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        held = ask(f"SELECT count({lock}(key)) FROM unnest(%s::bigint[]) AS key", [array(keys)])
        if not with_next_read:
            next(held)


def array(members: Iterable[str | int]) -> str:
    """PostgreSQL's own spelling of an array, which psycopg is slow to write."""
    quoted = [str(member).replace("\\", "\\\\").replace('"', '\\"') for member in members]
    return '{"' + '","'.join(quoted) + '"}'
