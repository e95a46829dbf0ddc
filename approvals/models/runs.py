from datetime import timedelta
from functools import partial
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.accounts.models import Agent, User
from core.due import Due
from core.fields import Code, ExactJSON, new_id


class RunState(models.TextChoices):
    OPEN = "open"
    RUNNING = "running"
    COMMITTED = "committed"
    UNWINDING = "unwinding"
    COMPENSATED = "compensated"
    STUCK = "stuck"


FINISHED = (RunState.COMMITTED, RunState.COMPENSATED)


class Run(Due):
    """A group of actions. Its row is locked before any of theirs changes."""

    id = Code(primary_key=True, default=partial(new_id, "run"))
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    name = models.TextField()  # what the agent called it, or else its id
    state = models.CharField(max_length=12, choices=RunState, default=RunState.OPEN)
    size = models.PositiveIntegerField(default=0)  # the last position given out
    turn = models.PositiveIntegerField(null=True)  # the position that may be sent
    is_halted = models.BooleanField(default=False)  # by a result that broke its contract, or by a dispute
    created_at = models.DateTimeField(default=timezone.now)
    trace = Code(blank=True)  # a W3C traceparent, for the steps of its plan
    purged_at = models.DateTimeField(null=True)  # when retention removed its plan

    invariants = ExactJSON(null=True)  # what its agent has narrowed it to
    is_saga = models.BooleanField(default=False)  # all or nothing; otherwise the run is only a label
    idempotency_key = models.TextField(null=True)
    request_hash = Code(blank=True)
    is_closed = models.BooleanField(default=False)  # it has all its steps, and commits once they have succeeded
    idle_after = models.DurationField(default=timedelta(hours=1))
    active_at = models.DateTimeField(default=timezone.now)
    why = models.TextField(blank=True)  # it is being unwound
    unwound_at = models.DateTimeField(null=True)
    is_cleared = models.BooleanField(default=False)  # no point of no return stands in the way of unwinding
    undone_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    undone_at = models.DateTimeField(null=True)  # they were shown the compensation of all that had settled by then
    undoes = models.ForeignKey("Action", models.PROTECT, null=True, related_name="undo_runs")  # just this one

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "name"], name="run_by_name"),
            models.UniqueConstraint(fields=["agent", "idempotency_key"], name="one_run_for_a_key"),
            models.CheckConstraint(
                condition=Q(due_at__isnull=False)
                | Q(state__in=[*FINISHED, RunState.STUCK])
                | Q(state=RunState.OPEN, is_saga=False),
                name="unfinished_is_due_or_stuck",
            ),
        ]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="run_due")]

    @classmethod
    def saga(cls, **fields: Any) -> Self:
        pk = new_id("run")
        return cls(pk=pk, name=pk, is_saga=True, due_at=timezone.now(), **fields)

    @property
    def step(self) -> str:
        return self.state

    @property
    def goes_forward(self) -> bool:
        return self.state in (RunState.OPEN, RunState.RUNNING)

    @property
    def is_steered(self) -> bool:
        """Whether `sagas` has to look at it when one of its actions moves."""
        return self.state not in FINISHED and (self.is_saga or self.state != RunState.OPEN)
