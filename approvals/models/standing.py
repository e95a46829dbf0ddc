from functools import partial

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.accounts.models import Agent, User
from core.fields import Code, ExactJSON, new_id


class Standing(models.Model):
    """A reviewer's vote in advance, for actions of one version of a tool that meet a condition."""

    id = Code(primary_key=True, default=partial(new_id, "sta"))
    owner = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    tool = models.TextField()
    binding = Code()  # of the versions and destinations that its owner saw
    relies_on = ExactJSON(default=list)  # the other tools in that binding
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)  # none: any
    condition = models.TextField()
    most_actions = models.PositiveIntegerField()
    amount = models.TextField(blank=True)  # an expression
    most_amount = models.BigIntegerField(null=True)  # in millionths
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    revoked_by = models.TextField(blank=True)
    is_suspended = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["tool", "expires_at"], condition=Q(revoked_at=None), name="standing_by_tool")]
