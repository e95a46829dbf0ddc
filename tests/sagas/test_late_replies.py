"""A frozen worker wakes after a person has settled its call, while the saga is acting on their word."""

import pytest

from approvals.models import Task
from tests.harness import drop, reply


def misjudged(desk, finding):
    """The next call, which a person has settled although its worker has yet to make it."""
    call = desk.freeze()
    desk.resolve(call.action_id, finding)
    return call


def test_an_unwinding_waits_until_a_step_that_was_taken_for_failed_has_been_looked_at_again(desk):
    run = desk.saga(desk.bookable("flight"))
    desk.add(run, desk.bookable("hotel"))
    call = misjudged(desk, "not_applied")

    desk.send([call])

    assert desk.shown(run)["state"] == "stuck"
    desk.resolve(call.action_id, "applied")
    assert desk.shown(run)["state"] == "compensated"
    assert desk.paths == ["flight", "hotel", "cancel_hotel", "cancel_flight"]


def test_what_turns_out_to_have_been_refused_is_not_compensated_for(desk):
    run = desk.saga()
    desk.add(run, desk.bookable("hotel"))
    call = misjudged(desk, "applied")
    desk.abort(run)
    desk.destination.script(reply(402))
    desk.claim()  # its compensation is made, and not yet sent

    desk.send([call])
    desk.work()
    desk.resolve(call.action_id, "not_applied")

    assert desk.shown(run)["state"] == "compensated"
    assert desk.paths == []


def test_a_saga_does_not_commit_on_a_step_that_a_late_reply_disputes(desk):
    run = desk.saga()
    desk.add(run, desk.bookable("hotel"))
    call = misjudged(desk, "applied")
    desk.destination.script(reply(402))
    desk.send([call])

    desk.commit(run)

    assert desk.shown(run)["state"] == "running"
    desk.resolve(call.action_id, "applied")
    assert desk.shown(run)["state"] == "committed"


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_compensation_that_turns_out_to_have_landed_is_not_made_again(desk, is_retried):
    run = desk.saga(desk.bookable("flight"), desk.bookable("hotel"))
    desk.abort(run)
    call = misjudged(desk, "not_applied")
    desk.work()
    if is_retried:
        desk.answer(run, "retry")

    desk.send([call])
    assert desk.shown(run)["task"] is None
    desk.resolve(call.action_id, "applied")

    assert desk.shown(run)["state"] == "compensated"
    assert desk.paths == ["flight", "hotel", "cancel_hotel", "cancel_flight"]


def failed_past_the_pivot(desk):
    run = desk.saga(desk.tool("ship"))
    desk.add(run, desk.bookable("charge"))
    desk.commit(run)
    call = misjudged(desk, "not_applied")
    assert desk.shown(run)["task"]["kind"] == "forward"
    return run, call


def test_a_failed_step_that_turns_out_to_have_landed_lets_the_saga_go_forward(desk):
    run, call = failed_past_the_pivot(desk)

    desk.send([call])
    assert desk.shown(run)["task"] is None
    desk.resolve(call.action_id, "applied")

    assert desk.shown(run)["state"] == "committed"


def test_a_forward_retry_is_not_sent_once_the_first_try_has_landed(desk):
    run, call = failed_past_the_pivot(desk)
    desk.answer(run, "retry")

    desk.send([call])
    desk.work()
    desk.resolve(call.action_id, "applied")

    assert desk.shown(run)["state"] == "committed"
    assert desk.paths == ["ship", "charge"]


@pytest.mark.parametrize(("answer", "charges"), [("retry", 2), ("skip", 1)])
def test_a_step_that_was_replaced_or_skipped_and_then_landed_is_listed_and_compensated(desk, answer, charges):
    run, call = failed_past_the_pivot(desk)
    desk.answer(run, answer)
    desk.work()
    desk.send([call])
    desk.resolve(call.action_id, "applied")
    assert "skipped" not in desk.shown(run)["message"]

    desk.undo(run)

    assert call.action_id in [left["action"] for left in desk.shown(run)["residue"]]
    assert desk.paths == ["ship", *["charge"] * charges, *["cancel_charge"] * charges]


@pytest.mark.parametrize(("has_committed", "state"), [(False, "stuck"), (True, "committed")])
def test_a_saga_never_says_that_every_step_succeeded_when_one_turned_out_not_to(desk, has_committed, state):
    run = desk.saga()
    desk.add(run, desk.bookable("charge"))
    call = misjudged(desk, "applied")
    desk.add(run, desk.tool("ship"))
    if has_committed:
        desk.commit(run)
    desk.work()
    desk.destination.script(reply(402))

    desk.send([call])
    desk.resolve(call.action_id, "not_applied")
    desk.commit(run)

    shown = desk.shown(run)
    assert shown["state"] == state
    assert "every step succeeded" not in shown["message"]


def test_a_step_that_lands_after_the_unwinding_has_ended_is_listed_and_can_be_undone(desk):
    run = desk.saga()
    desk.add(run, desk.bookable("hotel"))
    call = misjudged(desk, "not_applied")
    desk.work()

    desk.send([call])
    assert "Nothing of it remains" not in desk.shown(run)["message"]
    desk.resolve(call.action_id, "applied")

    assert [left["kind"] for left in desk.shown(run)["residue"]] == ["remains"]
    desk.undo(run)
    desk.work()
    assert desk.paths == ["hotel", "cancel_hotel"]


