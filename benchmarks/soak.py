"""Steady load for a long time, with the resident memory of Lastcall's processes after each minute.

Run as `python -m benchmarks.soak`, on Linux. It then times a backup, a restore and a purge of what the load left.
"""

import argparse
import itertools
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness import MODES, Scene, Stack

AGENTS = 8
ASKED_EVERY = 5  # actions


def megabytes(stack: Stack) -> float:
    pids = [stack.server.pid, *([stack.worker.pid, *stack.rq_workers()] if stack.worker else [])]
    return sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids) * resource.getpagesize() / 2**20


def cpu_seconds(stack: Stack, *argv: object, **env: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    stack.cli(*argv, env=env)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default="embedded")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--rate", type=int, default=16, help="The most actions a second.")
    options = parser.parse_args()
    with Stack(options.mode) as stack, Scene(stack) as scene, ThreadPoolExecutor(AGENTS) as pool:
        pay = scene.tool("pay")
        tag = scene.tool("tag", undo="reversible", compensation={"tool": pay}, point_of_no_return={"after": "1s"})
        agent, reviewer, numbers, began = scene.agent, scene.reviewer, itertools.count(), time.monotonic()

        def work(until: float) -> None:
            while time.monotonic() < until:
                number = next(numbers)
                time.sleep(max(0, began + number / options.rate - time.monotonic()))
                if number % ASKED_EVERY:
                    action = agent.propose(tag, {"n": number}, wait=60)
                else:
                    action = agent.wait(reviewer.approve(agent.propose(pay, {"n": number})))
                assert action["state"] == "succeeded", action

        for minute in range(1, options.minutes + 1):
            list(pool.map(work, [began + 60 * minute] * AGENTS))
            print(f"minute {minute}: {len(scene.destination.effects)} actions, {megabytes(stack):.1f} MB", flush=True)

        stack.stop()
        file, elsewhere = stack.directory / "backup", {"DATABASE_URL": "", "REDIS_URL": ""}
        print(f"backup: {cpu_seconds(stack, 'backup', file):.1f} CPU s, {file.stat().st_size / 2**20:.1f} MB")
        restore = cpu_seconds(stack, "restore", file, LASTCALL_HOME=str(stack.directory / "new"), **elsewhere)
        print(f"restore into SQLite: {restore:.1f} CPU s")
        print(f"purge: {cpu_seconds(stack, 'purge', '--older-than', '1s'):.1f} CPU s")


if __name__ == "__main__":
    main()
