"""Whatever was acknowledged survives a stop, a kill, and the loss of Redis."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Gate, eventually, reply, steadily


@pytest.fixture
def stack(breakable_stack):
    return breakable_stack


def test_one_worker_has_many_calls_in_flight_and_finishes_them_before_it_stops(stack, scene):
    scene.destination.always(reply(before=(gate := Gate())))
    tool = scene.tool(timeout="5m")
    actions = [scene.approved(tool, {"n": n}) for n in range(40)]
    scene.destination.wait_for_writes(40)

    stack.sender.popen.send_signal(signal.SIGTERM)
    steadily(lambda: stack.sender.running, seconds=0.5)
    gate.release()
    eventually(lambda: not stack.sender.running)

    assert [row["state"] for row in stack.rows("Action", id__in=[a["id"] for a in actions])] == ["succeeded"] * 40
    assert len(scene.destination.ledger) == 40


def test_a_pending_and_an_approved_action_outlive_every_process_and_redis(stack, scene):
    tool = scene.tool()
    pending = scene.agent.propose(tool, {"n": 1}, key="k")
    # Its turn in a run keeps it unsent until the kill.
    ahead = scene.agent.propose(tool, {"n": 0}, run="chat")
    approved = scene.approved(tool, {"n": 2}, run="chat")

    stack.kill()
    stack.evaluate(
        """
        from approvals.decisions.withdrawals import cancel
        cancel([(Action.objects.get(pk=id).agent, id)])
        """,
        id=ahead["id"],
    )
    if stack.redis:
        stack.redis.flush()
    stack.start()

    assert scene.agent.wait(approved)["state"] == "succeeded"
    assert scene.agent.propose(tool, {"n": 1}, key="k", expect=200) == pending
    scene.reviewer.approve(pending)
    assert scene.agent.wait(pending)["state"] == "succeeded"
    assert [request.json for request in scene.destination.ledger] == [{"n": 2}, {"n": 1}]


@pytest.mark.only("production")
def test_a_reply_is_kept_until_the_database_is_back(stack, scene):
    scene.destination.script(reply(after=(gate := Gate())))
    action = scene.approved(scene.tool(timeout="5m"))
    gate.wait_until_reached()

    stack.postgres.stop()
    try:
        gate.release()
        assert scene.agent.get(action, expect=503)["code"] == "unavailable"
    finally:
        stack.postgres.start()

    assert scene.agent.wait(action)["state"] == "succeeded"
    assert len(scene.destination.ledger) == 1


@pytest.mark.only("production")
def test_work_goes_on_while_redis_is_down(stack, scene):
    tool = scene.tool()
    stack.worker.kill()
    stack.redis.kill()
    stack.worker.start()

    with ThreadPoolExecutor() as pool:
        action = scene.agent.propose(tool)
        waiting = pool.submit(scene.agent.wait, action)
        scene.reviewer.approve(action)

    assert waiting.result()["state"] == "succeeded"
    assert len(scene.destination.ledger) == 1
