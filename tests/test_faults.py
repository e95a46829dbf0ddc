"""The fault benchmark: a short run of it, and proof that its grader can fail."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.faults.baselines import Policy, run_baselines
from benchmarks.faults.destination import Effect
from benchmarks.faults.grader import Report, Violation, violations
from benchmarks.faults.plan import Case, Fault, Incident, Kind, Plan, Wave, faults_in, make_plan
from benchmarks.faults.questions import Cause
from tests.conftest import installed
from tests.harness import MODES, binaries
from tests.harness.stack import CHECKOUT


def test_no_fault_makes_lastcall_repeat_lose_or_misreport_an_action(tmp_path):
    with installed():
        binaries.postgres_directory()
        binaries.redis_server()

    def run(mode):
        options = ["--mode", mode, "--actions", "240", "--seed", "7", "--no-baselines", "--out", tmp_path]
        argv = [sys.executable, "-m", "benchmarks.faults", *options]
        return subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True, timeout=280)

    # A run mostly waits for leases to lapse, so the two share the time.
    with ThreadPoolExecutor() as pool:
        runs = dict(zip(MODES, pool.map(run, MODES), strict=True))

    for mode, done in runs.items():
        assert done.returncode == 0, done.stdout + done.stderr
        results = json.loads((tmp_path / f"faults-{mode}.json").read_text())
        assert results["violations"] == {violation: [] for violation in Violation}
        assert set(results["happened"]) == set(faults_in(mode))
        causes = {question["cause"] for question in results["questions"]}
        assert not causes & {Cause.OTHER, Cause.CONTRADICTION}, done.stdout


def test_the_grader_catches_what_each_baseline_gets_wrong():
    lost_reply = Case(0, Kind.NEITHER, fault=Fault.RESET_AFTER)
    never_landed = Case(1, Kind.NEITHER, fault=Fault.ERROR_BEFORE)
    keyed = Case(2, Kind.KEYS, fault=Fault.ERROR_AFTER)
    findable = Case(3, Kind.LOOKUP, fault=Fault.ERROR_AFTER)
    cases = [lost_reply, never_landed, keyed, findable]

    grades = asyncio.run(run_baselines(Plan(cases, [Wave(Incident.OUTAGE, [], cases)])))

    never, always, probe = (grades[policy] for policy in Policy)
    # On a starved machine the destination turns a request away, which is a loss for a sender that tries only once.
    assert never_landed.order in never[Violation.LOST]
    assert sorted(never[Violation.LOST] + never[Violation.FALSE_FAILURE]) == [0, 1, 2, 3]
    assert always[Violation.DUPLICATED] == [lost_reply.order, findable.order]
    assert probe[Violation.DUPLICATED] == [lost_reply.order]


def effect(id="first", *, cents=100, at=10):
    return Effect(id, {"order": 1, "cents": cents}, "reference", lands_at=at)


def approved(state, result_id=None, **fields):
    return Report(approved_at=5, state=state, result_id=result_id, **fields)


@pytest.mark.parametrize(
    ("effects", "report", "expected"),
    [
        ([effect()], approved("succeeded", "first"), set()),
        ([], Report(state="pending"), set()),
        ([], Report(is_rejected=True, state="rejected"), set()),
        ([effect(), effect("second")], approved("succeeded", "second"), {Violation.DUPLICATED}),
        ([], Report(), {Violation.LOST}),
        ([], approved("failed"), {Violation.LOST}),
        ([effect()], approved("unknown"), {Violation.LOST}),
        ([], approved("succeeded", "first"), {Violation.FALSE_SUCCESS, Violation.LOST}),
        ([effect()], approved("succeeded", "another"), {Violation.FALSE_SUCCESS}),
        ([effect()], approved("failed"), {Violation.FALSE_FAILURE}),
        ([effect()], approved("succeeded", "first", earlier_states={"failed"}), {Violation.FALSE_FAILURE}),
        ([effect()], Report(state="pending"), {Violation.UNAPPROVED}),
        ([effect(at=4)], approved("succeeded", "first"), {Violation.UNAPPROVED}),
        ([effect(cents=101)], approved("succeeded", "first"), {Violation.UNAPPROVED}),
        ([effect()], approved("succeeded", "first", is_rejected=True), {Violation.UNAPPROVED}),
    ],
)
def test_a_report_is_held_to_the_ledger(effects, report, expected):
    assert set(violations(Case(1, Kind.NEITHER, cents=100), effects, report)) == expected


def test_a_seed_fixes_a_plan_that_faults_a_third_and_plays_every_action_once():
    plan = make_plan("production", 900, seed=3)

    assert plan == make_plan("production", 900, seed=3) != make_plan("production", 900, seed=4)
    assert sum(case.fault is not None for case in plan.cases) == 300
    assert sorted(case.order for wave in plan.waves for case in wave.targets + wave.traffic) == list(range(900))
