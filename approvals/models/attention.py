"""Who is attending to a request. Neither of these bears on whether it may be decided or sent."""

from django.db import models

from approvals.models.actions import Action
from core.accounts.models import User
from core.fields import Code


class Claim(models.Model):
    """A reviewer's word to colleagues that they are dealing with a request."""

    action = models.OneToOneField(Action, models.CASCADE, primary_key=True, related_name="+", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    until = models.DateTimeField()


class Roll(models.Model):
    """The actions and runs on which agents hold a request open at one server."""

    server = Code(primary_key=True)
    subjects = models.TextField()  # ids, with spaces between
    until = models.DateTimeField()  # so that a server that dies is soon disbelieved
