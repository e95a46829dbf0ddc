"""Credentials and tenants among a source's arguments go to the service. What only looks like one stays."""

import json

import pytest

from catalog import listings
from catalog.changes import publishing
from catalog.changes.plans import Unsound
from catalog.models import Draft, Service
from core.accounts import people
from core.accounts.models import OPERATOR
from tests.importers.specs import NUMBER, TEXT, api, call, fields, imported, parameter, previewed, publish_drafts, tool

pytestmark = pytest.mark.django_db

OTHERS = [tool(name) for name in ("ping", "status")]


def said(description):
    return TEXT | {"description": description}


@pytest.mark.parametrize(
    ("tools", "supplied"),
    [
        ([tool("send", fields("api_key", "to"))], ["api_key"]),
        ([tool("send", fields(apiKey=said("Your API key."))), *OTHERS], ["apiKey"]),
        ([tool("send", fields(token=said("Authentication token."))), *OTHERS], ["token"]),
        ([tool("send", fields("tenant_id")), *OTHERS], ["tenant_id"]),
        ([tool("delete_tenant", fields("tenant_id"))], ["tenant_id"]),
        ([tool("update_tenant", fields("tenant_id", "tenant_name"))], ["tenant_id"]),
        ([tool("create_tenant", fields("tenant_name"))], []),
        ([tool("move_user", fields("target_tenant_id"))], []),
        ([tool("createUser", fields("username", "password"))], []),
        ([tool("list_orders", fields(token=said("From the page before.")))], []),
        ([tool("transfer", fields("account_id"))], []),
        ([tool("get_value", fields("key"))], []),
        ([tool("revoke_api_key", fields(api_key=said("Your API key.")))], []),
        ([tool("add_integration", fields("api_key")), *OTHERS], []),
    ],
)
def test_only_what_says_who_is_calling_is_taken_from_the_agent(tools, supplied):
    preview = previewed(tools)

    assert preview.entries[0].document.get("from_service", []) == supplied
    assert [one.name for one in preview.candidates if one.is_supplied] == supplied


@pytest.mark.parametrize(("name", "argument"), [("revokeApiKey", "api_key"), ("moveUser", "target_tenant_id")])
def test_a_query_parameter_that_only_looks_like_the_callers_is_not_put_on_every_call(name, argument):
    preview = previewed(api({"/a": {"post": call(name, parameter(argument))}}))

    assert (list(preview.entries[0].operation.arguments), preview.lacking) == ([argument], {})


def test_a_guess_about_a_query_can_be_overruled_and_is_never_just_left_out_of_the_call(desk, destination):
    flag = parameter("include_tenant", schema={"type": "boolean"})
    source = api({"/reminders": {"delete": call("cancel", parameter("tenant_id"), flag)}})

    assert list(imported(source, "rent", destination.url).entries[0].operation.arguments) == ["include_tenant"]
    with pytest.raises(Unsound, match="rent has no value for tenant_id"):
        publish_drafts()
    imported(source, "rent", "", is_supplied={"tenant_id": False})
    publish_drafts()
    desk.after_work(desk.approve(desk.propose("cancel", {"tenant_id": "7"})))

    assert [request.query for request in destination.writes] == ["tenant_id=7"]


def test_a_tenant_in_both_the_path_and_the_query_is_the_services_in_both():
    [entry] = previewed(api({"/t/{tenant_id}": {"post": call("ship", parameter("tenant_id"))}})).entries

    assert (entry.operation.arguments, entry.document["request"]["query"]) == ({}, {"tenant_id": "tenant_id"})


def test_a_header_that_few_operations_take_is_not_left_out_in_silence():
    everywhere, rare = parameter("X-Tenant-Id", "header"), parameter("X-Confirm-Token", "header")
    source = api({"/a": {"get": call("read", everywhere), "delete": call("wipe", everywhere, rare)}})

    read, wipe = previewed(source).entries

    assert (read.notes, ["X-Confirm-Token" in note for note in wipe.notes]) == ([], [True])


@pytest.mark.parametrize(
    ("schema", "place"),
    [
        (fields(params={"$ref": "#/$defs/P"}) | {"$defs": {"P": fields("apiKey", "to")}}, "params.apiKey"),
        ({"allOf": [fields("tenant_id"), fields("to")]}, "tenant_id"),
    ],
)
def test_one_that_is_out_of_the_services_reach_is_pointed_out(schema, place):
    [note] = previewed([tool("send", schema)]).entries[0].notes

    assert note.startswith(f"{place} may be a credential or a tenant")


