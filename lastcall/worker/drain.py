"""The job: claim what is due, make the calls side by side, and store each reply as it comes."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from approvals.execution.calls import Call, record_replies
from catalog.connectors.dialing import Connectors
from core.audit import sealing
from core.due import POLL
from core.keys.ring import MissingKey
from lastcall.batching import Batcher
from lastcall.worker import claims
from lastcall.worker.courier import Courier
from lastcall.worker.examiner import Examiner

MAX_IN_FLIGHT = 2000
SWEEP_EVERY = 2.0
STORE_FOR = 600.0

log = logging.getLogger(__name__)
calls_log = logging.getLogger("lastcall.calls")


class Drain:
    def __init__(self, database: Batcher, *, on_backlog: Callable[[], object] = lambda: None) -> None:
        self._database, self._on_backlog = database, on_backlog
        self._woken = asyncio.Event()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._is_stopping = self._is_held_back = False
        self._swept = -math.inf

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Claim nothing more. `run` returns once the calls in flight are stored, so stopping makes no unknowns."""
        self._is_stopping = True
        self.wake()

    async def run(self, *, linger: float = math.inf) -> None:
        """Work until stopped, or until there has been nothing to do for `linger` seconds."""
        connectors, last_busy = Connectors(), time.monotonic()
        courier, examiner = Courier(self._database, self.wake), Examiner(self._database, self.wake)
        try:
            while not self._is_stopping and time.monotonic() - last_busy < linger:
                self._woken.clear()
                found = await self._claim()
                for call in found.calls:
                    task = asyncio.create_task(self._make(call, connectors), name=call.action_id)
                    self._in_flight.add(task)
                    task.add_done_callback(self._finished)
                with _surviving():
                    await courier.look()
                with _surviving():
                    await examiner.look()
                await self._sweep()
                pause = min(POLL, found.again_at - timezone.now()) if found.again_at else POLL
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause.total_seconds()):
                        await self._woken.wait()
                is_waiting = self._in_flight or courier.in_flight or examiner.in_flight
                if found.claimed or is_waiting or self._woken.is_set() or pause < POLL:
                    last_busy = time.monotonic()
            if self._in_flight:
                await asyncio.wait(self._in_flight)
            await self._seal()
        finally:
            await connectors.close()
            await courier.close()
            await examiner.close()

    async def _claim(self) -> claims.Round:
        found = claims.Round()
        with _surviving():
            found = await self._database.call(partial(claims.claim_round, MAX_IN_FLIGHT - len(self._in_flight)))
        self._is_held_back = found.is_held_back
        if found.has_backlog:
            self._on_backlog()
        return found

    async def _sweep(self) -> None:
        if time.monotonic() - self._swept > SWEEP_EVERY:
            self._swept = time.monotonic()
            with _surviving():
                await self._database.call(claims.expire_held_back)
            await self._seal()

    async def _seal(self) -> None:
        with _surviving():
            if await self._database.call(sealing.seal_some):
                self._swept = -math.inf
                self.wake()

    async def _make(self, call: Call, connectors: Connectors) -> None:
        began = time.monotonic()
        reply = await call.make(connectors)
        if calls_log.isEnabledFor(logging.INFO):
            about = {"action": call.action_id, "tool": call.tool.name, "service": call.service.name}
            about |= {"delivery": reply.delivery.name.lower(), "trace_id": call.trace[3:35]}
            took = {"status": reply.status, "seconds": round(time.monotonic() - began, 3)}
            calls_log.info("A lookup ended." if call.is_lookup else "An attempt ended.", extra={**about, **took})
        give_up_at = time.monotonic() + STORE_FOR
        while True:
            try:
                return await self._database.submit(record_replies, (call, reply))
            except (OperationalError, InterfaceError):
                # This reply is the only evidence there is, so it is held until the database is back.
                if time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(0.5)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._in_flight.discard(task)
        if not task.cancelled() and (error := task.exception()):
            message, action_id = "The reply for %s couldn't be stored, so its lease will lapse.", task.get_name()
            log.error(message, action_id, exc_info=error, extra={"action": action_id})
        if self._is_held_back:
            self.wake()


@contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as outage:
        log.warning("The database can't be reached: %s", outage)
    except MissingKey as missing:
        log.error("The audit trail can't be sealed. %s", missing)
    except Exception:
        log.exception("Claiming work failed.")
