"""A frozen worker wakes after a person has settled its call, while the saga is acting on their word."""

import pytest

from approvals.models import Task
from tests.harness import drop, reply


def misjudged(office, finding):
    """The next call, which a person has settled although its worker has yet to make it."""
    call = office.freeze()
    office.resolve(call.action_id, finding)
    return call


def test_an_unwinding_waits_until_a_step_that_was_taken_for_failed_has_been_looked_at_again(office):
    run = office.saga(office.bookable("flight"))
    office.add(run, office.bookable("hotel"))
    call = misjudged(office, "not_applied")

    office.send([call])

    assert office.shown(run)["state"] == "stuck"
    office.resolve(call.action_id, "applied")
    assert office.shown(run)["state"] == "compensated"
    assert office.paths == ["flight", "hotel", "cancel_hotel", "cancel_flight"]


def test_what_turns_out_to_have_been_refused_is_not_compensated_for(office):
    run = office.saga()
    office.add(run, office.bookable("hotel"))
    call = misjudged(office, "applied")
    office.abort(run)
    office.destination.script(reply(402))
    office.claim()  # its compensation is made, and not yet sent

    office.send([call])
    office.work()
    office.resolve(call.action_id, "not_applied")

    assert office.shown(run)["state"] == "compensated"
    assert office.paths == []


def test_a_saga_does_not_commit_on_a_step_that_a_late_reply_disputes(office):
    run = office.saga()
    office.add(run, office.bookable("hotel"))
    call = misjudged(office, "applied")
    office.destination.script(reply(402))
    office.send([call])

    office.commit(run)

    assert office.shown(run)["state"] == "running"
    office.resolve(call.action_id, "applied")
    assert office.shown(run)["state"] == "committed"


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_compensation_that_turns_out_to_have_landed_is_not_made_again(office, is_retried):
    run = office.saga(office.bookable("flight"), office.bookable("hotel"))
    office.abort(run)
    call = misjudged(office, "not_applied")
    office.work()
    if is_retried:
        office.answer(run, "retry")

    office.send([call])
    assert office.shown(run)["task"] is None
    office.resolve(call.action_id, "applied")

    assert office.shown(run)["state"] == "compensated"
    assert office.paths == ["flight", "hotel", "cancel_hotel", "cancel_flight"]


def failed_past_the_pivot(office):
    run = office.saga(office.tool("ship"))
    office.add(run, office.bookable("charge"))
    office.commit(run)
    call = misjudged(office, "not_applied")
    assert office.shown(run)["task"]["kind"] == "forward"
    return run, call


def test_a_failed_step_that_turns_out_to_have_landed_lets_the_saga_go_forward(office):
    run, call = failed_past_the_pivot(office)

    office.send([call])
    assert office.shown(run)["task"] is None
    office.resolve(call.action_id, "applied")

    assert office.shown(run)["state"] == "committed"


def test_a_forward_retry_is_not_sent_once_the_first_try_has_landed(office):
    run, call = failed_past_the_pivot(office)
    office.answer(run, "retry")

    office.send([call])
    office.work()
    office.resolve(call.action_id, "applied")

    assert office.shown(run)["state"] == "committed"
    assert office.paths == ["ship", "charge"]


@pytest.mark.parametrize(("answer", "charges"), [("retry", 2), ("skip", 1)])
def test_a_step_that_was_replaced_or_skipped_and_then_landed_is_listed_and_compensated(office, answer, charges):
    run, call = failed_past_the_pivot(office)
    office.answer(run, answer)
    office.work()
    office.send([call])
    office.resolve(call.action_id, "applied")
    assert "skipped" not in office.shown(run)["message"]

    office.undo(run)

    assert call.action_id in [left["action"] for left in office.shown(run)["residue"]]
    assert office.paths == ["ship", *["charge"] * charges, *["cancel_charge"] * charges]


@pytest.mark.parametrize(("has_committed", "state"), [(False, "stuck"), (True, "committed")])
def test_a_saga_never_says_that_every_step_succeeded_when_one_turned_out_not_to(office, has_committed, state):
    run = office.saga()
    office.add(run, office.bookable("charge"))
    call = misjudged(office, "applied")
    office.add(run, office.tool("ship"))
    if has_committed:
        office.commit(run)
    office.work()
    office.destination.script(reply(402))

    office.send([call])
    office.resolve(call.action_id, "not_applied")
    office.commit(run)

    shown = office.shown(run)
    assert shown["state"] == state
    assert "every step succeeded" not in shown["message"]


def test_a_step_that_lands_after_the_unwinding_has_ended_is_listed_and_can_be_undone(office):
    run = office.saga()
    office.add(run, office.bookable("hotel"))
    call = misjudged(office, "not_applied")
    office.work()

    office.send([call])
    assert "Nothing of it remains" not in office.shown(run)["message"]
    office.resolve(call.action_id, "applied")

    assert [left["kind"] for left in office.shown(run)["residue"]] == ["remains"]
    office.undo(run)
    office.work()
    assert office.paths == ["hotel", "cancel_hotel"]


