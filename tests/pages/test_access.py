"""Who may open a page or press a button, and what every page promises the browser."""

import re

import pytest
from django.test import Client

from approvals.pages import history
from core.accounts import people
from core.accounts.models import OPERATOR

HTMX = {"HX-Request": "true"}


@pytest.fixture
def pages(office):
    pending, unknown, probed = office.propose(), office.sent(), office.sent(tool="charge")
    own = f"/actions/{pending.pk}/"
    listed = ["/inbox/", f"/inbox/{pending.pk}/", "/actions/", "/desk/", "/counts/"]
    return [*listed, own, f"{own}whole/arguments/", f"/desk/{unknown.tasks.get().pk}/", f"/desk/unknown/{probed.pk}/"]


def test_a_stranger_is_sent_to_sign_in_from_every_page(pages, client):
    assert [client.get(page).url for page in pages] == [f"/sign-in/?next={page}" for page in pages]


def test_everyone_signed_in_can_look_but_only_reviewers_get_buttons(office, pages):
    maintainer = office.person("max", "maintainer")
    for page in pages:
        response = maintainer.get(page)
        assert response.status_code == 200
        assert not re.search(r'name="(do|answer|owner|probe)"', response.text)


def test_only_a_reviewer_can_change_anything(office):
    maintainer, action, task = office.person("max", "maintainer"), office.propose(), office.sent().tasks.get()
    responses = [
        *(office.decide(action, do, by=maintainer) for do in ("confirm", "reject", "call_back")),
        maintainer.post(f"/actions/{action.pk}/edit/", {"digest": action.digest}),
        maintainer.post(f"/desk/{task.pk}/", {"answer": "applied", "note": "Saw it."}),
        maintainer.post(f"/desk/{task.pk}/", {"owner": "dana"}),
        maintainer.post("/desk/", {"outage": task.pk}),
    ]
    task.refresh_from_db()
    assert {response.status_code for response in responses} == {403}
    assert (action.state, task.closed_at) == ("pending", None)


def test_the_person_it_is_done_for_can_reject_but_not_approve(office):
    action = office.propose(on_behalf_of="dana")
    assert 'value="confirm"' not in office.dana.get(f"/actions/{action.pk}/").text
    assert office.decide(action, "confirm").status_code == 403
    office.decide(action, "reject")
    assert action.state == "rejected"


def test_every_page_has_a_strict_policy_no_inline_code_and_no_caching(office, pages):
    for page in [*pages, "/sign-in/", "/nowhere/", "/link/spent/", f"/actions/{office.propose().pk}/edit/"]:
        response = office.dana.get(page)
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
        assert "no-store" in response.headers["Cache-Control"]
        assert not re.search(r"<style|<script(?![^>]* src=)|\s(style|on\w+|hx-on\S*)=", response.text)


def test_a_form_from_another_site_decides_nothing(office):
    action, client = office.propose(), Client(enforce_csrf_checks=True)
    client.force_login(office.dana.user)
    response = office.decide(action, "confirm", by=client)
    assert (response.status_code, action.state) == (403, "pending")
    assert "Nothing was done" in response.text


def test_an_htmx_request_whose_session_ended_goes_to_sign_in_and_back(office):
    people.deactivate(office.dana.user, by=OPERATOR)
    response = office.dana.get("/counts/", headers=HTMX | {"HX-Current-URL": "https://example.test/desk/?owner=me"})
    assert response.headers["HX-Redirect"] == "/sign-in/?next=/desk/%3Fowner%3Dme"


def test_a_refusal_is_a_page_or_for_htmx_a_message(office):
    page, message = (office.dana.get("/actions/act_0/", headers=headers) for headers in ({}, HTMX))
    assert (page.status_code, message.status_code) == (404, 404)
    assert "There is no such action." in page.text
    assert "There is no such action." in message.text
    assert ("<html" in page.text, "<html" in message.text) == (True, False)
    assert message.headers["HX-Retarget"] == "#toasts"


def test_a_crash_shows_a_page_that_gives_nothing_away(office, monkeypatch):
    monkeypatch.setattr(history, "search", None)
    office.dana.raise_request_exception = False
    response = office.dana.get("/actions/")
    assert response.status_code == 500
    assert "Something went wrong" in response.text
    assert "NoneType" not in response.text


@pytest.mark.parametrize(("query", "status"), [("q=%00", 422), ("page=x", 200), ("page=999", 200), ("tool=no", 200)])
def test_an_odd_filter_is_never_a_crash(office, query, status):
    assert [office.dana.get(f"{page}?{query}").status_code for page in ("/inbox/", "/actions/")] == [status, status]
