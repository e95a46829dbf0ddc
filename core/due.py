"""Everything that must happen later is a row with a due time."""

from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db import models
from django.utils import timezone

from core import writes

POLL = timedelta(seconds=1)  # how often workers look for due rows without being woken


class Due(models.Model):
    due_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def step(self) -> str:
        """What the row is due for: its key in the worker's table of handlers."""
        raise NotImplementedError


D = TypeVar("D", bound=Due)


def schedule(row: Due, at: datetime | None, *, only_if: tuple[str, ...] = (), **changes: Any) -> None:
    """Set a row's due time, in the same UPDATE as its other changes."""
    writes.update(row, only_if=only_if, due_at=at, **changes)
    if at is not None and at <= timezone.now() + POLL:
        writes.wakeup().work_is_due = True


def claimable(rows: models.QuerySet[D], now: datetime, limit: int) -> models.QuerySet[D]:
    """The rows that are due, locked, longest overdue first. Rows that another worker holds are left to it."""
    return rows.filter(due_at__lte=now).order_by("due_at").select_for_update(skip_locked=True, no_key=True)[:limit]
