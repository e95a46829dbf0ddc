"""Playing a plan against a subject: Lastcall, or a baseline."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Literal, Protocol

from . import terms
from .destination import Destination
from .plan import Case, Door, Incident, Plan, Wave

AGENTS = 16
LONGEST_WAIT = 60.0

Progress = Literal["waiting", "sending", "tried"]


class Subject(Protocol):
    async def propose(self, case: Case) -> None: ...

    async def decide(self, case: Case) -> None:
        """Give the case's verdicts, all at once. It doesn't wait for the outcome."""

    async def progress(self, case: Case) -> Progress: ...

    def suffering(self, incident: Incident) -> AbstractAsyncContextManager[None]:
        """Entering strikes, and leaving recovers."""


async def play(plan: Plan, subject: Subject, destination: Destination) -> None:
    for wave in plan.waves:
        await _all(subject.propose, wave.targets)
        await asyncio.gather(_flow(wave.traffic, subject), _stage(wave, subject, destination))


async def _flow(traffic: list[Case], subject: Subject) -> None:
    queue = iter(traffic)

    async def agent() -> None:
        for case in queue:
            await subject.propose(case)
            await subject.decide(case)

    await asyncio.gather(*(agent() for _ in range(AGENTS)))


async def _stage(wave: Wave, subject: Subject, destination: Destination) -> None:
    if wave.incident == Incident.DUPLICATE_JOBS:
        async with subject.suffering(wave.incident):
            await _all(subject.decide, wave.targets)
        return

    doors = {case.door for case in wave.targets}
    for port in destination.ports(Door.CLOSING) if Door.CLOSING in doors else ():
        port.close()
    for port in destination.ports(Door.STALLING) if Door.STALLING in doors else ():
        port.stall()
    await _all(subject.decide, wave.targets)
    await _until_in_position(wave.targets, subject, destination)
    async with subject.suffering(wave.incident):
        # While a worker is frozen, its connections are completed and its replies arrive.
        for door in doors:
            for port in destination.ports(door):
                await port.open()
        destination.release(wave.targets)


async def _until_in_position(targets: list[Case], subject: Subject, destination: Destination) -> None:
    """Wait for every target, or for one of each fault if the first would otherwise time out."""

    async def is_in_position(case: Case) -> bool:
        if case.door == Door.MAIN:
            return destination.requests[case.order] > 0
        return await subject.progress(case) == ("sending" if case.door == Door.STALLING else "tried")

    began = first_at = time.monotonic()
    faults, waiting, ready = {case.fault for case in targets}, targets, set()
    while waiting and time.monotonic() - began < LONGEST_WAIT:
        if not ready:
            first_at = time.monotonic()
        elif ready == faults and time.monotonic() - first_at > terms.TIMEOUT / 3:
            return
        await asyncio.sleep(0.05)
        answers = dict(zip(waiting, await asyncio.gather(*map(is_in_position, waiting)), strict=True))
        ready |= {case.fault for case in waiting if answers[case]}
        waiting = [case for case in waiting if not answers[case]]


async def _all(step: Callable[[Case], Awaitable[None]], cases: Iterable[Case]) -> None:
    await asyncio.gather(*map(step, cases))
