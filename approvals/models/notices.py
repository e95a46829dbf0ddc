from functools import partial

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.actions import Action
from approvals.models.runs import Run
from approvals.models.tasks import Task
from core import encryption
from core.accounts.models import Agent, User
from core.due import Due
from core.fields import Code, ExactJSON, new_id


class Channel(models.Model):
    """Somewhere that notices go. One with an agent is that agent's callback, and hears of nothing else."""

    class Kind(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack"
        WEBHOOK = "webhook"

    kind = models.CharField(max_length=10, choices=Kind)
    address = models.TextField(blank=True)  # a URL, or the id of a Slack channel
    group = models.TextField(blank=True)  # it hears only of the requests that name these reviewers
    agent = models.OneToOneField(Agent, models.CASCADE, null=True, related_name="callback")
    secrets = ExactJSON(default=dict)  # encrypted

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind"], condition=Q(kind="email"), name="one_email_channel")]

    def secret(self, name: str) -> str:
        return encryption.decrypt(self.secrets[name])


class SlackMember(models.Model):
    """An admin's word that this member of Slack is this person."""

    id = Code(primary_key=True)
    user = models.OneToOneField(User, models.CASCADE, related_name="slack_member")


class Notice(Due):
    """A row of the outbox. It starts as a cause, with no channel, and the worker makes a delivery for each reader."""

    class Topic(models.TextChoices):
        ASKED = "approval.requested", "Request"
        REMINDER = "approval.reminder", "Reminder"
        ESCALATED = "approval.escalated", "Escalation"
        CLOSED = "approval.closed", "Decision"
        TASK = "task.opened", "Task"
        OVERDUE = "task.overdue", "Overdue task"
        ALERT = "alert", "Alert"
        TEST = "test", "Test"
        DIGEST = "digest", "Digest"
        REPLY = "reply", "Answer to a click"
        CALLBACK = "callback", "Callback"

    class Stage(models.TextChoices):
        CAUSE = "cause"
        QUEUED = "queued"
        SENDING = "sending"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped", "No longer needed"
        DIGESTED = "digested", "In a digest"

    id = Code(primary_key=True, default=partial(new_id, "ntc"))
    topic = models.CharField(max_length=20, choices=Topic)
    action = models.ForeignKey(Action, models.CASCADE, null=True, related_name="notices")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+", db_index=False)
    digest = Code(blank=True)  # of the action, when people were asked
    details = ExactJSON(default=dict)  # the words of an alert, or the type of a callback
    created_at = models.DateTimeField(default=timezone.now)

    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="notices", db_index=False)
    recipient = models.TextField(blank=True)  # an email address, or the Slack member who clicked
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")  # its digest, or what it edits
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.CAUSE)
    attempts = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)  # with the last attempt, until one succeeds
    receipt = ExactJSON(null=True)  # how the channel knows the message

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="notice_due"),
            models.Index(fields=["channel", "created_at"], name="notice_by_channel"),
            models.Index(fields=["id"], condition=~Q(problem=""), name="notice_failing"),
        ]

    @property
    def step(self) -> str:
        return self.stage
