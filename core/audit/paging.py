"""One page of the trail, newest first, in a fixed number of queries however long it is.

Only the subject has an index, as every action would pay for another. So a search reads a stretch of ids, and says how
far back it got.
"""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django import forms

from core.audit import reading
from core.audit.filters import Filters
from core.audit.models import Event

PAGE_SIZE = 50
REACH = 400_000  # ids that one search reads
SAMPLES = 100  # in each of two rounds, which place a day among the ids to one part in 10,000
MARGIN = 10_000  # ids read beyond that place: slow transactions and other hosts' clocks write out of order


class PageFilters(Filters):
    # Paging by id costs the same on the millionth event as on the first, and holds still while events arrive.
    before = forms.IntegerField(required=False)


class Found(NamedTuple):
    events: list[Event]
    before: int | None = None  # where to go on from, if there may be more
    searched_to: datetime | None = None  # set if it stopped with the page not yet full


def find(filters: PageFilters) -> Found:
    first, before = 0, reading.newest_id() + 1
    if is_searched := not filters.cleaned_data["subject"]:
        first, before = _ids_of_days(filters.since_at, filters.until_at, before)
    before = min(before, filters.cleaned_data["before"] or before)
    floor = max(first, before - REACH) if is_searched else first
    events = list(filters.events().filter(pk__gte=floor, pk__lt=before).order_by("-pk")[: PAGE_SIZE + 1])
    if len(events) > PAGE_SIZE:
        return Found(events[:PAGE_SIZE], events[PAGE_SIZE - 1].pk)
    if unread := Event.objects.filter(pk__gte=first, pk__lt=floor).order_by("pk").last():
        return Found(events, floor, unread.at)
    return Found(events)


def _ids_of_days(since: datetime | None, until: datetime | None, end: int) -> tuple[int, int]:
    """Ids that enclose the events of these days."""
    return (
        _skip(0, end, lambda at: at < since) - MARGIN if since else 0,
        _skip(end, 0, lambda at: at > until) + MARGIN if until else end,
    )


def _skip(start: int, stop: int, is_outside: Callable[[datetime], bool]) -> int:
    """How far one can go from one id toward another, either way, while sampled events fall outside the days."""
    for _ in range(2):
        marks = range(start, stop, int((stop - start) / SAMPLES) or (1 if stop > start else -1))
        times = dict(Event.objects.filter(pk__in=marks).values_list("pk", "at"))
        for mark in filter(times.__contains__, marks):
            if not is_outside(times[mark]):
                stop = mark
                break
            start = mark
    return start
