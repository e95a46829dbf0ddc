"""A run's writes are sent in the order proposed, each after the one before has settled."""

import pytest

from tests.harness import drop, reply


def test_writes_keep_their_order_however_they_are_approved(scene):
    tool = scene.tool()
    actions = [scene.agent.propose(tool, {"n": n}, run="chat") for n in range(6)]

    for action in reversed(actions):
        scene.reviewer.approve(action)

    assert scene.agent.wait(actions[-1])["state"] == "succeeded"
    assert [request.json["n"] for request in scene.destination.ledger] == list(range(6))


@pytest.mark.parametrize("ending", ["reject", "cancel", "approve"])
def test_a_write_goes_once_the_one_before_has_settled_in_any_way(desk, ending):
    desk.destination.script(reply(402))
    first = desk.propose(desk.tool(), {"n": 1}, run="chat")
    second = desk.after_work(desk.approve(desk.propose("pay", {"n": 2}, run="chat")))
    assert (second.waiting_for, desk.sent) == ("turn", [])

    getattr(desk, ending)(first)
    desk.work()

    assert desk.sent[-1] == {"n": 2}


def test_an_unknown_write_holds_its_runs_later_writes_and_nothing_else(desk):
    desk.destination.script(drop(applied=True))
    write, read = desk.tool(undo="reversible"), desk.tool("look", undo="read_only")
    desk.after_work(desk.propose(write, {"n": 1}, run="chat"))

    later = [
        desk.propose(tool, {"n": n}, run=run)
        for tool, n, run in [(write, 2, "chat"), (read, 3, "chat"), (write, 4, "x")]
    ]

    assert [desk.after_work(action).state for action in later] == ["ready", "succeeded", "succeeded"]


def test_a_denied_write_takes_no_turn(desk):
    tool = desk.tool(undo="reversible", preconditions=[{"rule": "args.n > 0"}])

    actions = [desk.propose(tool, {"n": n}, run="chat") for n in (0, 1, 0, 2)]

    assert [desk.after_work(action).state for action in actions] == ["denied", "succeeded"] * 2
