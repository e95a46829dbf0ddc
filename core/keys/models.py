from django.db import models
from django.utils import timezone

from core.fields import Code


class Key(models.Model):
    """A key that has been used. The current one is only named here; a retired one is kept, encrypted under it."""

    id = Code(primary_key=True)
    is_current = models.BooleanField()
    wrapped = models.TextField(blank=True)
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["is_current"], condition=models.Q(is_current=True), name="one_current_key")
        ]
