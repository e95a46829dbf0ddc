"""What a person is offered and promised when they answer a stuck saga or undo one."""

import pytest

from approvals.models import Verdict
from core.errors import Conflict
from sagas import decisions, opening
from sagas.plans import PlannedStep
from tests.harness import drop, reply


def refunded_in_part(desk):
    run = desk.saga(desk.bookable("charge"))
    desk.destination.script(drop(applied=True))
    desk.abort(run)
    desk.resolve(desk.shown(run)["actions"][-1]["id"], "partial")
    desk.work()
    return run


def test_a_saga_that_was_compensated_in_part_does_not_commit_when_the_rest_is_kept(desk):
    run = refunded_in_part(desk)

    desk.answer(run, "keep")

    assert desk.shown(run)["state"] == "compensated"


def test_undo_does_not_compensate_in_full_for_what_was_compensated_in_part(desk):
    run = refunded_in_part(desk)
    desk.answer(run, "accept")
    desk.work()

    with pytest.raises(Conflict, match="Part of it has been compensated"):
        desk.undo(run)


def test_a_preview_is_stale_once_what_it_would_cancel_has_been_sent(desk):
    run = desk.saga()
    desk.add(run, desk.tool("ship"))
    preview = desk.preview(run)
    desk.next_call()

    with pytest.raises(Conflict, match="changed since"):
        desk.undo(run, preview)


def test_a_preview_says_that_a_compensation_is_reviewed_even_if_it_has_a_read_to_make_first(desk):
    before = {"tool": desk.tool("get", undo="read_only")}
    run = desk.saga(desk.bookable("email", cancel={"before": before}, compensation={"review": True}))

    assert [planned.is_asked_first for planned in desk.preview(run).calls] == [True]


def test_a_retry_after_a_failed_read_still_checks_for_changes_by_others(desk):
    ticket = {"owner": "ann"}
    desk.destination.always(reply(200, lambda request: ticket), path="/get")
    before = {"tool": desk.tool("get", undo="read_only")}
    run = desk.saga(desk.bookable("assign", before=before, compensation={"arguments": '{"owner": before.owner}'}))
    ticket["owner"] = "cy"
    desk.destination.script(reply(403), path="/get")
    desk.abort(run)
    desk.work()

    desk.answer(run, "retry")

    assert "changed by someone else" in desk.shown(run)["task"]["why"]
    assert "cancel_assign" not in desk.paths


def test_a_forward_retry_is_asked_about_if_its_compensation_is_no_longer_the_one_shown(desk):
    desk.destination.script(reply(402), path="/charge")
    run = desk.saga(desk.tool("ship"), desk.bookable("charge"))
    desk.tool("cancel_charge", request={"method": "POST", "path": "/close_account"})

    desk.answer(run, "retry")

    assert desk.shown(run)["actions"][1]["waiting_for"] == "reviewer"


def test_a_plan_with_a_step_that_has_expired_is_approved_in_no_part(desk):
    hotel = desk.bookable("hotel", approval={"expires_after": "1m"})
    steps = [PlannedStep(tool, tool, {}) for tool in (desk.bookable("flight"), hotel)]
    run, _ = opening.open_saga(desk.agent, opening.Opening("key", steps))
    digest = desk.shown(run)["digest"]
    desk.clock.shift(61)

    with pytest.raises(Conflict, match="expired"):
        decisions.decide(run.pk, Verdict.APPROVE, digest=digest, by=desk.reviewer)

    assert desk.shown(run)["state"] == "compensated"
    assert desk.paths == []


def test_a_forward_retry_is_asked_about_if_it_has_gained_a_twin(desk):
    desk.destination.script(reply(402), path="/charge")
    run = desk.saga(desk.tool("ship"), desk.bookable("charge"))
    desk.after_work(desk.approve(desk.propose("charge")))

    desk.answer(run, "retry")

    assert desk.shown(run)["actions"][1]["waiting_for"] == "reviewer"
    assert desk.paths == ["ship", "charge"]


def test_a_secret_that_a_destination_quotes_stays_out_of_what_the_run_says(desk):
    schema = {"type": "object", "properties": {"card": {"type": "string", "secret": True}}}
    hotel = desk.bookable("hotel", input_schema=schema, compensation={"arguments": "args"})
    run = desk.saga()
    desk.approve(desk.propose(hotel, {"card": "wxyz-wxyz"}, run=run.pk))
    desk.work()
    desk.destination.always(reply(402, {"error": "wxyz-wxyz is blocked"}))

    desk.approve(desk.propose(hotel, {"card": "wxyz-wxyz"}, run=run.pk))

    why = desk.shown(run)["task"]["why"]
    run.refresh_from_db()
    assert all("is blocked" in said and "wxyz" not in said for said in (why, run.why))
