from django.db import models

from catalog.models import Service


class Lane(models.Model):
    """How fast all workers together may call one service."""

    service = models.OneToOneField(Service, models.CASCADE, primary_key=True, related_name="lane")
    next_slot = models.DateTimeField(null=True)  # under its rate limit
    failures = models.PositiveIntegerField(default=0)  # in a row
    pauses = models.PositiveIntegerField(default=0)  # in a row
    paused_until = models.DateTimeField(null=True)
    window = models.PositiveIntegerField(null=True)  # the calls allowed at once while it recovers
