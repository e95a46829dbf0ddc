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


def publish(desk, version=1, **fields):
    request = {"method": "POST", "path": f"/v{version}"}
    fields["compensation"] = None if "undo" in fields else {"tool": "restore"}
    desk.tool("pay", **{"version": version, "undo": "reversible", "input_schema": CENTS, "request": request} | fields)


def retire(major):
    majors.retire("pay", major, by=people.add("max", roles=["maintainer"], by=OPERATOR))


@pytest.fixture
def desk(desk):
    publish(desk)
    return desk


def test_a_pin_gets_its_major_and_no_pin_gets_the_current_one(desk):
    publish(desk, 2, preconditions=rules("args.cents < 100"))

    for cents, tool in enumerate(["pay@1", "pay@2", "pay"]):
        assert desk.after_work(desk.propose(tool, {"cents": cents})).tool == "pay"

    assert desk.paths == ["v1", "v2", "v2"]
    assert "The current version is pay@2" in desk.propose("pay@3", {"cents": 1}).error["message"]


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
def test_a_pin_is_no_way_round_a_tightening(desk, tightening, state):
    publish(desk, 2, **tightening)

    assert desk.after_work(desk.propose("pay@1", {"cents": 500, "amount": 1})).state == state
    assert desk.paths == []


def test_a_later_tightening_reaches_a_pinned_call_that_is_waiting(desk):
    publish(desk, 2)
    waiting = desk.propose("pay@1", {"cents": 500})
    publish(desk, 2, risk="high")

    assert desk.after_work(waiting).state == "pending"
    desk.approve(desk.read(waiting))
    desk.work()
    assert desk.paths == ["v1"]


def test_a_pin_is_no_way_round_a_pause_a_twin_or_an_allow_list(desk):
    publish(desk, 2, identity="args.cents")
    pauses.pause(Pause.Scope.TOOL, "pay", by=OPERATOR)

    assert desk.after_work(desk.propose("pay@1", {"cents": 5})).waiting_for == "pause"
    assert desk.propose("pay", {"cents": 5, "memo": "again"}).state == "pending"
    desk.agent.tools = ["*1"]
    assert desk.propose("pay@1", {"cents": 6}).error["code"] == "not_allowed"


def test_a_pin_is_no_way_round_a_budget(desk):
    publish(desk, 2, input_schema=record(amount=INTEGER))
    budgets = [{"sum": "args.amount", "at_most": 100, "window": "1h", "tools": ["pay"]}]
    setting.change(desk.agent, {"budgets": budgets}, by=OPERATOR)

    assert "can't be counted" in desk.propose("pay@1", {"cents": 500, "amount": 1}).error["message"]


def test_retiring_a_major_refuses_new_calls_and_stops_unsent_ones(desk):
    publish(desk, 2)
    unsent = desk.propose("pay@1", {"cents": 1})
    assert history.dependents("restore") == ["pay", "pay@1"]
    retire("1")

    assert desk.after_work(unsent).error["code"] == "retired"
    assert desk.propose("pay@1", {"cents": 2}).error["code"] == "unknown_version"
    assert desk.paths == []


def test_a_plan_keeps_to_the_majors_that_it_was_checked_against(desk):
    steps = [
        PlannedStep("a", "pay@1", {"cents": 1}),
        PlannedStep("b", "pay", {}, '{"cents": steps.a.arguments.cents + 1}'),
    ]
    run, _ = opening.open_saga(desk.agent, opening.Opening(uuid.uuid4().hex, steps))
    publish(desk, 2, preconditions=rules("args.cents < 100"))

    assert desk.shown(run)["state"] == "committed"
    assert desk.paths == ["v1", "v1"]
    assert Action.objects.get(step_name="b").held_to.major == 2
