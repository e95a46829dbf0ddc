"""JSON keeps its characters, and whatever two readers could take differently is refused."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import exactjson
from core.exactjson import BadJSON, dumps, fingerprint, loads, parse, parse_reply

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda members: st.lists(members, max_size=3) | st.dictionaries(st.text(st.characters()), members, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "text",
    [
        "9007199254740993",
        "-" + "9" * 999,
        "[10.10,1e16,1E+2,-0.0,0.123456789012345678901234567891]",
        '{"z":1,"a":{"y":null,"b":true}}',
        '"#W237/8?x é 😀"',
        '"{\\"nested\\":1}"',
    ],
)
def test_what_is_accepted_comes_back_from_storage_with_the_same_characters(text):
    assert dumps(loads(dumps(parse(text)))) == text


@pytest.mark.parametrize(
    ("text", "field", "problem"),
    [
        ('{"a":{"b":1,"b":2}}', "a.b", "given twice"),
        ('{"a":[1,NaN]}', "a[1]", "NaN"),
        ('{"a":-Infinity}', "a", "Infinity"),
        ('{"a":1e999}', "a", "not a finite number"),
        ('{"a":1e-99999999999999999999999}', "a", "too close to zero"),
        pytest.param('{"a":-' + "9" * 4300 + "}", "a", "digits", id="long integer"),
        pytest.param('{"a":0.' + "9" * 4300 + "}", "a", "digits", id="long fraction"),
        ('{"a":"x\\u0000"}', "a", "NUL"),
        ('{"a":"\\ud800"}', "a", "surrogate"),
        ('{"a\\u0000":1}', "a\ufffd", "in its name"),
        ('{"a":', "", "can't be read"),
        (b'{"a":"\xff"}', "", "can't be read"),
        pytest.param("[" * 100_000, "", "64 levels", id="deep"),
    ],
)
def test_a_flaw_is_refused_with_its_place(text, field, problem):
    with pytest.raises(BadJSON, match=problem) as refusal:
        parse(text)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ('{"a":1,"b":2}', '{"b":2,"a":1}', True),
        ("100", "1.0e2", True),
        ("10.10", "10.1", True),
        ("1e45", "1" + "0" * 45, True),
        ("0", "-0e99999999999999999999999", True),
        ("9007199254740993", "9007199254740992.0", False),
        ("0.123456789012345678901234567891", "0.123456789012345678901234567892", False),
        ("1", "true", False),
        ("1", '"1"', False),
        ("[1,2]", "[2,1]", False),
        ('{"a":null}', "{}", False),
    ],
)
def test_fingerprints_are_equal_when_values_mean_the_same(one, other, same):
    assert (fingerprint(parse(one)) == fingerprint(parse(other))) is same


@pytest.mark.parametrize(
    "text", ["<html>", '{"a":', "[NaN]", "[" * 100 + "]" * 100, "-" + "9" * 4300], ids=lambda text: text[:8]
)
def test_a_reply_that_cannot_be_stored_as_json_stays_text(text):
    assert parse_reply(text) == text


@given(VALUES)
def test_any_reply_can_be_stored_and_read_back(value):
    stored = dumps(parse_reply(json.dumps(value)))

    assert not exactjson.UNSTORABLE.search(stored)
    assert dumps(loads(stored)) == stored


def test_merging_is_deep_and_null_removes_a_field():
    base = {"a": {"b": 1, "c": 2}, "d": 3, "e": [1]}

    assert exactjson.merged(base, {"a": {"b": None, "f": 4}, "d": {"g": 5}, "e": [2]}) == {
        "a": {"c": 2, "f": 4},
        "d": {"g": 5},
        "e": [2],
    }
    assert base == {"a": {"b": 1, "c": 2}, "d": 3, "e": [1]}
