"""A one-time link works once, for a while, and can't be had from the database."""

import pytest
from django.utils import timezone

from core.accounts import links, people
from core.accounts.models import OPERATOR, Link
from core.errors import NotFound

pytestmark = pytest.mark.django_db


def make(user=None):
    purpose = Link.Purpose.SET_PASSWORD if user else Link.Purpose.FIRST_ADMIN
    return links.make(purpose, user, by=OPERATOR).rstrip("/").rpartition("/")[2]


@pytest.fixture
def user():
    return people.add("ada", roles=["reviewer"], by=OPERATOR)


def test_a_link_can_be_looked_at_often_but_used_once(user):
    secret = make(user)
    first, second = links.find(secret), links.find(secret)
    assert secret not in str(Link.objects.values().get())

    links.use(first)

    with pytest.raises(NotFound):
        links.use(second)


@pytest.mark.parametrize(
    "end",
    [
        pytest.param(make, id="a newer link"),
        pytest.param(lambda user: people.deactivate(user, by=OPERATOR), id="deactivation"),
        pytest.param(lambda user: Link.objects.update(expires_at=timezone.now()), id="time"),
    ],
)
def test_a_link_is_ended_by(user, end):
    secret = make(user)

    end(user)

    with pytest.raises(NotFound):
        links.find(secret)


def test_the_first_admins_link_is_dead_once_there_is_an_admin():
    secret = make()

    people.add("root", roles=["admin"], by=OPERATOR)

    with pytest.raises(NotFound):
        links.find(secret)
