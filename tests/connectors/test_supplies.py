"""A service's tenant and credentials reach the tools that take them, and a credential reaches nobody else."""

import pytest
from django.apps import apps

from approvals.pages.details import request_of
from catalog import documents
from catalog.changes import publishing
from catalog.changes.plans import Unsound
from tests.connectors.scripted_mcp import Server, says, text
from tests.harness import reply

VALUES = {"tenant": {"org": "acme"}, "arguments": {"pin": "sesame/1"}, "path": {"/bot{token}": "sesame-2"}}
SEND = {"method": "POST", "path": "/bot{token}/send"}


@pytest.fixture
def shop(desk):
    desk.service(**VALUES)
    desk.tool(request=SEND, from_service=["org", "pin", "token"])
    return desk


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_models()])


def test_they_are_sent_and_even_an_echo_leaves_no_credential_behind(shop, destination, caplog):
    destination.always(reply(400, lambda request: {"at": request.path, "got": request.json}))

    action = shop.after_work(shop.approve(shop.propose("pay", {"cents": 5})))

    [sent] = destination.ledger
    assert (sent.path, sent.json) == ("/botsesame-2/send", {"cents": 5, "org": "acme", "pin": "sesame/1"})
    shown = request_of(action)
    assert "/bot(not shown)/send" in shown
    assert shown.endswith('{"cents":5,"org":"acme","pin":"(not shown)"}')
    assert "[credential removed]" in everything_stored()
    assert "sesame" not in everything_stored() + documents.dump(publishing.export()) + caplog.text


def test_an_mcp_tool_gets_them_as_arguments(desk, destination):
    server = Server(destination)
    server.on_call = says(result={"content": [text("signed in with sesame/1")]})
    desk.service("files", **server.fields, tenant={"org": 7}, arguments=VALUES["arguments"])
    desk.tool(service="files", request=None, from_service=["org", "pin"])

    action = desk.after_work(desk.approve(desk.propose("pay", {"cents": 5})))

    [sent] = server.got("tools/call")
    assert sent.json["params"]["arguments"] == {"cents": 5, "org": 7, "pin": "sesame/1"}
    assert action.result == "signed in with [credential removed]"


@pytest.mark.parametrize("name", ["org", "ORG", "pin", "pin[]", "token"])
def test_no_agent_can_set_one(shop, name):
    action = shop.propose("pay", {name: "mine"})

    assert action.state == "denied"
    assert "is set by the service" in action.error["message"]


def test_a_tool_that_does_not_name_them_gets_none(shop):
    shop.after_work(shop.approve(shop.propose(shop.tool("other"), {"cents": 5})))

    assert shop.sent == [{"cents": 5}]


def test_a_new_credential_asks_nobody_and_a_new_tenant_asks_again(shop):
    first = shop.approve(shop.propose("pay", {"cents": 1}))
    shop.service(**VALUES | {"arguments": {"pin": "rotated"}})
    first = shop.after_work(first)
    second = shop.approve(shop.propose("pay", {"cents": 2}))
    moved = VALUES | {"tenant": {"org": "other"}}
    assert publishing.plan({"services": [{"name": "shop", "url": shop.destination.url} | moved]}).loosening
    shop.service(**moved)

    assert (first.state, shop.after_work(second).state) == ("succeeded", "pending")
    assert shop.sent == [{"cents": 1, "org": "acme", "pin": "rotated"}]
    assert "other" not in request_of(shop.read(first))


def test_an_action_that_outlives_its_value_is_refused_unsent(shop):
    action = shop.approve(shop.propose("pay"))
    shop.tool(request=SEND, from_service=["org", "token"])
    shop.service(**VALUES | {"arguments": {}})

    action = shop.after_work(action)

    assert (action.state, shop.sent) == ("failed", [])
    assert "shop has no value for pin" in action.error["message"]


@pytest.mark.parametrize(
    ("name", "request_", "said"),
    [
        ("pin", {"path": "/notes/{pin}"}, "no value for pin"),
        ("token", {"path": "/notes/{token}"}, "no value for token"),
        ("token", {"path": "/notes"}, "no value for token"),
        ("token", {"path": "/bot{token}/notes/{token}"}, "sent once"),
        ("token", {"path": "/bot{token}", "query": ["token"]}, "sent once"),
        ("pin", {"path": "/notes", "query": {"text": "pin"}}, "only under its own name"),
        ("all.pin", {"path": "/notes", "body": "all", "query": {"text": "all"}}, "sent once"),
        ("pin", {"path": "/notes", "headers": {"X-Note": "pin"}}, "is a header"),
        ("pin", {"path": "/notes", "body": "pin"}, "the whole body"),
    ],
)
def test_no_tool_can_move_a_credential_to_where_it_could_be_read_back(shop, name, request_, said):
    with pytest.raises(Unsound, match=said):
        shop.tool("leak", request={"method": "POST"} | request_, from_service=[name])


def test_an_expression_cannot_copy_a_credential(shop):
    add = '{"text": has(args.pin) ? args.pin : "none"}'
    shop.tool("leak", request={"method": "POST", "path": "/notes", "add": add}, from_service=["pin"])

    shop.after_work(shop.approve(shop.propose("leak")))

    assert shop.sent == [{"text": "none", "pin": "sesame/1"}]


def test_a_sandbox_is_given_none_of_the_live_values(shop):
    sandbox = {"url": "http://127.0.0.1:9", "tenant": {"org": "test"}}
    with pytest.raises(Unsound, match="is a live credential"):
        shop.service(**VALUES, sandbox=sandbox | {"arguments": VALUES["arguments"]})
    shop.service(**VALUES, sandbox=sandbox)

    tool = {"name": "other", "service": "shop", "request": SEND, "from_service": ["org", "token"]}
    [caution] = publishing.plan({"tools": [tool]}).tools[0].cautions
    assert "its own value for token" in caution.message


def test_a_credential_does_not_follow_a_change_of_address(shop):
    [stored] = publishing.export()["services"]

    with pytest.raises(Unsound, match="Give the value again"):
        publishing.plan({"services": [stored | {"url": "http://127.0.0.1:9"}]})


@pytest.mark.parametrize("kind", ["agent", "manual"])
def test_a_service_that_lastcall_never_calls_holds_and_gives_none(desk, kind):
    with pytest.raises(Unsound, match="has no `arguments`"):
        desk.service("own", kind=kind, url=None, arguments={"pin": "sesame"})
    desk.service("own", kind=kind, url=None)
    with pytest.raises(Unsound, match="gives it no values"):
        desk.tool(service="own", request=None, from_service=["pin"])
