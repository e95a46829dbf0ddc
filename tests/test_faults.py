"""The fault benchmark: a short run of it, and proof that its grader can fail."""

import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.faults import terms
from benchmarks.faults.baselines import Policy, run_baseline
from benchmarks.faults.destination import Effect
from benchmarks.faults.grader import Report, Violation, violations
from benchmarks.faults.plan import INCIDENTS, Case, Fault, Incident, Kind, Plan, Saga, Twist, Wave, faults_in, make_plan
from benchmarks.faults.questions import Cause
from benchmarks.faults.saga_grader import Ending, SagaViolation, saga_violations
from tests.conftest import installed
from tests.harness import MODES, binaries
from tests.harness.stack import CHECKOUT


@pytest.mark.slow
def test_no_fault_makes_lastcall_repeat_lose_or_misreport_an_action_or_a_saga(tmp_path):
    with installed():
        binaries.postgres_directory()
        binaries.redis_server()

    def run(mode):
        options = ["--mode", mode, "--actions", "240", "--sagas", "40", "--seed", "7", "--no-baselines"]
        argv = [sys.executable, "-m", "benchmarks.faults", *options, "--out", tmp_path]
        return subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True, timeout=280)

    # A run mostly waits for leases to lapse, so the two share the time.
    with ThreadPoolExecutor() as pool:
        runs = dict(zip(MODES, pool.map(run, MODES), strict=True))

    for mode, done in runs.items():
        file = tmp_path / f"faults-{mode}.json"
        assert file.exists(), done.stderr
        results = json.loads(file.read_text())
        assert results["violations"] == {violation: [] for violation in Violation}, file
        assert not any(results["saga_violations"].values()), file
        assert {saga["state"] for saga in results["sagas"]} == {"committed", "compensated", "stuck"}
        # On a busy machine an incident can come too late for the few calls aimed at it, which only a full run minds.
        assert set(results["happened"]) >= set(faults_in(mode)) - set(INCIDENTS)
        assert set(results["strikes"]) == {INCIDENTS[fault] for fault in faults_in(mode) if fault in INCIDENTS}
        causes = {question["cause"] for question in results["questions"]}
        assert not causes & {Cause.OTHER, Cause.CONTRADICTION}, done.stdout


def test_the_grader_catches_what_each_baseline_gets_wrong(monkeypatch):
    monkeypatch.setattr(terms, "ADMITS_WITHIN", math.inf)  # nothing here depends on time
    monkeypatch.setattr(terms, "TIMEOUT", 120)
    lost_reply = Case(0, Kind.NEITHER, fault=Fault.RESET_AFTER)
    never_landed = Case(1, Kind.NEITHER, fault=Fault.ERROR_BEFORE)
    keyed = Case(2, Kind.KEYS, fault=Fault.ERROR_AFTER)
    findable = Case(3, Kind.LOOKUP, fault=Fault.ERROR_AFTER)
    cases = [lost_reply, never_landed, keyed, findable]

    plan = Plan(cases, [Wave(Incident.OUTAGE, [], cases)])

    never, always, probe = (run_baseline(policy, plan) for policy in Policy)
    assert never[Violation.LOST] == [never_landed.order]
    assert never[Violation.FALSE_FAILURE] == [lost_reply.order, keyed.order, findable.order]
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


def test_a_thousand_sagas_put_every_fault_at_every_position_on_every_kind_of_destination():
    sagas = make_plan("production", 240, seed=1, sagas=1000).sagas

    met = {(saga.faulted.fault, saga.position, saga.faulted.kind) for saga in sagas}
    # Only a destination that honours keys can let one expire.
    assert len(met) == 10 * ((len(Fault) - 1) * len(Kind) + 1)


def graded(landed, ending, *, declined="", approved_at=0):
    """Steps are a, b and c, and their compensations A, B and C. `landed` is the ledger, in order of time."""
    calls = {
        name: Case(order, Kind.NEITHER, twist=Twist.DECLINED if name in declined else None)
        for order, name in enumerate("abcABC")
    }
    ledger = {call.order: [] for call in calls.values()}
    reports = {calls[name].order: Report(approved_at) for name in "abc"}
    for at, name in enumerate(landed, 1):
        ledger[calls[name].order].append(Effect(name, calls[name].arguments, "reference", lands_at=at))
    for name in declined:
        reports.setdefault(calls[name].order, Report()).state = "failed"
    in_order = tuple(calls.values())
    return saga_violations(Saga(in_order[:3], in_order[3:]), ledger, reports, ending)


ABORTED = Ending("compensated", is_aborted=True)


@pytest.mark.parametrize(
    ("landed", "declined", "ending", "expected"),
    [
        ("abc", "", Ending("committed"), set()),
        ("abBA", "c", Ending("compensated"), set()),
        ("abcCBA", "", ABORTED, set()),
        ("abB", "cA", Ending("stuck", has_task=True), set()),
        ("abB", "cA", Ending("stuck"), {SagaViolation.UNFINISHED}),
        ("abB", "c", Ending("unwinding"), {SagaViolation.UNFINISHED}),
        ("ab", "", Ending("committed"), {SagaViolation.FALSE_COMMIT}),
        ("abcC", "", Ending("committed"), {SagaViolation.FALSE_COMMIT}),
        ("abc", "", Ending("committed", is_aborted=True), {SagaViolation.FALSE_COMMIT}),
        ("abB", "", ABORTED, {SagaViolation.FALSE_COMPENSATION}),
        ("abA", "", ABORTED, {SagaViolation.FALSE_COMPENSATION, SagaViolation.OUT_OF_ORDER}),
        ("bac", "", Ending("committed"), {SagaViolation.OUT_OF_ORDER}),
        ("abAB", "", ABORTED, {SagaViolation.OUT_OF_ORDER}),
        ("aBbA", "", ABORTED, {SagaViolation.OUT_OF_ORDER}),
        ("abA", "cB", Ending("stuck", has_task=True), {SagaViolation.OUT_OF_ORDER, SagaViolation.GAVE_UP}),
        ("abBBA", "", ABORTED, {Violation.DUPLICATED}),
        ("abCBA", "c", Ending("compensated"), {SagaViolation.PHANTOM}),
        ("abBA", "", Ending("compensated"), {SagaViolation.GAVE_UP}),
        ("ab", "c", Ending("stuck", has_task=True), {SagaViolation.GAVE_UP}),
    ],
)
def test_a_saga_is_held_to_the_ledger(landed, declined, ending, expected):
    assert graded(landed, ending, declined=declined) == expected


def test_a_saga_that_starts_before_its_approval_is_caught():
    assert graded("abc", Ending("committed"), approved_at=2) == {Violation.UNAPPROVED}
