"""Listing actions."""

import pytest

from tests.sagas import travel


def ids(page):
    return [action["id"] for action in page["actions"]]


def test_pages_hold_each_action_once_while_more_arrive(scene):
    proposed = [scene.agent.propose(scene.pay, {"cents": n + 1}, run="a & b")["id"] for n in range(5)]
    scene.agent.propose(scene.pay, {"cents": 9}, run="another")

    pages = [scene.agent.call("GET", "/actions", params={"run": "a & b", "limit": 2})]
    scene.agent.propose(scene.pay, {"cents": 8}, run="a & b")
    while following := pages[-1]["next"]:
        pages.append(scene.agent.call("GET", following.removeprefix(f"{scene.stack.url}/api/v1")))

    assert list(map(ids, pages)) == [proposed[:2:-1], proposed[2:0:-1], proposed[:1]]


def test_a_person_lists_any_agents_actions_by_state_and_run(scene):
    kept, dropped = (scene.agent.propose(scene.pay, {"cents": n}, run="mixed") for n in (11, 12))
    scene.agent.cancel(dropped)

    assert ids(scene.reviewer.call("GET", f"/actions?state=pending&run={kept['run']}")) == [kept["id"]]
    assert ids(scene.reviewer.call("GET", "/actions?run=%00")) == []


@pytest.mark.only("embedded")
def test_a_server_that_has_just_started_can_show_a_compensated_action(breakable_scene):
    scene = breakable_scene
    run = travel.booked(scene, travel.bookable(scene, "flight"))
    travel.on(scene.agent, run, "abort")
    booking = travel.until(scene, run, "compensated")["actions"][0]

    scene.stack.server.restart()  # which empties its cache of tools

    assert scene.agent.get(booking) == booking
    assert booking in scene.agent.call("GET", "/actions")["actions"]
