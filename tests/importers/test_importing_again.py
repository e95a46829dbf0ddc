import pytest

from catalog.changes import publishing
from catalog.importers import drafting
from catalog.models import Draft, Service, Tool
from core.accounts.models import OPERATOR
from core.errors import Conflict, Invalid
from tests.importers.specs import NUMBER, api, call, fields, imported, previewed, publish_drafts, tool

pytestmark = pytest.mark.django_db


def refund(description="Refunds.", schema=None, **hints):
    return tool("refund", schema or fields("order", cents=NUMBER), **hints) | {"description": description}


def test_the_same_source_again_changes_nothing():
    source = [refund(schema=fields(cents={"type": "number", "minimum": 0.10, "maximum": 1e3}), idempotentHint=True)]
    imported(source)
    revision = Draft.objects.get().revision
    assert not imported(source).to_draft
    assert Draft.objects.get().revision == revision
    publish_drafts(confirmed=True)
    assert not imported(source).to_draft
    assert not Draft.objects.exists()


def test_upstream_changes_arrive_and_the_maintainers_answers_stay():
    imported([refund(idempotentHint=True)])
    capped = {"properties": {"cents": {"maximum": 500}}, "required": ["order", "cents"]}
    publish_drafts(refund={"risk": "high", "description": "Ours.", "input_schema": capped})
    imported([refund("Theirs.", fields("order", "why", cents=NUMBER), idempotentHint=True)])
    draft = Draft.objects.get()
    assert (draft.source["risk"], draft.source["description"]) == ("high", "Ours.")
    assert draft.source["input_schema"] == fields("order", "cents", "why", cents=NUMBER | {"maximum": 500})
    assert {change["key"]: change["kept"] for change in draft.upstream_changes} == {
        "description": True,
        "input_schema.properties.why": False,
        "input_schema.required": False,
    }
    assert draft.suggestions == []  # the maintainer has already passed over the one that there is
    assert draft.based_on == draft.tool.current


def test_a_draft_keeps_its_open_suggestions_and_the_changes_that_nobody_has_published():
    imported([refund(idempotentHint=True)])
    imported([refund("Second.", idempotentHint=True)])
    imported([refund("Second.", fields("order"), idempotentHint=True)])
    draft = Draft.objects.get()
    assert [change["key"] for change in draft.upstream_changes] == ["description", "input_schema.properties.cents"]
    assert [suggestion["changes"] for suggestion in draft.suggestions] == [{"repeat": "safe"}]


def test_a_read_that_has_become_a_write_is_called_out():
    imported([refund(readOnlyHint=True)])
    publish_drafts(confirmed=True)
    (entry,) = imported([refund(readOnlyHint=False)]).to_draft
    assert [change["key"] for change in entry.changes] == ["hints"]
    assert "read_only here" in entry.notes[0]
    assert entry.suggestions[0]["changes"] == {"undo": "irreversible", "repeat": None}


@pytest.mark.parametrize(("name", "path"), [("pay", "/v2/pay"), ("payNow", "/pay")])
def test_an_operation_is_followed_when_its_path_or_its_id_changes(name, path):
    imported(api({"/pay": {"post": call("pay")}}))
    imported(api({path: {"post": call(name, summary="New.")}}))
    source = Draft.objects.get().source
    assert (source["name"], source["request"]["path"], source["description"]) == ("pay", path, "New.")


def test_tools_that_are_gone_or_retired_are_named_and_left_alone():
    imported([tool("old"), tool("retired")])
    publish_drafts()
    Tool.objects.filter(name="retired").update(is_retired=True)
    preview = imported([tool("retired", fields("more"))])
    assert (preview.gone, [skipped.name for skipped in preview.skipped]) == (["old"], ["retired"])
    assert not Draft.objects.exists()


def test_another_services_tool_of_the_same_name_is_not_touched():
    imported([refund()])
    for description in ("Bank's.", "Bank's, again."):
        imported([refund(description)], "bank")
    sources = {draft.tool.name: draft.source for draft in Draft.objects.all()}
    assert sources.keys() == {"refund", "bank_refund"}
    assert (sources["refund"]["description"], sources["bank_refund"]["remote_name"]) == ("Refunds.", "refund")


def test_a_tool_written_by_hand_only_gains_what_it_lacks():
    own = {"name": "refund", "service": "shop", "description": "Ours."}
    publishing.publish(publishing.plan({"services": [{"name": "shop", "kind": "agent"}], "tools": [own]}), by=OPERATOR)
    imported([refund()], url="")
    assert Draft.objects.get().source == own | {"input_schema": fields("order", cents=NUMBER)}


def test_an_import_never_overwrites_what_a_colleague_saved_meanwhile():
    imported([refund()])
    late = previewed([refund("Late.")])
    imported([refund("Colleague's.")])
    with pytest.raises(Conflict):
        drafting.draft(late, by=OPERATOR)
    assert Draft.objects.get().source["description"] == "Colleague's."


def test_an_import_never_moves_a_service():
    imported(api({"/a": {"get": {}}}), url="")
    imported(api({"/b": {"get": {}}}, servers=[{"url": "https://elsewhere.example"}]), url="")
    with pytest.raises(Invalid, match="doesn't change a service"):
        imported(api({"/c": {"get": {}}}), url="https://elsewhere.example")
    assert Service.objects.get().spec.url == "https://shop.example/v1"


def test_the_number_of_queries_does_not_grow_with_the_tools(django_assert_max_num_queries):
    for description in ("First.", "Second."):
        with django_assert_max_num_queries(35):
            imported([tool(f"t{n}") | {"description": description} for n in range(60)])
