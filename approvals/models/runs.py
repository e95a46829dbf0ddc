from functools import partial

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.accounts.models import Agent
from core.due import Due
from core.fields import Code, new_id


class RunState(models.TextChoices):
    OPEN = "open"
    RUNNING = "running"
    COMMITTED = "committed"
    UNWINDING = "unwinding"
    COMPENSATED = "compensated"
    STUCK = "stuck"


class Run(Due):
    """A group of actions. Its row is locked before any of theirs changes."""

    id = Code(primary_key=True, default=partial(new_id, "run"))
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    name = models.TextField(blank=True)
    state = models.CharField(max_length=12, choices=RunState, default=RunState.OPEN)
    size = models.PositiveIntegerField(default=0)  # the last position given out
    turn = models.PositiveIntegerField(null=True)  # the position that may be sent
    is_halted = models.BooleanField(default=False)  # by a result that broke its contract
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], condition=~Q(name=""), name="run_by_name")]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="run_due")]

    @property
    def step(self) -> str:
        return self.state
