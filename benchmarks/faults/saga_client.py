"""The agent and the reviewers of sagas. To the driver, a saga is its faulted call."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from . import terms
from .client import PATIENCE, Client, Conflict
from .destination import Destination
from .driver import Progress
from .plan import Case, Saga, Twist
from .saga_grader import Ending


class SagaClient:
    """It passes lone actions on to the client."""

    def __init__(self, client: Client, sagas: Iterable[Saga], destination: Destination, jobs: asyncio.TaskGroup):
        self.suffering = client.suffering
        self.endings = {saga: Ending() for saga in sagas}
        self._client, self._destination, self._jobs = client, destination, jobs
        self._sagas = {saga.faulted: saga for saga in self.endings}
        self._paths: dict[Saga, str] = {}
        self._watches: list[asyncio.Task[None]] = []

    async def propose(self, case: Case) -> None:
        await (self._start(self._sagas[case]) if case in self._sagas else self._client.propose(case))

    async def _start(self, saga: Saga) -> None:
        """If its faulted call is cued, take it as far as the question about that call."""
        case = saga.faulted
        key = {"Idempotency-Key": f"saga-{case.order}"}
        steps = [_step(*pair) for pair in zip(saga.steps, saga.compensations, strict=True)]
        run = await self._client.call("POST", "/runs", self._client.agent, {"steps": steps}, key)
        self._paths[saga] = f"/runs/{run['id']}"
        self._note_actions(run)
        for step in saga.steps:
            if step.twist == Twist.ABORTED:
                self._watches.append(self._jobs.create_task(self._abort_at(step, saga)))
        await self._approve(saga, run)
        give_up_at = time.monotonic() + PATIENCE
        while case.is_cued and case.order not in self._client.actions and not _has_ended(run):
            if time.monotonic() > give_up_at:
                raise RuntimeError(f"{run['id']} never came to its {saga.position}: {run}")
            await asyncio.sleep(0.5)
            self._note_actions(run := await self._read(saga))

    async def decide(self, case: Case) -> None:
        if case not in self._sagas or (case.is_cued and case.order in self._client.actions):
            await self._client.decide(case)

    async def progress(self, case: Case) -> Progress:
        return await self._client.progress(case) if case.order in self._client.actions else "waiting"

    def stop_watching(self) -> None:
        """A saga that was turned round earlier never comes to the step at which it was to be aborted."""
        for watch in self._watches:
            watch.cancel()

    async def collect_endings(self) -> None:
        for saga, ending in self.endings.items():
            run = await self._read(saga)
            ending.state, ending.has_task = run["state"], run["task"] is not None

    async def _read(self, saga: Saga) -> Any:
        return await self._client.call("GET", self._paths[saga], self._client.agent)

    def _note_actions(self, run: dict[str, Any]) -> None:
        for action in run["actions"]:
            self._client.actions.setdefault(action["arguments"]["order"], action)

    async def _approve(self, saga: Saga, run: dict[str, Any]) -> None:
        """Every step but a cued one."""
        client = self._client
        if saga.steps[0].is_cued:  # it is pending already, so the plan can't be decided as one
            await asyncio.gather(*map(client.decide, saga.steps[1:]))
            return
        for step in saga.steps:
            if not step.is_cued:
                client.reports[step.order].approved_at = time.monotonic()
        body = {"verdict": "approve", "digest": run["digest"]}
        with suppress(Conflict):  # the answer to an earlier try was lost
            await client.call("POST", f"{self._paths[saga]}/decision", client.reviewers[0], body)

    async def _abort_at(self, step: Case, saga: Saga) -> None:
        await self._destination.reached_by(step)
        with suppress(Conflict):  # it has committed
            await self._client.call("POST", f"{self._paths[saga]}/abort", self._client.agent)
            self.endings[saga].is_aborted = True
        if not step.fault:
            self._destination.release([step])


def _has_ended(run: dict[str, Any]) -> bool:
    """One that is stuck with no task of its own waits for an answer about an action, and then goes on."""
    return run["state"] in ("committed", "compensated") or run["task"] is not None


def _step(step: Case, compensation: Case) -> dict[str, Any]:
    planned = {"id": f"s{step.order}", "tool": terms.tool_for_step(step, compensation)}
    adapter = {} if step.follows is None else {"adapter": f'{{"follows": steps.s{step.follows}.result.id}}'}
    return planned | {"arguments": {"order": step.order, "cents": step.cents}} | adapter