def test_the_undo_of_an_action_that_turns_out_not_to_have_happened_can_be_ended(desk):
    desk.approve(desk.propose(desk.bookable("hotel")))
    call = misjudged(desk, "applied")
    desk.destination.always(reply(402))
    run = desk.undo_action(call.action_id)
    desk.work()
    desk.send([call])
    desk.resolve(call.action_id, "not_applied")

    desk.answer(run, desk.shown(run)["task"]["answers"][0])

    assert desk.shown(run)["state"] == "compensated"


def test_a_step_found_to_be_partial_while_it_is_being_compensated_goes_to_a_person(desk):
    run = desk.saga()
    desk.add(run, desk.bookable("hotel"))
    call = misjudged(desk, "applied")
    desk.abort(run)
    compensation = desk.next_call()
    desk.destination.script(reply(402))
    desk.send([call])
    desk.resolve(call.action_id, "partial")

    desk.send([compensation])

    assert desk.shown(run)["task"]["kind"] == "stuck"


def resent(desk):
    """A saga with a safe step, and both calls for it: one whose lease has lapsed, and one in flight."""
    run = desk.saga()
    desk.add(run, desk.bookable("assign", repeat="safe"))
    first = desk.freeze()
    desk.clock.shift(2)
    return run, first, desk.next_call()


def test_a_resend_in_flight_is_waited_for_when_a_late_reply_has_settled_the_step(desk):
    run, first, second = resent(desk)
    desk.send([first])

    desk.abort(run)
    desk.work()
    desk.send([second])
    desk.wait(600)

    assert desk.paths == ["assign", "assign", "cancel_assign"]


def test_a_straggler_that_may_have_landed_on_top_of_its_compensation_goes_to_a_person(desk):
    run, first, second = resent(desk)
    desk.send([second])
    desk.abort(run)
    desk.wait(600)

    desk.send([first])

    assert desk.paths == ["assign", "cancel_assign", "assign"]
    assert "after its compensation" in Task.objects.get(action=first.action_id, closed_at=None).why


def test_stragglers_of_a_retried_compensation_are_waited_out_before_the_next(desk):
    hotel = desk.bookable("hotel", cancel={"repeat": "safe", "reconcile": {"settles_within": "1h"}})
    run = desk.saga(desk.bookable("flight"), hotel)
    desk.destination.script(drop(applied=False))
    desk.abort(run)
    desk.work()

    desk.wait(2)

    assert desk.paths[2:] == ["cancel_hotel"]
    desk.wait(3600)
    assert desk.paths[2:] == ["cancel_hotel", "cancel_flight"]


@pytest.mark.parametrize(("finding", "left"), [("applied", "remains"), ("not_applied", "trace")])
def test_a_person_says_whether_a_straggler_stands(desk, finding, left):
    run, first, second = resent(desk)
    desk.send([second])
    desk.abort(run)
    desk.wait(600)
    desk.send([first])

    assert desk.resolve(first.action_id, finding).state == "succeeded"

    assert [entry["kind"] for entry in desk.shown(run)["residue"]] == [left]


def test_a_late_reply_gives_the_compensation_the_result_that_it_needs(desk):
    run = desk.saga()
    desk.add(run, desk.bookable("hotel", compensation={"arguments": '{"booking": result.id}'}))
    call = misjudged(desk, "not_applied")
    desk.send([call])
    assert "in question" in desk.shown(run)["actions"][0]["message"]

    desk.resolve(call.action_id, "applied")

    assert desk.shown(run)["state"] == "compensated"
    assert desk.sent[-1] == {"booking": "effect-1"}


def test_a_compensation_for_what_never_happened_is_listed(desk):
    run = desk.saga()
    desk.add(run, desk.bookable("hotel"))
    call = misjudged(desk, "applied")
    desk.abort(run)
    desk.work()
    desk.destination.script(reply(402))
    desk.send([call])

    desk.resolve(call.action_id, "not_applied")

    assert [(left["tool"], left["kind"]) for left in desk.shown(run)["residue"]] == [("cancel_hotel", "remains")]


def test_a_compensation_that_landed_as_well_as_its_retry_is_listed(desk):
    run = desk.saga(desk.bookable("hotel"))
    desk.abort(run)
    call = misjudged(desk, "not_applied")
    desk.work()
    desk.answer(run, "retry")
    desk.work()
    desk.send([call])

    desk.resolve(call.action_id, "applied")

    assert [left["action"] for left in desk.shown(run)["residue"] if left["kind"] == "remains"] == [call.action_id]


def test_an_undo_waits_for_a_dispute_about_its_action_and_then_goes_on(desk):
    desk.approve(desk.propose(desk.bookable("hotel")))
    call = misjudged(desk, "applied")
    run = desk.undo_action(call.action_id)
    desk.claim()  # its compensation is made, and not yet sent
    desk.destination.script(reply(402))
    desk.send([call])
    assert (desk.shown(run)["state"], desk.paths) == ("unwinding", [])

    desk.resolve(call.action_id, "applied")
    desk.wait(60)

    assert (desk.shown(run)["state"], desk.paths) == ("compensated", ["cancel_hotel"])


def test_stragglers_of_a_retried_write_are_waited_out_before_its_compensation(desk):
    key = {"header": "Idempotency-Key", "kept_for": "24h"}
    desk.destination.script(drop(applied=False))
    run = desk.saga(desk.bookable("charge", repeat="with_key", key=key, reconcile={"settles_within": "1h"}))
    desk.wait(60)
    desk.abort(run)
    desk.wait(3000)
    assert desk.paths == ["charge"]

    desk.wait(600)
    assert desk.paths == ["charge", "cancel_charge"]
