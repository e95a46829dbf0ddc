"""A pin keeps an earlier major's shape, and is no way round anything."""

import uuid

import pytest

from approvals import pauses
from approvals.invariants import setting
from approvals.models import Action, Pause
from catalog.changes import history, majors
from core.accounts import people
from core.accounts.models import OPERATOR
from sagas import opening
from sagas.plans import PlannedStep
from tests.evolution.shapes import INTEGER, STRING, record, rules

CENTS = record(cents=INTEGER)


def publish(office, version=1, **fields):
    request = {"method": "POST", "path": f"/v{version}"}
    fields["compensation"] = None if "undo" in fields else {"tool": "restore"}
    office.tool("pay", **{"version": version, "undo": "reversible", "input_schema": CENTS, "request": request} | fields)


def retire(major):
    majors.retire("pay", major, by=people.add("max", roles=["maintainer"], by=OPERATOR))


@pytest.fixture
def office(office):
    publish(office)
    return office


def test_a_pin_gets_its_major_and_no_pin_gets_the_current_one(office):
    publish(office, 2, preconditions=rules("args.cents < 100"))

    for cents, tool in enumerate(["pay@1", "pay@2", "pay"]):
        assert office.after_work(office.propose(tool, {"cents": cents})).tool == "pay"

    assert office.paths == ["v1", "v2", "v2"]
    assert "The current version is pay@2" in office.propose("pay@3", {"cents": 1}).error["message"]


@pytest.mark.parametrize(
    ("tightening", "state"),
    [
        ({"preconditions": rules("args.cents < 100")}, "denied"),
        ({"input_schema": record(cents=INTEGER | {"maximum": 99})}, "denied"),
        ({"input_schema": record(cents={"anyOf": [INTEGER | {"maximum": 99}, STRING]})}, "denied"),
        ({"approval": {"rules": [{"when": "args.cents > 99"}]}}, "pending"),
        ({"risk": "high"}, "pending"),
        ({"meaning": "In dollars."}, "pending"),
        ({"input_schema": record(cents=INTEGER, reason=STRING)}, "pending"),
        ({"input_schema": record(amount=INTEGER), "preconditions": rules("args.amount < 100")}, "pending"),
        ({"undo": "irreversible"}, "denied"),
        ({"hold": "1h"}, "denied"),
        ({"repeat_window": "48h"}, "denied"),
        ({"postconditions": rules("result.ok")}, "denied"),
        ({"input_schema": record(cents=INTEGER | {"secret": True})}, "denied"),
    ],
)
def test_a_pin_is_no_way_round_a_tightening(office, tightening, state):
    publish(office, 2, **tightening)

    assert office.after_work(office.propose("pay@1", {"cents": 500, "amount": 1})).state == state
    assert office.paths == []


def test_a_later_tightening_reaches_a_pinned_call_that_is_waiting(office):
    publish(office, 2)
    waiting = office.propose("pay@1", {"cents": 500})
    publish(office, 2, risk="high")

    assert office.after_work(waiting).state == "pending"
    office.approve(office.read(waiting))
    office.work()
    assert office.paths == ["v1"]


def test_a_pin_is_no_way_round_a_pause_a_twin_or_an_allow_list(office):
    publish(office, 2, identity="args.cents")
    pauses.pause(Pause.Scope.TOOL, "pay", by=OPERATOR)

    assert office.after_work(office.propose("pay@1", {"cents": 5})).waiting_for == "pause"
    assert office.propose("pay", {"cents": 5, "memo": "again"}).state == "pending"
    office.agent.tools = ["*1"]
    assert office.propose("pay@1", {"cents": 6}).error["code"] == "not_allowed"


def test_a_pin_is_no_way_round_a_budget(office):
    publish(office, 2, input_schema=record(amount=INTEGER))
    budgets = [{"sum": "args.amount", "at_most": 100, "window": "1h", "tools": ["pay"]}]
    setting.change(office.agent, {"budgets": budgets}, by=OPERATOR)

    assert "can't be counted" in office.propose("pay@1", {"cents": 500, "amount": 1}).error["message"]


def test_retiring_a_major_refuses_new_calls_and_stops_unsent_ones(office):
    publish(office, 2)
    unsent = office.propose("pay@1", {"cents": 1})
    assert history.dependents("restore") == ["pay", "pay@1"]
    retire("1")

    assert office.after_work(unsent).error["code"] == "retired"
    assert office.propose("pay@1", {"cents": 2}).error["code"] == "unknown_version"
    assert office.paths == []


def test_a_plan_keeps_to_the_majors_that_it_was_checked_against(office):
    steps = [
        PlannedStep("a", "pay@1", {"cents": 1}),
        PlannedStep("b", "pay", {}, '{"cents": steps.a.arguments.cents + 1}'),
    ]
    run, _ = opening.open_saga(office.agent, opening.Opening(uuid.uuid4().hex, steps))
    publish(office, 2, preconditions=rules("args.cents < 100"))

    assert office.shown(run)["state"] == "committed"
    assert office.paths == ["v1", "v1"]
    assert Action.objects.get(step_name="b").held_to.major == 2
