from functools import partial

from django.db import models
from django.utils import timezone

from approvals.models.actions import Action
from approvals.states import Branch
from core.fields import Code, ExactJSON, new_id
from core.quick import QuickModel


class Attempt(QuickModel):
    """One sending of an action. It is committed before the first byte leaves."""

    id = Code(primary_key=True, default=partial(new_id, "att"))
    action = models.ForeignKey(Action, models.PROTECT, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)  # when the sender said that it had stopped; a lapse doesn't set it
    branch = models.CharField(max_length=10, choices=Branch, blank=True)
    why = models.TextField(blank=True)
    status = models.PositiveIntegerField(null=True)
    reply = models.TextField(blank=True)  # its start, unless it became the action's result
    is_ruled_out = models.BooleanField(default=False)  # a probe or a person found that it had no effect

    class Meta:
        constraints = [models.UniqueConstraint(fields=["action", "number"], name="attempt_number_is_unique")]
        indexes = [models.Index(fields=["id"], condition=models.Q(branch=Branch.IN_DOUBT), name="attempt_in_doubt")]

    @property
    def may_have_landed(self) -> bool:
        return not self.is_ruled_out and self.branch not in (Branch.REFUSED, Branch.RETRYABLE)


class Lookup(models.Model):
    """A read that Lastcall made for an action, kept as evidence."""

    class Purpose(models.TextChoices):
        BEFORE = "before"
        PROBE = "probe"
        LIMIT = "limit", "Point of no return"
        CURRENT = "current", "Current value"

    action = models.ForeignKey(Action, models.PROTECT, related_name="lookups", db_index=False)
    purpose = models.CharField(max_length=10, choices=Purpose)
    tool = models.TextField()
    arguments = ExactJSON(null=True)
    started_at = models.DateTimeField()
    status = models.PositiveIntegerField(null=True)
    reply = models.TextField(blank=True)
    finding = models.CharField(max_length=10, blank=True)  # of a probe: applied, absent, or nothing
    next_page = ExactJSON(null=True)  # of a probe that reads on: {number, arguments, since}
    why = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["action"], name="lookup_by_action")]
