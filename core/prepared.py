"""Querysets that are compiled once.

Building a queryset's SQL costs ten times what running it does. The hot path's reads are still written with the ORM,
but `@prepared` calls each function a single time, with placeholders for its arguments, and keeps the statement.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import ModelIterable

from core import exactjson, sql

P = ParamSpec("P")
R = TypeVar("R")

LIMIT = 987_654_321  # stands for the `limit` argument, since a slice takes no placeholder


class _Placeholder(Expression):
    def __init__(self, index: int, example: Any) -> None:
        super().__init__(output_field=Field())
        self.index, self.is_many = index, isinstance(example, Collection) and not isinstance(example, str)
        self.of_text = self.is_many and isinstance(next(iter(example)), str)
        self.convert: Callable[[Any], Any] = lambda given: given
        if self.is_many:
            self.convert = (lambda given: exactjson.dumps(list(given))) if connection.vendor == "sqlite" else sql.array
        elif isinstance(example, datetime):
            self.convert = connection.ops.adapt_datetimefield_value

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        if not self.is_many:
            return "%s", (self,)
        # One parameter for a list of any length, so that the database too prepares the statement once.
        if connection.vendor == "sqlite":
            return "(SELECT value FROM json_each(%s))", (self,)
        # Inside a subquery its length is hidden from the planner, which would otherwise plan afresh for each.
        kind = "text[]" if self.of_text else "bigint[]"
        return f"(ANY (SELECT %s::{kind})::{kind})", (self,)


@dataclass(frozen=True)
class _Statement:
    sql: str
    params: tuple[Any, ...]
    converters: list[tuple[int, Callable[..., Any], Any]]
    connection: Any  # only for the converters, which ask it for its time zone
    model: type[Model] | None
    names: list[str]

    def rows(self, arguments: tuple[Any, ...], limit: int | None) -> Iterator[Any]:
        params = [p.convert(arguments[p.index]) if type(p) is _Placeholder else p for p in self.params]
        rows = sql.ask(self.sql, params if limit is None else [*params, limit])
        return map(self._made_from, rows) if self.model or self.converters else rows

    def _made_from(self, stored: tuple[Any, ...]) -> Any:
        row = list(stored)
        for position, convert, column in self.converters:
            if row[position] is not None:
                row[position] = convert(row[position], column, self.connection)
        if self.model is None:
            return tuple(row)
        instance = self.model.__new__(self.model)
        instance.__dict__ = dict(zip(self.names, row, strict=True))
        state = instance._state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        return instance


def _compile(rows: QuerySet[Any, Any]) -> _Statement:
    compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    text, params = compiler.as_sql()
    by_position = compiler.get_converters([column for column, _, _ in compiler.select])
    converters = [(position, each, column) for position, (chain, column) in by_position.items() for each in chain]
    model = rows.model if rows._iterable_class is ModelIterable else None
    names = [alias or column.target.attname for column, _, alias in compiler.select] if model else []
    text = text.replace(f"LIMIT {LIMIT}", "LIMIT (SELECT CAST(%s AS bigint))").replace(" IN (ANY ", " = ANY(")
    return _Statement(text, params, converters, compiler.connection, model, names)


class Prepared(Generic[P, R]):
    def __init__(self, build: Callable[P, QuerySet[Any, R]]) -> None:
        self._build: Callable[..., QuerySet[Any, R]] = build
        self._statement: _Statement | None = None

    def __call__(self, *arguments: P.args, **sliced: P.kwargs) -> list[R]:
        return list(self.later(*arguments, **sliced))

    def later(self, *arguments: P.args, **sliced: P.kwargs) -> Iterator[R]:
        """The same rows. Reads that are all asked for before any is looked at share one trip to the database."""
        for given in arguments:
            if not (given or isinstance(given, int | str)):
                return iter(())
        if self._statement is None:
            placeholders = [_Placeholder(index, given) for index, given in enumerate(arguments)]
            self._statement = _compile(self._build(*placeholders, **dict.fromkeys(sliced, LIMIT)))
        return self._statement.rows(arguments, sliced.get("limit"))  # type: ignore[arg-type]


def prepared(build: Callable[P, QuerySet[Any, R]]) -> Prepared[P, R]:
    """For a function that only passes its positional arguments to filters, and slices by a keyword `limit`.

    It gives whole rows, without `select_related`, or tuples. An empty collection gives no rows.
    """
    return Prepared(build)
