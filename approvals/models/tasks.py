from functools import partial

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.actions import Action
from approvals.models.runs import Run
from core.accounts.models import User
from core.fields import Code, new_id


class Task(models.Model):
    """A question that only a person can answer. Its deadline makes it overdue; nothing answers it by default."""

    class Kind(models.TextChoices):
        UNKNOWN = "unknown", "Unknown outcome"
        MANUAL = "manual", "To do by hand"
        BROKEN = "broken", "Broken result"
        CONTRADICTION = "contradiction", "Contradicting reply"
        FORWARD = "forward", "Step failed past the point of no return"
        PIVOT = "pivot", "Can't be fully unwound"
        STUCK = "stuck", "Stuck compensation"
        IDLE = "idle", "Idle saga"
        RESTORED = "restored", "Held after a restore"

    OF_A_RUN = (Kind.FORWARD, Kind.PIVOT, Kind.STUCK, Kind.IDLE, Kind.RESTORED)

    id = Code(primary_key=True, default=partial(new_id, "task"))
    kind = models.CharField(max_length=16, choices=Kind)
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="tasks", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="tasks", db_index=False)
    why = models.TextField()
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="tasks")
    opened_at = models.DateTimeField(default=timezone.now)
    deadline = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    closed_by = models.TextField(blank=True)
    answer = models.CharField(max_length=20, blank=True)
    note = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["action", "kind"], condition=Q(closed_at=None), name="one_open_task")
        ]
        indexes = [
            models.Index(fields=["closed_at", "deadline"], name="task_open"),
            models.Index(fields=["action"], name="task_by_action"),
            models.Index(fields=["run"], name="task_by_run"),
        ]

    @property
    def is_overdue(self) -> bool:
        return self.closed_at is None and self.deadline < timezone.now()
