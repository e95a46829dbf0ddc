"""A simulated person, who answers open tasks about actions, truthfully from the ledger. A stuck saga is left stuck."""

import asyncio
import time
from typing import Any

from tests.harness import Stack

from . import terms
from .chaos import Chaos
from .client import Client
from .destination import Destination
from .plan import STEPS

# A sender that was neither killed nor heard from again lost its claim with the database. This is long past its lease.
SILENT_FOR = 4 * terms.LEASE
STUCK_AFTER = 90.0

# A saga counts until its end. Its work passes between it and its actions, and could slip between two counts.
DESK = """
    left_stuck = Task.objects.filter(closed_at=None, kind__in=Task.OF_A_RUN, run__due_at=None).values("run")
    tasks = Task.objects.filter(closed_at=None).exclude(kind__in=Task.OF_A_RUN)
    {
        "unfinished": Action.objects.filter(state__in=["ready", "running", "unknown"]).count()
        + Run.objects.exclude(state__in=["committed", "compensated"]).exclude(pk__in=left_stuck).count(),
        "tasks": [
            {
                "id": task.pk,
                "action": task.action_id,
                "order": task.action.arguments["order"],
                "is_about_order": task.action.dispute == "order",
                "is_wanted": not (task.action.is_settled or task.action.is_withdrawn),
                "attempts": [
                    [attempt.started_at.timestamp(), attempt.ended_at and attempt.ended_at.timestamp()]
                    for attempt in task.action.attempts.all()
                ],
            }
            for task in tasks.select_related("action").prefetch_related("action__attempts")
        ],
    }
"""


class Person:
    def __init__(self, stack: Stack, client: Client, destination: Destination, chaos: Chaos) -> None:
        self._stack, self._client, self._destination, self._chaos = stack, client, destination, chaos

    async def attend(self, traffic: asyncio.Task[None]) -> None:
        """Answer tasks until the traffic has ended and nothing is left, or what is left has stopped moving."""
        fewest, moved_at = float("inf"), time.monotonic()
        while time.monotonic() - moved_at < STUCK_AFTER:
            await asyncio.sleep(0.5)
            has_ended = traffic.done()
            try:
                desk = await asyncio.to_thread(self._stack.evaluate, DESK)
            except RuntimeError:
                if has_ended:  # until then, the database may be restarting
                    raise
                continue
            await asyncio.gather(*(self._answer(task) for task in desk["tasks"] if self._is_beyond_change(task)))
            left = desk["unfinished"] + len(desk["tasks"])
            if not has_ended:
                moved_at = time.monotonic()
            elif not left:
                return
            elif left < fewest:
                fewest, moved_at = left, time.monotonic()

    def _is_beyond_change(self, task: dict[str, Any]) -> bool:
        """Whether every request has either landed or can no longer do so."""
        last_sent = max((ended or self._stopped_by(started) for started, ended in task["attempts"]), default=0)
        is_landing = any(effect.lands_at > time.monotonic() for effect in self._destination.ledger[task["order"]])
        return time.time() > last_sent + terms.ADMITS_WITHIN and not is_landing

    def _stopped_by(self, started: float) -> float:
        chaos = self._chaos
        return chaos.killed_at if started < chaos.killed_at else max(started, chaos.thawed_at) + SILENT_FOR

    async def _answer(self, task: dict[str, Any]) -> None:
        ledger = self._destination.ledger
        effects = ledger[task["order"]]
        if task["is_about_order"]:  # only what landed after its compensation still stands
            undone_at = max((effect.lands_at for effect in ledger[task["order"] + STEPS]), default=0)
            effects = [effect for effect in effects if effect.lands_at > undone_at]
        if effects:
            answer = {"finding": "applied", "result": {"id": effects[0].id}}
        else:
            answer = {"finding": "not_applied", "send_again": task["is_wanted"]}
        await self._client.resolve(task["action"], answer | {"note": "Read from the ledger.", "task": task["id"]})
