"""Parked requests. Each is a future, woken by a notice or by a poll, and followed by a fresh read."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, Protocol

from django.db import Error as DatabaseError
from django.db.models import QuerySet

from approvals.models import Action, Run
from core.due import POLL
from core.prepared import prepared
from lastcall.batching import Batcher

CHUNK = 500


class Watched(Protocol):
    @property
    def pk(self) -> str: ...

    @property
    def step(self) -> str:
        """What `_steps` would say of it. A poll wakes the request when that differs."""


class Waiters:
    def __init__(self) -> None:
        self._parked: dict[str, dict[asyncio.Future[None], str]] = defaultdict(dict)
        self.clock = 0  # counts notices
        # A notice can arrive between a request's read and its parking, so the latest are remembered.
        self._recent: dict[str, int] = {}
        self._older: dict[str, int] = {}
        # What callers have just been told, by their token and its id. It is kept no longer than the notices are.
        self.told: dict[tuple[str, str], Any] = {}
        self.is_closing = False

    def notify(self, ids: Iterable[str]) -> None:
        self.clock += 1
        for changed in ids:
            self._recent[changed] = self.clock
            for future in self._parked.get(changed, ()):
                _wake(future)

    def close(self) -> None:
        """Answer every parked request now, so that the server can stop."""
        self.is_closing = True
        self.notify(self._parked)

    async def until_changed(self, row: Watched, *, read_at: int, timeout: float) -> None:
        if (self._recent.get(row.pk) or self._older.get(row.pk, 0)) > read_at:
            return
        loop = asyncio.get_running_loop()
        future: asyncio.Future[None] = loop.create_future()
        self._parked[row.pk][future] = row.step
        timer = loop.call_later(timeout, _wake, future)
        try:
            await future
        finally:
            timer.cancel()
            del self._parked[row.pk][future]
            if not self._parked[row.pk]:
                del self._parked[row.pk]

    async def poll(self, database: Batcher) -> None:
        """Make up for notices that were lost, at a cost that doesn't grow with the number of waits.

        The newest are the likeliest to move, so they are read every time. The others take turns.
        """
        turns: list[str] = []
        while True:
            await asyncio.sleep(POLL.total_seconds())
            self._older, self._recent, self.told = self._recent, {}, {}
            turns = turns or list(self._parked)
            if ids := {*islice(reversed(self._parked), CHUNK), *turns[:CHUNK]} & self._parked.keys():
                with suppress(DatabaseError):
                    for pk, step in await database.call(partial(_steps, ids)):
                        for future, seen in self._parked.get(pk, {}).items():
                            if seen != step:
                                _wake(future)
            del turns[:CHUNK]


def _steps(ids: set[str]) -> list[tuple[str, str]]:
    runs = {pk for pk in ids if pk.startswith("run_")}
    return [*_of_actions(ids - runs), *((pk, at.isoformat()) for pk, at in _of_runs(runs))]


@prepared
def _of_actions(ids: Collection[str]) -> QuerySet[Action, tuple[str, str]]:
    return Action.objects.filter(pk__in=ids).values_list("pk", "waiting_for")


@prepared
def _of_runs(ids: Collection[str]) -> QuerySet[Run, tuple[str, datetime]]:
    return Run.objects.filter(pk__in=ids).values_list("pk", "active_at")


def _wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
