from django.db import models
from django.utils import timezone

from core.accounts.models import Agent


class Artifact(models.Model):
    """A file that an agent uploaded. Its reference holds its SHA-256, so it never changes."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    reference = models.CharField(max_length=80)  # sha256:<hex>.<type>
    size = models.PositiveIntegerField()
    content = models.BinaryField()
    uploaded_at = models.DateTimeField(default=timezone.now)  # or referred to, whichever was last

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "reference"], name="artifact_by_reference")]

    @property
    def type(self) -> str:
        return self.reference.rpartition(".")[2]

    @property
    def sha256(self) -> str:
        return self.reference.removeprefix("sha256:").partition(".")[0]
