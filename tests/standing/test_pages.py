"""Making, renewing and revoking a standing approval in the pages."""

import re
from collections import Counter
from functools import partial

import pytest

from approvals.models import Standing
from approvals.standing import granting
from catalog.changes import drafts
from core.accounts.models import OPERATOR, User
from tests.pages.office import CATALOG, apply
from tests.races import at_once

TERMS = {"condition": "args.cents <= 500", "agent": "this", "most_actions": 5, "lasts": 3600}


def preview(office, action, **changes):
    return office.dana.post(f"/standing/like/{action.pk}/", TERMS | changes)


def save(office, action, **changes):
    seen = preview(office, action).context
    return preview(office, action, **{"save": seen["previewed"], "binding": seen["binding"]} | changes)


def republish():
    changed = CATALOG.replace("Look under Payments.", "Look under Refunds.")
    apply(changed)


def test_the_form_starts_from_terms_no_wider_than_the_action(office):
    action = office.propose({"order_id": 7, "cents": 250, "currency": "EUR", "note": "Sorry"})
    initial = office.dana.get(f"/standing/like/{action.pk}/").context["form"].initial
    assert initial["condition"] == 'args.cents <= 250 && args.currency == "EUR"'
    assert (initial["amount"], initial["most_amount"]) == ("args.cents", 5000)


def test_the_preview_counts_what_it_would_have_covered_and_puts_rejections_first(office):
    rejected, small, _ = (office.propose({"cents": cents}) for cents in (400, 100, 900))
    office.decide(rejected, "reject")
    response = preview(office, small)
    past = response.context["past"]
    assert (past.asked, past.covered, past.examples) == (3, 2, [rejected, small])
    assert "1 of them was rejected" in response.text
    assert not Standing.objects.exists()


def test_saving_can_approve_this_one_and_the_next_is_covered_in_the_owners_name(office):
    first = office.propose({"cents": 100})
    assert save(office, first, digest=first.digest).url == "/standing/"
    first.refresh_from_db()
    second = office.propose({"cents": 200})
    assert (first.state, second.state) == ("ready", "ready")
    assert "standing approval covers it" in office.dana.get(f"/actions/{second.pk}/").text
    assert "1 of 5 used" in office.dana.get("/standing/").text


@pytest.mark.parametrize("changes", [{"condition": "true"}, {"binding": "stale"}, {"digest": "stale"}])
def test_nothing_is_saved_but_what_was_previewed(office, changes):
    response = save(office, office.propose({"cents": 100}), **changes)
    assert (response.status_code, Standing.objects.exists()) == (200, False)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"condition": "args.cents <"}, "condition"),
        ({"condition": "5"}, "condition"),
        ({"amount": "args.cents"}, "most_amount"),
        ({"most_actions": 10_001}, "most_actions"),
        ({"lasts": 10**9}, "lasts"),
    ],
)
def test_bad_terms_are_refused_by_field(office, changes, field):
    assert list(preview(office, office.propose({"cents": 1}), **changes).context["form"].errors) == [field]


@pytest.mark.parametrize("end", [republish, lambda: granting.suspend_all(by=OPERATOR)])
def test_its_owner_is_told_that_it_ended_and_renews_it_with_one_click(office, end):
    save(office, office.propose({"cents": 100}))
    standing, lee = Standing.objects.get(), office.person("lee")
    assert "ends 1 standing approval" in lee.get("/standing/ending/?tool=refund").text
    end()
    assert office.propose({"cents": 1}).state == "pending"
    assert ["to renew" in client.get("/inbox/").text for client in (office.dana, lee)] == [True, False]

    renew = {"renew": office.dana.get("/standing/").context["entries"][0]["binding"]}
    assert lee.post(f"/standing/{standing.pk}/", renew).status_code == 403
    office.dana.post(f"/standing/{standing.pk}/", renew)
    assert office.propose({"cents": 2}).state == "ready"

    lee.post(f"/standing/{standing.pk}/", {"revoke": ""})
    assert office.propose({"cents": 3}).state == "pending"
    assert office.dana.post(f"/standing/{standing.pk}/", renew).status_code == 409


@pytest.mark.django_db(transaction=True)
def test_twenty_transactions_racing_for_a_cap_of_five_take_exactly_five(office):
    save(office, office.propose({"cents": 500}))
    raced = at_once(*(partial(office.propose, {"cents": cents}) for cents in range(1, 21)))
    assert Counter(action.state for action in raced) == {"ready": 5, "pending": 15}


def test_the_page_that_publishes_a_tool_says_which_standing_approvals_end(office):
    save(office, office.propose({"cents": 100}))
    maintainer = office.person("max", "maintainer")
    drafts.add_refusal("refund", "status == 503", by=User.objects.get(username="max"))

    [panel] = re.findall(r'hx-get="(/standing/[^"]+)"', maintainer.get("/catalog/publish/").text)

    assert "ends 1 standing approval" in maintainer.get(panel).text
