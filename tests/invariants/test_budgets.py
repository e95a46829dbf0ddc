"""Conditions and budgets hold on every way in, by the destination's ledger."""

import io
import uuid
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.invariants import setting, spec
from approvals.models import Action, Run, Violation
from core.accounts.models import OPERATOR
from core.errors import Invalid
from core.wording import moment
from sagas import opening, plans
from sagas.plans import PlannedStep
from tests.harness import drop, reply
from tests.races import at_once

CENTS = {"sum": "args.cents", "at_most": 100, "window": "1h"}


def hold(desk, *budgets, conditions=()):
    setting.change(desk.agent, {"budgets": list(budgets), "conditions": list(conditions)}, by=OPERATOR)


def pay(desk, cents, tool="pay", **fields):
    return desk.propose(tool, {"cents": cents, "order": uuid.uuid4().hex}, **fields)


def paid(desk):
    return sorted(body["cents"] for body in desk.sent if body and "cents" in body)


def saga(desk, *steps, invariants=None):
    planned = [PlannedStep(f"s{n}", *step) for n, step in enumerate(steps)]
    asked = opening.Opening(uuid.uuid4().hex, planned, invariants=spec.for_a_run(invariants))
    return opening.open_saga(desk.agent, asked)[0]


@pytest.mark.parametrize(("budget", "fit"), [(CENTS, 14), ({"calls": 9}, 9)])
def test_fifty_racing_transactions_never_exceed_a_budget(racing_desk, budget, fit):
    desk = racing_desk
    desk.tool(undo="reversible")
    hold(desk, budget)
    actions = at_once(*[partial(pay, desk, 7)] * 50)
    desk.work()

    assert [action.state for action in actions].count("denied") == Violation.objects.count() == 50 - fit
    assert paid(desk) == [7] * fit


def test_a_refusal_says_what_is_left_and_when_there_will_be_room(desk):
    desk.tool(undo="reversible")
    hold(desk, CENTS)
    first = pay(desk, 70)
    assert "30 is left, so ask for no more than that. Actions that are waiting" in pay(desk, 31).error["message"]
    assert "larger than the whole budget" in pay(desk, 101).error["message"]

    free = desk.after_work(first).settled_at + timedelta(hours=1, seconds=1)
    refused = pay(desk, 31).error
    assert (refused["code"], refused["field"]) == ("broken_invariant", "arguments.cents")
    assert refused["message"].endswith(f"There will be room for this call at {moment(free)}.")
    assert pay(desk, 1).state == "ready"
    with time_machine.travel(free - timedelta(seconds=5), tick=False):
        assert pay(desk, 31).state == "denied"
    with time_machine.travel(free.replace(microsecond=0)):
        assert [pay(desk, cents).state for cents in (100, 99)] == ["denied", "ready"]


def test_a_share_comes_back_only_when_the_effect_is_finally_none(desk):
    desk.tool()
    hold(desk, CENTS)
    desk.reject(pay(desk, 100))
    desk.destination.script(reply(status=402), drop(applied=False))
    assert desk.after_work(desk.approve(pay(desk, 100))).state == "failed"
    unknown = desk.after_work(desk.approve(pay(desk, 100)))
    assert unknown.state == "unknown"

    with time_machine.travel(timezone.now() + timedelta(days=3)):
        assert pay(desk, 1).state == "denied"
        desk.resolve(unknown.pk, "not_applied")
        assert pay(desk, 100).state == "pending"


@pytest.mark.parametrize("cents", [-5, "5", None, True, 10**13])
def test_an_amount_that_cannot_be_counted_is_refused(desk, cents):
    desk.tool()
    hold(desk, CENTS)
    assert "can't be counted" in pay(desk, cents).error["message"]


def test_fractions_add_up_exactly_and_reads_count_as_calls(desk):
    desk.tool(), desk.tool("look", undo="read_only")
    hold(desk, {"tools": "pay", "sum": "args.cents", "at_most": 0.3}, {"tools": ["lo*"], "calls": 1})
    assert [pay(desk, cents).state for cents in (0.1, 0.2, 0.000001)] == ["pending", "pending", "denied"]
    assert desk.after_work(desk.propose("look")).state == "succeeded"
    assert desk.propose("look").state == "denied"


