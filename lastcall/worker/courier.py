"""The part of the drain that works the outbox. It has room of its own, so no channel can hold up an action."""

import asyncio
import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet, prefetch_related_objects
from django.utils import timezone

from approvals.models import Notice
from approvals.notices import delivery, letters, outbox, routing
from approvals.notices.channels.posting import Undelivered
from approvals.notices.delivery import Sending
from approvals.notices.letters import Letter
from catalog.connectors.http import Http
from core import due, writes
from core.prepared import prepared
from lastcall.api import run_shapes, shapes
from lastcall.batching import Batcher
from lastcall.worker.claims import AFTER_A_FAULT
from sagas import overview

Stage = Notice.Stage

HANDLERS: dict[str, Callable[[Sequence[Notice]], None]] = {
    Stage.CAUSE: routing.route,
    Stage.SENDING: delivery.lapse,
    **dict.fromkeys((Stage.SENT, Stage.FAILED, Stage.DROPPED), delivery.forget),
}
BATCH = 50
AT_ONCE = 8  # to one channel, from one worker
RELATED = ("channel", "parent", "action__agent", "task__action", "task__owner", "run")

log = logging.getLogger(__name__)


class Courier:
    def __init__(self, database: Batcher, wake: Callable[[], None]) -> None:
        self._database, self._wake = database, wake
        self._http = Http()
        self.in_flight: dict[asyncio.Task[None], int | None] = {}
        self._looked, self._found_some = -math.inf, False

    async def look(self) -> None:
        """With no channel there are only escalations to find, so once in each poll is enough."""
        is_in_use = outbox.known.team or outbox.known.agents or self._found_some or self.in_flight
        if not is_in_use and time.monotonic() - self._looked < due.POLL.total_seconds():
            return
        self._looked, self._found_some = time.monotonic(), False
        self._found_some, sendings = await self._database.call(partial(claim, Counter(self.in_flight.values())))
        for sending in sendings:
            task = asyncio.create_task(self._make(sending))
            self.in_flight[task] = sending.notice.channel_id
            task.add_done_callback(self._finished)
        if self._found_some:
            self._wake()

    async def close(self) -> None:
        if self.in_flight:
            await asyncio.wait(self.in_flight)
        await self._http.close()

    async def _make(self, sending: Sending) -> None:
        await self._database.submit(delivery.record, (sending.notice, await sending.make(self._http)))

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self.in_flight[task]
        if not task.cancelled() and (error := task.exception()):
            log.error("A delivery couldn't be recorded, so it will be made again.", exc_info=error)
        self._wake()


@prepared
def _any_due(by: datetime) -> QuerySet[Notice, tuple[str]]:
    return Notice.objects.filter(due_at__lte=by).values_list("pk")[:1]


def is_due(by: datetime) -> bool:
    return bool(_any_due(by))


def claim(busy: Counter[int | None], limit: int = BATCH) -> tuple[bool, list[Sending]]:
    """Whether anything was due, and what is now to be sent. `busy` counts each channel's deliveries in flight."""
    if not is_due(timezone.now()):
        return False, []
    rows: list[Notice] = []
    try:
        with writes.writing():
            outbox.hold_channels()
            full = [channel for channel, count in busy.items() if count >= AT_ONCE]
            rows = list(due.claimable(Notice.objects.exclude(channel__in=full), timezone.now(), limit))
            return bool(rows), _handle(rows, busy.copy())
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        if len(rows) > 1:  # one that can't be handled must not hold up the rest
            return claim(busy, len(rows) // 2)
        log.exception("Work on a notice failed. It will be tried again.")
        _put_off(rows, type(error).__name__)
        return bool(rows), []


def _handle(rows: list[Notice], busy: Counter[int | None]) -> list[Sending]:
    by_stage: dict[str, list[Notice]] = defaultdict(list)
    for notice in rows:
        busy[notice.channel_id] += notice.stage == Stage.QUEUED
        if notice.stage != Stage.QUEUED or busy[notice.channel_id] <= AT_ONCE:
            by_stage[notice.step].append(notice)
    queued = by_stage.pop(Stage.QUEUED, [])
    prefetch_related_objects([*queued, *by_stage.get(Stage.CAUSE, [])], *RELATED)
    # These go first, so that a digest is on its way before a cause can think of joining it.
    sendings = [sending for notice in queued if (sending := delivery.start(notice, _letter(notice)))]
    for stage, alike in by_stage.items():
        HANDLERS[stage](alike)
    return sendings


def _letter(notice: Notice) -> Letter | None:
    """A callback carries what the API would give its agent now."""
    if notice.topic != Notice.Topic.CALLBACK:
        return letters.write(notice)
    assert notice.channel is not None
    agent, site = notice.channel.agent, settings.LASTCALL_URL
    if not (agent and agent.is_active):
        return None
    if notice.action:
        return Letter("", data=shapes.of_action(notice.action, seen_by=agent, site=site))
    return Letter("", data=run_shapes.of_run(overview.read(agent, notice.run_id or ""), seen_by=agent, site=site))


def _put_off(rows: list[Notice], cause: str) -> None:
    with writes.writing():
        for notice in due.claimable(Notice.objects.filter(pk__in=[row.pk for row in rows]), timezone.now(), 1):
            if notice.stage == Stage.QUEUED:
                writes.update(notice, attempts=notice.attempts + 1)
                delivery.fail(notice, Undelivered(f"Lastcall failed while writing it ({cause}). See the worker's log."))
            else:
                due.schedule(notice, timezone.now() + AFTER_A_FAULT)
