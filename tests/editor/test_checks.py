"""What publishing refuses, warns of, and calls a loosening."""

import pytest

from catalog.changes import publishing
from catalog.changes.plans import Unsound
from catalog.checks import loosening
from catalog.spec.tools import ToolSpec
from core.accounts import people
from core.accounts.models import OPERATOR
from tests.editor.studio import CENTS, SHOP, tool

NESTED = {
    "$defs": {"to": {"required": ["city"], "properties": {"city": {}}}},
    "allOf": [{"required": ["to"], "properties": {"to": {"$ref": "#/$defs/to"}}}, {"properties": {"tags": {}}}],
}
LOOK = tool("look", undo="read_only", output_schema={"required": ["paid"], "properties": {"paid": {}}})


def requiring(rule, schema=CENTS):
    return {"input_schema": schema, "preconditions": [{"rule": rule}]}


def cautions(fields):
    plan = publishing.plan({"tools": [tool(version=2, **fields), LOOK]})
    return [caution.message for change in plan.tools for caution in change.cautions]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (
            requiring("args.cnets > 0"),
            r"preconditions\[0\].rule: The schema of args has no field cnets. Did you mean cents",
        ),
        (requiring("has(args.meno)"), "Did you mean memo"),
        (requiring('args["cnets"] > 0'), "Did you mean cents"),
        (requiring("args['to'].citty.size() > 0", NESTED), "args.to has no field citty"),
        (requiring("args.to.citty == ''", NESTED), "args.to has no field citty"),
        (requiring("action.kee == ''"), "Did you mean key"),
        ({"output_schema": CENTS, "postconditions": [{"rule": "result.id > 0"}]}, "result has no field id"),
        ({"before": {"tool": "look", "watch": "before.payed"}}, "before.watch: .*Did you mean paid"),
        ({"reconcile": {"probe": {"tool": "look"}, "applied_when": "probe.payed"}}, "probe has no field payed"),
        ({"reconcile": {"probe": {"tool": "pay"}, "applied_when": "true"}}, "pay writes"),
    ],
)
def test_a_field_that_the_schema_lacks_is_refused(studio, fields, said):
    with pytest.raises(Unsound, match=said):
        cautions(fields)


@pytest.mark.parametrize(
    "fields",
    [
        requiring("args.cents > 0 && 'args.other' != ''"),
        requiring("!has(args.memo) || args.memo.startsWith('a')"),
        requiring("args.other > 0", CENTS | {"additionalProperties": True}),
        requiring("args.other > 0", {"type": "object"}),
        requiring("!('memo' in args) || args['memo'] != args['ce' + 'nts']"),
        requiring("args.to.city.anything == ''", NESTED),
        requiring("[{'x': 1}].all(args, args.x > 0)"),
        {"output_schema": CENTS, "outcomes": {"refused_when": "result.error == 'declined'"}},
    ],
)
def test_a_field_that_may_well_be_there_passes_without_a_word(studio, fields):
    assert cautions(fields) == []


def test_an_optional_field_without_has_is_a_warning(studio):
    [said] = cautions(requiring("args.memo != '' && args.memo != 'x'"))

    assert said.startswith("args.memo is optional.")


def test_a_name_that_has_cannot_take_is_tested_with_in(studio):
    [said] = cautions(requiring("args['If-Match'] != ''", {"properties": {"If-Match": {}}}))

    assert 'test "If-Match" in args first' in said


def test_a_partner_that_is_given_none_of_the_arguments_it_requires_is_refused(studio):
    studio.apply(tool("refund", input_schema=CENTS))

    with pytest.raises(Unsound, match="refund requires cents, which it isn't given"):
        cautions(undone())


def test_a_change_to_a_reads_schema_cannot_break_a_tool_that_reads_it(studio):
    studio.apply(tool(before={"tool": "look", "watch": "before.paid"}), LOOK)

    with pytest.raises(Unsound, match=r"tool pay: before\.watch"):
        studio.apply(LOOK | {"output_schema": CENTS})


def test_a_service_cannot_take_over_the_header_that_carries_a_tools_key(studio):
    studio.apply(tool(key={"header": "X-Key"}))

    with pytest.raises(Unsound, match="the key would never arrive"):
        studio.apply(services=[SHOP | {"headers": {"X-Key": "a"}}])


