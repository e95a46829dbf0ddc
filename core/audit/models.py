from django.db import models
from django.utils import timezone

from core.fields import Code, ExactJSON
from core.quick import QuickModel


class Event(QuickModel):
    """One change and who made it. It holds ids and keyed hashes, never arguments, results or notes."""

    at = models.DateTimeField(default=timezone.now)
    actor = Code()  # user:7, agent:3, or a part of Lastcall
    actor_name = models.TextField()
    kind = Code()
    subject = Code()
    data = ExactJSON(default=dict)

    class Meta:
        indexes = [models.Index(fields=["subject"], name="event_by_subject")]


class Seal(models.Model):
    """A link in the chain. It vouches for exactly which events have ids above `after` and up to `through`."""

    number = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(default=timezone.now)
    after = models.BigIntegerField()
    through = models.BigIntegerField()
    tags = models.BinaryField()  # each event's id and keyed hash
    key_id = Code()
    mac = Code()  # over all of the above, and the previous seal's mac

    @property
    def head(self) -> str:
        """Stands for the whole trail up to here."""
        return f"{self.number}:{self.mac}"


class Horizon(models.Model):
    """The one row in which sealing remembers what it is waiting for on PostgreSQL."""

    final = models.BigIntegerField(default=0)  # no event can still appear with this id or a lower one
    candidate = models.BigIntegerField(default=0)  # becomes final once these transactions have ended:
    writers = ExactJSON(default=list)
