"""The admin's view of the trail."""

import time
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from typing import NamedTuple

from asgiref.sync import sync_to_async
from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from core.accounts.models import Agent, Role, User
from core.accounts.roles import visitor
from core.audit import exports, reading, sealing
from core.audit.filters import Filters
from core.audit.models import Event
from core.audit.trail import record
from core.errors import Invalid
from core.writes import writing

PAGE_SIZE = 50
STRIDE = 100_000  # ids in one query
PATIENCE = 0.25  # seconds, after which a search takes no further stride


class PageFilters(Filters):
    # Paging by id costs the same on the millionth event as on the first, and holds still while events arrive.
    before = forms.IntegerField(required=False)


class Found(NamedTuple):
    events: list[Event]
    before: int | None = None  # where to go on from, if there may be more
    searched_to: datetime | None = None  # set if it stopped with the page not yet full


def _find(filters: PageFilters) -> Found:
    """Only the subject has an index, as every action would pay for another. So a search says how far it got."""
    chosen, given, events = filters.events().order_by("-pk"), filters.cleaned_data, list[Event]()
    before, deadline = reading.newest_id() + 1, time.monotonic() + PATIENCE
    before = min(before, given["before"] or before)
    while True:
        floor = 0 if given["subject"] else before - STRIDE
        events += chosen.filter(pk__gte=floor, pk__lt=before)[: PAGE_SIZE + 1 - len(events)]
        if len(events) > PAGE_SIZE:
            return Found(events[:PAGE_SIZE], events[PAGE_SIZE - 1].pk)
        if (before := floor) <= 1:
            return Found(events)
        if time.monotonic() >= deadline:
            return Found(events, before, Event.objects.filter(pk__gte=before).earliest("pk").at)


def trail(request: HttpRequest) -> HttpResponse:
    visitor(request, Role.ADMIN)
    filters = PageFilters(request.GET)
    found, due_at = _find(filters), sealing.due_at()
    shown = found.events
    names = _names(shown)
    context = {
        "filters": filters,
        "rows": [(event, names.get(event.subject, event.subject), _details(event)) for event in shown],
        "found": found,
        "seal": sealing.newest(),
        "overdue_since": due_at if due_at and (timezone.now() - due_at).total_seconds() > 60 else None,
    }
    return render(request, "audit/trail.html", context)


def _details(event: Event) -> list[tuple[str, object]]:
    return [
        (name, ", ".join(map(str, value)) or "none" if isinstance(value, list) else value)
        for name, value in event.data.items()
    ]


def _names(events: list[Event]) -> dict[str, str]:
    def ids(kind: str) -> list[str]:
        parts = (event.subject.partition(":") for event in events)
        return [number for prefix, _, number in parts if prefix == kind and number.isdecimal()]

    holders: list[User | Agent] = [*User.objects.filter(pk__in=ids("user")), *Agent.objects.filter(pk__in=ids("agent"))]
    return {holder.ref: holder.name for holder in holders}


def export(request: HttpRequest) -> StreamingHttpResponse:
    admin, name = visitor(request, Role.ADMIN), request.GET.get("format", "jsonl")
    if name not in exports.FORMATS:
        raise Invalid(f"The format must be {' or '.join(exports.FORMATS)}.")
    chosen, events = exports.FORMATS[name], Filters(request.GET).events()
    with writing():
        record("audit.exported", "audit", actor=admin, format=name)
    headers = {"Content-Disposition": f'attachment; filename="lastcall-audit-{timezone.now():%Y-%m-%d}.{name}"'}
    return StreamingHttpResponse(_piecemeal(chosen.export(events)), chosen.content_type, headers=headers)


async def _piecemeal(pages: Iterator[str]) -> AsyncIterator[str]:
    # Under ASGI, Django would read an ordinary iterator whole before sending any of it.
    while (page := await sync_to_async(lambda: next(pages, None))()) is not None:
        yield page
