"""What people do without Lastcall. Each baseline makes real calls, and sends the same key on every attempt.

They are flattered: their queue, store and approvals never fail, and they run in this process, where SIGKILL and SIGSTOP
both just cut the calls in flight, so that no frozen sender wakes to send again.
"""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import StrEnum

import aiohttp

from . import terms
from .destination import Destination
from .driver import Progress, play
from .grader import Report, Violation, grade
from .plan import Case, Door, Incident, Plan


class Policy(StrEnum):
    NEVER = "never retry"
    ALWAYS = "always retry"
    PROBE = "probe then retry"


@dataclass(frozen=True, slots=True)
class Answer:
    result_id: str | None = None
    retry_after: float = 0


class Baseline:
    def __init__(self, policy: Policy, destination: Destination, http: aiohttp.ClientSession, jobs: asyncio.TaskGroup):
        self.reports: dict[int, Report] = defaultdict(Report)
        self._policy, self._destination, self._http, self._jobs = policy, destination, http, jobs
        self._calls: dict[int, asyncio.Task[Answer]] = {}

    async def propose(self, case: Case) -> None:
        # Senders and destination share one loop. Work that came faster than it can run would drown it in retries.
        while self._destination.lag > terms.ADMITS_WITHIN / 3:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        self.reports[case.order].state = "pending"

    async def decide(self, case: Case) -> None:
        report = self.reports[case.order]
        if case.verdicts[:1] == ("reject",):
            report.is_rejected, report.state = True, "rejected"
        elif case.verdicts:
            report.approved_at = time.monotonic()
            self._jobs.create_task(self._carry_out(case, report))
        # Agents in step with one another would all be caught by the same incident.
        await asyncio.sleep(random.Random(case.order).uniform(0, 0.1))

    async def progress(self, case: Case) -> Progress:
        call = self._calls.get(case.order)
        return "waiting" if call is None else "tried" if call.done() else "sending"

    @asynccontextmanager
    async def suffering(self, incident: Incident) -> AsyncIterator[None]:
        if incident in (Incident.KILL, Incident.FREEZE):
            for call in self._calls.values():
                call.cancel()
        yield

    async def _carry_out(self, case: Case, report: Report) -> None:
        for number in range(terms.MAX_ATTEMPTS):
            call = self._calls[case.order] = asyncio.create_task(self._send(case))
            await asyncio.wait([call])
            # Work that was cut off is taken up again when its lease lapses.
            answer = Answer(retry_after=terms.LEASE) if call.cancelled() else call.result()
            report.result_id = answer.result_id
            if report.result_id or self._policy == Policy.NEVER:
                break
            await asyncio.sleep(max(answer.retry_after, min(terms.FIRST_DELAY * 2**number, terms.MAX_DELAY)))
            if self._policy == Policy.PROBE and case.kind.has_lookup and (found := await self._look_up(case)):
                report.result_id = found
                break
        report.state = "succeeded" if report.result_id else "failed"

    async def _send(self, case: Case) -> Answer:
        url, key = f"{self._destination.url(case.kind, case.door)}/charges", _key(case)
        request = {"json": case.arguments | {"reference": key}, "headers": {"Idempotency-Key": key}}
        try:
            async with self._http.post(url, timeout=aiohttp.ClientTimeout(terms.TIMEOUT), **request) as response:
                return Answer((await response.json()).get("id"), float(response.headers.get("Retry-After", 0)))
        except (aiohttp.ClientError, TimeoutError):
            return Answer()

    async def _look_up(self, case: Case) -> str | None:
        """It reads every page."""
        url, items, has_more = f"{self._destination.url(case.kind, Door.MAIN)}/charges", [], True
        while has_more:
            async with self._http.get(url, params={"order": case.order, "offset": len(items)}) as response:
                page = await response.json()
            items, has_more = items + page["items"], page["has_more"]
        return next((item["id"] for item in items if item["reference"] == _key(case)), None)


def _key(case: Case) -> str:
    return f"order-{case.order}"


def run_baseline(policy: Policy, plan: Plan) -> dict[Violation, list[int]]:
    """With a destination and a ledger of its own."""
    return asyncio.run(_run(policy, plan))


async def _run(policy: Policy, plan: Plan) -> dict[Violation, list[int]]:
    async with (
        Destination(plan.cases) as destination,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
        asyncio.TaskGroup() as jobs,
    ):
        baseline = Baseline(policy, destination, http, jobs)
        await play(plan, baseline, destination)
    return grade(plan.cases, destination.ledger, baseline.reports)
