"""Who has claimed the open request or card, whether its agent is waiting, and the button that claims or releases it."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from approvals import access
from approvals.decisions import claims
from approvals.models import Action
from approvals.pages import queue
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Invalid

MOST_CLAIMED = 1000  # of one run


@dataclass(frozen=True)
class Attention:
    subject: str
    is_awaited: bool
    holder: User | None
    until: datetime | None


def of(user: User, subject: str, awaited: set[str]) -> Attention | None:
    """`subject` is the id of an action or of a run. None if nothing of it waits for a reviewer."""
    runs = dict(_requests(user, subject).values_list("pk", "run"))
    if not runs:
        return None
    # A colleague's claim on any part of a card matters more than one's own.
    held = min(claims.on(runs.keys()).values(), key=lambda one: (one.reviewer == user, one.pk), default=None)
    is_awaited = not awaited.isdisjoint([*runs, *runs.values()])
    return Attention(subject, is_awaited, held.reviewer if held else None, held.until if held else None)


@require_POST
def claim(request: HttpRequest, subject: str) -> HttpResponse:
    user, choice = access.reviewer(visitor(request)), request.POST.get("do")
    if choice not in ("claim", "take_over", "release"):
        raise Invalid("Choose whether to claim it or release it.")
    ids = list(_requests(user, subject).values_list("pk", flat=True))
    if choice == "release":
        claims.release(ids, by=user)
    else:
        claims.claim(ids, by=user, take_over=choice == "take_over")
    back = request.POST.get("back", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)
    return redirect(back if is_ours else reverse("inbox"))


def _requests(user: User, subject: str) -> QuerySet[Action]:
    named = Q(run=subject) if subject.startswith("run_") else Q(pk=subject)
    return queue.waiting(user).filter(named).order_by("pk")[:MOST_CLAIMED]