def test_a_new_quorum_must_be_within_reach_once_there_are_reviewers(studio):
    def needing(group, quorum):
        return {"approval": {"rules": [{"reviewers": group, "quorum": quorum}]}}

    assert "can't be met" in cautions(needing("finance", 2))[0]
    rita = studio.person("rita", "reviewer", groups=["finance"])
    studio.person("max", "maintainer", groups=["finance"])
    with pytest.raises(Unsound, match=r"needs 2 reviewers in finance and there is 1.*user add .* --group finance"):
        cautions(needing("finance", 2))
    with pytest.raises(Unsound, match="Did you mean finance"):
        cautions(needing("finanse", 1))

    studio.apply(tool(**needing("finance", 1)))
    studio.person("sam", "reviewer")
    people.deactivate(rita.user, by=OPERATOR)
    assert "can't be met" in cautions(needing("finance", 1) | {"risk": "high"})[0]


def rule(**fields):
    return {"approval": {"rules": [fields]}}


def escalated(**escalate):
    return {"approval": {"rules": [{"reviewers": "finance"}], "escalate": escalate or None}}


def probing(**fields):
    return {"reconcile": {"probe": {"tool": "look"}} | fields}


def undone(limit=None, **fields):
    return {"undo": "compensable", "compensation": {"tool": "refund"} | fields, "point_of_no_return": limit}


def keyed(kept_for):
    return {"repeat": "with_key", "key": {"header": "K", "kept_for": kept_for}}


def found(old, new):
    return loosening.of_tool(ToolSpec.read(tool(**old)), ToolSpec.read(tool(**new)))


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ({}, undone()),
        (undone(), undone() | {"undo": "reversible"}),
        ({}, {"undo": "read_only"}),
        ({}, keyed("1h")),
        (keyed("1h"), keyed("2h")),
        ({"risk": "high"}, {}),
        (rule(), {}),
        (rule(quorum=2), rule()),
        (rule(reviewers="finance"), rule()),
        (rule(), rule(when="args.cents > 9")),
        ({}, {"approval": {"expires_after": "2d"}}),
        (escalated(), escalated(after="8h", to="leads")),
        (escalated(after="8h", to="leads"), escalated(after="1s", to="leads")),
        ({"hold": "5m"}, {}),
        ({}, {"repeat_window": "1h"}),
        ({}, {"outcomes": {"refused_when": "status == 500"}}),
        ({}, {"outcomes": {"retry_when": "status == 500"}}),
        ({"outcomes": {"pending_when": "status == 202"}}, {}),
        ({}, probing(applied_when="true")),
        (probing(absent_when="true"), probing(absent_when="true", settles_within="1m")),
        (probing(absent_when="true", settles_within="1m"), probing(absent_when="true", settles_within="0s")),
        ({"reconcile": {"manual_when": "true"}}, {}),
        ({"preconditions": [{"rule": "args.cents > 0"}]}, {}),
        ({"postconditions": [{"rule": "args.cents > 0"}]}, {}),
        ({"input_schema": CENTS}, {}),
        ({"input_schema": CENTS}, {"input_schema": CENTS | {"required": []}}),
        ({"input_schema": {"properties": {"pin": {"secret": True}}}}, {"input_schema": {"properties": {"pin": {}}}}),
        ({"before": {"tool": "look"}}, {}),
        (undone(review=True), undone()),
        (undone({"after": "1d"}), undone()),
    ],
    ids=str,
)
def test_a_loosening_is_called_out_and_its_opposite_is_not(strict, loose):
    assert len(found(strict, loose)) == 1
    assert found(loose, strict) == []


def test_another_probe_may_move_a_point_of_no_return_that_reads_it():
    until_shipped = undone({"when": "probe.shipped"})
    elsewhere = probing(probe={"tool": "another"})
    assert found(until_shipped | probing(), until_shipped | elsewhere) == ["Its point of no return may come later."]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"request": {"method": "DELETE", "path": "/everything"}}),
        ({"fixed": {"method": "get"}}, {"fixed": {"method": "delete"}}),
        ({}, {"identity": "args.id"}),
        ({}, {"outcomes": {"success_when": "true"}}),
        (undone(), undone(tool="other")),
        ({"undo": "read_only", "repeat": "safe"}, {"repeat": "safe"}),
    ],
    ids=str,
)
def test_a_change_that_could_go_either_way_counts_as_loosening(old, new):
    assert len(found(old, new)) == 1


def test_new_words_loosen_nothing():
    described = CENTS | {"description": "How much."}

    assert found({"input_schema": CENTS}, {"input_schema": described, "description": "Pay.", "timeout": "5s"}) == []
