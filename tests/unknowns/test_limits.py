from collections import Counter

from tests.harness import Gate, drop, eventually, reply, steadily
from tests.unknowns.tools import QUICK


def many(scene, tool, count):
    return [scene.approved(tool, {"n": n}) for n in range(count)]


def states(scene, actions):
    return Counter(row["state"] for row in scene.stack.rows("Action", pk__in=[action["id"] for action in actions]))


def test_a_full_service_makes_its_own_work_wait_and_no_other(scene, destination):
    scene.service(limits={"concurrency": 3})
    other = scene.tool("other", service=scene.service("other", kind="http", url=destination.url))
    scene.destination.always(reply(after=(gate := Gate())))

    actions = many(scene, scene.tool(), 8)
    scene.destination.wait_for_writes(3)

    assert scene.outcome(other)["state"] == "succeeded"
    steadily(lambda: len(scene.destination.writes) == 3, seconds=0.3)
    gate.release()
    eventually(lambda: states(scene, actions) == {"succeeded": 8})


def test_when_a_destination_is_down_its_work_waits_instead_of_becoming_unknown(scene):
    scene.service(limits={"concurrency": 1, "pause_after_failures": 3, "first_pause": "10m", "max_pause": "10m"})
    scene.destination.always(drop(applied=False))
    tool = scene.tool()

    actions = many(scene, tool, 10)

    eventually(lambda: states(scene, actions) == {"unknown": 3, "ready": 7})
    unattended = scene.tool("tag", undo="reversible", compensation={"tool": tool})
    assert scene.agent.propose(unattended, expires_in=1.5, wait=30)["state"] == "expired"
    assert len(scene.destination.writes) == 3


def test_waiting_work_goes_once_the_destination_is_back(scene):
    scene.service(limits={"pause_after_failures": 2, "first_pause": "50ms", "max_pause": "200ms"})
    scene.destination.go_down()
    actions = many(scene, scene.tool(retry=QUICK | {"max_attempts": 1000}), 10)
    eventually(lambda: scene.stack.rows("Lane", service__name=scene.name, pauses__gt=1))

    scene.destination.come_back()

    eventually(lambda: states(scene, actions) == {"succeeded": 10})
    assert sorted(effect.json["n"] for effect in scene.destination.effects) == list(range(10))


def test_calls_are_spaced_by_the_rate_limit(desk):
    desk.service(limits={"per_second": 1 / 1000})
    tool, sent = desk.tool(undo="reversible"), []
    for number in range(3):
        desk.propose(tool, {"n": number})

    for seconds in (0, 600, 401, 600, 401):
        desk.wait(seconds)
        sent.append(len(desk.sent))

    assert sent == [1, 1, 2, 2, 3]
