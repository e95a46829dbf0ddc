"""What a maintainer does in the catalog while the demo plays."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from django.db import connection
from django.urls import reverse

from approvals.models import Violation
from catalog.changes import drafts
from catalog.contracts import trials
from catalog.models import Trial
from core.accounts.models import User

T = TypeVar("T")

MAINTAINER = "colleague"


async def trial_of(tool: str, changes: dict[str, Any] | None = None) -> Trial:
    """The finished test run of a tool, or of a draft of it with these changes."""
    trial = await _aside(lambda: _start(tool, changes))
    while not trial.ended_at:
        await asyncio.sleep(0.5)
        await _aside(trial.refresh_from_db)
    return trial


async def violation_url(action_id: str) -> str:
    found = await _aside(lambda: Violation.objects.filter(action=action_id).earliest("pk"))
    return url("violation", found.pk)


def url(name: str, *parts: str) -> str:
    return f"{settings.LASTCALL_URL}{reverse(name, args=parts)}"


def _start(tool: str, changes: dict[str, Any] | None) -> Trial:
    maintainer, found = User.objects.get(username=MAINTAINER), drafts.find(tool)
    if changes:
        drafts.edit(tool, found.source | changes, seen_revision=found.revision, by=maintainer)
    return trials.start(tool, by=maintainer)


async def _aside(work: Callable[[], T]) -> T:
    def closing() -> T:
        try:
            return work()
        finally:
            connection.close()

    return await asyncio.to_thread(closing)
