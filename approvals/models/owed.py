from django.db import models

from approvals.models.actions import Action
from core.fields import Code


class Owed(models.Model):
    """An action that was asked for without a key, and whose outcome its agent has not been given yet."""

    call = Code(primary_key=True)  # a hash of the agent and the request
    action = models.ForeignKey(Action, models.CASCADE, related_name="owed")


class Abandoned(models.Model):
    """A request that its client has given up on without hanging up, so that its reply will reach nobody."""

    request = Code(primary_key=True)
    until = models.DateTimeField(db_index=True)  # no request is held open longer
