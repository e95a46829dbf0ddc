"""A backlog of 10,000 approved actions, against one of 1,000."""

import argparse
import asyncio

from benchmarks.load import catalog
from benchmarks.scale.gauges import peak_megabytes, show
from benchmarks.scale.rig import Crowd, destination
from benchmarks.wire import Tally
from tests.harness import Stack

ACTIONS = 10_000
UNSETTLED = "Action.objects.filter(state__in=['ready', 'running']).exists()"


async def run(options: argparse.Namespace) -> None:
    count = round(ACTIONS * options.size)
    async with destination() as (tally, url):
        with Stack("production") as stack:
            stack.apply(catalog(url))
            crowd = Crowd(stack, tally, agents=64)
            small, large = [await _drain(stack, crowd, tally, size) for size in (count // 10, count)]
    show("time, for ten times the actions", large[0] / small[0], "x", at_most=12)
    show("the worker's peak memory, likewise", large[1] / small[1], "x", at_most=1.2)


async def _drain(stack: Stack, crowd: Crowd, tally: Tally, count: int) -> tuple[float, float]:
    """Seconds from the first arrival to the last, and the peak memory of a new worker."""
    stack.worker.stop()
    references = [reference for _, reference, _ in await crowd.pile_up(count, approved=True)]
    expected = len(tally.arrivals) + count
    await asyncio.to_thread(stack.worker.start)
    async with asyncio.timeout(600):
        while len(tally.arrivals) < expected or await asyncio.to_thread(stack.evaluate, UNSETTLED):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    crowd.finished += references
    crowd.ensure_each_arrived_once()
    arrivals = [tally.arrivals[reference][0] for reference in references]
    seconds, peak = max(arrivals) - min(arrivals), peak_megabytes(stack.rq_workers()[0])
    show(f"{count:,} actions, at {count / seconds:,.0f} a second and in {peak:.0f} MB", seconds, "s")
    return seconds, peak
