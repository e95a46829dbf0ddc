"""The statements that the ORM can't express or builds too slowly.

SQLite runs a statement once for each row, which costs it little. PostgreSQL is handed all the rows as one JSON value.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cache
from typing import Any

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BinaryField, DateTimeField, DurationField, Field, Model
from django.utils.duration import duration_microseconds

from core import exactjson
from core.fields import ExactJSON

# Every other kind of value goes as it is.
FOR_SQLITE: dict[type, Callable[[Any], Any]] = {
    DateTimeField: lambda at: str(at.astimezone(UTC).replace(tzinfo=None)),
    DurationField: duration_microseconds,
    ExactJSON: exactjson.dumps,
}
FOR_POSTGRESQL: dict[type, Callable[[Any], Any]] = {
    BinaryField: lambda content: f"\\x{content.hex()}",
    DurationField: lambda length: f"{duration_microseconds(length)} microseconds",
    ExactJSON: exactjson.dumps,
}
# A plan is kept, and may have been made while its tables were nearly empty, when reading all of one was cheapest.
BY_KEY = "-c enable_seqscan=off -c enable_bitmapscan=off -c enable_hashjoin=off -c enable_mergejoin=off"

TIMESTAMPTZ = 1184  # the type's id

_encode = msgspec.json.Encoder(enc_hook=str.__str__).encode


class LostRace(RuntimeError):
    """A guarded row was no longer as it had been read."""


@dataclass(frozen=True, slots=True)
class _Statement:
    sql: str
    keys: list[str]  # of each row's values, in JSON. Empty on SQLite.
    attributes: list[str]
    converters: list[tuple[int, Callable[[Any], Any]]]

    def values(self, row: Model) -> list[Any]:
        stored = row.__dict__
        values = [stored[name] for name in self.attributes]
        for position, convert in self.converters:
            if values[position] is not None:
                values[position] = convert(values[position])
        return values

    def as_json(self, rows: list[list[Any]]) -> str:
        return _encode([dict(zip(self.keys, row, strict=True)) for row in rows]).decode()


@dataclass(frozen=True, slots=True)
class Write:
    model: type[Model]
    statement: _Statement
    rows: list[list[Any]]


def kept_cursor(sql: str) -> Any:
    """A cursor that only ever runs this statement, and so works out how to read its columns only once."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":  # where a cursor is cheap, and a kept one would hold the file open
        return connection.cursor()
    opened_on, cursors = connection.__dict__.get("kept_cursors", (None, {}))
    if connection.connection is None or opened_on is not connection.connection:
        connection.ensure_connection()
        _, cursors = connection.__dict__["kept_cursors"] = connection.connection, {}
    if (key := (sql, connection.queries_logged)) not in cursors:
        from psycopg import adapters, pq  # which embedded mode never loads

        cursors[key] = connection.cursor()
        # Django's own reader of times gives the same answer, in Python.
        cursors[key].adapters.register_loader("timestamptz", adapters.get_loader(TIMESTAMPTZ, pq.Format.TEXT))
    return cursors[key]


def _statement(template: str, fields: list["Field[Any, Any]"], guards: list["Field[Any, Any]"]) -> _Statement:
    """In `template`, `{0}` and so on are the values of the fields and then of the guards, which come from `{rows}`."""
    connection, given = connections[DEFAULT_DB_ALIAS], [*fields, *guards]
    if connection.vendor == "sqlite":
        keys, table, sql = [], FOR_SQLITE, template.format(*["%s"] * len(given), rows="")
    else:
        keys, table = [f"v{index}" for index in range(len(given))], FOR_POSTGRESQL
        typed = ", ".join(f"{key} {field.rel_db_type(connection)}" for key, field in zip(keys, given, strict=True))
        sql = template.format(*keys, rows=f"FROM json_to_recordset(%s) AS given({typed})")
    converters = [(index, table[type(field)]) for index, field in enumerate(fields) if type(field) in table]
    return _Statement(sql, keys, [field.attname for field in fields], converters)


