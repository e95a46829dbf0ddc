"""Each way of proving who is calling, and that no credential comes back in a reply."""

import base64
import html
import json
from urllib.parse import parse_qsl, quote, quote_plus

import pytest

from catalog import credentials
from catalog.connectors import inspection
from catalog.connectors.replies import MAX_REPLY, Delivery
from catalog.connectors.scrubbing import REMOVED
from catalog.spec.services import ServiceSpec
from tests.connectors.line import service
from tests.harness import drop, hang, reply
from tests.unknowns.tools import open_task, probed

SECRET = 'open/sesame+"4&2"='


def basic(text):
    return f"Basic {base64.b64encode(text.encode()).decode()}"


def with_oauth(destination, life=3600, **more):
    def token(request):
        return {"access_token": f"token-{len(sent_to(destination, '/token'))}", "expires_in": life}

    destination.always(reply(body=token), path="/token")
    grant = {"token_url": f"{destination.url}/token", "client_id": "me", "client_secret": "se:same"}
    return {"url": destination.url, "auth": {"oauth": grant | more}}


def sent_to(destination, path):
    return [request for request in destination.ledger if request.path == path]


def bearers(destination):
    return [request.headers["Authorization"].removeprefix("Bearer ") for request in sent_to(destination, "/pay")]


@pytest.mark.parametrize(
    ("fields", "header", "value"),
    [
        ({"auth": {"bearer": "sesame"}}, "Authorization", "Bearer sesame"),
        ({"auth": {"basic": {"username": "ali", "password": "sé:same"}}}, "Authorization", basic("ali:sé:same")),
        ({"auth": {"basic": {"username": "sk_key"}}}, "Authorization", basic("sk_key:")),
        ({"headers": {"X-Key": "sesame"}}, "X-Key", "sesame"),
        ({"headers": {"content-type": "application/vnd.shop+json"}}, "Content-Type", "application/vnd.shop+json"),
    ],
)
def test_a_credential_arrives_in_its_header(line, destination, fields, header, value):
    line.call(service(url=destination.url, **fields))

    assert destination.ledger[0].headers.get_all(header) == [value]


def test_a_services_query_is_added_and_no_argument_can_override_it(desk, destination):
    desk.service(query={"api_key": "a&b", "tenant": "7"})
    look = desk.tool("look", undo="read_only", request={"method": "GET", "path": "/x"})

    desk.after_work(desk.propose(look, {"q": "1"}))
    rival = desk.after_work(desk.propose(look, {"Tenant": "8"}))

    assert [request.query for request in destination.ledger] == ["q=1&api_key=a%26b&tenant=7"]
    assert (rival.state, rival.attempt_count) == ("failed", 1)
    assert "sets tenant itself" in rival.error["message"]


def test_one_token_serves_many_calls(line, destination):
    line.calls(5, service(**with_oauth(destination, scope="pay read")))

    [asked] = sent_to(destination, "/token")
    assert dict(parse_qsl(asked.body.decode())) == {"grant_type": "client_credentials", "scope": "pay read"}
    assert asked.headers["Authorization"] == basic("me:se%3Asame")
    assert bearers(destination) == ["token-1"] * 5


def test_a_token_is_renewed_when_its_time_is_up(line, destination):
    shop = service(**with_oauth(destination, life=0, send_in="body"))

    line.call(shop)
    line.call(shop)

    assert bearers(destination) == ["token-1", "token-2"]
    assert b"client_secret=se%3Asame" in sent_to(destination, "/token")[0].body


def test_a_revoked_token_costs_one_attempt_but_a_new_one_that_is_refused_ends_the_action(desk, destination):
    desk.service(**with_oauth(destination))
    pay = desk.tool()

    def attempt(action):
        desk.alter(action, due_at=action.created_at, not_before=None)
        desk.send(desk.claim())
        return desk.read(action).state

    assert attempt(desk.approve(desk.propose(pay, {"n": 1}))) == "succeeded"
    destination.always(reply(401), path="/pay")
    second = desk.approve(desk.propose(pay, {"n": 2}))

    assert [attempt(second), attempt(second)] == ["ready", "failed"]
    assert bearers(destination) == ["token-1", "token-1", "token-2"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (reply(401, {"error": "invalid_client", "error_description": "se:same is wrong"}), "401 (invalid_client)"),
        (reply(200, {"access_token": "a\r\nb"}), "200 (no token)"),
        (reply(307, headers={"Location": "/pay"}), "307"),
        (drop(applied=False), "connection broke"),
        (hang(applied=False), "within"),
    ],
)
def test_without_a_token_nothing_is_sent(line, destination, answer, said):
    shop = service(**with_oauth(destination))
    destination.script(answer, path="/token")

    result = line.call(shop, timeout="200ms" if said == "within" else "30s")

    assert (result.delivery, sent_to(destination, "/pay")) == (Delivery.UNSENT, [])
    assert said in result.problem
    assert "se:same" not in result.problem


