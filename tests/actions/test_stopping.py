"""Rejecting, cancelling and calling back."""

import pytest

from tests.harness import Gate, eventually, reply


@pytest.mark.parametrize(
    ("may_resubmit", "advice"), [(True, "Fix it and ask again"), (False, "Do not ask for it again")]
)
def test_a_rejection_tells_the_agent_why_and_what_to_do(scene, may_resubmit, advice):
    action = scene.agent.propose(scene.tool())

    for _ in range(2):
        scene.reviewer.reject(action, "wrong customer", may_resubmit=may_resubmit)

    told = scene.agent.wait(action)
    assert (told["state"], told["effect"]) == ("rejected", "none")
    assert all(part in told["message"] for part in ("did not run", "wrong customer", advice))
    assert scene.reviewer.approve(action, expect=409)["state"] == "rejected"


@pytest.mark.only("production")
def test_a_leftover_queue_message_sends_nothing_that_was_rejected(scene):
    tool = scene.tool()
    scene.reviewer.reject(scene.agent.propose(tool, {"n": 1}))

    scene.stack.evaluate("from lastcall import relay; relay.enqueue()")

    scene.outcome(tool, {"n": 2})
    assert [request.json for request in scene.destination.ledger] == [{"n": 2}]


def test_an_action_can_be_cancelled_until_it_is_sent(scene):
    tool = scene.tool()
    scene.destination.script(reply(before=(gate := Gate())))
    unsent = scene.agent.propose(tool, {"n": 1})

    assert [scene.agent.cancel(unsent)["state"] for _ in range(2)] == ["cancelled"] * 2
    scene.reviewer.approve(unsent, expect=409)

    sent = scene.approved(tool, {"n": 2})
    gate.wait_until_reached()
    assert scene.agent.cancel(sent, expect=409)["state"] == "running"
    gate.release()
    assert scene.agent.wait(sent)["state"] == "succeeded"
    assert [request.json for request in scene.destination.ledger] == [{"n": 2}]


def test_cancelling_after_approval_still_stops_it(desk):
    action = desk.cancel(desk.approve(desk.propose(desk.tool())))

    assert (desk.after_work(action).state, desk.sent) == ("cancelled", [])


def test_a_hold_lets_a_reviewer_call_an_approved_action_back(scene):
    held = scene.approved(scene.tool("slow", hold="1h"))
    assert (held["state"], held["waiting_for"]) == ("ready", "hold")

    scene.stack.person().call("POST", f"/actions/{held['id']}/cancel")

    assert "called it back" in scene.agent.get(held)["message"]
    brief = scene.approved(scene.tool("brief", hold="200ms"))
    eventually(lambda: scene.agent.get(brief)["state"] == "succeeded")
    assert [effect.path for effect in scene.destination.effects] == ["/brief"]