@cache
def _insert(model: type[Model]) -> _Statement:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(f"{{{index}}}" for index in range(len(fields)))
    return _statement(f'INSERT INTO "{model._meta.db_table}" ({columns}) SELECT {values} {{rows}}', fields, [])


@cache
def _update(model: type[Model], names: tuple[str, ...], guards: tuple[str, ...]) -> _Statement:
    by_name = {name: field for field in model._meta.concrete_fields for name in (field.name, field.attname)}
    changed, guarded = [by_name[name] for name in names], [model._meta.pk, *(by_name[name] for name in guards)]
    pairs = [f'"{field.column}" = {{{index}}}' for index, field in enumerate([*changed, *guarded])]
    changes, where = ", ".join(pairs[: len(changed)]), " AND ".join(pairs[len(changed) :])
    return _statement(f'UPDATE "{model._meta.db_table}" SET {changes} {{rows}} WHERE {where}', changed, guarded)


def insert(model: type[Model], rows: Sequence[Model]) -> list[Write]:
    statement = _insert(model)
    return [Write(model, statement, [statement.values(row) for row in rows])]


def update(
    model: type[Model], names: tuple[str, ...], guards: tuple[str, ...], rows: Sequence[tuple[Model, tuple[Any, ...]]]
) -> list[Write]:
    statement = _update(model, names, guards)
    values = [[*statement.values(row), row.pk, *expected] for row, expected in rows]
    # One statement changes a row only once, and two copies of a row are two changes.
    groups = [values] if len({row.pk for row, _ in rows}) == len(rows) else [[one] for one in values]
    return [Write(model, statement, group) for group in groups]


def run(writes: Sequence[Write]) -> None:
    """Each must change as many rows as it has. Writes to one table are made in order."""
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        counts = [_row_by_row(write) for write in writes]
    elif len({write.model for write in writes}) == len(writes):
        counts = _at_once(writes)
    else:
        counts = [count for write in writes for count in _at_once([write])]
    for write, count in zip(writes, counts, strict=True):
        if count != len(write.rows):
            raise LostRace(f"{len(write.rows) - count} of {len(write.rows)} {write.model.__name__} rows had changed.")


def _row_by_row(write: Write) -> int:
    cursor = kept_cursor(write.statement.sql)
    cursor.executemany(write.statement.sql, write.rows)
    return int(cursor.rowcount)


def _at_once(writes: Sequence[Write]) -> list[int]:
    if not writes:
        return []
    cursor = kept_cursor(sql := _joined(*(write.statement.sql for write in writes)))
    cursor.execute(sql, [write.statement.as_json(write.rows) for write in writes])
    return list(cursor.fetchone())


@cache
def _joined(*statements: str) -> str:
    parts = ", ".join(f"w{index} AS ({sql} RETURNING 1)" for index, sql in enumerate(statements))
    return f"WITH {parts} SELECT {', '.join(f'(SELECT count(*) FROM w{index})' for index in range(len(statements)))}"


def plan_by_key() -> None:
    """For a thread that only ever looks rows up through indexes. It must not have connected yet."""
    _connect_with(BY_KEY)


def plan_afresh() -> None:
    """For a thread that reads lists. A plan kept for a common value would read a whole table for a rare one."""
    _connect_with("-c plan_cache_mode=force_custom_plan")


def _connect_with(settings: str) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        options = connection.settings_dict["OPTIONS"]
        wider = options | {"options": f"{options['options']} {settings}"}
        connection.settings_dict = connection.settings_dict | {"OPTIONS": wider}


def lock_names(names: Iterable[str]) -> None:
    """Hold each name until the transaction ends: a lock for rows that may not exist yet."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":  # it has one writer at a time
        return
    keys = sorted({int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True) for name in names})
    if keys:
        sql = "SELECT pg_advisory_xact_lock(key) FROM unnest(%s::bigint[]) AS key"
        kept_cursor(sql).execute(sql, [array(keys)])


def array(members: Iterable[str | int]) -> str:
    """PostgreSQL's own spelling of an array, which psycopg is slow to write."""
    quoted = (str(member).replace("\\", "\\\\").replace('"', '\\"') for member in members)
    return '{"' + '","'.join(quoted) + '"}'
