"""10,000 agents waiting on one server."""

import argparse
import asyncio

from benchmarks.load import catalog
from benchmarks.scale.gauges import megabytes, processor_seconds, show, threads
from benchmarks.scale.rig import Crowd, destination
from tests.harness import Stack

AGENTS, AT_ONCE, SECONDS = 10_000, 500, 3
AWAITED = "from approvals import presence; len(presence.awaited())"


async def run(options: argparse.Namespace) -> None:
    count = round(AGENTS * options.size)
    async with destination() as (tally, url):
        with Stack("production") as stack:
            stack.apply(catalog(url))
            crowd, server = Crowd(stack, tally, agents=64), stack.server.pid
            pending = await crowd.pile_up(count, approved=False)
            await crowd.latency("gated", 1)
            alone = await crowd.latency("gated", SECONDS)

            waits = []
            for token, _, action in pending:
                waits.append(asyncio.create_task(crowd.wait_on(token, action)))
                if len(waits) % AT_ONCE == 0:  # or the queue of unaccepted connections overflows
                    await asyncio.sleep(0.2)
            async with asyncio.timeout(120):
                while await asyncio.to_thread(stack.evaluate, AWAITED) < count:  # noqa: ASYNC110 - another process
                    await asyncio.sleep(0.5)

            before = processor_seconds([server])
            await asyncio.sleep(SECONDS)
            used = processor_seconds([server]) - before
            beside = await crowd.latency("gated", SECONDS)
            show("waits that are parked", sum(not wait.done() for wait in waits))
            show("the server's threads", threads(server), at_most=100)
            show("its memory", megabytes(server), "MB", at_most=500)
            show("its share of one core while they wait", 100 * used / SECONDS, "%")
            for name, without, among in zip(("median", "95th percentile"), alone, beside, strict=True):
                what = f"another gated action, {name}: {without:.1f} ms, then {among:.1f} ms"
                show(what, among / without, "x", at_most=2)
            for wait in waits:
                wait.cancel()
            await asyncio.wait(waits)
