"""Threads with connections of their own stand for servers and workers on different hosts."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from django.db import IntegrityError, connection

from core.errors import Conflict, Refusal
from core.writes import writing
from tests.harness import eventually


def at_once(*functions):
    """Each one's answer, or its conflict."""
    barrier = threading.Barrier(len(functions))

    def run(function):
        try:
            connection.ensure_connection()
            barrier.wait()
            return function()
        except (Conflict, IntegrityError) as conflict:
            return conflict
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))


def during(first, second):
    """Start `second` while the transaction of `first` is open, and commit once it has ended or waits for a lock.

    It gives the answer of `second`, or raises what either raised. SQLite has one writer, so there they take turns.
    """
    if connection.vendor == "sqlite":
        first()
        return second()

    with ThreadPoolExecutor(1) as pool:
        with writing():
            first()
            _is_waited_for()  # a query sends the writes that were gathered
            later = pool.submit(_elsewhere, second)
            eventually(lambda: later.done() or _is_waited_for(), what="the second transaction")
        return later.result()


def overtaken(first, second, *, after):
    """Each one's answer, or its refusal, when `second` starts just after `first` has run a query that holds `after`.

    `first` goes on once `second` has ended, or is waiting for it.
    """
    started = []

    def interrupt(execute, sql, *rest):
        result = execute(sql, *rest)
        if not started and after in sql:
            started.append(pool.submit(_elsewhere, lambda: _answer(second)))
            eventually(lambda: started[0].done() or _is_waited_for(), what="the second to end or wait")
        return result

    with ThreadPoolExecutor(1) as pool, connection.execute_wrapper(interrupt):
        answer = _answer(first)
    assert started, f"No query held {after}."
    return answer, started[0].result()


def _elsewhere(function):
    with closing(connection):
        return function()


def _answer(function):
    try:
        return function()
    except Refusal as refusal:
        return refusal


def _is_waited_for():
    if connection.vendor == "sqlite":  # a transaction shuts out every other writer
        return connection.in_atomic_block
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return bool(cursor.fetchall())
