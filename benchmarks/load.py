"""Agents that each work in a closed loop over HTTP, against Lastcall or a peer."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from benchmarks.wire import Client, Tally
from tests.harness.ports import HOST

KINDS = ("gated", "unattended")
LONGEST_WAIT = 60
# Long enough for the proposal's own work to finish, so that an approval meets an idle system.
REVIEWER_PAUSE = 0.025

_references = (f"ref-{number}" for number in itertools.count())


def catalog(url: str, *, keyed: bool = False, concurrency: int = 256) -> dict[str, Any]:
    """A write of each kind, with a schema and two rules."""
    fields = {"reference": "string", "customer": "string", "cents": "integer", "note": "string"}
    write = {
        "service": "destination",
        "request": {"method": "POST", "path": "/effects"},
        "input_schema": {
            "type": "object",
            "required": list(fields),
            "additionalProperties": False,
            "properties": {name: {"type": kind} for name, kind in fields.items()},
        },
        "preconditions": [{"rule": "args.cents > 0"}],
        "approval": {"rules": [{"when": "args.cents > 50000"}]},
    }
    if keyed:
        write |= {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": "24h"}}
    return {
        "services": [{"name": "destination", "url": url, "limits": {"concurrency": concurrency}}],
        "tools": [
            write | {"name": "gated", "undo": "irreversible"},
            write
            | {"name": "unattended", "undo": "reversible", "compensation": {"tool": "unattended", "arguments": "args"}},
        ],
    }


class Load:
    def __init__(self, port: int, tally: Tally, agents: list[str], reviewer: str) -> None:
        self._port, self._tally, self._agents, self._reviewer = port, tally, agents, reviewer
        self.finished: list[str] = []

    async def rate(self, kind: str, agents: int, seconds: float) -> float:
        async def work(token: str) -> None:
            async with self._connection() as client:
                while time.perf_counter() < start + seconds:
                    reference, action = await self._propose(client, token, kind)
                    if kind == "gated":
                        await self._approve(client, action)
                    await self._finish(client, token, reference, action)

        before, start = len(self.finished), time.perf_counter()
        async with asyncio.timeout(seconds + 2 * LONGEST_WAIT):
            await asyncio.gather(*map(work, self._agents[:agents]))
        return (len(self.finished) - before) / (time.perf_counter() - start)

    async def approval_to_effect(self, samples: int) -> list[float]:
        """One action at a time: from just before the approval is sent until the destination has the request."""
        token, times = self._agents[0], []
        async with self._connection() as client:
            for _ in range(samples):
                async with asyncio.timeout(2 * LONGEST_WAIT):
                    reference, action = await self._propose(client, token, "gated")
                    await asyncio.sleep(REVIEWER_PAUSE)
                    approved_at = time.perf_counter()
                    await self._approve(client, action)
                    await self._finish(client, token, reference, action)
                times.append(self._tally.arrivals[reference][0] - approved_at)
        return times

    def ensure_each_arrived_once(self) -> None:
        if wrong := [name for name in self.finished if len(self._tally.arrivals[name]) != 1]:
            raise RuntimeError(f"{len(wrong)} actions didn't arrive exactly once, such as {wrong[0]}.")

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Client]:
        transport, client = await asyncio.get_running_loop().create_connection(Client, HOST, self._port)
        try:
            yield client
        finally:
            transport.close()

    async def _propose(self, client: Client, token: str, kind: str) -> tuple[str, Any]:
        # Each has its own reference, because a write that repeats another is a twin and would wait for a person.
        reference = next(_references)
        arguments = {"reference": reference, "customer": "cus_4QFJOjw2pOmAGJ", "cents": 4200, "note": "n" * 150}
        body = {"tool": kind, "arguments": arguments}
        action = await client.call("POST", "/actions", token, body, f"Idempotency-Key: {reference}")
        if (action["state"] == "pending") != (kind == "gated"):
            raise RuntimeError(f"A new {kind} action is {action}")
        return reference, action

    async def _approve(self, client: Client, action: Any) -> None:
        decision = {"verdict": "approve", "digest": action["digest"]}
        await client.call("POST", f"/actions/{action['id']}/decision", self._reviewer, decision)

    async def _finish(self, client: Client, token: str, reference: str, action: Any) -> None:
        ended = await client.call("GET", f"/actions/{action['id']}", token, header=f"Prefer: wait={LONGEST_WAIT}")
        if ended["state"] != "succeeded":
            raise RuntimeError(f"An action ended as {ended}")
        self.finished.append(reference)
