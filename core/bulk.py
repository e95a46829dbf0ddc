"""Inserting and updating many rows of a table at once, in SQL that is built a single time.

SQLite runs a statement once for each row, which costs it little. PostgreSQL is handed all the rows as one JSON value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cache
from typing import Any

import msgspec
from django.db import connection
from django.db.models import BinaryField, DateTimeField, DurationField, Field, Model
from django.utils.duration import duration_microseconds

from core import exactjson, sql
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

_encode = msgspec.json.Encoder(enc_hook=str.__str__).encode


@dataclass(frozen=True, slots=True)
class _Statement:
    sql: str
    record: type | None  # what PostgreSQL gets for each row
    attributes: list[str]
    converters: list[tuple[int, Callable[[Any], Any]]]

    def values(self, row: Model) -> list[Any]:
        values = list(map(row.__dict__.__getitem__, self.attributes))
        for position, convert in self.converters:
            if values[position] is not None:
                values[position] = convert(values[position])
        return values

    def run(self, rows: list[list[Any]]) -> None:
        if self.record:
            sql.change(self.sql, [_encode([self.record(*row) for row in rows]).decode()], len(rows))
        else:
            sql.change_each(self.sql, rows)


def insert(model: type[Model], rows: Sequence[Model]) -> None:
    statement = _insert(model)
    statement.run([statement.values(row) for row in rows])


def update(
    model: type[Model], names: tuple[str, ...], guards: tuple[str, ...], rows: Sequence[tuple[Model, tuple[Any, ...]]]
) -> None:
    """Store the fields in `names`. Each row comes with what its `guards` must still hold."""
    statement = _update(model, names, guards)
    values = [[*statement.values(row), row.pk, *expected] for row, expected in rows]
    # One statement changes a row only once, and two copies of a row are two changes.
    for group in [values] if len({row[len(names)] for row in values}) == len(values) else [[one] for one in values]:
        statement.run(group)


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


def _statement(template: str, fields: list["Field[Any, Any]"], guards: list["Field[Any, Any]"]) -> _Statement:
    """In `template`, `{0}` and so on are the values of the fields and then of the guards, which come from `{rows}`."""
    given = [*fields, *guards]
    if connection.vendor == "sqlite":
        record, table, text = None, FOR_SQLITE, template.format(*["%s"] * len(given), rows="")
    else:
        keys, table = [f"v{index}" for index in range(len(given))], FOR_POSTGRESQL
        record = msgspec.defstruct("Record", [(key, object, None) for key in keys], omit_defaults=True, gc=False)
        typed = ", ".join(f"{key} {field.rel_db_type(connection)}" for key, field in zip(keys, given, strict=True))
        text = template.format(*keys, rows=f"FROM json_to_recordset(%s) AS given({typed})")
    converters = [(index, table[type(field)]) for index, field in enumerate(fields) if type(field) in table]
    return _Statement(text, record, [field.attname for field in fields], converters)
