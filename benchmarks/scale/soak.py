"""Mixed work at a modest fixed rate, with each process's memory over time, in MB.

Each second brings ten gated actions, ten unattended, a rejection, a denial, a plan of three steps, a call and a list
of tools over MCP, and a page. At the end, the embedded database is backed up, restored and purged.
"""

import argparse
import asyncio
import itertools
import resource
import time
import uuid
from typing import Any

from benchmarks.load import catalog
from benchmarks.scale.gauges import megabytes, processes, show, threads
from benchmarks.scale.rig import destination, session
from tests.gateway.wire import Wire
from tests.harness import MODES, Stack

READINGS = 10
PAGES = ("/inbox/", "/actions/", "/runs/", "/overview/", "/desk/", "/catalog/", "/contracts/", "/audit/")


class Team:
    def __init__(self, stack: Stack, url: str) -> None:
        stack.apply(catalog(url))
        self._stack, self._agent, self._person = stack, stack.agent(), stack.person(roles=["admin"])
        self._browser, self._pages = session(stack, self._person.name), itertools.cycle(PAGES)
        self._wire = Wire(stack.url, self._agent.token, stack.http)
        self.to_arrive: list[str] = []

    def work_for_a_second(self) -> None:
        agent, person = self._agent, self._person
        for _ in range(10):
            agent.wait(person.approve(agent.propose("gated", self._sent())))
            agent.propose("unattended", self._sent(), wait=30)
        person.reject(agent.propose("gated", _arguments()))
        agent.propose("gated", _arguments() | {"cents": 0}, expect=422)
        steps = [{"id": f"s{n}", "tool": "unattended", "arguments": self._sent()} for n in range(3)]
        headers = {"Idempotency-Key": uuid.uuid4().hex, "Prefer": "wait=25"}
        agent.call("POST", "/runs", json={"steps": steps}, headers=headers)
        self._wire.tools()
        self._wire.call("unattended", self._sent(), wait=25)
        self._stack.http.get(next(self._pages), headers=self._browser).raise_for_status()

    def _sent(self) -> dict[str, Any]:
        self.to_arrive.append((arguments := _arguments())["reference"])
        return arguments


def _arguments() -> dict[str, Any]:
    return {"reference": uuid.uuid4().hex, "customer": "cus_1", "cents": 4200, "note": "n" * 150}


async def _work(team: Team, until: float) -> None:
    while time.monotonic() < until:
        await asyncio.gather(asyncio.to_thread(team.work_for_a_second), asyncio.sleep(1))


def _time_upkeep(stack: Stack) -> None:
    def timed(*argv: object, **env: str) -> None:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        stack.cli(*argv, env=env)
        show(f"{argv[0]}: processor time", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, "s")

    stack.stop()
    file = stack.directory / "backup"
    timed("backup", file)
    show(f"its file, of {stack.evaluate('Action.objects.count()'):,} actions", file.stat().st_size / 2**20, "MB")
    timed("restore", file, LASTCALL_HOME=str(stack.directory / "restored"))
    timed("purge", "--older-than", "1s")


async def run(options: argparse.Namespace) -> None:
    async with destination() as (tally, url):
        with Stack(MODES[0]) as embedded, Stack(MODES[1]) as production:
            teams = [Team(stack, url) for stack in (embedded, production)]
            pids = {"embedded": embedded.server.pid} | processes(production)
            print(f"  {'minute':>8}", *(f"{name:>12}" for name in pids), f"{'threads':>9}")
            began, readings = time.monotonic(), []
            for number in range(1, READINGS + 1):
                minute = options.minutes * number / READINGS
                await asyncio.gather(*(_work(team, began + 60 * minute) for team in teams))
                readings.append(used := [megabytes(pid) for pid in pids.values()])
                running = sum(map(threads, pids.values()))
                print(f"  {minute:8.1f}", *(f"{size:12.1f}" for size in used), f"{running:9}", flush=True)
            _time_upkeep(embedded)
    for name, halfway, last in zip(pids, readings[READINGS // 2 - 1], readings[-1], strict=True):
        show(f"{name}: growth in the second half", 100 * (last / halfway - 1), "%", at_most=5)
    arrived = [len(tally.arrivals[reference]) for team in teams for reference in team.to_arrive]
    show(
        f"of {len(arrived):,} writes, those that didn't arrive exactly once", len(arrived) - arrived.count(1), at_most=0
    )
