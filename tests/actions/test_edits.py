"""A reviewer can approve other arguments than those proposed. The contract and the rules run afresh."""

import pytest

from core.errors import Conflict

LARGE = {"rules": [{"when": "args.cents > 1000", "quorum": 2}]}


def test_an_edit_is_checked_and_sent_and_the_agent_is_told(scene):
    tool = scene.tool(preconditions=[{"rule": "args.cents > 0"}])
    action = scene.agent.propose(tool, {"cents": 900}, key="k")

    assert scene.reviewer.approve(action, arguments={"cents": -1}, expect=422)["field"] == "arguments.cents"
    assert scene.reviewer.reject(action, arguments={"cents": 90}, expect=422)["field"] == "arguments"
    assert scene.agent.get(action) == action
    scene.reviewer.approve(action, arguments={"cents": 90})

    again = scene.agent.propose(tool, {"cents": 900}, key="k", wait=30, expect=200)
    assert (again["id"], again["arguments"]) == (action["id"], {"cents": 90})
    assert "A person edited" in again["message"]
    assert [request.json for request in scene.destination.ledger] == [{"cents": 90}]


def test_an_edit_past_a_rule_needs_that_rules_reviewers(desk):
    colleague = desk.person("bo")
    shown = desk.propose(desk.tool(approval=LARGE), {"cents": 50})

    edited = desk.after_work(desk.approve(shown, arguments={"cents": 50_000}))
    assert (edited.state, desk.sent) == ("pending", [])
    with pytest.raises(Conflict):
        desk.approve(shown, colleague)

    desk.after_work(desk.approve(edited, colleague))
    assert desk.sent == [{"cents": 50_000}]


def test_an_edit_voids_earlier_votes_and_never_lowers_what_is_required(desk):
    colleague = desk.person("bo")
    action = desk.approve(desk.propose(desk.tool(approval=LARGE), {"cents": 5000}))

    edited = desk.after_work(desk.approve(action, colleague, arguments={"cents": 5}))
    assert edited.state == "pending"
    restored = desk.after_work(desk.approve(edited, colleague, arguments={"cents": 5000}))

    assert (restored.state, desk.sent) == ("pending", [])
