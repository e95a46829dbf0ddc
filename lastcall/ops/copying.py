"""A whole database as plain records, which either store can give and take.

The records name the migrations that shaped them. So they are loaded into those same tables, whichever release does
it, and migrated from there.
"""

from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, Field, Model, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from core.audit.models import Event
from core.errors import Conflict, Invalid
from core.fields import ExactJSON

AT_ONCE, FILES_AT_ONCE = 100, 4  # rows
IN_USE = "The database to be filled is in use, and is never overwritten. Use a new, empty one."
WITHOUT_TABLES = {"django_rq"}  # and installed only in production mode


class Start(msgspec.Struct, tag=True):
    taken_at: datetime
    migrations: list[tuple[str, str]]


class Rows(msgspec.Struct, tag=True):
    model: str
    columns: list[str]
    rows: list[Any]


class End(msgspec.Struct, tag=True):
    rows: int


Record = Start | Rows | End


def dump(source: BaseDatabaseWrapper, *, without: Collection[str] = ()) -> Generator[Record]:
    """As it all stood at one moment. Nobody who is writing has to wait."""
    with _snapshot(source):
        loader, count = MigrationLoader(source), 0
        applied = sorted(key for key in loader.applied_migrations if key[0] not in WITHOUT_TABLES)
        yield Start(timezone.now(), applied)
        for label, model in _models(loader, applied).items():
            if label in without:
                continue
            fields = model._meta.concrete_fields
            # Exact JSON travels as the text that is stored, which is what seals and digests were made from.
            wanted = [Cast(one.attname, TextField()) if isinstance(one, ExactJSON) else one.attname for one in fields]
            size = FILES_AT_ONCE if any(isinstance(one, BinaryField) for one in fields) else AT_ONCE
            rows = model._base_manager.using(source.alias).order_by("pk").values_list(*wanted).iterator(size)
            while some := list(islice(rows, size)):
                count += len(some)
                yield Rows(label, [one.attname for one in fields], some)
        yield End(count)


@contextmanager
def _snapshot(source: BaseDatabaseWrapper) -> Iterator[None]:
    # Not `atomic`, which on SQLite takes the one lock for writing.
    with source.cursor() as cursor:
        if source.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _models(loader: MigrationLoader, applied: list[tuple[str, str]]) -> dict[str, type[Model]]:
    if unknown := [key for key in applied if key not in loader.graph.nodes]:
        raise Invalid(f"This data is from a later release, which has {'.'.join(unknown[0])}. Upgrade first.")
    every = loader.project_state(applied).apps.get_models(include_auto_created=True)
    return {model._meta.label: model for model in every if model._meta.managed and not model._meta.proxy}


def is_in_use() -> bool:
    return Event._meta.db_table in connection.introspection.table_names() and Event.objects.exists()


@contextmanager
def loaded(start: Start, records: Iterator[Record]) -> Iterator[int]:
    """Fill an unused database and bring it up to date, in a transaction that the caller can add to. Gives the count."""
    _make_room(start)
    # SQLite can't alter tables with its foreign keys on, or turn them off inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        count = _load(start, records)
        call_command("migrate", verbosity=0, skip_checks=True)
        yield count


def _make_room(start: Start) -> None:
    """Make the tables that the records came from."""
    executor = MigrationExecutor(connection)
    _models(executor.loader, start.migrations)
    if is_in_use():
        raise Conflict(IN_USE)
    graph, applied = executor.loader.graph, set(start.migrations)
    later = {key for key in graph.nodes if key not in applied and key[0] not in WITHOUT_TABLES}
    if later & executor.loader.applied_migrations.keys():
        raise Conflict("The data is from an earlier release, so it needs a database in which no command has been run.")
    plan = executor.migration_plan(graph.leaf_nodes())
    executor.migrate([], [(step, False) for step, _ in plan if (step.app_label, step.name) in applied])


def _load(start: Start, records: Iterator[Record]) -> int:
    models, count = _models(MigrationLoader(connection), start.migrations), 0
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        for model in models.values():
            if model._base_manager.exists():  # what migrating put there, such as content types
                cursor.execute(f'DELETE FROM "{model._meta.db_table}"')
        record: Record | None = None
        for record in records:
            if isinstance(record, Rows):
                _insert(models[record.model], record, cursor)
                count += len(record.rows)
        if record != End(count):
            raise Invalid("The backup is incomplete. Nothing was restored.")
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    return count


def _insert(model: type[Model], record: Rows, cursor: Any) -> None:
    by_name = {one.attname: one for one in model._meta.concrete_fields}
    fields = [by_name[name] for name in record.columns]
    columns, places = ", ".join(f'"{one.column}"' for one in fields), ", ".join(["%s"] * len(fields))
    rows = [list(map(_stored, fields, row)) for row in record.rows]
    cursor.executemany(f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({places})', rows)


def _stored(field: "Field[Any, Any]", value: Any) -> Any:
    if value is None or isinstance(field, ExactJSON):
        return value
    return field.get_db_prep_save(field.to_python(value), connection)
