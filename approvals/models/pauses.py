from django.db import models
from django.utils import timezone

from core.accounts.models import User


class Pause(models.Model):
    """A person's word that nothing of some kind is to be sent for now. Resuming deletes the row."""

    class Scope(models.TextChoices):
        EVERYTHING = "everything"
        SERVICE = "service"
        TOOL = "tool"
        AGENT = "agent"

    scope = models.CharField(max_length=10, choices=Scope)
    name = models.TextField(blank=True)
    why = models.TextField(blank=True)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)  # none from the CLI
    paused_by = models.TextField()
    paused_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "name"], name="one_pause_for_a_thing")]

    @property
    def subject(self) -> str:
        return f"the {self.scope} {self.name}" if self.name else self.scope
