"""Telling reviewers which agents are waiting for them.

A wait writes nothing. Once a second, those that have lasted that long are noted together, if the list has changed.
"""

import asyncio
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from django.db import Error as DatabaseError
from starlette.requests import Request

from approvals import presence
from approvals.states import Wait
from lastcall.api.waiting import Watched
from lastcall.batching import Batcher

EVERY = 1.0  # seconds


@dataclass(eq=False, slots=True)
class _Wait:
    subject: str
    request: Request
    began: float
    hang_up: asyncio.Task[None] | None = None


class Attendance:
    def __init__(self) -> None:
        self._server = secrets.token_hex(16)
        self._waits: set[_Wait] = set()

    @contextmanager
    def waiting(self, row: Watched, request: Request, *, began: float) -> Iterator[None]:
        wait = _Wait(row.pk, request, began)
        if row.step == Wait.REVIEWER or row.pk.startswith("run_"):
            self._waits.add(wait)
        try:
            yield
        finally:
            self._waits.discard(wait)
            if wait.hang_up:
                wait.hang_up.cancel()

    async def keep(self, database: Batcher) -> None:
        noted: set[str] = set()
        renew_at = 0.0
        while True:
            await asyncio.sleep(EVERY)
            present = self._present(noted)
            if present != noted or (present and time.monotonic() > renew_at):
                with suppress(DatabaseError):
                    await database.call(partial(presence.note, self._server, present))
                    noted, renew_at = present, time.monotonic() + presence.BELIEVED_FOR.total_seconds() / 3

    def _present(self, noted: set[str]) -> set[str]:
        present, settled_in = set(), time.monotonic() - EVERY
        for wait in self._waits:
            # An agent that goes from one wait straight into the next has not been away.
            if wait.began < settled_in or wait.subject in noted:
                wait.hang_up = wait.hang_up or asyncio.create_task(_until_gone(wait.request))
                if not wait.hang_up.done():
                    present.add(wait.subject)
        return present


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
