"""Saving the same terms twice must not double their caps."""

from collections import Counter
from functools import partial

import pytest

from approvals.models import Standing
from tests.races import overtaken
from tests.standing.test_pages import TERMS


def saving(client, action, **changes):
    address, terms = f"/standing/like/{action.pk}/", TERMS | changes
    seen = client.post(address, terms).context
    return partial(client.post, address, terms | {"save": seen["previewed"], "binding": seen["binding"]})


@pytest.mark.django_db(transaction=True)
def test_a_double_click_makes_one_standing_approval(office):
    click = saving(office.dana, office.propose({"cents": 500}))

    answers = overtaken(click, click, after='FROM "approvals_standing" WHERE')

    assert [answer.url for answer in answers] == ["/standing/"] * 2
    assert Counter(office.propose({"cents": n}).state for n in range(1, 8)) == {"ready": 5, "pending": 2}


def test_other_terms_another_owner_or_the_same_after_revoking_make_a_new_one(office):
    action = office.propose({"cents": 500})
    saving(office.dana, action)()
    office.dana.post(f"/standing/{Standing.objects.get().pk}/", {"revoke": ""})

    for changes in ({}, {"most_actions": 6}, {"lasts": 8 * 3600}, {"agent": "any"}, {"condition": "true"}):
        saving(office.dana, action, **changes)()
    saving(office.person("lee"), action)()

    assert Standing.objects.filter(revoked_at=None).count() == 6
