from datetime import timedelta
from operator import attrgetter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import access
from approvals.overview import figures
from approvals.pages import queue
from core.accounts.roles import visitor


def overview(request: HttpRequest) -> HttpResponse:
    user, votes = visitor(request), figures.latest_votes()
    context = figures.backlog(queue.waiting(user), access.tasks(user)) | {
        "decisions": len(votes),
        "since": votes[-1].at if votes else None,
        "usual_time": _roughly(figures.usual_time(votes)),
        "times": figures.times(votes),
        "by_tool": figures.rejection_rates(votes, attrgetter("tool")),
        "by_agent": figures.rejection_rates(votes, attrgetter("agent")),
        "always_approved": figures.always_approved(votes),
        "doubts": figures.doubts(),
        "latest_doubts": figures.LATEST_DOUBTS,
        "always_from": figures.ALWAYS_FROM,
    }
    return render(request, "overview/overview.html", context)


def _roughly(length: timedelta | None) -> str:
    if length is None:
        return ""
    seconds = length.total_seconds()
    unit, size = next((pair for pair in (("h", 3600), ("min", 60)) if seconds >= 2 * pair[1]), ("s", 1))
    return f"{seconds / size:.0f} {unit}"
