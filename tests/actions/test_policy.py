"""Who must be asked. Nothing beyond the rollback boundary runs without a person, nor past a rule that fails."""

import pytest
from django.utils import timezone

from core.accounts import agents, people
from core.accounts.models import OPERATOR
from core.errors import Forbidden

LARGE = {"when": "args.cents > 100", "reviewers": "finance", "quorum": 2}


@pytest.mark.parametrize(
    ("fields", "asks"),
    [
        ({}, True),
        ({"undo": "irreversible", "risk": "low", "repeat": "safe"}, True),
        ({"undo": "irreversible", "approval": {"rules": [{"when": "false"}]}}, True),
        ({"undo": "compensable", "risk": "low"}, True),
        ({"undo": "reversible"}, False),
        ({"undo": "reversible", "risk": "high"}, True),
        ({"undo": "read_only"}, False),
        ({"undo": "read_only", "risk": "high"}, True),
        ({"undo": "reversible", "approval": {"rules": [{"when": "args.cents > 100"}]}}, False),
        ({"undo": "reversible", "approval": {"rules": [{"when": "args.cents > 1"}]}}, True),
        ({"undo": "reversible", "approval": {"rules": [{"when": "args.missing > 1"}]}}, True),
        ({"undo": "reversible", "approval": {"rules": [{"when": "args.cents"}]}}, True),
    ],
    ids=str,
)
def test_the_boundary_the_risk_and_the_rules_decide_whether_a_person_is_asked(desk, fields, asks):
    action = desk.after_work(desk.propose(desk.tool(**fields), {"cents": 5}))

    assert (action.state, desk.sent) == (("pending", []) if asks else ("succeeded", [{"cents": 5}]))


@pytest.mark.parametrize("rule", ["args.missing > 0", "args.cents", "args.cents / 0 == 1", "args.cents > 9"])
def test_a_precondition_that_is_not_plainly_true_refuses_the_action(desk, rule):
    action = desk.after_work(desk.propose(desk.tool(undo="reversible", preconditions=[{"rule": rule}]), {"cents": 5}))

    assert (action.state, desk.sent) == ("denied", [])


def test_an_action_that_is_ready_without_its_votes_is_still_not_sent(desk):
    action = desk.propose(desk.tool())

    desk.alter(action, state="ready", waiting_for="worker", due_at=timezone.now())

    assert (desk.after_work(action).state, desk.sent) == ("pending", [])


@pytest.mark.parametrize("arguments", [{"cents": 500}, {"cents": "a rule can't compare this"}])
def test_a_quorum_takes_that_many_different_members_of_the_group(desk, arguments):
    first, second = desk.person("bo", "finance"), desk.person("cy", "finance")
    action = desk.propose(desk.tool(approval={"rules": [LARGE]}), arguments)

    with pytest.raises(Forbidden, match="from finance"):
        desk.approve(action)
    desk.approve(action, first)
    desk.approve(action, first)
    assert (desk.after_work(action).state, desk.sent) == ("pending", [])

    desk.approve(action, second)
    assert (desk.after_work(action).state, desk.sent) == ("succeeded", [arguments])


def test_each_rule_that_matches_must_be_met_and_anyone_can_say_no(desk):
    accountant, _ = desk.person("bo", "finance"), desk.person("cy", "legal")
    action = desk.propose(desk.tool(approval={"rules": [{"reviewers": "finance"}, {"reviewers": "legal"}]}))

    assert desk.approve(action, accountant).state == "pending"
    assert desk.reject(action).state == "rejected"


@pytest.mark.parametrize("name", ["Bo", " bo@example.com "])
def test_nobody_approves_what_is_done_on_their_own_behalf(desk, name):
    action = desk.propose(desk.tool(), on_behalf_of=name)

    with pytest.raises(Forbidden, match="on your behalf"):
        desk.approve(action, desk.person("bo", email="bo@example.com"))


def test_a_blank_on_behalf_of_names_nobody(desk):
    assert desk.approve(desk.propose(desk.tool(), on_behalf_of=" ")).state == "ready"


@pytest.mark.parametrize(
    ("change", "state"),
    [
        pytest.param(lambda desk: people.deactivate(desk.reviewer, by=OPERATOR), "pending", id="the approver leaves"),
        pytest.param(lambda desk: agents.disable(desk.agent, by=OPERATOR), "cancelled", id="the agent is disabled"),
        pytest.param(
            lambda desk: agents.allow(desk.agent, tools=["x"], by=OPERATOR), "cancelled", id="its list shrinks"
        ),
    ],
)
def test_an_approved_action_is_not_sent_if_meanwhile(desk, change, state):
    action = desk.approve(desk.propose(desk.tool()))

    change(desk)

    assert (desk.after_work(action).state, desk.sent) == (state, [])
