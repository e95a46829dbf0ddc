from functools import partial

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.actions import Action
from catalog.models import Version, spec_of
from catalog.spec.health import Sampled
from core.due import Due
from core.fields import Code, new_id


class Sample(Due):
    """A result to hold against a clause in words. With a due time it is for a critic, without one for a person."""

    CRITIC = "critic"

    id = Code(primary_key=True, default=partial(new_id, "sam"))
    action = models.ForeignKey(Action, models.PROTECT, related_name="samples")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    clause = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    calling = models.BigIntegerField(null=True)  # the critic's service, during a call
    passed = models.BooleanField(null=True)
    judged_at = models.DateTimeField(null=True)
    judged_by = models.TextField(blank=True)
    note = models.TextField(blank=True)  # the judge's, or until then why the critic couldn't be

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="sample_due"),
            models.Index(fields=["calling"], condition=Q(calling__isnull=False), name="sample_in_flight"),
            models.Index(fields=["id"], condition=Q(due_at=None, judged_at=None), name="sample_for_a_person"),
            models.Index(fields=["version", "clause", "judged_at"], name="sample_by_clause"),
        ]

    @property
    def step(self) -> str:
        return self.CRITIC

    @property
    def terms(self) -> Sampled:
        return next(sampled for sampled in spec_of(self.version_id).sampled if sampled.clause == self.clause)


class Drop(models.Model):
    """A version's fall below one of its targets. There is one alert for each."""

    id = Code(primary_key=True, default=partial(new_id, "drop"))
    tool = models.TextField()
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    clause = models.TextField(blank=True)  # a sampled one, or none for the postconditions
    why = models.TextField()
    holds = models.BooleanField()  # the tool is under approval until this is lifted
    began_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "clause"], condition=Q(ended_at=None), name="one_open_drop")
        ]
        indexes = [models.Index(fields=["tool", "ended_at"], name="drop_by_tool")]
