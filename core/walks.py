"""Looking through a long table for rows that no index finds, newest first, at a cost that doesn't grow with it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Case, IntegerField, Q, QuerySet, Value, When

from core.fields import made_at


@dataclass(frozen=True)
class Found:
    ids: list[str]
    before: str = ""  # where to go on from, if there may be more
    searched_to: datetime | None = None  # set if it stopped with the page not yet full


def walk(rows: QuerySet[Any, Any], key: str, tests: list[Q], *, before: str, most: int, reach: int) -> Found:
    """The highest values of `key` below `before` whose rows pass the tests. At most `reach` rows are tested."""
    keys = rows.order_by(f"-{key}").values_list(key, flat=True)
    if before:
        keys = keys.filter(**{f"{key}__lt": before})
    last = keys[reach - 1 : reach].first() if tests else None
    if last:
        keys = keys.filter(**{f"{key}__gte": last})
    if tests:
        keys = keys.alias(passes=as_column(tests)).filter(passes=1)
    ids = list((keys if key == "pk" else keys.distinct())[: most + 1])
    if len(ids) > most:
        return Found(ids[:most], ids[most - 1])
    return Found(ids, last, made_at(last)) if last else Found(ids)


def as_column(tests: list[Q]) -> Any:
    """1 where all hold. A planner can't see inside, so it keeps to the index that is being walked."""
    return Case(When(Q(*tests), then=1), default=0, output_field=IntegerField()) if tests else Value(1)
