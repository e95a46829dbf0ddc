"""A tool's health: a panel for its page."""

from collections.abc import Sequence
from datetime import UTC, timedelta
from itertools import groupby, islice
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from approvals.health import drops, results
from approvals.health.results import Result
from approvals.models import Drop, Violation
from catalog.models import Version, spec_of
from core.accounts import names
from core.accounts.roles import visitor
from core.errors import NotFound
from reconciliation import tightness

MOST_RESULTS = 5000
MOST_BARS = 10
MOST_VERSIONS = 6


def panel(request: HttpRequest, name: str) -> HttpResponse:
    """Of the newest version, or of `?version=NUMBER`."""
    visitor(request)
    names.ensure_valid(name)
    versions = Version.objects.filter(tool__name=name).order_by("-number").values_list("number", "pk")
    ids = {str(number): pk for number, pk in versions}
    if (number := request.GET.get("version") or next(iter(ids), "")) not in ids:
        raise NotFound("There is no such version of a tool.")
    tool = spec_of(ids[number])
    charts = [
        _chart(clause, target, tool.health.over, results.latest(ids[number], clause, MOST_RESULTS))
        for clause, target in results.targets(tool).items()
    ]
    context = {
        "name": name,
        "number": number,
        "numbers": list(ids)[:MOST_VERSIONS],
        "charts": charts,
        "drops": Drop.objects.filter(tool=name, ended_at=None).select_related("version").order_by("pk"),
        "asks": spec_of(next(iter(ids.values()))).health.when_below == "ask",
        "held": drops.HELD,
        "tight": tightness.suspects(name),
        "has_violations": Violation.objects.filter(tool=name).exists(),
    }
    return render(request, "contracts/health.html", context)


def _chart(clause: str, target: float | None, over: int, found: Sequence[Result]) -> dict[str, Any]:
    is_brief = bool(found) and found[0].at - found[-1].at < timedelta(hours=MOST_BARS)
    period = "%d %b, %H:00" if is_brief else "%d %b"
    periods = groupby(found, key=lambda result: result.at.astimezone(UTC).strftime(period))
    bars = [_bar(label, list(alike), target) for label, alike in islice(periods, MOST_BARS)]
    return {
        "clause": clause,
        "target": target and results.percent(target),
        "latest": _bar("", found[:over], target) if found else None,
        "bars": bars[::-1],
    }


def _bar(label: str, found: Sequence[Result], target: float | None) -> dict[str, Any]:
    passed = len(found) - results.failures(found)
    is_below = target is not None and results.is_below(found, target, len(found))
    return {
        "label": label,
        "value": f"{passed:,} of {len(found):,}",
        "percent": 100 * passed // len(found),
        "tone": "bad" if is_below else "good" if target else "info",
    }


@require_POST
def lift(request: HttpRequest, drop_id: str) -> HttpResponse:
    drop = drops.lift(drop_id, by=visitor(request))
    messages.success(request, f"Lifted. The health of {drop.tool} is counted afresh from now.")
    return redirect("tool", drop.tool)
