"""Actions a second, and the time from an approval to its effect.

Each agent has its own token and works in a closed loop over HTTP. A gated action is proposed, approved by a person's
token, run and read back; an unattended one leaves out the approval. Every action is a write with a schema, two rules
and an audit trail, on a database with fsync on. The run fails unless the destination saw each exactly once.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvloop

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.wire import Client, Tally
from tests.harness import MODES, MissingBinary, Stack
from tests.harness.ports import HOST, free_port

KINDS = ("gated", "unattended")
WARM_UP = 1.0
LONGEST_WAIT = 60
# Long enough for the proposal's own work to finish, so that an approval meets an idle system.
REVIEWER_PAUSE = 0.025


def catalog(url: str, *, keyed: bool, concurrency: int) -> dict[str, Any]:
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
        "approval": {"rules": [{"when": "args.cents > 50000", "reviewers": "finance"}]},
    }
    if keyed:
        write |= {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": "24h"}}
    return {
        "services": [{"name": "destination", "url": url, "limits": {"concurrency": concurrency}}],
        "tools": [
            write | {"name": "gated", "undo": "irreversible"},
            write | {"name": "unattended", "undo": "reversible", "compensation": {"tool": "unattended"}},
        ],
    }


class Load:
    def __init__(self, stack: Stack, tally: Tally, agents: int) -> None:
        self._port = stack.port
        self._tally = tally
        self._agents = [stack.agent().token for _ in range(agents)]
        self._reviewer = stack.person().token
        self._references = (f"ref-{number}" for number in itertools.count())
        self.finished: set[str] = set()

    async def rate(self, kind: str, agents: int, seconds: float) -> float:
        async def work(token: str) -> None:
            async with self._connection() as client:
                while time.perf_counter() < start + seconds:
                    action = await self._propose(client, token, kind)
                    if kind == "gated":
                        await self._approve(client, action)
                    await self._finish(client, token, action)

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
                    action = await self._propose(client, token, "gated")
                    await asyncio.sleep(REVIEWER_PAUSE)
                    approved_at = time.perf_counter()
                    await self._approve(client, action)
                    await self._finish(client, token, action)
                times.append(self._tally.arrivals[action["arguments"]["reference"]][0] - approved_at)
        return times

    def ensure_each_arrived_once(self) -> None:
        arrivals = self._tally.arrivals
        wrong = [name for name in self.finished | set(arrivals) if len(arrivals[name]) != int(name in self.finished)]
        if wrong:
            raise RuntimeError(f"{len(wrong)} actions didn't arrive exactly once, such as {wrong[0]}.")

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Client]:
        transport, client = await asyncio.get_running_loop().create_connection(Client, HOST, self._port)
        try:
            yield client
        finally:
            transport.close()

    async def _propose(self, client: Client, token: str, kind: str) -> Any:
        # Each has its own reference, because a write that repeats another is a twin and would wait for a person.
        reference = next(self._references)
        arguments = {"reference": reference, "customer": "cus_4QFJOjw2pOmAGJ", "cents": 4200, "note": "n" * 150}
        body = {"tool": kind, "arguments": arguments}
        action = await client.call("POST", "/actions", token, body, f"Idempotency-Key: {reference}")
        if (action["state"] == "pending") != (kind == "gated"):
            raise RuntimeError(f"A new {kind} action is {action['state']}. {action['message']}")
        return action

    async def _approve(self, client: Client, action: Any) -> None:
        decision = {"verdict": "approve", "digest": action["digest"]}
        await client.call("POST", f"/actions/{action['id']}/decision", self._reviewer, decision)

    async def _finish(self, client: Client, token: str, action: Any) -> None:
        action = await client.call("GET", f"/actions/{action['id']}", token, header=f"Prefer: wait={LONGEST_WAIT}")
        if action["state"] != "succeeded":
            raise RuntimeError(f"{action['id']} is {action['state']}. {action['message']}")
        self.finished.add(action["arguments"]["reference"])


async def measure(stack: Stack, options: argparse.Namespace) -> None:
    tally, port, most = Tally(options.delay / 1000), free_port(), max(options.agents)
    stack.apply(catalog(f"http://{HOST}:{port}", keyed=options.keyed, concurrency=most))
    load = Load(stack, tally, most)
    rates = defaultdict(list)
    async with await asyncio.get_running_loop().create_server(tally.connection, HOST, port, backlog=4096):
        for kind in options.kind:
            await load.rate(kind, most, min(WARM_UP, options.seconds))
        # The rounds are interleaved, so that a disturbance doesn't fall on one figure alone.
        for _, agents, kind in itertools.product(range(options.rounds), options.agents, options.kind):
            rates[kind, agents].append(await load.rate(kind, agents, options.seconds))
        times = sorted(await load.approval_to_effect(options.samples))

    load.ensure_each_arrived_once()
    for (kind, agents), rounds in rates.items():
        each = ", ".join(f"{rate:.0f}" for rate in rounds)
        print(f"  {f'{kind}, {agents} agents':24}{statistics.median(rounds):6.0f} actions a second (rounds: {each})")
    if times:
        spread = f"median of {len(times)}; slowest {1000 * times[-1]:.1f}"
        print(f"  {'approval to effect':24}{1000 * statistics.median(times):6.1f} ms ({spread})")
    print(f"  All {len(load.finished):,} actions reached the destination exactly once.")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--mode", nargs="+", choices=MODES, default=MODES, help="how Lastcall is run")
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=KINDS, help="which rates to measure")
    parser.add_argument("--agents", nargs="+", type=int, default=[16, 64], metavar="N", help="agents at work at once")
    parser.add_argument("--seconds", type=float, default=5, help="the length of a round")
    parser.add_argument("--rounds", type=int, default=3, help="rounds for each figure, which is their median")
    parser.add_argument("--workers", type=int, default=1, help="RQ workers, in production mode")
    parser.add_argument("--delay", type=float, default=0, metavar="MS", help="how long the destination takes to answer")
    parser.add_argument("--samples", type=int, default=100, help="approvals to time, one at a time")
    parser.add_argument("--keyed", action="store_true", help="send a key, which lets Lastcall reuse its connections")
    options = parser.parse_args()
    if min(*options.agents, options.seconds, options.workers) <= 0:
        parser.error("--agents, --seconds and --workers must be more than zero")
    if min(options.rounds, options.delay, options.samples) < 0:
        parser.error("--rounds, --delay and --samples can't be negative")
    return options


def main() -> None:
    options = parse_options()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}, destination delay {options.delay:g} ms")
    for mode in options.mode:
        with Stack(mode, workers=options.workers, fsync=True) as stack:
            workers = "".join(f", worker {pid}" for pid in stack.rq_workers()) if stack.worker else ""
            print(f"{mode} (process ids: server {stack.server.pid}{workers})", flush=True)
            try:
                uvloop.run(measure(stack, options))
            except Exception:
                print(*(f"{name}:\n{log[-4000:]}" for name, log in stack.logs().items()), sep="\n", file=sys.stderr)
                raise


if __name__ == "__main__":
    try:
        main()
    except MissingBinary as missing:
        sys.exit(f"{missing} Or use --mode embedded.")
