"""Starting, and doing nothing."""

import argparse
import asyncio
import shutil
import time

from benchmarks.scale.gauges import megabytes, processes, processor_seconds, show
from tests.harness import Stack

SETTLE, WATCH = 8, 10  # seconds. A worker lingers for a while after its last work.


async def run(options: argparse.Namespace) -> None:
    with Stack("embedded") as embedded:
        embedded.agent()  # so that the harness's own process has finished starting
        embedded.server.stop()
        shutil.rmtree(embedded.home)
        _time_start(embedded, "an empty home")
        embedded.server.stop()
        _time_start(embedded, "a used home")
        with Stack("production") as production:
            await asyncio.sleep(SETTLE)
            watched = {stack.mode: processes(stack).values() for stack in (embedded, production)}
            before = {mode: processor_seconds(pids) for mode, pids in watched.items()}
            await asyncio.sleep(WATCH)
            for mode, pids in watched.items():
                used = processor_seconds(pids) - before[mode]
                show(f"{mode}: share of one core", 100 * used / WATCH, "%", at_most=1)
                show(f"{mode}: memory", sum(map(megabytes, pids)), "MB", at_most=200 if mode == "embedded" else None)


def _time_start(stack: Stack, where: str) -> None:
    began = time.perf_counter()
    stack.server.start()
    show(f"embedded: ready, on {where}", time.perf_counter() - began, "s", at_most=3)
    show("  processor time", processor_seconds([stack.server.pid]), "s")
