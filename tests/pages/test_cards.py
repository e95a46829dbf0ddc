"""A run's requests share one card in the inbox."""

import re

import pytest

from approvals.pages import live
from sagas import overview
from sagas.pages import cards


def chat(office, *requests):
    [run] = {office.propose(arguments, run="chat").run for arguments in requests}
    return run


def states(run):
    return list(run.actions.order_by("position").values_list("state", flat=True))


def test_a_plan_is_one_row_that_shows_where_its_point_of_no_return_falls(office, agency):
    run, loose = agency.plan("book", "ship", "book"), office.propose()

    response = office.dana.get("/inbox/")

    assert [(row.pk, row.size) for row in response.context["rows"]] == [(run.pk, 3), (loose.pk, 1)]
    assert re.findall(r'<li class="(stop|no-return)"', response.text) == ["stop", "no-return", "stop", "stop"]
    assert "1 later step can still fail" in response.text
    assert f'name="digest" value="{overview.of(run).digest}"' in response.text
    assert f'/inbox/runs/{run.pk}/" aria-current' in response.text


def test_a_plans_row_has_the_title_of_its_card_even_if_its_first_step_needs_nobody(office, agency):
    run = agency.plan("list_charges", "book", "ship")
    response = office.dana.get("/inbox/")
    [row] = response.context["rows"]
    assert row.title == f"{run.actions.get(position=1).summary}, and 2 more steps"
    assert f"<h1><bdi>{row.title}</bdi></h1>" in response.text


def test_the_list_marks_a_possible_repeat_alone_or_anywhere_in_a_run(office):
    office.propose({"order": "A"}), office.propose({"order": "A"})
    chat(office, {"order": "B"}, {"order": "A"})
    response = office.dana.get("/inbox/")
    assert [row.may_repeat for row in response.context["rows"]] == [False, True, True]
    assert re.findall('<a class="row" href="/inbox/.*?</a>', response.text, re.DOTALL)[1].count("May be a repeat") == 1


def test_approving_a_plan_that_cannot_be_undone_takes_a_second_step_and_opens_the_next(office, agency):
    run, loose = agency.plan("book", "ship"), office.propose()
    assert agency.decide(run, "approve").status_code == 422
    assert states(run) == ["pending"] * 2

    assert agency.decide(run, "confirm").url == f"/inbox/{loose.pk}/"

    assert states(run) == ["ready"] * 2


def test_rejecting_a_card_rejects_each_with_the_note(agency):
    run = agency.plan("book", "ship")
    agency.decide(run, "send_back", note="Wrong dates.")
    assert [(one.error["message"], one.error["may_resubmit"]) for one in run.actions.all()] == [
        ("Wrong dates.", True)
    ] * 2


def test_a_request_that_arrives_while_the_card_is_open_is_not_approved_unread(office, agency):
    run = chat(office, {}, {"n": 2})
    seen = overview.of(run).digest
    office.propose(run="chat")

    polled = office.dana.get(f"/inbox/runs/{run.pk}/", headers={live.STAMP: "old", "Lastcall-Seen": seen}).text

    assert f'name="digest" value="{seen}"' in polled
    assert "changed while you were looking" in polled
    assert agency.decide(run, digest=seen).status_code == 409
    assert states(run) == ["pending"] * 3


def test_a_card_is_approved_whole_or_not_at_all(office, agency):
    run = office.propose(run="chat").run
    office.propose(run="chat", on_behalf_of="dana")

    refused = agency.decide(run)

    assert (refused.status_code, states(run)) == (403, ["pending"] * 2)
    assert "Approve all" not in refused.text
    assert agency.decide(run, by=office.person("max", "maintainer")).status_code == 403


def test_a_card_that_needs_two_waits_for_the_second(office, agency):
    run = chat(office, {"cents": 60000}, {"cents": 70000})
    agency.decide(run)
    assert "You approved" in office.dana.get("/inbox/").text

    agency.decide(run, by=office.person("eli"))

    assert states(run) == ["ready"] * 2


def test_deciding_one_request_alone_leads_back_to_the_rest(office):
    first, *_ = (office.propose(run="chat") for _ in range(3))
    office.propose()
    assert office.decide(first, "reject", at=f"/inbox/{first.pk}/").url == f"/inbox/runs/{first.run_id}/"


def test_more_than_a_card_shows_cannot_be_decided_together(office, agency, monkeypatch):
    monkeypatch.setattr(cards, "MAX_STEPS", 2)
    run = chat(office, {}, {"n": 2}, {"n": 3})
    assert (agency.decide(run).status_code, states(run)) == (422, ["pending"] * 3)


@pytest.mark.parametrize("page", ["/inbox/", "/runs/{}/"])
def test_a_held_action_counts_down_and_can_be_called_back(office, page):
    held = office.propose(tool="charge", run="chat")
    office.decide(held, "approve")

    text = office.dana.get(page.format(held.run_id)).text
    assert f'datetime="{held.not_before.isoformat()}" data-style="countdown"' in text
    [target] = re.findall(r'action="(\S+)">.*value="call_back"', text)
    office.decide(held, "call_back", at=target)

    assert held.state == "cancelled"
