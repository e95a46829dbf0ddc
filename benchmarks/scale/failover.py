"""Two servers and four workers, with one of each killed under load.

The tool is unsafe to repeat and the destination applies all that it is sent, so any repeat shows. An agent whose server
dies asks the other, under the same key. A call that died with its worker is unknown, and is resolved from the ledger.
"""

import argparse
import asyncio
import itertools
import os
from collections import Counter
from contextlib import closing
from typing import Any

from benchmarks.load import catalog
from benchmarks.scale.gauges import show
from benchmarks.scale.rig import destination
from benchmarks.wire import Client, Tally
from tests.harness import Stack, eventually
from tests.harness.ports import HOST, free_port

AGENTS, SECONDS = 64, 3  # before each kill, and after the last
STATES = "list(Action.objects.values_list('state', flat=True))"


class Fleet:
    def __init__(self, stack: Stack, ports: list[int], tally: Tally) -> None:
        self._ports, self._tally = ports, tally
        self._agent, self._reviewer = stack.agent().token, stack.person().token
        self.references: list[str] = []
        self.seen: Counter[str] = Counter()
        self.is_stopping = False

    async def work(self, number: int) -> None:
        reference = None
        for port in itertools.islice(itertools.cycle(self._ports), number % 2, 10):
            try:
                transport, client = await asyncio.get_running_loop().create_connection(Client, HOST, port)
                with closing(transport):
                    while reference or not self.is_stopping:
                        if not reference:
                            self.references.append(reference := f"ref-{len(self.references)}")
                        await self._see_through(client, reference)
                        reference = None
                    return
            except ConnectionError:
                self.seen["cut off"] += 1
        raise RuntimeError("Neither server answers.")

    async def _see_through(self, client: Client, reference: str) -> None:
        body = {"tool": "gated", "arguments": {"reference": reference, "customer": "cus_1", "cents": 4200, "note": ""}}
        action = await client.call("POST", "/actions", self._agent, body, f"Idempotency-Key: {reference}")
        while action["state"] != "succeeded":
            action = await self._advance(client, reference, action)

    async def _advance(self, client: Client, reference: str, action: Any) -> Any:
        path = f"/actions/{action['id']}"
        if action["state"] == "pending":
            decision = {"verdict": "approve", "digest": action["digest"]}
            return await client.call("POST", f"{path}/decision", self._reviewer, decision)
        if action["state"] == "unknown":
            self.seen["unknown"] += 1
            found = {"finding": "applied"} if self._tally.arrivals[reference] else {"finding": "not_applied"}
            resolution = found | {"note": "From the ledger.", "send_again": found["finding"] == "not_applied"}
            return await client.call("POST", f"{path}/resolution", self._reviewer, resolution)
        if action["state"] not in ("ready", "running"):
            raise RuntimeError(f"An action ended as {action}")
        return await client.call("GET", path, self._agent, header="Prefer: wait=30")


async def run(options: argparse.Namespace) -> None:
    async with destination(delay=0.05) as (tally, url):
        with Stack("production", workers=4, env={"LASTCALL_LEASE_MARGIN": "2"}) as stack:
            document, port = catalog(url), free_port()
            document["services"][0]["defaults"] = {"timeout": "4s"}
            stack.apply(document)
            second = stack.spawn("serve", "--port", port)
            eventually(lambda: "Lastcall is at" in second.output(), within=90)
            fleet = Fleet(stack, [stack.port, port], tally)
            async with asyncio.timeout(180), asyncio.TaskGroup() as agents:
                for number in range(AGENTS):
                    agents.create_task(fleet.work(number))
                await asyncio.sleep(SECONDS)
                second.kill()
                await asyncio.sleep(SECONDS)
                await _kill_a_worker_in_mid_call(stack, tally)
                await asyncio.sleep(SECONDS)
                fleet.is_stopping = True
            states = stack.evaluate(STATES)
            stack.command("audit", "verify")
    arrived = [len(tally.arrivals[reference]) for reference in fleet.references]
    show("actions", len(arrived))
    show("requests that were cut off, and made again at the other server", fleet.seen["cut off"])
    show("calls that died with the worker, and went to a person", fleet.seen["unknown"])
    wrong = {
        "lost": arrived.count(0),
        "repeated": sum(count > 1 for count in arrived),
        "recorded twice, or not as succeeded": len(states) - min(len(arrived), states.count("succeeded")),
    }
    for what, count in wrong.items():
        show(what, count, at_most=0)
    if any(wrong.values()):
        raise SystemExit("A guarantee was broken.")


async def _kill_a_worker_in_mid_call(stack: Stack, tally: Tally) -> None:
    """The destination holds its replies for a moment, and the worker with the most sockets open is the one to go."""
    usual, tally.delay = tally.delay, 2
    await asyncio.sleep(1.5)
    stack.signal_rq_worker(max(stack.rq_workers(), key=lambda pid: len(os.listdir(f"/proc/{pid}/fd"))))
    tally.delay = usual
