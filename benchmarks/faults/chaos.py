"""Doing harm to a stack's processes, and bringing them back. In embedded mode the server is the worker."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from rq import Queue
from rq.serializers import JSONSerializer

from tests.harness import Stack, eventually
from tests.harness.processes import Process

from . import terms
from .plan import Incident

COPIES = 5
TAKEOVER = 30  # twice as long as the database lets a frozen process keep its locks
NAMES_OF_THE_JOB = "from lastcall import relay; [relay.QUEUE, relay.JOB]"
LEASES_FROM_BEFORE = """
    from datetime import UTC, datetime
    Action.objects.filter(waiting_for="reply", due_at__lte=datetime.fromtimestamp(until, UTC)).count()
"""
OPEN_TRANSACTIONS = """
    SELECT state, wait_event, (now() - xact_start)::text, left(query, 300)
    FROM pg_stat_activity WHERE xact_start IS NOT NULL AND pid <> pg_backend_pid()
"""


@dataclass(frozen=True, slots=True)
class Strike:
    incident: Incident
    at: float  # on the wall clock, like Lastcall's own records


class Chaos:
    def __init__(self, stack: Stack) -> None:
        self.strikes: list[Strike] = []
        self.hold_ups: list[dict[str, Any]] = []
        self.killed_at = self.thawed_at = 0.0
        self._stack = stack

    def suffering(self, incident: Incident) -> AbstractAsyncContextManager[None]:
        match incident:
            case Incident.KILL:
                return self._killed()
            case Incident.FREEZE:
                return self._frozen()
            case Incident.REDIS_RESTART:
                return self._stopped(incident, self._stack.redis)
            case Incident.POSTGRES_RESTART:
                return self._stopped(incident, self._stack.postgres)
            case Incident.DUPLICATE_JOBS:
                return self._duplicated()
            case Incident.REDIS_FLUSH | Incident.OUTAGE:
                return self._instant(incident)

    def _note(self, incident: Incident) -> None:
        self.strikes.append(Strike(incident, time.time()))

    @asynccontextmanager
    async def _instant(self, incident: Incident) -> AsyncIterator[None]:
        if incident == Incident.REDIS_FLUSH:
            await asyncio.to_thread(self._stack.redis.flush)
        self._note(incident)
        yield

    @asynccontextmanager
    async def _killed(self) -> AsyncIterator[None]:
        """The supervisor goes with its workers, as nothing outside says which process holds a call."""
        await asyncio.to_thread(self._stack.sender.kill)
        self._note(Incident.KILL)
        self.killed_at = time.time()
        yield
        await asyncio.to_thread(self._stack.sender.start)

    @asynccontextmanager
    async def _stopped(self, incident: Incident, server: Process) -> AsyncIterator[None]:
        await asyncio.to_thread(server.stop)
        self._note(incident)
        yield
        await asyncio.sleep(0.5)  # long enough for the replies that were held to meet the outage
        await asyncio.to_thread(server.start)

    @asynccontextmanager
    async def _frozen(self) -> AsyncIterator[None]:
        """In production another worker takes over the leases, so the frozen one wakes to find its work done."""
        stack = self._stack
        self.thawed_at = float("inf")
        await asyncio.to_thread(stack.sender.freeze)
        self._note(Incident.FREEZE)
        lapsed_by = time.time() + terms.LEASE
        yield
        spare = self._spare_worker() if stack.worker else None
        await asyncio.sleep(lapsed_by - time.time())
        if spare:
            await asyncio.to_thread(self._await_takeover, spare, lapsed_by)
        await asyncio.sleep(0.5)  # for the resends and probes that follow a lapse
        await asyncio.to_thread(stack.sender.thaw)
        self.thawed_at = time.time()
        if spare:
            await asyncio.to_thread(spare.stop, within=60)

    def _await_takeover(self, spare: Process, lapsed_by: float) -> None:
        """Work that waits for a frozen worker is late rather than lost, so it is reported and the run goes on."""
        try:
            eventually(lambda: not self._stack.evaluate(LEASES_FROM_BEFORE, until=lapsed_by), within=TAKEOVER)
        except AssertionError:
            with self._stack.postgres.connect() as database:
                transactions = database.execute(OPEN_TRANSACTIONS).fetchall()
            self.hold_ups.append({"open_transactions": transactions, "spare_worker": spare.output()})

    @asynccontextmanager
    async def _duplicated(self) -> AsyncIterator[None]:
        """Queue copies of the job, and wait until a worker has taken one."""
        name, job = await asyncio.to_thread(self._stack.evaluate, NAMES_OF_THE_JOB)
        with self._stack.redis.connect() as redis:
            queue = Queue(name, connection=redis, serializer=JSONSerializer)
            copies = {queue.enqueue(job, job_timeout=-1, result_ttl=0).id for _ in range(COPIES)}

            def is_taken() -> bool:
                return not copies <= set(queue.job_ids)

            await asyncio.sleep(0.3)
            spare = None if is_taken() else self._spare_worker()  # the others are all busy with this same job
            await asyncio.to_thread(eventually, is_taken, within=90)
        self._note(Incident.DUPLICATE_JOBS)
        yield
        if spare:
            await asyncio.sleep(1)  # for it to compete for the actions just approved
            await asyncio.to_thread(spare.stop, within=60)

    def _spare_worker(self) -> Process:
        return self._stack.spawn("worker", "--processes", 1)
