from django.db import models

from core.fields import Code


class Pulse(models.Model):
    """A running `lastcall worker`'s word that it is alive."""

    worker = Code(primary_key=True)
    until = models.DateTimeField()  # so that one that dies is soon disbelieved
