"""The editor can say all that the YAML can, and loses nothing that anyone typed."""

import re
from pathlib import Path

import pytest

from catalog import documents
from catalog.changes import drafts
from catalog.editor import service_slots, tool_slots
from catalog.editor.slots import model_below
from catalog.models import Draft, Version
from catalog.spec.auth import Secret
from catalog.spec.channels import ArtifactSpec
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from tests.editor.studio import CENTS, tool

EXAMPLE = documents.load((Path(__file__).parents[1] / "catalog" / "example.yaml").read_bytes())


def keys_of(model, above=""):
    for key, info in model.model_fields.items():
        below = model_below(info)
        yield from keys_of(below, f"{above}{key}.") if below not in (None, Secret, ArtifactSpec) else [f"{above}{key}"]


@pytest.mark.parametrize(
    ("model", "sheet", "elsewhere"),
    [(ToolSpec, tool_slots.sheet({}), {"name"}), (ServiceSpec, service_slots.sheet(is_new=True), {"kind"})],
    ids=["tool", "service"],
)
def test_every_key_of_the_catalog_has_a_slot(model, sheet, elsewhere):
    slots = {slot.path for slot in sheet.slots}
    slots |= {f"{slot.path}.{column.path}" for slot in sheet.slots for column in slot.columns}

    assert set(keys_of(model)) - slots == elsewhere


def test_a_whole_tool_typed_into_a_blank_form_is_the_same_as_its_yaml(studio):
    studio.apply(*EXAMPLE["tools"])
    typed = studio.ann.open("tools/charge_card/edit/").fields
    blank = studio.ann.open("new-tool/").send(name="copy", service="shop")

    review = blank.send(typed, base=blank.fields["base"], revision=blank.fields["revision"], do="review")
    review.send(note="A copy.")

    assert studio.spec("copy").written() | {"name": "charge_card"} == studio.spec("charge_card").written()


def test_saving_an_untouched_form_changes_nothing(studio):
    request = {"method": "POST", "path": "/x", "query": ["a"], "styles": {"a": "comma"}}
    awkward = tool(description="\n One\r\n</textarea> two \n", fixed={"n": 2**64 + 1, "x": 0.1}, request=request)
    studio.apply(awkward | {"approval": {"rules": [{}, {"message": "a\nb"}]}})
    before = studio.source()

    studio.ann.edit({})

    assert Draft.objects.get().source == before
    studio.ann.publish()
    assert (Version.objects.count(), Draft.objects.count()) == (2, 0)


def test_what_an_answer_makes_irrelevant_is_left_out(studio):
    studio.apply(*EXAMPLE["tools"])

    studio.ann.edit({"undo": "irreversible", "reconcile.probe.tool": ""}, "charge_card")

    source = studio.source("charge_card")
    assert "compensation" not in source
    assert set(source["point_of_no_return"]) == {"description"}
    assert set(source["reconcile"]) == {"settles_within", "manual_when", "instructions"}


def test_an_unfinished_draft_is_saved_and_each_problem_is_shown_at_its_field(studio):
    page = studio.ann.edit({"undo": "compensable", "repeat": "with_key", "do": "review"})

    assert (studio.source()["undo"], studio.spec().undo) == ("compensable", "irreversible")
    assert re.findall(r'name="([\w.]+)"[^>]*aria-invalid', page.html) == ["key.header", "compensation.tool"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"input_schema": '{"type": '}, "can't be read"),
        ({"fixed": "[" * 2000}, "nested more than"),
        ({"summary": "a\0"}, "NUL"),
        ({"request.query[0].name": "a", "request.query[0].value": ""}, "both halves"),
        ({"service": "gone"}, "no such service"),
    ],
)
def test_what_a_draft_cannot_hold_is_refused_and_the_typing_is_kept(studio, changes, said):
    page = studio.ann.edit(changes | {"description": "Keep me."})

    assert page.status in (404, 422)
    assert said in page.text
    assert (page.fields["description"], Draft.objects.count()) == ("Keep me.", 0)