def test_a_path_and_both_kinds_of_body_are_filled_in_and_nothing_changes_afterwards(desk, destination):
    form = "application/x-www-form-urlencoded"
    paths = {
        "/k/{api_key}/t/{tenant_id}": {"post": call("ship", body=fields("carrier", "tenant_id"))},
        "/notes": {"post": call("note", body=fields("text", "api_key"), kind=form)},
    }
    preview = imported(api(paths), "depot", destination.url)
    assert list(preview.lacking) == [("path", "/k/{api_key}"), ("arguments", "api_key"), ("tenant", "tenant_id")]
    with pytest.raises(Unsound, match="depot has no value for api_key"):
        publish_drafts()
    values = {"path": {"/k/{api_key}": "sesame-1"}, "arguments": {"api_key": "sesame-2"}, "tenant": {"tenant_id": "a"}}
    desk.service("depot", **values)
    publish_drafts()

    assert desk.propose("ship", {"body": {"carrier": "post", "tenant_id": "b"}}).state == "denied"
    desk.after_work(desk.approve(desk.propose("ship", {"body": {"carrier": "post"}})))
    desk.after_work(desk.approve(desk.propose("note", {"text": "hi"})))

    shipped, noted = destination.writes
    assert (shipped.path, shipped.json) == ("/k/sesame-1/t/a", {"carrier": "post", "tenant_id": "a"})
    assert noted.body == b"text=hi&api_key=sesame-2"
    assert listings.current(["note"])["note"].spec.input_schema.document == fields("text")
    assert imported(api(paths), "depot", "").to_draft == []
    again = publishing.plan(publishing.export())
    assert (again.services, again.tools) == ([], [])


def test_the_maintainer_overrules_both_ways_in_the_preview_and_a_later_import_remembers(client):
    client.force_login(people.add("ann", roles=["maintainer"], by=OPERATOR))
    tools = [tool("pay", fields("api_key", "key", account_id=NUMBER))]
    target = {"service": "bank", "url": "https://bank.example"}
    carried = client.post("/catalog/import/", target | {"text": json.dumps(tools)}).context["carried"]
    choice = {"candidate": ["api_key", "key", "account_id"], "supplied": ["key", "account_id"]}
    typed = {"credential.arguments.key": "sesame", "credential.tenant.account_id": "42"}

    client.post("/catalog/import/", target | {"carried": carried, "tool": "pay"} | choice | typed)

    assert Draft.objects.get().source["from_service"] == ["account_id", "key"]
    source = Service.objects.get().source
    assert (source["arguments"], source["tenant"]) == ({"key": {"stored": True}}, {"account_id": 42})
    assert imported(tools, "bank", "").to_draft == []

    again = client.post("/catalog/import/", target | {"text": json.dumps(tools)})
    assert 'name="supplied" value="key" checked' in again.text
    client.post("/catalog/import/", target | {"carried": carried, "tool": "pay"} | choice | {"supplied": "api_key"})
    assert Draft.objects.get().source["from_service"] == ["api_key"]
    assert imported(tools, "bank", "").to_draft == []


def test_an_agent_that_makes_the_call_keeps_its_own_credential_which_is_marked_secret():
    preview = previewed([tool("send", fields("api_key", "tenant_id"))], url="")

    [entry] = preview.entries
    assert entry.document["input_schema"] == fields("api_key", "tenant_id", api_key=TEXT | {"secret": True})
    assert ("from_service" in entry.document, preview.lacking, len(entry.notes)) == (False, {}, 2)


def test_another_systems_credential_stays_the_agents_and_is_marked_secret():
    entry, *_ = previewed([tool("add_integration", fields("api_key")), *OTHERS]).entries

    assert entry.document["input_schema"] == fields("api_key", api_key=TEXT | {"secret": True})


def test_a_source_that_only_reorders_its_fields_changes_nothing():
    imported([tool("send", fields(api_key=TEXT, tenant_id=TEXT))])

    assert previewed([tool("send", fields(tenant_id=TEXT, api_key=TEXT))], url="").to_draft == []
