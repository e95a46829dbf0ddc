import pytest

from tests.harness import Gate, eventually, hang, reply
from tests.unknowns.tools import TEN_MINUTES_PASS, open_task, probed, tasks_of


def test_killing_a_worker_just_after_twenty_calls_have_landed_repeats_none(breakable_scene):
    scene = breakable_scene
    tool = probed(scene, timeout="5m")
    scene.destination.always(lambda request: hang(applied=request.json["n"] < 20), method="POST")
    *landed, lost = [scene.approved(tool, {"n": n}) for n in range(21)]
    eventually(lambda: len(scene.destination.effects) == 20 and len(scene.destination.writes) == 21)

    scene.stack.sender.kill()
    scene.stack.evaluate(TEN_MINUTES_PASS, tool=tool)
    scene.stack.start()

    for action in landed:
        scene.agent.until(action, "succeeded")
    assert scene.stack.rows("Task", action__in=[action["id"] for action in landed]) == []
    assert "could still send it" in open_task(scene, lost)["why"]
    assert len(scene.destination.writes) == 21


@pytest.mark.only("production")
def test_a_worker_that_starts_leaves_a_live_lease_alone(scene):
    scene.destination.script(reply(after=(gate := Gate())))
    slow = scene.approved(scene.tool(repeat="safe", timeout="5m"), {"n": 1})
    gate.wait_until_reached()

    scene.stack.evaluate("from lastcall.worker import jobs; jobs.LINGER = 0.2; jobs.drain()")

    assert scene.agent.get(slow)["state"] == "running"
    gate.release()
    assert scene.agent.wait(slow)["state"] == "succeeded"
    assert len(scene.destination.writes) == 1
    assert tasks_of(scene, slow) == []
