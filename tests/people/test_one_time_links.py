"""Signing in, by password and by one-time link."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from core.accounts import people
from core.accounts.models import OPERATOR, Link, User
from tests.people.visitors import PASSWORD, is_signed_in, link_for

pytestmark = pytest.mark.django_db
CHOSEN = {"username": "dana", "password": PASSWORD, "again": PASSWORD}


def make(purpose):
    user = None if purpose == "first_admin" else people.add("dana", roles=["reviewer"], by=OPERATOR)
    return link_for(user, purpose)


@pytest.mark.parametrize("purpose", Link.Purpose.values)
def test_opening_a_link_spends_nothing_and_using_it_works_once(client, purpose):
    link = make(purpose)
    assert [client.get(link).status_code, client.head(link).status_code] == [200, 200]
    assert not is_signed_in(client)

    client.post(link, CHOSEN)

    assert is_signed_in(client)
    assert User.objects.get().check_password(PASSWORD) == (purpose != "sign_in")
    assert Client().post(link, CHOSEN).status_code == 404


@pytest.mark.parametrize("slip", [{"username": "da na"}, {"password": "short", "again": "short"}, {"again": "other"}])
def test_a_slip_in_the_form_leaves_the_link_usable(client, slip):
    link = make("first_admin")
    assert 'class="error"' in client.post(link, CHOSEN | slip).text
    assert not User.objects.exists()

    assert "Set Lastcall up" in client.post(link, CHOSEN, follow=True).text


def test_an_expired_link_does_nothing(client):
    link = make("sign_in")
    Link.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "expired" in client.post(link).text
    assert not is_signed_in(client)


def test_a_password_signs_in_and_only_a_post_signs_out(client):
    Client().post(make("set_password"), CHOSEN)
    assert "match" in client.post("/sign-in/", {"username": "dana", "password": "wrong"}).text
    assert client.post("/sign-in/", {"username": "Dana", "password": PASSWORD, "next": "//example.test/"}).url == "/"
    client.get("/sign-out/")
    assert is_signed_in(client)
    client.post("/sign-out/")
    assert not is_signed_in(client)
