from collections import Counter
from itertools import product

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from approvals.intake.checks import check
from approvals.models import Action
from catalog import listings
from catalog.compatibility.evolution import Verdict, compare
from tests.evolution.shapes import INTEGER, STRING, closed, record, rules, spec

YES, MAYBE, NO = Verdict
CENTS = record(cents=INTEGER)


def optional(schema, **more):
    return schema | {"properties": schema["properties"] | more}


def tree(leaf):
    return {"properties": {"next": {"$ref": "#/$defs/order"}, "n": leaf}}


def by_reference(schema):
    return record(order={"$ref": "#/$defs/order"}) | {"$defs": {"order": schema}}


@pytest.mark.parametrize(
    ("key", "old", "new", "verdict", "said"),
    [
        ("description", "Pay.", "Pay someone.", YES, ""),
        ("meaning", "In dollars.", "In cents.", NO, "meaning"),
        ("input_schema", CENTS, record(cents={"type": "number"}), YES, ""),
        ("input_schema", CENTS, None, YES, ""),
        ("input_schema", None, {"type": "object"}, YES, ""),
        ("input_schema", closed(cents=INTEGER), optional(closed(cents=INTEGER), memo=STRING), YES, ""),
        ("input_schema", CENTS, optional(CENTS, memo=STRING), MAYBE, "free before"),
        ("input_schema", CENTS, record(cents=INTEGER, memo=STRING), NO, "arguments.memo is now held to `required`"),
        ("input_schema", CENTS, record(cents=INTEGER | {"maximum": 9}), NO, "arguments.cents is now held to `maximum"),
        ("input_schema", CENTS, closed(cents=INTEGER), NO, "additionalProperties"),
        ("input_schema", by_reference(CENTS), by_reference(record(cents=STRING)), NO, "arguments.order.cents"),
        ("input_schema", by_reference(tree(INTEGER)), by_reference(tree(STRING)), NO, "arguments.order.n is"),
        ("input_schema", record(a={"const": 1}), record(a={"const": True}), NO, "arguments"),
        ("output_schema", CENTS, record(cents=INTEGER, id=STRING), YES, ""),
        ("output_schema", record(cents=INTEGER, id=STRING), CENTS, NO, "result.id is no longer held to `required`"),
        ("output_schema", CENTS, None, NO, "result.cents"),
        ("preconditions", rules("args.cents > 0"), [], YES, ""),
        ("preconditions", [], rules("args.cents > 0"), NO, "args.cents > 0"),
        ("preconditions", rules("args.cents <= 100"), rules("200 > args.cents"), YES, ""),
        ("preconditions", rules("args.cents <= 100"), rules("args.cents < 100"), NO, "args.cents < 100"),
        ("preconditions", rules("args.a > 0 && args.b"), rules("(args.b) // why", "args.a>0 || args.c"), YES, ""),
        ("preconditions", rules("args.to in ['a']"), rules('args.to in ["a", "b"]'), YES, ""),
        ("preconditions", rules("args.to in ['a', 'b']"), rules("args.to == 'a'"), NO, "args.to"),
        ("preconditions", rules("args.to != 'a b'"), rules("args.to != 'ab'"), MAYBE, "differs"),
        ("preconditions", rules("args.a ? true : args.b && args.c"), rules("args.c"), MAYBE, "differs"),
        ("preconditions", rules("args.cents % 2 == 0"), rules("args.cents % 2 != 1"), MAYBE, "differs"),
        ("postconditions", rules("result.n > 0"), rules("result.n > 1", "result.ok"), YES, ""),
        ("postconditions", rules("result.n > 0"), [], NO, "no longer promises `result.n > 0`"),
        ("request", {"method": "POST", "path": "/a"}, {"method": "PUT", "path": "/b"}, YES, ""),
        ("request", {"method": "POST", "path": "/a"}, {"method": "POST", "path": "/{a}"}, MAYBE, "built differently"),
    ],
)
def test_the_verdict_names_the_clause(key, old, new, verdict, said):
    comparison = compare(spec(**{key: old}), spec(**{key: new}))

    assert comparison.verdict == verdict
    assert said in " ".join(found.message for found in comparison.findings)


VALUES = [0, 1, 2, 1.5, "x", "xy", True, None, [1]]
INPUTS = [{}, *({name: value} for name in "ab" for value in VALUES)]
INPUTS += [{"a": a, "b": b} for a, b in product(VALUES[:5], repeat=2)]
fields = st.sampled_from(
    [
        *({}, INTEGER, STRING, {"type": "number"}, {"type": ["integer", "string"]}, {"enum": [1, "x"]}),
        *({"const": 1}, {"const": True}, {"maximum": 1}, {"exclusiveMinimum": 0}, {"maxLength": 1}),
        *({"pattern": "y$"}, {"format": "email"}, {"not": INTEGER}, {"oneOf": [INTEGER, {"type": "number"}]}),
    ]
)
schemas = st.fixed_dictionaries(
    {"properties": st.dictionaries(st.sampled_from("ab"), fields)},
    optional={
        "required": st.lists(st.sampled_from("ab"), unique=True),
        "additionalProperties": st.booleans(),
        "$schema": st.sampled_from([f"http://json-schema.org/draft-0{number}/schema#" for number in (6, 7)]),
    },
)
atoms = st.builds(
    "args.{} {}".format,
    st.sampled_from("aab"),
    st.sampled_from(["> 0", ">= 1", "> 1", "< 2", "<= 1", "<= 1.5", "== 1", "== true", "in [1, 2]", "in [1, 'x']"]),
)
joined = st.sampled_from(["{} && {}", "{} || {}", "({}) && ({})", "!({}) || {}", "has(args.b) ? ({}) : {}"])
expressions = st.recursive(atoms, lambda inner: st.builds(str.format, joined, inner, inner), max_leaves=3)
PARTS = {
    "input_schema": st.none() | schemas,
    "preconditions": st.lists(expressions, max_size=2).map(lambda sources: rules(*sources)),
    "fixed": st.sampled_from([{}, {}, {"b": 1}]),
    "request": st.sampled_from([("POST", "/p"), ("GET", "/p"), ("PUT", "/{a}")]).map(
        lambda call: {"method": call[0], "path": call[1]}
    ),
}


def test_a_compatible_version_refuses_no_input_that_the_old_one_accepted(monkeypatch):
    monkeypatch.setattr(listings, "current", lambda names: {})  # neither version is published
    seen = Counter()

    def accepts(tool, arguments):
        return check(Action(tool="pay", arguments=arguments, version_id=None), tool).denial is None

    @seed(8)
    @settings(max_examples=300)
    @given(st.data(), st.sampled_from(["input_schema", "preconditions"] * 3 + list(PARTS)))
    def holds(data, changed):
        written = data.draw(st.fixed_dictionaries({changed: PARTS[changed]}))
        written = data.draw(st.fixed_dictionaries({}, optional=PARTS)) | written
        old, new = spec(**written), spec(**written | {changed: data.draw(PARTS[changed])})
        seen[verdict := compare(old, new).verdict] += 1
        if verdict == YES and old != new:
            for arguments in filter(lambda arguments: accepts(old, arguments), INPUTS):
                seen["inputs"] += 1
                assert accepts(new, arguments)

    holds()
    assert min(seen[verdict] for verdict in Verdict) > 10
    assert seen["inputs"] > 200
