"""Runs each scenario on a Lastcall of its own, and prints its figures beside their targets. It needs Linux's /proc."""

import argparse
import os
import resource
import sys
import time

import uvloop

from benchmarks.scale import backlog, calls, failover, history, idle, inputs, neighbours, soak, trail, waiting
from tests.harness import MissingBinary

USUAL = (idle, calls, waiting, backlog, neighbours, failover, inputs, trail, history)
SCENARIOS = {module.__name__.rpartition(".")[2]: module for module in (*USUAL, soak)}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)}; all but the last")
    parser.add_argument("--size", type=float, default=1, help="a share of the full size, such as 0.1 for a quick look")
    parser.add_argument("--minutes", type=float, default=10, help="the length of the soak")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - SCENARIOS.keys():
        parser.error(f"there is no scenario {min(unknown)}: choose from {', '.join(SCENARIOS)}")
    if not 0.01 <= options.size <= 1 or options.minutes <= 0:
        parser.error("--size must be from 0.01 to 1, and --minutes more than zero")
    return options


def main() -> None:
    options = parse_options()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    for scenario in [SCENARIOS[name] for name in options.scenarios] or USUAL:
        print(f"\n{scenario.__doc__.splitlines()[0]}", flush=True)
        began = time.monotonic()
        uvloop.run(scenario.run(options))
        print(f"  (took {time.monotonic() - began:.0f} s)")


if __name__ == "__main__":
    try:
        main()
    except MissingBinary as missing:
        sys.exit(str(missing))
