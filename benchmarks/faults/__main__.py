"""python -m benchmarks.faults"""

import argparse
import asyncio
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

from lastcall.worker.processes import allow_many_sockets
from tests.harness import MODES, MissingBinary

from . import __doc__ as description
from .baselines import Policy, run_baseline
from .plan import Fault, Kind, make_plan
from .tables import render
from .trial import run_trial

ACTIONS = {"production": 10_000, "embedded": 1_000}
SAGAS = {"production": 1_000, "embedded": 160}
FEWEST = 3 * len(Fault) * len(Kind)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=description)
    parser.add_argument("--mode", choices=MODES, help="default: both")
    parser.add_argument("--actions", type=int, help="default: 10,000 in production mode and 1,000 in embedded mode")
    parser.add_argument("--sagas", type=int, help="default: 1,000 in production mode and 160 in embedded mode")
    parser.add_argument("--seed", type=int, default=1, help="fixes the plan; the timing still differs from run to run")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "out", help="where the JSON goes")
    parser.add_argument("--no-baselines", action="store_true")
    options = parser.parse_args()
    if options.actions is not None and options.actions < FEWEST:
        parser.error(f"it takes at least {FEWEST} actions for every fault to meet every kind of destination")

    allow_many_sockets()
    options.out.mkdir(parents=True, exist_ok=True)
    try:
        problems = [problem for mode in ([options.mode] if options.mode else ACTIONS) for problem in run(mode, options)]
    except MissingBinary as missing:
        problems = [str(missing)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


def run(mode: str, options: argparse.Namespace) -> list[str]:
    """Print one mode's tables, write its JSON, and return what went wrong."""
    actions, sagas = options.actions or ACTIONS[mode], SAGAS[mode] if options.sagas is None else options.sagas
    plan = make_plan(mode, actions, options.seed, sagas)
    print(f"Running {actions:,} actions and {len(plan.sagas):,} sagas in {mode} mode.", file=sys.stderr)
    policies, without_sagas = [] if options.no_baselines else list(Policy), make_plan(mode, actions, options.seed)
    with ProcessPoolExecutor(len(Policy), get_context("spawn")) as pool:  # they mostly wait, so they share the time
        running = {policy: pool.submit(run_baseline, policy, without_sagas) for policy in policies}
        trial = asyncio.run(run_trial(mode, plan))
        baselines = {policy: grades.result() for policy, grades in running.items()}
    print(render(mode, options.seed, trial, baselines), end="\n\n", flush=True)

    file = options.out / f"faults-{mode}.json"
    results = {"mode": mode, "seed": options.seed, "actions": len(plan.cases), "baselines": baselines}
    file.write_text(json.dumps(results | asdict(trial), indent=1))
    problems = [f"{len(orders)} {violation}" for violation, orders in trial.violations.items() if orders]
    problems += [f"{len(sagas)} sagas: {violation}" for violation, sagas in trial.saga_violations.items() if sagas]
    problems += [f"a planned fault never happened ({fault})" for fault in trial.planned if fault not in trial.happened]
    return [f"In {mode} mode: {problem}. See {file}." for problem in problems]


if __name__ == "__main__":
    sys.exit(main())
