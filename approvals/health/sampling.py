"""Picking results to be judged."""

import random

from django.utils import timezone

from approvals.models import Action, Sample
from core import due, writes


def draw(action: Action) -> None:
    """For an action that has just succeeded. Nothing waits for the verdict."""
    assert action.version_id is not None
    for sampled in action.spec.sampled:
        if random.random() < sampled.rate:
            sample = writes.insert(Sample(action_id=action.pk, version_id=action.version_id, clause=sampled.clause))
            due.schedule(sample, timezone.now() if sampled.critic else None)
