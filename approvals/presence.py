"""Which requests have an agent waiting on them right now. Each server keeps one row, and the pages read them all."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from approvals.models import Roll

BELIEVED_FOR = timedelta(seconds=15)


def note(server: str, subjects: Collection[str]) -> None:
    now = timezone.now()
    with transaction.atomic():
        (Roll.objects.filter(server=server) | Roll.objects.filter(until__lt=now - BELIEVED_FOR)).delete()
        if subjects:
            Roll.objects.create(server=server, subjects=" ".join(subjects), until=now + BELIEVED_FOR)


def awaited() -> set[str]:
    """The ids of actions and of runs."""
    return set(" ".join(Roll.objects.filter(until__gt=timezone.now()).values_list("subjects", flat=True)).split())
