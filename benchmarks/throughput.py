"""Actions a second, and the time from an approval to its effect, beside the peers.

A gated action is proposed, approved by a person's token, run and read back; an unattended one leaves out the approval.
In Lastcall every action is a write with a token, a schema, two rules and an audit trail. Every database has fsync on.
The run fails unless the destination saw each action exactly once.
"""

import argparse
import asyncio
import itertools
import json
import os
import statistics
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import uvloop

from benchmarks.load import KINDS, Load, catalog
from benchmarks.wire import Tally
from tests.harness import MODES, MissingBinary, Postgres, Stack, eventually
from tests.harness.environment import clean_environment
from tests.harness.ports import HOST, free_port
from tests.harness.processes import Process

ROOT = Path(__file__).resolve().parents[1]
PEERS, PEER_PROCESSES = ("dbos", "langgraph"), 2
WARM_UP = 1.5
LATENCY = "approval to effect, ms"


@dataclass(frozen=True)
class Heat:
    kind: str
    agents: int
    delay: float = 0

    def __str__(self) -> str:
        return f"{self.kind}, {self.agents} agents" + (f", {self.delay * 1000:g} ms destination" if self.delay else "")


class Field:
    """The systems being compared, all running, and the destination that they share."""

    def __init__(self, cleanup: ExitStack, options: argparse.Namespace) -> None:
        self._cleanup, self._options = cleanup, options
        self._most = max(*options.agents, options.slow_agents)
        self.tally, self.port = Tally(0), free_port()
        self.databases: list[Postgres] = []
        self.loads = {mode: self._lastcall(mode) for mode in options.mode}
        self.loads |= {name: self._peer(name) for name in PEERS if options.peers}

    def _lastcall(self, mode: str) -> Load:
        stack = self._cleanup.enter_context(Stack(mode, workers=self._options.workers, fsync=True))
        reviewer = stack.person().token
        stack.apply(catalog(f"http://{HOST}:{self.port}", keyed=self._options.keyed, concurrency=self._most))
        self.databases += filter(None, [stack.postgres])
        print(f"{mode}: processes {stack.server.pid}", *(stack.rq_workers() if stack.worker else ()), flush=True)
        return Load(stack.port, self.tally, [stack.agent().token for _ in range(self._most)], reviewer)

    def _peer(self, name: str) -> Load:
        database, port = self._cleanup.enter_context(Postgres(fsync=True)), free_port()
        self.databases.append(database)
        given = {"PEER_DATABASE_URL": database.url, "PEER_DESTINATION": f"http://{HOST}:{self.port}"}
        env = clean_environment() | given | {"LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1"}
        for number in range(PEER_PROCESSES):
            argv = [self._options.peers, "-m", f"benchmarks.peers.on_{name}", port, number]
            process = Process(argv, log=database.directory / f"{name}-{number}.log", cwd=ROOT, env=env)
            self._cleanup.callback(process.kill)
            process.start()
            eventually(lambda: "Listening." in process.output() or not process.running, within=90)  # noqa: B023
            if not process.running:
                raise RuntimeError(f"{name} did not start:\n{process.output()[-4000:]}")
        return Load(port, self.tally, [""] * self._most, "")


async def measure(field: Field, options: argparse.Namespace) -> dict[str, dict[str, list[float]]]:
    heats = [Heat(kind, agents) for agents in options.agents for kind in options.kind]
    heats += [Heat("gated", options.slow_agents, 0.2)] if options.slow_agents else []
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    async with await asyncio.get_running_loop().create_server(field.tally.connection, HOST, field.port, backlog=4096):
        for load, kind in itertools.product(field.loads.values(), options.kind):
            await load.rate(kind, max(options.agents), min(WARM_UP, options.seconds))
        for database in field.databases:
            with database.connect() as connection:
                connection.execute("ANALYZE")  # or each keeps the plans that it made for empty tables
        # Interleaved, so that a disturbance doesn't fall on one system or one figure alone.
        for _ in range(options.rounds):
            for heat, (name, load) in itertools.product(heats, field.loads.items()):
                field.tally.delay = heat.delay
                found[str(heat)][name].append(await load.rate(heat.kind, heat.agents, options.seconds))
            field.tally.delay = 0
            for name, load in field.loads.items() if options.samples else ():
                found[LATENCY][name].append(1000 * statistics.median(await load.approval_to_effect(options.samples)))
    for load in field.loads.values():
        load.ensure_each_arrived_once()
    return found


def ratio(measured: str, medians: dict[str, float], mode: str) -> float:
    """Against the better peer. Above 1 means that Lastcall is ahead."""
    peers = [medians[name] for name in PEERS]
    return round(min(peers) / medians[mode] if measured == LATENCY else medians[mode] / max(peers), 2)


def report(found: dict[str, dict[str, list[float]]], options: argparse.Namespace) -> None:
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for measured, systems in found.items():
        print(measured)
        medians = {name: statistics.median(rounds) for name, rounds in systems.items()}
        for name, rounds in systems.items():
            against = ""
            if options.peers and name in MODES:
                ratios[name][measured] = ratio(measured, medians, name)
                against = f"{ratios[name][measured]}x"
            print(f"  {name:12}{medians[name]:8.1f}{against:>8}   (rounds: {', '.join(f'{n:.1f}' for n in rounds)})")
    if production := ratios.get("production"):
        # The headline for each kind is its worst.
        worst = {kind: min(production[str(Heat(kind, n))] for n in options.agents) for kind in options.kind}
        (ROOT / "benchmarks/out").mkdir(exist_ok=True)
        (ROOT / "benchmarks/out/ratios.json").write_text(json.dumps(worst | ratios, indent=2) + "\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has peers/requirements.txt installed")
    parser.add_argument("--mode", nargs="+", choices=MODES, default=MODES, help="how Lastcall is run")
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=KINDS, help="which rates to measure")
    parser.add_argument("--agents", nargs="+", type=int, default=[16, 64], metavar="N", help="agents at work at once")
    parser.add_argument("--slow-agents", type=int, default=256, metavar="N", help="with a 200 ms destination; 0 skips")
    parser.add_argument("--seconds", type=float, default=3, help="the length of a round")
    parser.add_argument("--rounds", type=int, default=5, help="rounds for each figure, which is their median")
    parser.add_argument("--workers", type=int, default=1, help="RQ workers, in production mode")
    parser.add_argument("--samples", type=int, default=40, help="approvals to time in each round, one at a time")
    parser.add_argument("--keyed", action="store_true", help="send a key, which lets Lastcall reuse its connections")
    options = parser.parse_args()
    if min(*options.agents, options.seconds, options.workers, options.rounds) <= 0:
        parser.error("--agents, --seconds, --workers and --rounds must be more than zero")
    return options


def main() -> None:
    options = parse_options()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    with ExitStack() as cleanup:
        field = Field(cleanup, options)
        report(uvloop.run(measure(field, options)), options)
        print(f"All {sum(len(load.finished) for load in field.loads.values()):,} actions arrived exactly once.")


if __name__ == "__main__":
    try:
        main()
    except MissingBinary as missing:
        sys.exit(f"{missing} Or use --mode embedded.")