def test_a_condition_refuses_what_breaks_it_and_what_it_cannot_judge(desk):
    desk.tool(), desk.tool("other")
    hold(desk, conditions=[{"tools": "pay", "rule": "args.cents < 10", "message": "Split it up."}])
    assert [pay(desk, 9).state, pay(desk, 10, "other").state] == ["pending"] * 2
    assert pay(desk, 10).error["message"] == "This agent is held to the rule args.cents < 10. Split it up."
    assert "couldn't be checked" in desk.propose("pay").error["message"]


def test_each_run_has_its_own_budget_and_an_action_without_one_is_a_run_of_its_own(desk):
    desk.tool()
    hold(desk, CENTS | {"per": "run"})
    states = [pay(desk, cents, run=run).state for cents, run in [(60, "a"), (60, "b"), (60, "a"), (101, ""), (99, "")]]
    assert states == ["pending", "pending", "denied", "denied", "pending"]


def test_a_run_can_narrow_but_not_widen(desk):
    desk.tool(), desk.tool("other")
    hold(desk, CENTS)
    run = saga(desk, invariants={"tools": ["pay"], "budgets": [{"calls": 2}, CENTS | {"at_most": 1000}]})
    assert "This run may call only pay" in pay(desk, 1, "other", run=run.pk).error["message"]
    assert "This agent has a budget" in pay(desk, 101, run=run.pk).error["message"]
    assert [pay(desk, 1, run=run.pk).state for _ in range(3)] == ["pending", "pending", "denied"]


def test_a_plan_is_refused_whole_and_only_a_real_one_leaves_a_violation(desk):
    desk.tool(undo="reversible")
    hold(desk, CENTS)
    with pytest.raises(Invalid, match=r"Step b: .* 40 is left"):
        plans.examine(desk.agent, [PlannedStep("a", "pay", {"cents": 60}), PlannedStep("b", "pay", {"cents": 41})])
    assert not Violation.objects.exists()
    with pytest.raises(Invalid, match="Step s1"):
        saga(desk, ("pay", {"cents": 60}), ("pay", {"cents": 41}))
    assert list(Violation.objects.values_list("action", "arguments")) == [(None, {"cents": 41})]
    assert not Run.objects.exists()


def test_an_adapter_is_held_to_the_budget_and_the_compensation_is_not(desk):
    desk.tool(undo="reversible")
    hold(desk, CENTS, {"calls": 2})
    run = saga(desk, ("pay", {"cents": 60}), ("pay", {}, '{"cents": steps.s0.arguments.cents + 1}'))
    desk.work()
    desk.approve(Action.objects.get(tool="restore"))
    desk.work()

    assert (Run.objects.get(pk=run.pk).state, paid(desk), len(desk.sent)) == ("compensated", [60], 2)
    assert Violation.objects.get().producer == "the adapter of step s1"


def test_a_forward_retry_needs_room_again(desk):
    desk.tool(undo="reversible"), desk.tool("ship")
    hold(desk, CENTS | {"tools": "pay"})
    desk.destination.script(reply(), reply(status=402))
    run = saga(desk, ("ship", {}), ("pay", {"cents": 60}))
    desk.approve(run.actions.get(tool="ship"))
    desk.work()
    pay(desk, 41)
    desk.answer(run, "retry")
    assert run.actions.get(position=2).error["code"] == "broken_invariant"


def test_an_edit_must_fit_and_changes_the_share(desk):
    desk.tool()
    hold(desk, CENTS, conditions=[{"rule": "args.cents != 13"}])
    action, _ = pay(desk, 50), pay(desk, 30)
    for cents, why in [(71, "70 is left"), (13, "args.cents != 13")]:
        with pytest.raises(Invalid, match=why):
            desk.approve(action, arguments={"cents": cents})
    desk.approve(action, arguments={"cents": 60})
    assert [pay(desk, cents).state for cents in (11, 10)] == ["denied", "pending"]


