"""What the lists hold, in what order, and at what cost."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Action
from approvals.pages import live, queue


def listed(client, url):
    return [row.pk for row in client.get(url).context["rows"]]


def test_the_inbox_lists_only_what_waits_for_a_reviewer_soonest_deadline_first(office):
    late, soon = (office.propose(expires_in=timedelta(hours=hours)) for hours in (5, 1))
    office.propose(tool="list_charges")
    Action.objects.filter(pk=office.propose().pk).update(waiting_for="before")
    assert listed(office.dana, "/inbox/") == [soon.pk, late.pk]
    assert 'id="count-inbox" data-live>2<' in office.dana.get("/desk/").text


def test_filters_live_in_the_address(office):
    refund, charge = office.propose({"for": "Maya"}), office.propose(tool="charge")
    assert listed(office.dana, "/inbox/?tool=charge") == [charge.pk]
    assert listed(office.dana, "/inbox/?q=maya&agent=helper") == [refund.pk]
    office.decide(refund, "reject")
    assert listed(office.dana, "/actions/") == [charge.pk, refund.pk]
    assert listed(office.dana, "/actions/?state=rejected") == [refund.pk]


def test_after_a_decision_the_next_opens_even_across_a_page(office, monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)
    first, second, third = (office.propose() for _ in range(3))
    onward = [office.decide(one, "reject", at=f"/inbox/{one.pk}/?tool=refund").url for one in (second, third, first)]
    assert onward == [f"/inbox/{third.pk}/?tool=refund", f"/inbox/{first.pk}/?tool=refund", "/inbox/?tool=refund"]


def test_a_poll_is_empty_until_something_changes_and_keeps_its_selection(office, monkeypatch):
    monkeypatch.setattr(live, "LONGEST_UNCHANGED", float("inf"))
    shown = office.propose()
    pulse = office.dana.get("/inbox/").context["pulse"]
    headers = {live.STAMP: pulse["stamp"]}
    assert office.dana.get(pulse["url"], headers=headers).status_code == 204

    urgent = office.propose(expires_in=timedelta(minutes=1))

    context = office.dana.get(pulse["url"], headers=headers).context
    assert (context["rows"][0].first, context["detail"].action) == (urgent, shown)


@pytest.mark.parametrize("url", ["/inbox/", "/actions/", "/desk/"])
def test_a_longer_list_takes_no_more_queries(office, url):
    def queries_after_adding(count):
        for _ in range(count):
            office.propose(run="one"), office.sent(), office.sent(tool="charge")
        with CaptureQueriesContext(connection) as queries:
            assert office.dana.get(url).status_code == 200
        return len(queries)

    assert queries_after_adding(2) == queries_after_adding(8)
