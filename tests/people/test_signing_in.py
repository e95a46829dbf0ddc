"""Limits, the second step, and one's own account."""

import time

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.test import Client

from core.accounts import people, tokens
from core.accounts.models import OPERATOR, Memo
from tests.people.visitors import CHOSEN, code, events, is_signed_in, link_for, person, shown, sign_in, turn_on_totp

pytestmark = pytest.mark.django_db
CODE = "/sign-in/code/"


@pytest.fixture
def dana():
    return person("dana")


def minutes_later(minutes):
    return time_machine.travel(time.time() + 60 * minutes)


def test_five_wrong_passwords_from_anywhere_shut_a_name_for_five_minutes(dana, client):
    for number, name in enumerate(["dana", "DANA", " Dana", "\N{FULLWIDTH LATIN SMALL LETTER D}ana", "dana"]):
        assert "match" in sign_in(Client(), name, "wrong", REMOTE_ADDR=f"192.0.2.{number}").text

    assert "too many" in sign_in(client, "dana").text
    assert (is_signed_in(client), is_signed_in(person("lee"))) == (False, True)
    assert len(events(dana.user, "user.sign_in_failed")) == 5
    with minutes_later(6):
        sign_in(client, "dana")
        assert is_signed_in(client)
        assert Memo.objects.count() == 2  # what had expired is gone


def test_one_address_cannot_try_many_names(dana, client):
    with time_machine.travel(time.time(), tick=False):
        for number in range(20):
            sign_in(client, f"guess{number}")
        assert "too many" in sign_in(client, "dana").text
        assert sign_in(client, "dana", REMOTE_ADDR="192.0.2.1").url == "/"


@pytest.mark.parametrize(
    "page", ["/accounts/signup/", "/signup/", "/accounts/password/reset/", "/admin/", "/sign-in/sso/"]
)
def test_there_is_no_other_way_in(client, page):
    assert client.get(page).status_code == 404


@pytest.mark.parametrize("door", ["password", "set_password", "sign_in"])
def test_no_door_skips_the_second_step(dana, door):
    secret, _ = turn_on_totp(dana)
    client = person("lee")  # someone else is signed in on this browser

    first = sign_in(client, "dana") if door == "password" else client.post(link_for(dana.user, door), CHOSEN)

    assert (first.url, is_signed_in(client)) == (CODE, False)
    assert "wrong" in client.post(CODE, {"code": code(secret, 3000)}).text
    assert client.post(CODE, {"code": code(secret, 30)}).url == "/"
    method = "password, totp" if door == "password" else "link, totp"
    assert events(dana.user, "user.signed_in")[-1] == ("user.signed_in", "dana", {"method": method})


def test_a_code_or_a_recovery_code_works_once(dana):
    secret, recovery = turn_on_totp(dana)
    for given in (code(secret, 30), recovery[3]):
        clients = [Client(), Client()]
        for client in clients:
            sign_in(client, "dana")
            client.post(CODE, {"code": given})
        assert list(map(is_signed_in, clients)) == [True, False]


def test_codes_cannot_be_guessed_by_giving_the_password_again(dana, client):
    secret, _ = turn_on_totp(dana)
    for _ in range(7):
        sign_in(client, "dana")
        client.post(CODE, {"code": "abcdef"})
    assert "too many" in client.post(CODE, {"code": code(secret, 30)}).text
    assert len(events(dana.user, "user.sign_in_failed")) == 5


def test_someone_deactivated_between_the_steps_stays_out(dana, client):
    secret, _ = turn_on_totp(dana)
    sign_in(client, "dana")
    people.deactivate(dana.user, by=OPERATOR)
    assert client.post(CODE, {"code": code(secret, 30)}).url == "/sign-in/"
    assert not is_signed_in(client)


def test_the_secret_is_stored_only_encrypted_and_only_once_the_app_has_it(dana):
    secret = shown(dana.get("/account/two-step/"))
    again = dana.post("/account/two-step/", {"secret": secret, "code": code(secret, 3000)})
    assert (shown(again), Authenticator.objects.exists()) == (secret, False)

    recovery = shown(dana.post("/account/two-step/", {"secret": secret, "code": code(secret)})).split()

    stored = f"{list(Authenticator.objects.values())}{[session.get_decoded() for session in Session.objects.all()]}"
    assert (len(recovery), secret in stored, recovery[0] in stored + dana.get("/account/").text) == (10, False, False)
    dana.post("/account/", {"do": "totp_off"})
    assert [kind for kind, _, _ in events(dana.user, "user.totp")] == ["user.totp_on", "user.totp_off"]


def test_a_new_password_ends_a_link_that_would_set_another(dana, client):
    link = link_for(dana.user)
    dana.post("/account/", {"do": "password"} | CHOSEN)
    assert client.post(link, CHOSEN).status_code == 404


def test_a_new_password_signs_out_every_other_browser(dana, client):
    sign_in(client, "dana")
    assert "too short" in dana.post("/account/", {"do": "password", "password": "short", "again": "short"}).text
    dana.post("/account/", {"do": "password", "password": "nine loud candles", "again": "nine loud candles"})
    assert (is_signed_in(dana), is_signed_in(client)) == (True, False)
    assert sign_in(client, "dana", "nine loud candles").url == "/"


def test_a_token_is_shown_once_and_replaces_the_last(dana):
    first, second = (shown(dana.post("/account/", {"do": "token"})) for _ in range(2))
    assert (tokens.holders([first, second]), second in dana.get("/account/").text) == ({second: dana.user}, False)
    dana.post("/account/", {"do": "revoke"})
    assert not tokens.holders([second])


def test_a_browser_left_open_cannot_take_over_the_account():
    dana = person("dana", "admin")
    with minutes_later(11):
        assert dana.post(f"/people/{dana.user.pk}/", {"do": "link"}).status_code == 403
        assert {
            dana.post("/account/", CHOSEN | {"do": do}).status_code for do in ("password", "token", "totp_off")
        } == {403}
        assert dana.get("/account/two-step/").url == "/account/"
        assert "Sign in again" in dana.get("/account/").text
        assert (
            dana.post("/sign-out/", {"next": "/account/"}, follow=True).redirect_chain[-1][0]
            == "/sign-in/?next=/account/"
        )
