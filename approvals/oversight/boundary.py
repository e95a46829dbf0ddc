"""The boundary map: what the catalog, or one agent, can do to the world."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import pauses
from catalog import boundary as reading
from catalog import offered
from catalog.boundary import Stance
from catalog.contracts import trials
from catalog.listings import Listing
from catalog.models import Service, Tool
from catalog.spec.tools import Undo
from core.accounts import agents
from core.accounts.models import Agent
from core.accounts.roles import visitor

PAGE_SIZE = 100


@dataclass(frozen=True)
class Zone:
    undo: Undo
    title: str
    meaning: str
    icon: str
    tone: str


# The worst comes first.
ZONES = (
    Zone(Undo.IRREVERSIBLE, "Can't be taken back", "Once sent, it stands.", "alert", "bad"),
    Zone(Undo.COMPENSABLE, "Can only be compensated", "The world sees it, and then its correction.", "half", "warn"),
    Zone(Undo.REVERSIBLE, "Can be undone", "The earlier state is restored.", "undo", "good"),
    Zone(Undo.READ_ONLY, "Only reads", "It changes nothing.", "eye", "plain"),
)
ORDER: dict[str, int] = {zone.undo: index for index, zone in enumerate(ZONES)}


def boundary(request: HttpRequest) -> HttpResponse:
    user = visitor(request)
    agent = agents.named(name) if (name := request.GET.get("agent")) else None
    show = request.GET.get("show", "")
    tools = offered.to(agent or user).tools
    stances = reading.stances([listing.version_id for listing in tools])
    rows = sorted(((listing, stances[listing.version_id]) for listing in tools), key=lambda row: ORDER[row[1].undo])
    counts = Counter(stance.undo for _, stance in rows)
    doubtful = [row for row in rows if row[1].needs_a_person != "never"]
    chosen = doubtful if show == "person" else [row for row in rows if show not in ORDER or row[1].undo == show]
    page = Paginator(chosen, PAGE_SIZE).get_page(request.GET.get("page"))
    services, paused = dict(Service.objects.values_list("pk", "name")), set(pauses.in_force())
    rehearsed = trials.rehearsals([listing.name for listing, _ in page])

    def described(listing: Listing, stance: Stance) -> dict[str, object]:
        service = services[listing.service_id]
        is_paused = bool({("tool", listing.name), ("service", service)} & paused)
        about = {"stance": stance, "is_paused": is_paused, "trial": rehearsed.get(listing.name)}
        return {"name": listing.name, "service": service, **about}

    zones = [{"zone": zone, "count": counts[zone.undo]} for zone in reversed(ZONES)]
    context = {
        "agent": agent,
        "agents": Agent.objects.filter(is_active=True).order_by("name").values_list("name", flat=True),
        "show": show,
        "sides": (zones[:2], zones[2:]),
        "total": len(rows),
        "doubtful": len(doubtful),
        "unpublished": Tool.objects.filter(current=None, draft__isnull=False).count(),
        "page": page,
        "sections": [
            (ZONES[ORDER[undo]], [described(*row) for row in members])
            for undo, members in groupby(page, key=lambda row: row[1].undo)
        ],
    }
    return render(request, "oversight/boundary.html", context)
