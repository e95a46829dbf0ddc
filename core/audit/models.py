from django.db import models
from django.utils import timezone

from core.fields import Code, ExactJSON


class Event(models.Model):
    """One change and who made it. It holds ids and keyed hashes, never arguments, results or notes."""

    at = models.DateTimeField(default=timezone.now)
    actor = Code()  # user:7, agent:3, or a part of Lastcall
    actor_name = models.TextField()
    kind = Code()
    subject = Code()
    data = ExactJSON(default=dict)

    class Meta:
        indexes = [models.Index(fields=["subject"], name="event_by_subject")]
