"""Looking through a long table for rows that no index finds, newest first, at a cost that doesn't grow with it."""

import time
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


def walk(rows: QuerySet[Any, Any], key: str, *, before: str, most: int, stride: int | None, patience: float) -> Found:
    """`rows` are an id and whether it matches, in falling order of `key`. A `stride` of None says that all do.

    After `patience` seconds it takes no further stride.
    """
    ids: dict[str, None] = {}
    deadline, step = time.monotonic() + patience, stride or most + 1
    while True:
        passed = list((rows.filter(**{f"{key}__lt": before}) if before else rows)[:step])
        ids |= {pk: None for pk, is_hit in passed if is_hit}
        if len(ids) > most:
            page = list(ids)[:most]
            return Found(page, page[-1])
        if len(passed) < step:
            return Found(list(ids))
        before = passed[-1][0]
        if time.monotonic() >= deadline:
            return Found(list(ids), before, made_at(before) if stride else None)


def as_column(tests: list[Q]) -> Any:
    """1 where all hold. No planner can take this to an index, or walk past a limit in search of a match."""
    return Case(When(Q(*tests), then=1), default=0, output_field=IntegerField()) if tests else Value(1)
