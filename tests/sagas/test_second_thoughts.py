"""What a person is offered and promised when they answer a stuck saga or undo one."""

import pytest

from approvals.models import Verdict
from core.errors import Conflict
from sagas import decisions, opening
from sagas.plans import PlannedStep
from tests.harness import drop, reply


def refunded_in_part(office):
    run = office.saga(office.bookable("charge"))
    office.destination.script(drop(applied=True))
    office.abort(run)
    office.resolve(office.shown(run)["actions"][-1]["id"], "partial")
    office.work()
    return run


def test_a_saga_that_was_compensated_in_part_does_not_commit_when_the_rest_is_kept(office):
    run = refunded_in_part(office)

    office.answer(run, "keep")

    assert office.shown(run)["state"] == "compensated"


def test_undo_does_not_compensate_in_full_for_what_was_compensated_in_part(office):
    run = refunded_in_part(office)
    office.answer(run, "accept")
    office.work()

    with pytest.raises(Conflict, match="Part of it has been compensated"):
        office.undo(run)


def test_a_preview_is_stale_once_what_it_would_cancel_has_been_sent(office):
    run = office.saga()
    office.add(run, office.tool("ship"))
    preview = office.preview(run)
    office.next_call()

    with pytest.raises(Conflict, match="changed since"):
        office.undo(run, preview)


def test_a_preview_says_that_a_compensation_is_reviewed_even_if_it_has_a_read_to_make_first(office):
    before = {"tool": office.tool("get", undo="read_only")}
    run = office.saga(office.bookable("email", cancel={"before": before}, compensation={"review": True}))

    assert [planned.is_asked_first for planned in office.preview(run).calls] == [True]


def test_a_retry_after_a_failed_read_still_checks_for_changes_by_others(office):
    ticket = {"owner": "ann"}
    office.destination.always(reply(200, lambda request: ticket), path="/get")
    before = {"tool": office.tool("get", undo="read_only")}
    run = office.saga(office.bookable("assign", before=before, compensation={"arguments": '{"owner": before.owner}'}))
    ticket["owner"] = "cy"
    office.destination.script(reply(403), path="/get")
    office.abort(run)
    office.work()

    office.answer(run, "retry")

    assert "changed by someone else" in office.shown(run)["task"]["why"]
    assert "cancel_assign" not in office.paths


def test_a_forward_retry_is_asked_about_if_its_compensation_is_no_longer_the_one_shown(office):
    office.destination.script(reply(402), path="/charge")
    run = office.saga(office.tool("ship"), office.bookable("charge"))
    office.tool("cancel_charge", request={"method": "POST", "path": "/close_account"})

    office.answer(run, "retry")

    assert office.shown(run)["actions"][1]["waiting_for"] == "reviewer"


def test_a_plan_with_a_step_that_has_expired_is_approved_in_no_part(office):
    hotel = office.bookable("hotel", approval={"expires_after": "1m"})
    steps = [PlannedStep(tool, tool, {}) for tool in (office.bookable("flight"), hotel)]
    run, _ = opening.open_saga(office.agent, opening.Opening("key", steps))
    digest = office.shown(run)["digest"]
    office.clock.shift(61)

    with pytest.raises(Conflict, match="expired"):
        decisions.decide(run.pk, Verdict.APPROVE, digest=digest, by=office.reviewer)

    assert office.shown(run)["state"] == "compensated"
    assert office.paths == []


def test_a_forward_retry_is_asked_about_if_it_has_gained_a_twin(office):
    office.destination.script(reply(402), path="/charge")
    run = office.saga(office.tool("ship"), office.bookable("charge"))
    office.after_work(office.approve(office.propose("charge")))

    office.answer(run, "retry")

    assert office.shown(run)["actions"][1]["waiting_for"] == "reviewer"
    assert office.paths == ["ship", "charge"]


def test_a_secret_that_a_destination_quotes_stays_out_of_what_the_run_says(office):
    schema = {"type": "object", "properties": {"card": {"type": "string", "secret": True}}}
    hotel = office.bookable("hotel", input_schema=schema, compensation={"arguments": "args"})
    run = office.saga()
    office.approve(office.propose(hotel, {"card": "wxyz-wxyz"}, run=run.pk))
    office.work()
    office.destination.always(reply(402, {"error": "wxyz-wxyz is blocked"}))

    office.approve(office.propose(hotel, {"card": "wxyz-wxyz"}, run=run.pk))

    why = office.shown(run)["task"]["why"]
    run.refresh_from_db()
    assert all("is blocked" in said and "wxyz" not in said for said in (why, run.why))