def test_a_stored_secret_does_not_follow_a_change_of_token_url(db, destination):
    earlier = service(**with_oauth(destination))
    moved = with_oauth(destination, token_url=f"{destination.url}/other", client_secret={"stored": True})

    with pytest.raises(credentials.Unavailable, match="Give the value again"):
        credentials.sealed(ServiceSpec.read({"name": "shop"} | moved), earlier)


def test_a_variable_is_newly_exposed_at_a_new_address_or_in_a_new_place(db):
    said = {"url": "http://shop.test", "headers": {"X-Key": {"env": "LASTCALL_SECRET_A"}}}

    def exposed(**changes):
        return credentials.newly_exposed(ServiceSpec.read({"name": "shop"} | said | changes), service(**said))

    assert exposed(limits={"concurrency": 1}) == []
    assert exposed(url="http://other.test") == ["LASTCALL_SECRET_A"]
    assert exposed(headers={"X-Version": {"env": "LASTCALL_SECRET_A"}}) == ["LASTCALL_SECRET_A"]


@pytest.mark.parametrize(
    "spell", [str, quote, quote_plus, html.escape, json.dumps, lambda text: json.dumps(text).replace("/", "\\/")]
)
@pytest.mark.parametrize("fields", [{"auth": {"bearer": SECRET}}, {"headers": {"Authorization": f"Key {SECRET}"}}])
def test_an_echoed_credential_is_removed_in_any_usual_spelling(line, destination, fields, spell):
    destination.script(reply(body={spell(SECRET): [f"<{spell(SECRET)}>"], "id": 7}, headers={"X-Echo": spell(SECRET)}))

    result = line.call(service(url=destination.url, **fields))

    assert "sesame" not in repr(result)
    assert REMOVED in result.text
    assert result.result["id"] == 7


def test_a_long_value_is_taken_for_a_credential_whatever_its_name(line, destination):
    destination.script(reply(body=lambda request: request.params))

    assert line.call(service(url=destination.url, query={"appid": "0123456789abcdef"})).result == {"appid": REMOVED}


def test_a_credential_that_the_size_limit_cuts_in_two_is_removed(line, destination):
    destination.script(reply(body="x" * (MAX_REPLY - len(SECRET) + 1) + SECRET))

    assert "sesame" not in repr(line.call(service(url=destination.url, auth={"bearer": SECRET})))


def test_ids_and_settings_stay_in_replies(line, destination):
    kept = {"account": "AC12345678", "version": "2024-06-20", "tenant": "tenant-42", "stage": "production"}
    destination.script(reply(body=kept | {"echo": basic("AC12345678:sesame")}))
    fields = {
        "auth": {"basic": {"username": "AC12345678", "password": "sesame"}},
        "headers": {"Shop-Version": "2024-06-20", "xero-tenant-id": "tenant-42", "X-Stage": "production"},
    }

    assert line.call(service(url=destination.url, **fields)).result == kept | {"echo": f"Basic {REMOVED}"}


@pytest.mark.parametrize("status", [200, 400])
def test_an_echoed_token_is_stored_nowhere(desk, destination, status):
    desk.service(**with_oauth(destination))
    destination.always(reply(status, lambda request: dict(request.headers)), path="/pay")

    action = desk.after_work(desk.approve(desk.propose(desk.tool())))

    stored = f"{vars(action)}{list(action.attempts.values())}"
    assert f"Bearer {REMOVED}" in stored
    assert "token-1" not in stored


@pytest.mark.only("embedded")
def test_a_probe_whose_reply_was_scrubbed_does_not_prove_absence(scene):
    scene.service(auth={"bearer": "sesame"})
    scene.destination.script(drop(applied=True))

    action = scene.approved(probed(scene, match="c.note == args.note"), {"note": "sesame"})

    assert "a credential was removed" in str(open_task(scene, action))
    assert len(scene.destination.writes) == 1


@pytest.mark.parametrize(("status", "ok"), [(200, True), (404, True), (401, False), (302, False), (503, False)])
def test_a_connection_is_tested_with_credentials_and_without_a_write(db, destination, status, ok):
    destination.always(reply(status))

    finding = inspection.test_connection(service(url=destination.url, auth={"bearer": "sesame"}))

    assert (finding.ok, str(status) in finding.message) == (ok, True)
    assert [(sent.method, sent.headers["Authorization"]) for sent in destination.ledger] == [("HEAD", "Bearer sesame")]


def test_testing_the_connection_to_a_closed_port_says_that_it_failed(db, destination):
    destination.go_down()

    for kind in ("http", "mcp"):
        finding = inspection.test_connection(service(kind=kind, url=destination.url))
        assert (finding.ok, "couldn't connect" in finding.message) == (False, True)
