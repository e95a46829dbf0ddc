"""Writing the audit trail."""

from typing import Any

from core import writes
from core.accounts.models import Actor
from core.audit.models import Event


def record(kind: str, subject: str, /, *, actor: Actor, **data: Any) -> None:
    """Add an event to the open transaction, so that it commits with the change or not at all."""
    writes.insert(Event(kind=kind, subject=subject, actor=actor.ref, actor_name=actor.name, data=data))
