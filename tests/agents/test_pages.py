"""The Agents pages, and the API's reference."""

import html
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from approvals.models import Channel
from core.accounts import agents, tokens
from core.accounts.models import OPERATOR, Agent
from lastcall.api import app

pytestmark = pytest.mark.django_db

PAGE = "/agents/named/helper/"


@pytest.fixture
def office(office):
    office.admin = office.person("ada", "admin")
    return office


def token_on(response):
    return re.search(r"lc_agent_[\w-]+", response.text)[0]


def test_an_admin_adds_an_agent_and_sees_its_token_once(office):
    made = office.admin.post("/agents/new/", {"name": "new", "tools": "list_*,\r\n refund refund"})

    assert tokens.holders([token_on(made)])[token_on(made)].tools == ["list_*", "refund"]
    assert "no-store" in made["Cache-Control"]
    assert "lc_agent_" not in office.admin.get("/agents/named/new/").text


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"name": "helper", "tools": "kept_*"}, "already an agent"),
        ({"name": "a b", "tools": "kept_*"}, "can't be a name"),
        ({"name": "bot", "tools": "kept_* 'quoted'"}, "No tool's name can match"),
    ],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(office, given, why):
    page = html.unescape(office.admin.post("/agents/new/", given).text)

    assert (why in page, "kept_*" in page, Agent.objects.count()) == (True, True, 1)


def test_the_patterns_show_what_they_match(office):
    shown = office.admin.post("/agents/matches/", {"tools": "*charge* typo"}).text
    assert re.findall(r'/catalog/tools/(\w+)/"', shown) == ["charge", "list_charges"]
    assert shown.count("Matches no published tool") == 1

    office.admin.post(PAGE, {"do": "allow", "tools": "refund"})
    assert Agent.objects.get().tools == ["refund"]


def test_tokens_are_added_revoked_one_at_a_time_and_rotated(office):
    old, new = (token_on(office.admin.post(PAGE, {"do": "issue"})) for _ in range(2))
    label = office.agent.tokens.get(hash=tokens.hashed(old)).label
    assert office.admin.post(PAGE, {"do": "revoke", "token": ""}).status_code == 409

    office.admin.post(PAGE, {"do": "revoke", "token": label})
    assert tokens.holders([old, new]).keys() == {new}
    newest = token_on(office.admin.post(PAGE, {"do": "rotate"}))
    assert tokens.holders([new, newest]).keys() == {newest}

    office.admin.post(PAGE, {"do": "disable"})
    assert not tokens.holders([newest])
    assert office.admin.post(PAGE, {"do": "issue"}).status_code == 409


def test_a_callback_is_set_with_a_secret_shown_once_and_turned_off(office):
    assert "Give an address" in office.admin.post(PAGE, {"do": "callback", "url": "bot"}).text
    assert "whsec_" in office.admin.post(PAGE, {"do": "callback", "url": "http://127.0.0.1:9/hush"}).text
    page = office.dana.get(PAGE).text
    assert ("127.0.0.1:9<" in page, "hush" in page, "whsec_" in page) == (True, False, False)

    office.admin.post(PAGE, {"do": "callback_off"})
    assert not Channel.objects.exists()


def test_others_may_look_and_change_nothing(office):
    action, other = office.propose(), office.person("mo", "reviewer", "maintainer")

    assert "helper" in other.get("/agents/").text
    assert (f"/actions/{action.pk}/" in other.get(PAGE).text, 'name="do"' in other.get(PAGE).text) == (True, False)
    for do in ("allow", "issue", "rotate", "revoke", "callback", "callback_off", "disable"):
        assert other.post(PAGE, {"do": do}).status_code == 403
    assert other.post("/agents/new/", {"name": "mine"}).status_code == 403
    assert Client().get(PAGE).status_code == 302


def test_more_agents_and_actions_cost_no_more_queries(office):
    def cost():
        with CaptureQueriesContext(connection) as queries:
            assert {office.admin.get(path).status_code for path in ("/agents/", PAGE)} == {200}
        return len(queries)

    office.propose(), cost()
    few = cost()
    for n in range(5):
        office.propose(), agents.add(f"bot{n}", tools=["*"], by=OPERATOR), tokens.issue(office.agent, by=OPERATOR)

    assert cost() == few


def test_the_reference_has_every_call_needs_no_sign_in_and_loads_nothing_from_elsewhere():
    page = Client().get("/docs/api/").text
    anchors = set(re.findall(r' id="(\w+)"', page))

    assert {call["operationId"] for path in app.description()["paths"].values() for call in path.values()} <= anchors
    assert set(re.findall(r'href="#(\w+)"', page)) <= anchors
    assert "Idempotency-Key" in page
    assert not re.search(r'(src|href)="(https?:)?//', page)
