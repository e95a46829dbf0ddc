import pytest

from catalog import documents
from catalog.changes import publishing
from catalog.expressions import Scope
from catalog.models import Draft, Tool
from tests.importers.specs import (
    TEXT,
    api,
    call,
    fields,
    imported,
    parameter,
    previewed,
    publish_drafts,
    tool,
)

pytestmark = pytest.mark.django_db

READ, SAFE, HIGH = {"undo": "read_only"}, {"repeat": "safe"}, {"risk": "high"}
PET = fields(id=TEXT, name=TEXT)
PETS = api(
    {
        "/pets": {"post": call("addPet", parameter("Idempotency-Key", "header"), body=fields("name"), reply=PET)},
        "/pets/{petId}": {
            "get": call("showPet", reply=PET),
            "patch": call("renamePet", body=fields("name")),
            "delete": call("dropPet"),
        },
    }
)
LABELS = [tool("label_write", fields("method", "name", method={"enum": ["create", "delete"]}), destructiveHint=True)]


def keyed(terms):
    return api({"/a": {"post": call("pay", parameter("Idempotency-Key", "header", description=terms))}})


def key(kept_for):
    return {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": kept_for}}


def spec(name):
    return Tool.objects.get(name=name).current.spec


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        ([tool("balance", readOnlyHint=True)], [READ]),
        ([tool("delete_all", readOnlyHint=True)], [HIGH]),
        ([tool("create_refund", destructiveHint=False)], []),
        ([tool("write_file", destructiveHint=True, idempotentHint=True)], [SAFE, HIGH]),
        ([tool("chat_list_channels")], [READ]),
        ([tool("get_or_create_user")], []),
        ([tool("mail_create_list")], []),
        ([tool("get_message", readOnlyHint=False)], []),
        (api({"/a": {"get": call("admin_invite_requests_list")}}), [READ]),
        (api({"/auth.revoke": {"get": call("auth_revoke")}}), [HIGH]),
        (api({"/access": {"get": call("access", summary="Exchanges a code for a token.")}}), []),
        (api({"/accounts": {"put": call("createAccount")}}), []),
        (api({"/accounts/{id}": {"put": call("updateAccount")}}), [SAFE]),
        (keyed("Keys expire after 24 hours."), [key("24h")]),
        (keyed("At most 128 characters."), [key("5m")]),
        (
            api({"/a": {"post": call("say", reply=fields(ok={"type": "boolean"}))}}),
            [{"outcomes": {"success_when": "result.ok == true"}}],
        ),
    ],
)
def test_hints_methods_and_names_lead_to_suggestions(source, changes):
    (entry,) = previewed(source).entries
    assert [suggestion["changes"] for suggestion in entry.suggestions] == changes


def test_until_they_are_confirmed_every_tool_is_irreversible_and_unsafe():
    imported(PETS)
    assert not Tool.objects.filter(current__isnull=False).exists()
    publish_drafts()
    assert {(tool.current.spec.undo, tool.current.spec.repeat) for tool in Tool.objects.all()} == {
        ("irreversible", "unsafe")
    }


def test_confirmed_partners_can_be_published_and_their_rules_work():
    imported(PETS)
    publish_drafts(confirmed=True)
    undo = spec("addPet").compensation
    assert (undo.tool, undo.arguments.mapping(Scope(result={"id": "7"}))) == ("dropPet", {"petId": "7"})
    renamed, scope = spec("renamePet").reconcile, Scope(args={"petId": "7", "name": "Rex"}, status=200)
    assert (renamed.probe.tool, renamed.probe.arguments.mapping(scope)) == ("showPet", {"petId": "7"})
    assert [renamed.applied_when.test(scope.plus(probe={"name": name})) for name in ("Rex", "Old")] == [True, False]
    assert spec("dropPet").reconcile.applied_when.test(Scope(status=404))
    again = publishing.plan(documents.load(documents.dump(publishing.export())))
    assert (again.services, again.tools) == ([], [])


def test_a_partner_that_was_not_chosen_is_not_suggested():
    (entry,) = previewed(PETS, is_chosen=lambda name: name == "addPet").entries
    assert [suggestion["kind"] for suggestion in entry.suggestions] == ["key"]


def test_a_partner_from_an_earlier_import_is_suggested():
    imported(PETS, is_chosen=lambda name: name == "dropPet")
    (entry,) = previewed(PETS, is_chosen=lambda name: name == "addPet").entries
    assert [suggestion["kind"] for suggestion in entry.suggestions] == ["key", "compensation"]


def test_a_guessed_compensation_is_reviewed_and_one_that_cannot_be_filled_in_is_not_suggested():
    guessed, _ = previewed([tool("create_order"), tool("cancel_order", fields("order_id"))]).entries
    compensation = {"tool": "cancel_order", "arguments": '{"order_id": result.id}', "review": True}
    assert guessed.suggestions[0]["changes"]["compensation"] == compensation
    assert not previewed([tool("create_order"), tool("cancel_order", fields("order_id", "why"))]).entries[0].suggestions


def test_a_split_is_offered_made_on_request_and_remembered():
    (whole,) = previewed(LABELS).entries
    assert (whole.split.argument, whole.split.values) == ("method", ("create", "delete"))
    imported(LABELS, is_split=lambda name: name == "label_write")
    create, delete = Draft.objects.order_by("tool__name")
    assert (delete.source["remote_name"], delete.source["fixed"]) == ("label_write", {"method": "delete"})
    assert delete.source["input_schema"] == fields("name")
    assert create.suggestions[0]["changes"]["compensation"]["tool"] == "label_write_delete"
    publish_drafts(confirmed=True)
    assert [entry.status for entry in previewed(LABELS).entries] == ["unchanged", "unchanged"]


def test_an_enum_that_does_not_choose_the_action_is_not_split():
    schema = fields(merge_method={"enum": ["merge", "remove"]}, type={"enum": ["issue", "page"]})
    assert previewed([tool("merge", schema)]).entries[0].split is None
