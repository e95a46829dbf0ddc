import pytest

from catalog.changes.plans import Unsound
from catalog.compatibility import joints
from core.errors import Invalid
from lastcall.api import run_shapes
from sagas import plans
from sagas.plans import PlannedStep
from tests.editor.studio import tool
from tests.evolution.shapes import INTEGER, STRING, closed, record, spec

ID, CENTS = record(id=STRING), record(cents=INTEGER)
IDS = {"type": "array", "items": STRING}
NULLABLE = record(line={"type": ["string", "null"]})
SOURCES = {
    ("steps", name, "result"): schema
    for name, schema in {
        "charge": closed(id=STRING, cents=INTEGER),
        "other": closed(id=STRING, cents=INTEGER),
        "numbered": record(id=INTEGER),
        "maybe": {"type": "object", "properties": {"id": STRING}},
        "linked": record(id={"$ref": "#/$defs/id"}) | {"$defs": {"id": INTEGER}},
        "guest": record(customer=ID | {"type": ["object", "null"]}),
        "void": closed(id=STRING) | {"type": ["object", "null"]},
        "untyped": {"required": ["id"], "properties": {"id": STRING}},
        "address": record(to=NULLABLE),
        "paid": record(order=record(id=STRING, paymentRef=STRING)),
        "prose": STRING,
        "silent": {},
        "words": record(all=IDS),
        "numbers": record(all={"type": "array", "items": INTEGER}),
    }.items()
}


@pytest.mark.parametrize(
    ("adapter", "wanted", "kind", "fit"),
    [
        ("steps.charge.result", ID, "direct", "fits"),
        ('{"id": steps["charge"].result.id}', ID, "direct", "fits"),
        ('{"of": steps.charge.result.id, "n": 3}', record(of=STRING, n=INTEGER), "cel", "fits"),
        ('{"id": string(steps.numbered.result.id)}', ID, "cel", "unproved"),
        ('{"id": steps.maybe.result.id}', ID, "direct", "unproved"),
        ('{"id": steps.silent.result.id}', ID, "direct", "unproved"),
        ('{"id": steps.charge.result.id}', record(id=STRING | {"maxLength": 3}), "direct", "unproved"),
        ('{"id": steps.numbered.result.id}', ID, "cel", "misfit"),
        ('{"id": steps.linked.result.id}', ID, "cel", "misfit"),
        ('{"id": steps.charge.result.nothing}', ID, "cel", "misfit"),
        ('{"cents": steps.charge.result.cents}', ID, "cel", "misfit"),
        ("steps.charge.result", closed(id=STRING), "cel", "misfit"),
        ("steps.prose.result", CENTS, "agent", "misfit"),
        ('{"cents": steps.prose.result}', CENTS, "agent", "misfit"),
        ('{"all": [steps.charge.result, steps.other.result]}', record(all={"type": "array"}), "cel", "fits"),
        ('{"all": [steps.charge.result, steps.numbered.result]}', record(all={"type": "array"}), "cel", "misfit"),
        ('{"all": [steps.charge.result, steps.silent.result]}', record(all={"type": "array"}), "cel", "unproved"),
        ('{"all": steps.words.result.all + steps.numbers.result.all}', record(all={}), "cel", "misfit"),
        ('{"all": [steps.charge.result.id, steps.other.result.id]}', record(all=IDS), "cel", "fits"),
    ],
)
def test_only_what_provably_cannot_fit_is_a_misfit(adapter, wanted, kind, fit):
    joint = joints.examine(adapter, SOURCES, spec(input_schema=wanted), {})

    assert (joint.kind, joint.fit) == (kind, fit)
    assert bool(joint.message) == (fit != "fits")


@pytest.mark.parametrize(
    ("adapter", "wanted", "fit"),
    [
        ('{"id": steps.guest.result.customer.id}', ID, "unproved"),
        ("steps.void.result", ID, "unproved"),
        ('{"id": steps.untyped.result.id}', ID, "unproved"),
        ('{"id": null}', record(id={}), "unproved"),
        ('{"to": steps.address.result.to}', record(to=NULLABLE), "unproved"),  # the merge drops a null `line`
        ('{"to": steps.address.result.to}', record(to=NULLABLE | {"required": []}), "fits"),
        ('{"to": steps.charge.result.id}', record(to=record(paymentRef=STRING)), "misfit"),
        ('{"id": steps.paid.result.order.id}', ID, "fits"),
        ('{"b": steps.charge.result.id}', {"properties": {"a": INTEGER, "b": {"$ref": "#/properties/a"}}}, "unproved"),
        (
            '{"all": [steps.charge.result.id, steps.other.result.id]}',
            record(all={"$ref": "#/$defs/ids", "maxItems": 1}) | {"$defs": {"ids": IDS}},
            "unproved",
        ),
    ],
)
def test_a_joint_fits_only_if_no_valid_output_could_break_it(adapter, wanted, fit):
    assert joints.examine(adapter, SOURCES, spec(input_schema=wanted), {}).fit == fit


def test_a_plans_check_names_each_joint_and_refuses_a_misfit(desk):
    desk.tool("find", output_schema=ID)
    desk.tool("show", input_schema=ID)
    desk.tool("pay", input_schema=CENTS)

    def check(**adapters):
        later = [PlannedStep(name, name, {}, adapter) for name, adapter in adapters.items()]
        return run_shapes.of_check(plans.examine(desk.agent, [PlannedStep("find", "find", {}), *later]))

    checked = check(show="steps.find.result", pay="steps.find.result")
    assert [(one["kind"], one["fit"]) for one in checked["joints"]] == [("direct", "fits"), ("agent", "unproved")]
    assert checked["needs_an_agent"] == ["pay"]
    with pytest.raises(Invalid, match=r"steps\.find\.result\.id can never be what pay takes as cents.*Nothing has run"):
        check(pay='{"cents": steps.find.result.id}')


@pytest.mark.parametrize("key", ["compensation", "before", "reconcile"])
def test_a_joint_is_checked_again_when_the_other_end_changes(studio, key):
    link = {"tool": "other", "arguments": '{"id": args.id}'}
    fields = {
        "compensation": {"undo": "reversible", "compensation": link},
        "before": {"before": link},
        "reconcile": {"reconcile": {"probe": link, "applied_when": "true"}},
    }[key]
    other = tool("other", undo="irreversible" if key == "compensation" else "read_only")
    studio.apply(tool("book", input_schema=ID, **fields), other | {"input_schema": ID})
    assert "Fits book to its" in studio.ann.open("tools/book/").text

    with pytest.raises(Unsound, match=rf"tool book: {key}.*args.id can never be what other takes as id"):
        studio.apply(other | {"input_schema": record(id=INTEGER), "version": 2})
