"""One change at a time to what lets a person or an agent in. The lock comes after `people.LOCK`, and before any row."""

from core.accounts.models import Agent, User
from core.errors import Conflict
from core.sql import lock_names


def hold(holder: User | Agent) -> None:
    lock_names([holder.ref])


def hold_active(holder: User | Agent) -> None:
    """For giving a way in, which a deactivation that is under way would not see."""
    hold(holder)
    rows, ended = (Agent.objects, "disabled") if isinstance(holder, Agent) else (User.objects, "deactivated")
    if not rows.filter(pk=holder.pk, is_active=True).exists():
        raise Conflict(f"{holder.name} has been {ended}.")
