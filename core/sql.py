"""The statements that the ORM can't express or builds too slowly. Each runs on SQLite and on PostgreSQL."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, DurationField, Field, Model

from core.fields import ExactJSON

# The drivers take every other kind of value as it is.
CONVERTED = {DateTimeField, DurationField, ExactJSON}


class LostRace(RuntimeError):
    """A guarded row was no longer as it had been read."""


@cache
def _fields(model: type[Model], names: tuple[str, ...]) -> list["Field[Any, Any]"]:
    by_name = {name: field for field in model._meta.concrete_fields for name in (field.name, field.attname)}
    return [by_name[name] for name in names]


@cache
def _insert_statement(model: type[Model]) -> tuple[str, list["Field[Any, Any]"]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})', fields


@cache
def _update_statement(model: type[Model], names: tuple[str, ...], guards: tuple[str, ...]) -> str:
    changes = ", ".join(f'"{field.column}" = %s' for field in _fields(model, names))
    where = " AND ".join(f'"{field.column}" = %s' for field in [model._meta.pk, *_fields(model, guards)])
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {where}'


def _values(row: Model, fields: list["Field[Any, Any]"], connection: Any) -> list[Any]:
    stored = row.__dict__
    return [
        field.get_db_prep_value(value, connection)
        if (value := stored[field.attname]) is not None and type(field) in CONVERTED
        else value
        for field in fields
    ]


def insert(model: type[Model], rows: Sequence[Model]) -> None:
    statement, fields = _insert_statement(model)
    connection = connections[DEFAULT_DB_ALIAS]
    _execute(statement, [_values(row, fields, connection) for row in rows], connection)


def update(
    model: type[Model], names: tuple[str, ...], guards: tuple[str, ...], rows: Sequence[tuple[Model, tuple[Any, ...]]]
) -> None:
    connection, fields = connections[DEFAULT_DB_ALIAS], _fields(model, names)
    values = [[*_values(row, fields, connection), row.pk, *expected] for row, expected in rows]
    if (changed := _execute(_update_statement(model, names, guards), values, connection)) != len(rows):
        raise LostRace(f"{len(rows) - changed} of {len(rows)} {model.__name__} rows had changed.")


def _execute(statement: str, rows: list[list[Any]], connection: Any) -> int:
    with connection.cursor() as cursor:
        if len(rows) == 1:  # which spares psycopg its pipeline
            cursor.execute(statement, rows[0])
        else:
            cursor.executemany(statement, rows)
        return int(cursor.rowcount)


def lock_names(names: Iterable[str]) -> None:
    """Hold each name until the transaction ends: a lock for rows that may not exist yet."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":  # it has one writer at a time
        return
    keys = sorted({int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True) for name in names})
    if keys:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(key) FROM unnest(%s::bigint[]) AS key", [keys])
