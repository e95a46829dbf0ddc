"""Whether workers are alive and keeping up. A server without Redis does the work itself, and counts as one."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.models import Pulse
from lastcall.worker import claims

BEAT_EVERY = 10.0  # seconds
BELIEVED_FOR = timedelta(seconds=3 * BEAT_EVERY)

_this_worker = secrets.token_hex(16)


def beat() -> None:
    now = timezone.now()
    Pulse.objects.update_or_create(worker=_this_worker, defaults={"until": now + BELIEVED_FOR})
    Pulse.objects.filter(until__lt=now - BELIEVED_FOR).delete()


def leave() -> None:
    Pulse.objects.filter(worker=_this_worker).delete()


def workers() -> int:
    return Pulse.objects.filter(until__gt=timezone.now()).count() if settings.REDIS_URL else 1


def lag() -> timedelta:
    """How long the most overdue work has waited."""
    now = timezone.now()
    return now - min([now, *claims.next_due().values()])
