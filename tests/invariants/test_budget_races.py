"""A budget is tightened, or drawn on, just as something else takes a share of it."""

from functools import partial

import pytest

from approvals.intake.checks import TWIN
from approvals.invariants import setting
from core.accounts import agents
from core.accounts.models import OPERATOR
from sagas import opening
from sagas.plans import PlannedStep
from tests.races import during, overtaken

SHARES_DROPPED = 'DELETE FROM "approvals_reservation"'


def hold(at_most):
    """It leaves the desk's copy of the agent as it was, like that of a request that is under way."""
    setting.change(agents.named("bot"), {"budgets": [{"sum": "args.cents", "at_most": at_most}]}, by=OPERATOR)


def test_what_is_proposed_as_a_budget_is_tightened_is_held_to_the_new_one(racing_desk):
    desk, tool = racing_desk, racing_desk.tool(undo="reversible")
    hold(100)
    desk.agent.refresh_from_db()

    _, action = overtaken(partial(hold, 10), partial(desk.propose, tool, {"cents": 70}), after=SHARES_DROPPED)

    assert (desk.after_work(action).state, desk.sent) == ("denied", [])


def test_an_edit_as_a_budget_is_tightened_is_held_to_the_new_one(racing_desk):
    desk, tool = racing_desk, racing_desk.tool()
    hold(100)
    desk.agent.refresh_from_db()
    action = desk.propose(tool, {"cents": 70})
    edit = partial(desk.approve, action, arguments={"cents": 60})

    _, refusal = overtaken(partial(hold, 10), edit, after=SHARES_DROPPED)

    assert "a budget of at most 10 " in refusal.message
    assert (desk.after_work(action).state, desk.sent) == ("pending", [])


def test_what_a_worker_clears_as_a_budget_is_tightened_is_held_to_the_new_one(racing_desk):
    desk = racing_desk
    action = desk.propose(desk.tool(undo="reversible"), {"cents": 70})
    hold(100)

    overtaken(partial(hold, 10), desk.work, after=SHARES_DROPPED)

    assert (desk.after_work(action).state, desk.sent) == ("cancelled", [])


def test_a_new_budget_counts_a_call_that_a_worker_was_just_starting(racing_desk):
    desk, tool = racing_desk, racing_desk.tool(undo="reversible")
    desk.propose(tool, {"cents": 70})

    during(desk.claim, partial(hold, 100))

    desk.agent.refresh_from_db()
    assert [desk.propose(tool, {"cents": cents}).state for cents in (31, 30)] == ["denied", "ready"]


@pytest.mark.parametrize("door", ["proposal", "edit"])
def test_a_twin_of_a_step_waits_for_its_plan_without_a_deadlock(racing_desk, door):
    desk, tool = racing_desk, racing_desk.tool()
    hold(100)
    desk.agent.refresh_from_db()
    plan = partial(opening.open_saga, desk.agent, opening.Opening("plan", [PlannedStep("a", tool, {"cents": 5})]))
    ask = partial(desk.propose, tool) if door == "proposal" else partial(desk.approve, desk.propose(tool, {"cents": 1}))

    _, twin = overtaken(plan, partial(ask, arguments={"cents": 5}), after='FROM "approvals_reservation"')

    assert TWIN in [needed["why"] for needed in twin.requirements]
