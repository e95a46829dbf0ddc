"""Single sign-on, against oidc-provider-mock on loopback."""

from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
from django.test import Client
from oidc_provider_mock import User as Identity
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from core.accounts import people
from core.accounts.models import OPERATOR, User
from core.accounts.signin import provider
from tests.harness import Stack
from tests.harness.ports import free_port
from tests.people.visitors import CHOSEN, code, events, is_signed_in, turn_on_totp

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:authlib")
CLAIMS = {
    "dana": {"email": "Dana@Example.com", "email_verified": True},
    "unverified": {"email": "dana@example.com", "email_verified": False},
    "says-false": {"email": "dana@example.com", "email_verified": "false"},
    "silent": {"email": "dana@example.com"},
    "no-address": {"preferred_username": "dana", "email_verified": True},
    "stranger": {"email": "eve@example.com", "email_verified": True, "preferred_username": "dana"},
}


@pytest.fixture(scope="module")
def environment():
    with run_server_in_thread(
        user_claims=[Identity(sub=sub, claims=claims) for sub, claims in CLAIMS.items()]
    ) as server:
        given = [f"http://localhost:{server.server_port}/", "lastcall", "sesame"]
        yield dict(zip(provider.PARTS, given, strict=True), LASTCALL_OIDC_NAME="Acme ID")


@pytest.fixture
def dana(db, settings, environment):
    settings.LASTCALL_OIDC = provider.read(environment)
    people.add("no-address", roles=["reviewer"], by=OPERATOR)
    return people.add("dana", roles=["reviewer"], email="dana@example.com", by=OPERATOR)


def way_back(client, answer, query=""):
    """Go to the provider and answer there. Returns the address that it sends the browser back to."""
    back = urlsplit(
        httpx2.post(client.get(f"/sign-in/sso/{query}").url, data=answer, trust_env=False).headers["location"]
    )
    return f"{back.path}?{back.query}"


def sign_on(client, sub="dana", query=""):
    return client.get(way_back(client, {"sub": sub}, query))


@pytest.mark.parametrize(("wanted", "reached"), [("/desk/", "/desk/"), ("https://example.test/", "/")])
def test_an_invited_person_comes_in_by_their_verified_address(dana, client, wanted, reached):
    assert sign_on(client, query=f"?next={wanted}").url == reached
    assert is_signed_in(client)
    assert events(dana, "user.signed_in") == [("user.signed_in", "dana", {"method": "sso"})]
    assert client.post("/account/", CHOSEN | {"do": "password"}).status_code == 403


def test_the_provider_is_given_the_public_address_and_a_challenge(dana, client, settings):
    settings.LASTCALL_URL = "https://lastcall.example.com"
    asked = parse_qs(urlsplit(client.get("/sign-in/sso/").url).query)
    assert asked["redirect_uri"] == ["https://lastcall.example.com/sign-in/sso/callback/"]
    assert asked["code_challenge_method"] == ["S256"]


@pytest.mark.parametrize("sub", sorted(CLAIMS.keys() - {"dana"}))
def test_nobody_else_comes_in_or_is_signed_up(dana, client, sub):
    assert sign_on(client, sub).status_code == 403
    assert (is_signed_in(client), User.objects.count()) == (False, 2)


def test_a_deactivated_person_stays_out(dana, client):
    people.deactivate(dana, by=OPERATOR)
    assert "deactivated" in sign_on(client).text
    assert not is_signed_in(client)


def test_the_second_step_still_applies(dana, client):
    sign_on(client)
    secret, _ = turn_on_totp(client)

    assert (sign_on(client, query="?next=/desk/").url, is_signed_in(client)) == ("/sign-in/code/", False)
    assert client.post("/sign-in/code/", {"code": code(secret, 30)}).url == "/desk/"


def test_the_way_back_works_once_and_only_in_the_browser_that_left(dana, client):
    back = way_back(client, {"sub": "dana"})
    assert [browser.get(back).status_code for browser in (Client(), client, client)] == [401, 302, 401]


def test_a_provider_that_says_no_or_is_down_is_explained(dana, client, settings, environment):
    assert "cancelled" in client.get(way_back(client, {"action": "deny"})).text
    settings.LASTCALL_OIDC = provider.read(environment | {"LASTCALL_OIDC_ISSUER": f"http://127.0.0.1:{free_port()}"})
    assert "be reached" in client.get("/sign-in/sso/").text


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({"LASTCALL_OIDC_CLIENT_SECRET": ""}, "CLIENT_SECRET"),
        ({"LASTCALL_OIDC_ISSUER": "http://id.example.com"}, "https"),
    ],
)
def test_a_slip_in_the_settings_is_named(environment, slip, cause):
    with pytest.raises(ValueError, match=cause):
        provider.read(environment | slip)


def test_a_browser_gets_to_the_provider_and_through_both_steps_under_the_policy(environment, browser):
    browser.allow(r"ERR_NAME_NOT_RESOLVED|http://localhost:\d+/favicon")  # the provider's page wants a stylesheet

    def sign_on():
        page.get_by_role("link", name="Sign in with Acme ID").click()
        page.get_by_role("button", name="dana", exact=True).click()

    with Stack("embedded", env=environment, fsync=False) as stack:
        stack.command("user", "add", "dana", "--role=reviewer", "--email=dana@example.com")
        page = browser.page(stack)
        page.goto("/account/")
        sign_on()
        page.get_by_role("link", name="Set it up").click()
        secret = page.locator("input[name=secret]").input_value()
        page.get_by_label("The code that the app shows").fill(code(secret))
        page.get_by_role("button", name="Turn it on").click()
        expect(page.get_by_text("Save these recovery codes now.")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        sign_on()
        page.get_by_label("Code").fill(code(secret, 30))
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("link", name="Your account, dana")).to_be_visible()
        page.close()  # or what it is still fetching would fail when the server goes
