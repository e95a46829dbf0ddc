"""Reading many events, as plain tuples and a page at a time, so that memory stays flat and no transaction is held."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from django.db.models import Max, QuerySet, TextField
from django.db.models.functions import Cast

from core.audit.models import Event
from core.prepared import prepared

COLUMNS = ("id", "at", "actor", "actor_name", "kind", "subject", "data")
PAGE = 2000

Row = tuple[int, datetime, str, str, str, str, str]  # `data` is the JSON text as it is stored


def newest_id() -> int:
    return int(Event.objects.aggregate(id=Max("pk"))["id"] or 0)


def pages(events: QuerySet[Event] | None = None, *, after: int = 0, through: int) -> Iterator[list[Row]]:
    """`events` must have no lower bound on the id: given two, SQLite may scan from the earlier for every page."""
    read = _page_of_all if events is None else partial(_page, events)
    while page := list(read(after, through, limit=PAGE)):
        yield page
        after = page[-1][0] if len(page) == PAGE else through


def _page(events: QuerySet[Event], after: int, through: int, *, limit: int) -> QuerySet[Event, Row]:
    rows = events.filter(pk__gt=after, pk__lte=through).order_by("pk")
    return rows.values_list(*COLUMNS[:-1], Cast("data", TextField()))[:limit]


@prepared
def _page_of_all(after: int, through: int, *, limit: int) -> QuerySet[Event, Row]:
    return _page(Event.objects.all(), after, through, limit=limit)
