"""Panels for the catalog's pages: what a draft would do to real calls, and who still pins an earlier version."""

from collections import defaultdict
from datetime import timedelta

from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from approvals.evolution import replays
from approvals.models import Action
from catalog.changes import drafts, reviews
from catalog.models import OldMajor
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.fields import first_id

RECENT = timedelta(days=30)


def replay(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request, Role.MAINTAINER)
    found = drafts.find(name)
    current, drafted = found.tool.current, reviews.drafted_spec(found.draft) if found.draft else None
    result = replays.replay(current.spec, drafted) if current and drafted else None
    shown = result.differences[: replays.MOST_SHOWN] if result else []
    more = len(result.differences) - len(shown) if result else 0
    return render(request, "evolution/replay.html", {"replay": result, "shown": shown, "more": more})


def majors(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    tool = drafts.find(name).tool
    calls = Action.objects.filter(tool=name, pk__gte=first_id("act", timezone.now() - RECENT), held_to__isnull=False)
    users = defaultdict(list)
    rows = OldMajor.objects.filter(version__tool=tool).select_related("version").order_by("-version__major")
    calls = calls if rows else calls.none()  # a busy tool has a great many, and most tools have no earlier version
    for use in calls.values("version__major", "agent__name").annotate(calls=Count("pk"), last=Max("created_at")):
        users[use["version__major"]].append(use)
    listed = [(row, sorted(users[row.version.major], key=lambda use: -use["calls"])) for row in rows]
    return render(request, "evolution/majors.html", {"tool": tool, "majors": listed, "days": RECENT.days})
