"""The admin's view of the trail."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from core.accounts.models import Agent, Role, User
from core.accounts.roles import visitor
from core.audit import exports, paging, sealing
from core.audit.filters import Filters
from core.audit.models import Event
from core.audit.trail import record
from core.errors import Invalid
from core.writes import writing


def trail(request: HttpRequest) -> HttpResponse:
    visitor(request, Role.ADMIN)
    filters = paging.PageFilters(request.GET)
    found, due_at = paging.find(filters), sealing.due_at()
    names = _names(found.events)
    context = {
        "filters": filters,
        "rows": [(event, _about(event, names), _details(event)) for event in found.events],
        "found": found,
        "seal": sealing.newest(),
        "overdue_since": due_at if due_at and (timezone.now() - due_at).total_seconds() > 60 else None,
    }
    return render(request, "audit/trail.html", context)


def _about(event: Event, names: dict[str, str]) -> str:
    """People and agents are looked up. What belongs to a layer above is named by its event."""
    return str(names.get(event.subject) or event.data.get("name") or event.subject)


def _details(event: Event) -> list[tuple[str, object]]:
    return [
        (name, ", ".join(map(str, value)) or "none" if isinstance(value, list) else value)
        for name, value in event.data.items()
        if name != "name" and value is not None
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