@pytest.mark.parametrize("schema", ["[1]", '{"properties": 3, "required": 4, "$ref": "#", "allOf": [{"type": {}}]}'])
def test_a_draft_with_a_nonsensical_schema_still_opens(studio, schema):
    page = studio.ann.edit({"input_schema": schema})

    assert (page.status, studio.ann.open("tools/pay/").status) == (200, 200)
    assert "can't be published yet" in page.text


def test_the_second_of_two_editors_is_shown_both_sets_of_changes_and_overwrites_nothing(studio):
    anns, bobs = studio.ann.open("tools/pay/edit/"), studio.bob.open("tools/pay/edit/")
    anns.send({"risk": "high", "description": "Ann's words."})

    merged = bobs.send({"timeout": "5s", "description": "Bob's words."})

    assert (merged.status, studio.source()["description"]) == (409, "Ann's words.")
    assert "ann saved a draft" in merged.text
    assert "Theirs is Ann's words." in merged.text
    merged.send()
    assert [studio.source()[key] for key in ("risk", "timeout", "description")] == ["high", "5s", "Bob's words."]


def test_a_draft_cannot_undo_what_was_published_after_it_was_started(studio):
    studio.ann.edit({"timeout": "5s"})
    studio.apply(tool(input_schema=CENTS, risk="high"))

    assert "A newer version was published" in studio.ann.publish().text
    studio.ann.edit({})
    studio.ann.publish()

    assert (studio.spec().risk, studio.spec().timeout.seconds) == ("high", 5)


@pytest.mark.parametrize(
    ("rule", "sample", "said"),
    [
        ("args.cents >", "", "Syntax error"),
        ("args.cnets > 0", "", "Did you mean cents?"),
        ("result.ok", "", "The variables here are args, action, before."),
        ("args.memo != ''", "", "test has(args.memo) first"),
        ("", "", "It can use args (cents, memo), action (id, key"),
        ("args.cents > 9", '{"args": {"cents": 10}}', "it gives true"),
        ("args.cents > 9", '{"args": {"cents": "ten"}}', "can't be evaluated with the sample"),
        ("before.paid", '{"args": {}}', "The sample has no before."),
        ("true", "{", "sample can't be read"),
    ],
)
def test_an_expression_is_checked_and_tried_without_saving(studio, rule, sample, said):
    form = studio.ann.open("tools/pay/edit/").fields
    place = "preconditions[7].rule"

    assert said in studio.ann.post("tools/pay/check/", form | {place: rule, "place": place, "sample": sample}).text
    assert not Draft.objects.exists()


def test_a_refusal_is_added_to_those_that_the_service_gave(studio):
    shop = {"name": "shop", "url": "http://127.0.0.1:9", "defaults": {"outcomes": {"refused_when": "status == 1 // a"}}}
    studio.apply(services=[shop])

    for _ in range(2):
        drafts.add_refusal("pay", "status == 2", by=studio.ann.user)

    assert studio.source()["outcomes"] == {"refused_when": "status == 1 // a\n|| status == 2"}


def test_a_reviewer_can_look_and_cannot_change(studio):
    studio.ann.edit({"risk": "high"})
    rita, revision = studio.person("rita", "reviewer"), drafts.find("pay").revision
    seen = ["", "tools/pay/", "tools/pay/versions/1/", "services/", "services/shop/"]
    changed = ["suggestions/", "publish/", "policy/", "new-tool/", "new-service/", "check/", "tools/pay/edit/"]
    changed += ["tools/pay/check/", "services/shop/edit/", "services/shop/change/", *seen[1:3], seen[4]]

    assert {rita.open(path).status for path in seen} == {200}
    assert {rita.post(path, {"do": "discard", "revision": revision}).status for path in changed} == {403}


def test_an_answer_given_by_hand_withdraws_the_suggestion_that_would_overwrite_it(studio):
    offered = [{"kind": "answers", "changes": changes, "why": ""} for changes in ({"risk": "high"}, {"repeat": "safe"})]
    studio.draft(tool("ship", fixed={"tenant": None}), suggestions=offered)

    studio.bob.edit({"risk": "low"}, "ship")

    assert drafts.find("ship").draft.suggestions == offered[1:]
    assert studio.source("ship")["fixed"] == {"tenant": None}
