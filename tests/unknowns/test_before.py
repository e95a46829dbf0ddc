import pytest

from tests.harness import eventually, reply
from tests.unknowns.tools import QUICK


@pytest.fixture
def order(scene):
    order = {"status": "paid", "customer": "Ada", "cents": 4200, "views": 1}
    scene.destination.always(reply(200, lambda request: order), path="/orders/*")
    return order


def refund(scene, **fields):
    request = {"method": "GET", "path": "/orders/{id}"}
    read = scene.tool("get", undo="read_only", request=request, retry=QUICK)
    before = {"tool": read, "arguments": '{"id": args.order}', "watch": "before.status"}
    return scene.tool("refund", before=before, **fields)


def asked_again(scene, action):
    eventually(lambda: scene.agent.get(action)["digest"] != action["digest"])
    return scene.agent.get(action)


def test_the_summary_and_the_rules_read_what_is_there_now(scene, order):
    tool = refund(
        scene,
        undo="reversible",
        compensation={"tool": scene.tool("charge")},
        summary='"Refund " + before.customer + " " + money(before.cents, "USD")',
        approval={"rules": [{"when": "before.cents > 1000"}]},
    )

    large = scene.agent.propose(tool, {"order": "A"}, wait=0.01)
    eventually(lambda: scene.agent.get(large)["waiting_for"] == "reviewer")
    order["cents"] = 900
    small = scene.agent.propose(tool, {"order": "B"}, wait=30)

    assert scene.stack.rows("Action", pk=large["id"])[0]["summary"] == "Refund Ada $42.00"
    assert small["state"] == "succeeded"
    assert [effect.json for effect in scene.destination.effects] == [{"order": "B"}]


def test_a_precondition_on_it_denies_the_action_and_nobody_is_asked(scene, order):
    tool = refund(scene, preconditions=[{"rule": "args.cents <= before.cents", "message": "That is too much."}])

    problem = scene.agent.propose(tool, {"order": "A", "cents": 9000}, wait=30, expect=422)

    assert (problem["state"], problem["field"], problem["detail"]) == ("denied", "arguments.cents", "That is too much.")


def shown(scene, tool):
    action = scene.agent.propose(tool, {"order": "A"})
    return eventually(lambda: (now := scene.agent.get(action))["waiting_for"] == "reviewer" and now)


def test_a_change_in_what_is_watched_asks_again_and_any_other_does_not(scene, order):
    action = shown(scene, refund(scene))
    order["status"] = "disputed"

    scene.reviewer.approve(action)

    again = asked_again(scene, action)
    assert again["state"] == "pending"
    assert scene.destination.writes == []
    scene.reviewer.approve(action, expect=409)

    order["views"] += 1
    scene.reviewer.approve(again)
    assert scene.agent.wait(action)["state"] == "succeeded"
    assert len(scene.destination.writes) == 1


def test_a_change_that_would_alter_the_approved_request_asks_again(scene, order):
    action = shown(scene, refund(scene, request={"method": "POST", "path": "/r", "add": '{"cents": before.cents}'}))
    order["cents"] = 999_999

    scene.reviewer.approve(action)

    assert asked_again(scene, action)["state"] == "pending"
    assert scene.destination.writes == []


def test_a_precondition_that_stops_holding_before_sending_cancels_the_action(scene, order):
    action = shown(scene, refund(scene, preconditions=[{"rule": "before.views < 2"}]))
    order["views"] = 2

    scene.reviewer.approve(action)

    assert scene.agent.wait(action)["state"] == "cancelled"
    assert scene.destination.writes == []


def test_a_read_that_fails_is_retried_and_then_a_person_is_asked(scene, order):
    tool = refund(scene, undo="reversible", compensation={"tool": scene.tool("charge")})
    scene.destination.script(reply(503), reply(404), path="/orders/*")

    action = shown(scene, tool)

    assert [look["status"] for look in scene.stack.rows("Lookup", action_id=action["id"])] == [503, 404]
    assert scene.destination.writes == []


@pytest.mark.parametrize(("per_second", "count"), [(1, 15), (0.05, 2)])
def test_a_rate_limit_does_not_make_every_last_look_stale_before_its_turn(desk, per_second, count):
    desk.service(limits={"per_second": per_second})
    look = desk.tool("look", undo="read_only", request={"method": "GET", "path": "/effects"})
    tool = desk.tool("assign", undo="reversible", compensation={"tool": "restore"}, before={"tool": look})
    for number in range(count):
        desk.propose(tool, {"n": number})

    for _ in range(4 * count):
        desk.wait(1 / per_second)

    assert desk.paths == ["assign"] * count
