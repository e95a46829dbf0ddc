"""`Prefer: wait` holds a reply until there is an outcome."""

from concurrent.futures import ThreadPoolExecutor

from tests.harness import Gate, reply


def test_a_waiting_proposal_answers_with_the_result(scene):
    action = scene.agent.propose(scene.look, wait=30, expect=201)

    assert (action["state"], action["effect"], action["result"]) == ("succeeded", "none", {"ok": True})


def test_a_wait_that_runs_out_says_pending_and_the_tools_time_has_not_begun(scene):
    action = scene.agent.propose(scene.tool("quick", timeout="7s"), wait=0.2)
    assert action["state"] == "pending"
    assert "do not propose it again" in action["message"]

    code = "Action.objects.filter(pk=id).update(created_at=created)"
    scene.stack.evaluate(code, id=action["id"], created="2020-01-01T00:00:00Z")
    scene.reviewer.approve(action)

    assert scene.agent.wait(action)["state"] == "succeeded"


def test_every_waiter_is_held_through_approval_and_sending(scene):
    scene.destination.script(reply(before=(gate := Gate())), path="/pay")
    action = scene.agent.propose(scene.pay, {"cents": 1})

    with ThreadPoolExecutor(5) as pool:
        waits = [pool.submit(scene.agent.wait, action) for _ in range(5)]
        scene.reviewer.approve(action)
        gate.wait_until_reached()
        assert not any(wait.done() for wait in waits)
        gate.release()

    assert {wait.result()["state"] for wait in waits} == {"succeeded"}


def test_a_preference_that_makes_no_sense_is_ignored(scene):
    action = scene.agent.propose(scene.pay, {"cents": 2})

    for prefer in ("wait=-1", "wait=NaN", "respond-async"):
        assert scene.agent.call("GET", f"/actions/{action['id']}", headers={"Prefer": prefer}) == action


def test_an_agent_that_comes_straight_back_is_never_answered_from_memory(scene):
    agent = scene.stack.agent(tools=scene.named("*"))
    for cents, headers in enumerate([{}, {"Prefer": "wait=0.05"}], start=3):
        action = agent.propose(scene.pay, {"cents": cents})
        # Written behind the server's back, so that it hears nothing.
        scene.stack.evaluate("Action.objects.filter(pk=id).update(step_name='changed')", id=action["id"])
        assert agent.call("GET", f"/actions/{action['id']}", headers=headers)["step"] == "changed"

    action = agent.propose(scene.pay, {"cents": 5})
    scene.stack.evaluate("Token.objects.filter(agent__name=name).delete()[0]", name=agent.name)
    agent.call("GET", f"/actions/{action['id']}", headers={"Prefer": "wait=0.05"}, expect=401)
