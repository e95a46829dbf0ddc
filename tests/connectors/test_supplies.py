"""A service's tenant and credentials reach the tools that take them, and a credential reaches nobody else."""

import pytest
from django.apps import apps
from django.utils import timezone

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


def test_a_new_tool_that_takes_a_credential_as_an_argument_counts_as_loosening(shop):
    def loosens(name):
        tool = {"name": "other", "service": "shop", "request": {"method": "POST", "path": "/notes"}}
        [change] = publishing.plan({"tools": [tool | {"from_service": [name]}]}).tools
        return change.loosens

    assert loosens("org") == []
    assert loosens("pin") == ["It is sent the credential pin, which a destination might store or pass on."]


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


@pytest.mark.parametrize(
    ("request_", "arguments"),
    [
        ({}, {"tenantId": "mine"}),
        ({}, {"tenant.id": "mine"}),
        ({"add": "args.extra"}, {"extra": {"TENANT_ID": "mine"}}),
        ({"query": ["tenant_id"], "body": "all"}, {"all": {"tenant_id": "mine"}}),
        ({"query": ["filter"], "styles": {"filter": "flat"}}, {"filter": {"tenant_id": "mine"}}),
    ],
)
def test_no_agent_can_send_a_rival_in_another_spelling_or_another_part_of_the_request(desk, request_, arguments):
    desk.service(tenant={"tenant_id": "acme"})
    desk.tool(request={"method": "POST", "path": "/x"} | request_, from_service=["tenant_id"])

    action = desk.propose("pay", arguments)

    assert action.state == "denied"
    assert "is set by the service" in action.error["message"]


def test_a_field_of_the_body_that_the_schema_gives_to_the_agent_may_share_a_name_with_the_path(shop):
    schema = {"properties": {"all": {"properties": {"token": {"type": "string"}}}}}
    shop.tool("other", request=SEND | {"body": "all"}, from_service=["token"], input_schema=schema)

    shop.after_work(shop.approve(shop.propose("other", {"all": {"token": "page-2"}})))

    assert shop.sent == [{"token": "page-2"}]


@pytest.mark.parametrize(
    ("part", "name"),
    [("query", "org_id"), ("query", "orgId"), ("headers", "X-Merchant-Id"), ("headers", "X-Tenant-Id")],
)
def test_another_account_on_every_call_asks_again_and_counts_as_loosening(desk, part, name):
    desk.service(**{part: {name: "acme"}})
    action = desk.approve(desk.propose(desk.tool()))
    moved = {part: {name: "other"}}
    plan = publishing.plan({"services": [{"name": "shop", "url": desk.destination.url} | moved]})
    desk.service(**moved)

    assert (desk.after_work(action).state, desk.sent) == ("pending", [])
    assert plan.loosening


def test_a_query_parameter_that_differs_from_the_services_only_by_letter_case_is_not_published(desk):
    desk.service(query={"Api_Key": "sesame"})

    with pytest.raises(Unsound, match="shop sets api_KEY itself"):
        desk.tool(request={"method": "POST", "path": "/x", "query": {"api_KEY": "note"}})


def test_a_before_read_and_a_probe_are_sent_the_values_too(shop, destination):
    destination.always(reply(500), path="/other")
    shop.tool("look", undo="read_only", request={"method": "GET", "path": "/look"}, from_service=["org", "pin"])
    reconcile = {"probe": {"tool": "look"}, "applied_when": "status == 200"}
    action = shop.after_work(shop.propose(shop.tool("other", before={"tool": "look"}, reconcile=reconcile)))
    shop.after_work(shop.approve(action))
    if shop.read(action).state == "unknown":
        shop.alter(action, due_at=timezone.now())

    assert shop.after_work(action).state == "succeeded"
    assert [sent.query for sent in destination.ledger if sent.path == "/look"] == ["org=acme&pin=sesame%2F1"] * 3


@pytest.mark.parametrize(
    "answers",
    [
        {"undo": "compensable", "compensation": {"tool": "pay", "arguments": '{"org": result.org}'}},
        {"request": {"method": "POST", "path": "/x", "add": '{"org": "mine"}'}, "from_service": ["org"]},
    ],
)
def test_a_mapping_that_sets_one_could_never_be_sent_and_is_not_published(shop, answers):
    tool = {"name": "other", "service": "shop", "request": {"method": "POST", "path": "/x"}}

    with pytest.raises(Unsound, match="service, so leave it out"):
        publishing.plan({"tools": [tool | answers]})


def test_publishing_warns_of_a_field_of_the_body_that_the_agent_could_name_a_tenant_in(shop):
    schema = {"properties": {"all": {"properties": {"Org": {"type": "string"}}}}}
    tool = {"name": "other", "service": "shop", "request": {"method": "POST", "path": "/x", "body": "all"}}

    [caution] = publishing.plan({"tools": [tool | {"input_schema": schema}]}).tools[0].cautions

    assert "The agent chooses all.Org" in caution.message
