from datetime import UTC, datetime

from django.db import models

from approvals.models.actions import Action
from core.fields import Code

NOT_YET = datetime(9000, 1, 1, tzinfo=UTC)


class Reservation(models.Model):
    """An action's share of one budget. Whether it still counts is read from the action, so nothing gives it back."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="reservations", db_index=False)
    budget = Code()
    scope = Code(blank=True)  # the run, for a budget that each run has
    amount = models.BigIntegerField()  # in millionths
    # Copied from the action some time after it settles, so that the index passes over what has left the window.
    settled_at = models.DateTimeField(default=NOT_YET)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["action", "budget"], name="one_share_of_a_budget")]
        indexes = [models.Index(fields=["budget", "scope", "settled_at"], name="reservation_in_window")]
