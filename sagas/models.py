from django.db import models
from django.utils import timezone

from approvals.models import Run
from catalog.models import DataContract, Version
from core.fields import ExactJSON


class Step(models.Model):
    """One step of a plan, as it was posted. Its action is made once its arguments are known."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="steps", db_index=False)
    position = models.PositiveIntegerField()
    name = models.TextField()
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)  # when it was planned
    arguments = ExactJSON()
    adapter = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    on_behalf_of = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_step_in_a_position")]


class Memo(models.Model):
    """A named value in a run's shared memory."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="memos", db_index=False)
    name = models.CharField(max_length=64)
    contract = models.ForeignKey(DataContract, models.PROTECT, related_name="+", db_index=False)
    value = ExactJSON(null=True)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_value_for_a_name")]
