import pytest

from tests.harness import drop, eventually, reply
from tests.unknowns.tools import QUICK, keyed, open_task, tasks_of


def test_a_lost_reply_is_recovered_by_sending_the_same_bytes_under_the_same_key(scene):
    scene.destination.script(drop(applied=True), reply(500))
    request = {"method": "POST", "path": "/charge", "add": '{"at": action.sent_at, "z": 1, "a": {"y": 1, "b": 2}}'}

    action = scene.outcome(keyed(scene, request=request), {"cents": 500})

    assert (action["state"], action["effect"], action["result"]["id"]) == ("succeeded", "applied", "effect-1")
    assert len(scene.destination.writes) == 3
    assert len({(write.key, write.body) for write in scene.destination.writes}) == 1
    assert len(scene.destination.effects) == 1
    assert tasks_of(scene, action) == []


def test_the_key_can_travel_in_an_argument_that_the_agent_cannot_choose(scene):
    tool = keyed(scene, key={"argument": "request_id", "kept_for": "1h"})
    scene.destination.honour_keys(argument="request_id")
    scene.destination.script(drop(applied=True))

    assert scene.outcome(tool, {"request_id": "mine"})["state"] == "succeeded"
    first, second = scene.destination.writes
    assert first.json["request_id"] == second.json["request_id"] != "mine"
    assert len(scene.destination.effects) == 1


def test_nothing_is_resent_once_the_key_may_have_been_forgotten(scene):
    scene.destination.script(drop(applied=True))

    action = scene.outcome(keyed(scene, key={"header": "Idempotency-Key", "kept_for": "20s"}, timeout="20s"))

    assert action["state"] == "unknown"
    assert len(scene.destination.writes) == 1


@pytest.mark.parametrize("status", [401, 404])
def test_a_refused_resend_does_not_make_a_first_attempt_that_landed_a_failure(scene, status):
    scene.destination.script(drop(applied=True), reply(status))

    action = scene.outcome(keyed(scene))

    assert (action["state"], action["effect"]) == ("unknown", "unknown")
    assert "Do not retry" in action["message"]
    assert open_task(scene, action)["kind"] == "unknown"


def test_running_out_of_retries_is_a_failure_only_if_no_attempt_was_in_doubt(scene):
    tool = keyed(scene, retry=QUICK | {"max_attempts": 2})
    scene.destination.script(reply(429), reply(429), drop(applied=False), reply(429))

    assert scene.outcome(tool, {"n": 1})["state"] == "failed"
    assert scene.outcome(tool, {"n": 2})["state"] == "unknown"
    assert len(scene.destination.writes) == 4


def in_doubt_and_waiting(scene, **fields):
    scene.destination.script(drop(applied=True))
    action = scene.approved(keyed(scene, retry={"first_delay": "5m"}), **fields)
    eventually(lambda: (now := scene.agent.get(action))["state"] != "running" and now["effect"] == "unknown")
    return action


def test_cancelling_a_write_in_doubt_makes_it_unknown(scene):
    action = in_doubt_and_waiting(scene)

    assert scene.agent.get(action)["state"] == "ready"
    assert scene.agent.cancel(action)["state"] == "unknown"
    scene.reviewer.resolve(action, "not_applied", send_again=True, expect=409)


@pytest.mark.only("embedded")
def test_a_write_in_doubt_never_expires_into_nothing(scene):
    action = in_doubt_and_waiting(scene)

    scene.stack.evaluate(
        "from django.utils.timezone import now; Action.objects.filter(pk=pk).update(expires_at=now(), due_at=now())",
        pk=action["id"],
    )

    assert scene.agent.wait(action)["state"] == "unknown"
    assert len(scene.destination.writes) == 1


def test_a_safe_write_is_simply_sent_again_and_a_read_in_doubt_has_no_effect(scene):
    scene.destination.script(drop(applied=True), reply(), reply(500), reply(500))

    assert scene.outcome(scene.tool("set", repeat="safe", retry=QUICK))["state"] == "succeeded"
    read = scene.outcome(scene.tool("get", undo="read_only", retry=QUICK | {"max_attempts": 2}))
    assert (read["state"], read["effect"]) == ("failed", "none")


def test_a_200_that_says_it_is_not_ok_is_not_a_success(scene):
    scene.destination.always(reply(200, {"ok": False}, applied=False))

    assert scene.outcome(scene.tool("a", outcomes={"success_when": "result.ok"}))["state"] == "unknown"
    assert scene.outcome(scene.tool("b", outcomes={"refused_when": "!result.ok"}))["state"] == "failed"


def test_the_next_attempt_waits_as_long_as_retry_after_says(desk):
    desk.destination.script(reply(429, headers={"Retry-After": "3600"}))
    action = desk.after_work(desk.approve(desk.propose(desk.tool())))
    desk.wait(3000)
    assert len(desk.sent) == 1

    desk.wait(601)
    assert (desk.read(action).state, len(desk.sent)) == ("succeeded", 2)
