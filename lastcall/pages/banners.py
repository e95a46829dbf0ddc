"""What everyone must know, at the top of every page."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from approvals import pauses
from approvals.models import Pause
from approvals.notices import setup
from approvals.standing import granting
from core.accounts.models import User
from core.wording import counted
from lastcall.ops import health

MOST_NAMED = 3


def banners(request: HttpRequest) -> dict[str, Any]:
    """A context processor. Each banner is its text, an address and the link's words."""
    return {"banners": lambda: [*_of_workers(), *_of_pauses(), *_of_standing(request), *_of_notices(request)]}


def _of_workers() -> Iterator[tuple[str, str, str]]:
    if not health.workers():
        yield "No worker is running, so nothing is being sent. An operator needs to start “lastcall worker”.", "", ""


def _of_standing(request: HttpRequest) -> Iterator[tuple[str, str, str]]:
    if isinstance(request.user, User) and (count := granting.to_renew(request.user)):
        yield f"You have {counted(count, 'standing approval')} to renew or revoke.", reverse("standing"), "See why"


def _of_pauses() -> Iterator[tuple[str, str, str]]:
    if subjects := sorted(Pause(scope=scope, name=name).subject for scope, name in pauses.in_force()):
        more = f", and {len(subjects) - MOST_NAMED} more" if len(subjects) > MOST_NAMED else ""
        yield f"Sending is paused for {', '.join(subjects[:MOST_NAMED])}{more}.", reverse("pauses"), "See the pauses"


def _of_notices(request: HttpRequest) -> Iterator[tuple[str, str, str]]:
    if isinstance(request.user, User) and request.user.is_admin and (count := setup.failing().count()):
        yield f"{counted(count, 'notice')} couldn't be delivered.", reverse("notices"), "See why"
