"""The part of the drain that makes test runs. Each has a thread of its own, so none can hold up an action."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from catalog.changes.plans import Plan
from catalog.contracts import trials
from catalog.models import Trial
from core import due
from core.prepared import prepared
from lastcall.batching import Batcher
from reconciliation.trials import running
from reconciliation.trials.bench import Halt

AT_ONCE = 2

log = logging.getLogger(__name__)


class Examiner:
    def __init__(self, database: Batcher, wake: Callable[[], None]) -> None:
        self._database, self._wake = database, wake
        self._threads = ThreadPoolExecutor(AT_ONCE, "trial")
        self._is_closing = threading.Event()
        self._looked = -math.inf
        self.in_flight: set[asyncio.Future[None]] = set()

    async def look(self) -> None:
        if time.monotonic() - self._looked < due.POLL.total_seconds():
            return
        self._looked = time.monotonic()
        for trial in await self._database.call(partial(_claim, AT_ONCE - len(self.in_flight))):
            future = asyncio.get_running_loop().run_in_executor(self._threads, self._run, trial)
            self.in_flight.add(future)
            future.add_done_callback(self._finished)

    async def close(self) -> None:
        """Each run ends after its call in flight, and says that it was cut short."""
        self._is_closing.set()
        if self.in_flight:
            await asyncio.wait(self.in_flight)
        self._threads.shutdown(wait=False)

    def _run(self, trial: Trial) -> None:
        try:
            running.run(trial, Plan(""), pulse=self._pulse)
        finally:
            connection.close()

    def _pulse(self, trial: Trial) -> None:
        if self._is_closing.is_set():
            raise Halt(trials.INTERRUPTED)

    def _finished(self, future: asyncio.Future[None]) -> None:
        self.in_flight.discard(future)
        if not future.cancelled() and (error := future.exception()):
            log.error("A test run's verdict couldn't be stored, so its lease will lapse.", exc_info=error)
        self._wake()


@prepared
def _any_due(by: datetime) -> QuerySet[Trial, tuple[str]]:
    return Trial.objects.filter(due_at__lte=by).values_list("pk")[:1]


def is_due(by: datetime) -> bool:
    return bool(_any_due(by))


def _claim(room: int) -> list[Trial]:
    return trials.claim(room) if is_due(timezone.now()) else []
