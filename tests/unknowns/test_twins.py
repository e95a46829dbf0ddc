from functools import partial

import pytest

from tests.harness import drop, reply
from tests.races import at_once


def unattended(scene, **fields):
    return scene.tool("pay", undo="reversible", compensation={"tool": scene.tool("unpay")}, **fields)


def test_the_same_write_under_a_new_key_does_not_run_unattended(scene):
    tool = unattended(scene)
    assert scene.agent.propose(tool, {"invoice": 7, "cents": 10}, wait=30)["state"] == "succeeded"

    again = scene.stack.agent().propose(tool, {"cents": 10.0, "invoice": 7})

    assert again["state"] == "pending"
    assert scene.agent.propose(tool, {"invoice": 8, "cents": 10}, wait=30)["state"] == "succeeded"
    assert [effect.json["invoice"] for effect in scene.destination.effects] == [7, 8]


def test_identity_says_which_arguments_make_two_writes_the_same(scene):
    tool = unattended(scene, identity="args.invoice")
    scene.outcome(tool, {"invoice": 7, "memo": "first"})

    assert scene.agent.propose(tool, {"invoice": 7, "memo": "worded anew"})["state"] == "pending"


@pytest.mark.only("embedded")
@pytest.mark.parametrize(
    ("fields", "status"), [({"repeat_window": "0s"}, 200), ({"repeat": "safe"}, 200), ({}, 400)], ids=str
)
def test_there_is_no_twin_outside_the_window_of_a_safe_write_or_of_a_failure(scene, fields, status):
    tool = unattended(scene, **fields)
    scene.destination.script(reply(status))
    scene.outcome(tool)

    assert scene.agent.propose(tool, wait=30)["state"] == "succeeded"


def test_what_was_rejected_cannot_be_slipped_through_by_asking_again(scene):
    tool = unattended(scene, identity="args.invoice", approval={"rules": [{"when": "args.cents > 100"}]})
    scene.reviewer.reject(scene.agent.propose(tool, {"invoice": 7, "cents": 500}))

    assert scene.agent.propose(tool, {"invoice": 7, "cents": 100})["state"] == "pending"


def test_of_twins_that_race_in_separate_transactions_only_one_runs_unattended(racing_desk):
    tool = racing_desk.tool(undo="reversible")
    for invoice in range(5):
        raced = at_once(*[partial(racing_desk.propose, tool, {"invoice": invoice})] * 8)
        assert [action.state for action in raced].count("ready") == 1


def test_what_a_late_reply_shows_to_have_landed_has_twins_again(desk):
    tool = desk.tool("assign", undo="reversible", compensation={"tool": "restore"})
    desk.propose(tool)
    call = desk.freeze()
    desk.resolve(call.action_id, "not_applied")

    desk.send([call])

    assert desk.after_work(desk.propose(tool)).state == "pending"
    assert desk.paths == ["assign"]


def test_a_probe_without_the_key_does_not_take_a_compensated_twin_for_this_action(desk):
    look = desk.tool("look", undo="read_only", request={"method": "GET", "path": "/effects"})
    reconcile = {"probe": {"tool": look}, "applied_when": 'probe.items.exists(c, c.path == "/charge")'}
    first = desk.after_work(desk.approve(desk.propose(desk.bookable("charge", reconcile=reconcile))))
    desk.undo_action(first.pk)
    desk.work()
    desk.destination.script(drop(applied=False))

    second = desk.after_work(desk.approve(desk.propose("charge")))

    assert desk.paths == ["charge", "cancel_charge"]
    assert second.state == "unknown"
