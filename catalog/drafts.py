"""Saving a tool's one draft, without ever overwriting what a colleague saved."""

import secrets
from typing import Any

from django.utils import timezone

from catalog.models import Draft, Service, Tool
from core import writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict


def save(
    tool: Tool, service: Service, source: dict[str, Any], *, over: Draft | None, by: Actor, **fields: Any
) -> Draft:
    """`over` is the draft that is being replaced, read under `lock_names(["catalog"])` in this transaction."""
    fields |= {"revision": secrets.token_hex(8), "saved_by": by.name, "saved_at": timezone.now()}
    record("tool.drafted", tool.ref, actor=by)
    if over is None:
        return writes.insert(Draft(tool=tool, service=service, source=source, based_on_id=tool.current_id, **fields))
    writes.update(over, only_if=("revision",), service=service, source=source, **fields)
    return over


def ensure_unchanged(draft: Draft | None, seen_revision: str) -> None:
    if (draft.revision if draft else "") != seen_revision:
        who = f"{draft.saved_by} saved" if draft else "Someone published or discarded"
        raise Conflict(f"{who} this draft while you were editing it.")
