"""Querysets that are compiled once.

Building a queryset's SQL costs ten times what running it does. The hot path's reads are still written with the ORM,
but `@prepared` calls each function a single time, with placeholders for its arguments, and keeps the statement.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import ModelIterable

from core import exactjson
from core.sql import array, kept_cursor

P = ParamSpec("P")
R = TypeVar("R")

LIMIT = 987_654_321  # stands for the `limit` argument, since a slice takes no placeholder


class _Placeholder(Expression):
    def __init__(self, index: int, example: Any) -> None:
        super().__init__(output_field=Field())
        self.index, self.is_many = index, isinstance(example, Collection) and not isinstance(example, str)
        self.of_text = self.is_many and isinstance(next(iter(example)), str)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        if not self.is_many:
            return "%s", (self,)
        # One parameter for a list of any length, so that the database too prepares the statement once.
        if connection.vendor == "sqlite":
            return "(SELECT value FROM json_each(%s))", (self,)
        # Inside a subquery its length is hidden from the planner, which would otherwise plan afresh for each.
        kind = "text[]" if self.of_text else "bigint[]"
        return f"(ANY (SELECT %s::{kind})::{kind})", (self,)

    def value(self, given: Any, connection: Any) -> Any:
        if self.is_many:
            return exactjson.dumps(list(given)) if connection.vendor == "sqlite" else array(given)
        return connection.ops.adapt_datetimefield_value(given) if isinstance(given, datetime) else given


@dataclass(frozen=True)
class _Statement:
    sql: str
    params: tuple[Any, ...]
    converters: list[tuple[int, tuple[list[Callable[..., Any]], Any]]]
    model: type[Model] | None
    names: list[str]

    def rows(self, arguments: tuple[Any, ...], limit: int | None, connection: Any) -> list[Any]:
        params = [p.value(arguments[p.index], connection) if type(p) is _Placeholder else p for p in self.params]
        cursor = kept_cursor(self.sql)
        cursor.execute(self.sql, params if limit is None else [*params, limit])
        return [self._made_from(list(row), connection) for row in cursor.fetchall()]

    def _made_from(self, row: list[Any], connection: Any) -> Any:
        for position, (converters, column) in self.converters:
            if row[position] is not None:
                for convert in converters:
                    row[position] = convert(row[position], column, connection)
        if self.model is None:
            return tuple(row)
        instance = self.model.__new__(self.model)
        instance.__dict__.update(zip(self.names, row, strict=True), _state=ModelState())
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
        return instance


def _compile(rows: QuerySet[Any, Any]) -> _Statement:
    compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    sql, params = compiler.as_sql()
    converters = compiler.get_converters([column for column, _, _ in compiler.select])
    model = rows.model if rows._iterable_class is ModelIterable else None
    names = [alias or column.target.attname for column, _, alias in compiler.select] if model else []
    sql = sql.replace(f"LIMIT {LIMIT}", "LIMIT %s").replace(" IN (ANY ", " = ANY(")
    return _Statement(sql, params, list(converters.items()), model, names)


def prepared(build: Callable[P, QuerySet[Any, R]]) -> Callable[P, list[R]]:
    """For a function that only passes its positional arguments to filters, and slices by a keyword `limit`.

    It gives whole rows, without `select_related`, or tuples. An empty collection gives no rows.
    """
    statement: _Statement | None = None

    @wraps(build)
    def run(*arguments: Any, limit: int | None = None) -> list[R]:
        nonlocal statement
        if not all(given or isinstance(given, int | str) for given in arguments):
            return []
        if statement is None:
            placeholders = [_Placeholder(index, given) for index, given in enumerate(arguments)]
            sliced = {} if limit is None else {"limit": LIMIT}
            statement = _compile(build(*placeholders, **sliced))  # type: ignore[arg-type]
        return statement.rows(arguments, limit, connections[DEFAULT_DB_ALIAS])

    return run  # type: ignore[return-value]
