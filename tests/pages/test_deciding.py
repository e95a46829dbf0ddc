"""Approving, rejecting, editing and calling back, on a page that may be out of date."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.decisions.verdicts import Vote, decide
from approvals.models import Action
from core import exactjson


def edit_as_a_colleague(office, action, cents):
    decide([(office.person("sam").user, Vote(action.pk, "approve", action.digest, arguments={"cents": cents}))])


def test_approving_what_cannot_be_undone_takes_a_second_step(office):
    action = office.propose()
    assert "This cannot be undone" in office.decide(action, "approve").text
    assert action.state == "pending"
    office.decide(action, "confirm")
    assert action.state == "ready"


def test_what_can_be_compensated_takes_one_step_and_can_be_called_back_during_its_hold(office):
    action = office.propose(tool="charge")
    assert "90 days" in office.dana.get(f"/actions/{action.pk}/").text
    office.decide(action, "approve")
    assert 'data-style="countdown"' in office.dana.get(f"/actions/{action.pk}/").text
    office.decide(action, "call_back")
    assert action.state == "cancelled"


@pytest.mark.parametrize(("do", "may_resubmit"), [("reject", False), ("send_back", True)])
def test_a_rejection_carries_its_note_and_whether_to_ask_again(office, do, may_resubmit):
    action = office.propose()
    office.decide(action, do, note="Wrong customer")
    assert action.error == {"code": "rejected", "message": "Wrong customer", "may_resubmit": may_resubmit}


@pytest.mark.parametrize(("do", "note"), [("send_back", " "), ("reject", "a\x00b"), ("reject", "x" * 2001), ("", "")])
def test_a_form_that_makes_no_sense_decides_nothing(office, do, note):
    action = office.propose()
    assert (office.decide(action, do, note=note).status_code, action.state) == (422, "pending")


def test_a_stale_approval_is_refused_and_shows_the_new_arguments_with_the_note(office):
    action = office.propose({"cents": 500})
    edit_as_a_colleague(office, action, 70001)

    response = office.decide(action, "confirm", note="Checked the order")

    assert (response.status_code, action.state) == (409, "pending")
    for shown in ("changed since you saw it", "70001", "Checked the order</textarea>", action.digest):
        assert shown in response.text


def test_a_live_update_never_hands_the_form_a_digest_that_was_not_opened(office):
    action = office.propose({"cents": 500})
    edit_as_a_colleague(office, action, 70001)
    text = office.dana.get(
        f"/actions/{action.pk}/", headers={"Lastcall-Stamp": "0", "Lastcall-Seen": action.digest}
    ).text
    assert f'name="digest" value="{action.digest}"' in text
    assert "changed while you were looking" in text


def test_approving_just_after_expiry_runs_nothing_and_says_when_it_expired(office):
    action = office.propose()
    Action.objects.update(expires_at=timezone.now() - timedelta(seconds=1))

    response = office.decide(action, "confirm", at=f"/inbox/{action.pk}/", note="Fine by me")

    assert (response.status_code, action.state) == (409, "expired")
    assert f"expired at {action.expires_at:%Y-%m-%d %H:%M:%S}" in response.text
    assert "Fine by me</textarea>" in response.text


def test_an_edit_is_shown_before_it_is_made_and_leaves_the_rest_exact(office):
    rest = r'"id":9007199254740993,"rate":10.10,"memo":"\na\r\nb\r","none":null,"deep":{"n":1e3,"s":"5"}}'
    action = office.propose('{"cents":900,' + rest)
    url = f"/actions/{action.pk}/edit/"
    form = office.dana.get(url).context["form"]
    # A browser sends every line break as CRLF.
    typed = {field.html_name: field.value().replace("\n", "\r\n") for field in form}
    typed |= {"arguments-0": "90", "digest": action.digest}

    review = office.dana.post(url, typed)
    assert [change.label for change in review.context["review"]["changes"].shown] == ["Cents"]
    confirm = {"confirm": re.search(r'name="confirm" value="(\w+)"', review.text)[1]}
    office.dana.post(url, typed | confirm | {"arguments-0": "91"})
    assert Action.objects.get().state == "pending"

    office.dana.post(url, typed | confirm)

    action.refresh_from_db()
    assert (action.state, exactjson.dumps(action.arguments)) == ("ready", '{"cents":90,' + rest)


@pytest.mark.parametrize(
    ("cents", "said"),
    [("0", "minimum"), ("ten", "Enter a number"), ("900", "Nothing has changed"), ("60000", "Large refunds need two")],
)
def test_an_edit_is_held_to_the_contract_and_the_rules(office, cents, said):
    action = office.propose({"cents": 900})
    assert said in office.dana.post(f"/actions/{action.pk}/edit/", {"arguments-0": cents, "digest": action.digest}).text


def test_an_edit_of_arguments_that_have_since_changed_is_refused(office):
    action = office.propose({"cents": 900})
    edit_as_a_colleague(office, action, 70001)
    response = office.dana.post(f"/actions/{action.pk}/edit/", {"arguments-0": "5", "digest": action.digest})
    assert (response.status_code, Action.objects.get().arguments) == (409, {"cents": 70001})
