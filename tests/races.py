"""Threads with connections of their own stand for servers and workers on different hosts."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import IntegrityError, connection

from core.errors import Conflict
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

    def run():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with writing():
            first()
            _is_waited_for()  # a query sends the writes that were gathered
            later = pool.submit(run)
            eventually(lambda: later.done() or _is_waited_for(), what="the second transaction")
        return later.result()


def _is_waited_for():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return bool(cursor.fetchall())
