"""What the scenarios share: a destination, agents, and a signed-in person."""

import asyncio
import statistics
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from benchmarks.load import Load
from benchmarks.wire import Tally
from tests.harness import Stack
from tests.harness.ports import HOST, free_port

SIGN_IN = """
    from django.test import Client
    client = Client()
    client.force_login(User.objects.get(username=name))
    client.cookies["lastcall_session"].value
"""


@asynccontextmanager
async def destination(delay: float = 0) -> AsyncIterator[tuple[Tally, str]]:
    tally, port = Tally(delay), free_port()
    server = await asyncio.get_running_loop().create_server(tally.connection, HOST, port, backlog=4096)
    try:
        yield tally, f"http://{HOST}:{port}"
    finally:
        server.close()


def session(stack: Stack, name: str) -> dict[str, str]:
    """The headers of a browser in which this person has signed in."""
    csrf = "c" * 32
    return {
        "Cookie": f"lastcall_session={stack.evaluate(SIGN_IN, name=name)}; lastcall_csrf={csrf}",
        "X-CSRFToken": csrf,
    }


class Crowd(Load):
    """Agents that can also leave their actions unfinished."""

    def __init__(self, stack: Stack, tally: Tally, agents: int = 16) -> None:
        tokens = [stack.agent().token for _ in range(min(agents, 16))]
        super().__init__(stack.port, tally, [tokens[n % len(tokens)] for n in range(agents)], stack.person().token)

    async def pile_up(self, count: int, *, approved: bool) -> list[tuple[str, str, Any]]:
        """Each gated action's token, reference and shape."""
        made, left = [], iter(range(count))

        async def work(token: str) -> None:
            async with self._connection() as client:
                for _ in left:
                    reference, action = await self._propose(client, token, "gated")
                    if approved:
                        await self._approve(client, action)
                    made.append((token, reference, action))

        await asyncio.gather(*map(work, self._agents))
        return made

    async def wait_on(self, token: str, action: Any) -> Any:
        async with self._connection() as client:
            return await client.call("GET", f"/actions/{action['id']}", token, header="Prefer: wait=600")

    async def latency(self, kind: str, seconds: float) -> tuple[float, float]:
        """From proposal to result, one action at a time: the median and the 95th percentile, in milliseconds."""
        token, times, until = self._agents[0], [], time.perf_counter() + seconds
        async with self._connection() as client:
            while (began := time.perf_counter()) < until or len(times) < 2:
                reference, action = await self._propose(client, token, kind)
                if kind == "gated":
                    await self._approve(client, action)
                await self._finish(client, token, reference, action)
                times.append(1000 * (time.perf_counter() - began))
        return statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
