"""A transaction that gathers its writes and sends them a table at a time.

Rules are written for one row, yet a batch of a hundred costs a handful of statements. Gathered writes are flushed
before any other query runs, so a read always sees them.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Model

from core import bulk, sql, wakeups

M = TypeVar("M", bound=Model)


class _Gathered:
    def __init__(self) -> None:
        self.inserts: dict[int, Model] = {}
        self.updates: dict[int, tuple[Model, set[str], dict[str, Any]]] = {}
        self.wakeup = wakeups.Wakeup()

    def flush(self) -> None:
        inserts, updates = self.inserts, self.updates
        if not (inserts or updates):
            return
        self.inserts, self.updates = {}, {}
        # Updates go first, so that closing one row makes room under a unique index for the next.
        alike = defaultdict(list)
        for row, fields, only_if in updates.values():
            alike[type(row), tuple(sorted(fields)), tuple(only_if)].append((row, tuple(only_if.values())))
        for how, changed in alike.items():
            bulk.update(*how, changed)
        tables = defaultdict(list)
        for row in inserts.values():
            tables[type(row)].append(row)
        for model, rows in tables.items():
            bulk.insert(model, rows)


class _Current(threading.local):
    gathered: _Gathered | None = None


_current = _Current()


@contextmanager
def writing() -> Iterator[None]:
    """Open the transaction, or join the one that is open."""
    if _current.gathered:
        yield
        return
    gathered = _current.gathered = _Gathered()
    database = connections[DEFAULT_DB_ALIAS]
    is_outermost = not database.in_atomic_block
    try:
        with transaction.atomic(), sql.gathering(gathered.flush, commit=is_outermost):
            yield
            database.on_commit(partial(wakeups.send, gathered.wakeup))
    finally:
        _current.gathered = None


def _gathered() -> _Gathered:
    if _current.gathered is None:
        raise RuntimeError("This must be called inside writing().")
    return _current.gathered


def insert(row: M) -> M:
    _gathered().inserts[id(row)] = row
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, *, only_if: tuple[str, ...] = (), **changes: Any) -> None:
    """Change a row. The transaction fails unless the `only_if` fields are stored as they were read."""
    gathered = _gathered()
    if id(row) not in gathered.inserts:
        _, fields, guards = gathered.updates.setdefault(id(row), (row, set(), {}))
        for name in only_if:
            guards.setdefault(name, getattr(row, name))
        fields.update(changes)
    for name, value in changes.items():
        setattr(row, name, value)


def wakeup() -> wakeups.Wakeup:
    """What will be announced if this transaction commits."""
    return _gathered().wakeup