def test_the_undo_of_an_action_that_turns_out_not_to_have_happened_can_be_ended(office):
    office.approve(office.propose(office.bookable("hotel")))
    call = misjudged(office, "applied")
    office.destination.always(reply(402))
    run = office.undo_action(call.action_id)
    office.work()
    office.send([call])
    office.resolve(call.action_id, "not_applied")

    office.answer(run, office.shown(run)["task"]["answers"][0])

    assert office.shown(run)["state"] == "compensated"


def test_a_step_found_to_be_partial_while_it_is_being_compensated_goes_to_a_person(office):
    run = office.saga()
    office.add(run, office.bookable("hotel"))
    call = misjudged(office, "applied")
    office.abort(run)
    compensation = office.next_call()
    office.destination.script(reply(402))
    office.send([call])
    office.resolve(call.action_id, "partial")

    office.send([compensation])

    assert office.shown(run)["task"]["kind"] == "stuck"


def resent(office):
    """A saga with a safe step, and both calls for it: one whose lease has lapsed, and one in flight."""
    run = office.saga()
    office.add(run, office.bookable("assign", repeat="safe"))
    first = office.freeze()
    office.clock.shift(2)
    return run, first, office.next_call()


def test_a_resend_in_flight_is_waited_for_when_a_late_reply_has_settled_the_step(office):
    run, first, second = resent(office)
    office.send([first])

    office.abort(run)
    office.work()
    office.send([second])
    office.wait(600)

    assert office.paths == ["assign", "assign", "cancel_assign"]


def test_a_straggler_that_may_have_landed_on_top_of_its_compensation_goes_to_a_person(office):
    run, first, second = resent(office)
    office.send([second])
    office.abort(run)
    office.wait(600)

    office.send([first])

    assert office.paths == ["assign", "cancel_assign", "assign"]
    assert "after its compensation" in Task.objects.get(action=first.action_id, closed_at=None).why


def test_stragglers_of_a_retried_compensation_are_waited_out_before_the_next(office):
    hotel = office.bookable("hotel", cancel={"repeat": "safe", "reconcile": {"settles_within": "1h"}})
    run = office.saga(office.bookable("flight"), hotel)
    office.destination.script(drop(applied=False))
    office.abort(run)
    office.work()

    office.wait(2)

    assert office.paths[2:] == ["cancel_hotel"]
    office.wait(3600)
    assert office.paths[2:] == ["cancel_hotel", "cancel_flight"]


@pytest.mark.parametrize(("finding", "left"), [("applied", "remains"), ("not_applied", "trace")])
def test_a_person_says_whether_a_straggler_stands(office, finding, left):
    run, first, second = resent(office)
    office.send([second])
    office.abort(run)
    office.wait(600)
    office.send([first])

    assert office.resolve(first.action_id, finding).state == "succeeded"

    assert [entry["kind"] for entry in office.shown(run)["residue"]] == [left]


def test_a_late_reply_gives_the_compensation_the_result_that_it_needs(office):
    run = office.saga()
    office.add(run, office.bookable("hotel", compensation={"arguments": '{"booking": result.id}'}))
    call = misjudged(office, "not_applied")
    office.send([call])
    assert "in question" in office.shown(run)["actions"][0]["message"]

    office.resolve(call.action_id, "applied")

    assert office.shown(run)["state"] == "compensated"
    assert office.sent[-1] == {"booking": "effect-1"}


def test_a_compensation_for_what_never_happened_is_listed(office):
    run = office.saga()
    office.add(run, office.bookable("hotel"))
    call = misjudged(office, "applied")
    office.abort(run)
    office.work()
    office.destination.script(reply(402))
    office.send([call])

    office.resolve(call.action_id, "not_applied")

    assert [(left["tool"], left["kind"]) for left in office.shown(run)["residue"]] == [("cancel_hotel", "remains")]


def test_a_compensation_that_landed_as_well_as_its_retry_is_listed(office):
    run = office.saga(office.bookable("hotel"))
    office.abort(run)
    call = misjudged(office, "not_applied")
    office.work()
    office.answer(run, "retry")
    office.work()
    office.send([call])

    office.resolve(call.action_id, "applied")

    assert [left["action"] for left in office.shown(run)["residue"] if left["kind"] == "remains"] == [call.action_id]


def test_an_undo_waits_for_a_dispute_about_its_action_and_then_goes_on(office):
    office.approve(office.propose(office.bookable("hotel")))
    call = misjudged(office, "applied")
    run = office.undo_action(call.action_id)
    office.claim()  # its compensation is made, and not yet sent
    office.destination.script(reply(402))
    office.send([call])
    assert (office.shown(run)["state"], office.paths) == ("unwinding", [])

    office.resolve(call.action_id, "applied")
    office.wait(60)

    assert (office.shown(run)["state"], office.paths) == ("compensated", ["cancel_hotel"])