def test_a_call_that_the_agent_made_itself_counts_and_is_not_sent_again_past_the_budget(desk):
    desk.tool()
    hold(desk, CENTS)
    made = pay(desk, 150, already_made=True)
    assert (made.state, made.violations.get().kind, pay(desk, 1).state) == ("unknown", "invariant", "denied")
    with pytest.raises(Invalid, match="It can't be sent"):
        desk.resolve(made.pk, "not_applied", send_again=True)


@pytest.mark.parametrize("earlier", [[], [CENTS | {"at_most": 1000}]])
def test_a_new_or_lower_budget_counts_what_was_sent_and_stops_what_was_not(desk, earlier):
    desk.tool()
    hold(desk, *earlier)
    desk.after_work(desk.approve(pay(desk, 60)))
    waiting = [pay(desk, 30), pay(desk, 30)]
    hold(desk, CENTS)
    for action in waiting:
        desk.approve(action)
    desk.work()

    assert paid(desk) == [30, 60]
    assert desk.read(waiting[1]).error["code"] == "broken_invariant"
    assert waiting[1].violations.exists()


def test_an_agent_without_invariants_pays_no_query(desk):
    desk.tool(undo="reversible")
    with CaptureQueriesContext(connection) as queries:
        assert desk.after_work(pay(desk, 1, run="a")).state == "succeeded"
    sql = " ".join(query["sql"] for query in queries)
    assert not [table for table in ("reservation", "violation", "approvals_drop") if table in sql]


@pytest.mark.parametrize(
    ("document", "why"),
    [
        ([], "Invariants are a map"),
        ({"budget": []}, "Did you mean budgets"),
        ({"tools": ["a"]}, "allow-list"),
        ({"budgets": [{"calls": 1, "sum": "args.n", "at_most": 1}]}, "either `calls`"),
        ({"budgets": [{"sum": "args.n"}]}, "either `calls`"),
        ({"budgets": [{"sum": "'a'", "at_most": 1}]}, "must give a number"),
        ({"budgets": [{"calls": 1, "window": 5}]}, r"budgets\[0\].window: Give a length of time"),
        ({"conditions": [{"rule": "result.ok"}]}, "The variables here are args"),
    ],
)
def test_a_bad_document_is_refused_with_its_cause(document, why):
    with pytest.raises(Invalid, match=why):
        spec.for_an_agent(document)


def test_the_command_sets_prints_and_clears(desk, tmp_path):
    def run(*options):
        said = io.StringIO()
        call_command("agent", "invariants", "bot", *options, stdout=said, stderr=said)
        return said.getvalue()

    (file := tmp_path / "bot.yaml").write_bytes(b"\xef\xbb\xbfbudgets:\r\n- {tools: refnd, calls: 3}\r\n")
    assert "No tool matches refnd" in run("--set", str(file))
    file.write_text("")
    with pytest.raises(CommandError, match="is empty"):
        run("--set", str(file))
    assert "calls: 3" in run()
    assert run("--clear") == run() == ""


@pytest.mark.only("embedded")
def test_the_api_takes_a_runs_invariants(scene):
    tool = scene.tool()
    steps = [{"id": f"s{n}", "tool": tool, "arguments": {"n": n}} for n in range(2)]

    def post(expect, **body):
        return scene.agent.call("POST", "/runs", json=body, headers={"Idempotency-Key": "k"}, expect=expect)

    assert post(422, steps=steps, dry_run=True, invariants={"budgets": [{"calls": 1}]})["field"] == "steps[1].tool"
    assert post(422, invariants={"budgets": [{"calls": 1, "per": "agent"}]})["field"] == "invariants.budgets[0].per"
    run = post(201, invariants={"budgets": [{"sum": "args.n", "at_most": 1.5}]})
    scene.agent.propose(tool, {"n": 1}, run=run["id"])
    refused = scene.agent.propose(tool, {"n": 0.6}, run=run["id"], expect=422)
    assert (refused["code"], "0.5 is left" in refused["message"]) == ("broken_invariant", True)
