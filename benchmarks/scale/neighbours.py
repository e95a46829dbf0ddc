"""A fast service, beside 256 agents of one that takes 200 ms.

With room for 16 calls at once the slow service has a long queue and the processor has time to spare, so any delay is
the queue's doing. With room for all 256 a small machine is saturated, so the measure is the same crowd at a fast one.
"""

import argparse
import asyncio

from benchmarks.load import catalog
from benchmarks.scale.gauges import show
from benchmarks.scale.rig import Crowd, destination
from tests.harness import Stack

AGENTS, DELAY, SECONDS, RAMP = 256, 0.2, 3, 1.5


async def run(options: argparse.Namespace) -> None:
    async with destination() as (slow, slow_url), destination() as (fast, fast_url):
        with Stack("production") as stack:

            def publish(concurrency: int) -> None:
                document = catalog(slow_url, concurrency=concurrency)
                document["services"].append({"name": "fast", "url": fast_url})
                document["tools"][1]["service"] = "fast"
                stack.apply(document)

            async def beside(concurrency: int, delay: float) -> float:
                publish(concurrency)
                slow.delay = delay
                others = asyncio.create_task(crowd.rate("gated", AGENTS, RAMP + SECONDS))
                await asyncio.sleep(RAMP)
                median, _ = await one.latency("unattended", SECONDS)
                rate = await others
                show(f"beside {rate:.0f} a second that take {1000 * delay:g} ms, {concurrency} at once", median, "ms")
                return median

            publish(AGENTS)
            crowd, one = Crowd(stack, slow, AGENTS), Crowd(stack, fast, 1)
            await one.latency("unattended", 1)
            alone, _ = await one.latency("unattended", SECONDS)
            show("an unattended action of the fast service, alone", alone, "ms")
            queued, at_slow, at_fast = [await beside(*case) for case in ((16, DELAY), (AGENTS, DELAY), (AGENTS, 0))]
            show("beside the slow service's queue, against alone", queued / alone, "x", at_most=2)
            show("beside the slow crowd, against the same crowd at a fast service", at_slow / at_fast, "x", at_most=1.2)
            crowd.ensure_each_arrived_once()
            one.ensure_each_arrived_once()
