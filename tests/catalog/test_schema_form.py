"""A form built from a JSON Schema gives back exactly what was typed, and nothing else."""

import pytest

from catalog.forms.entries import ABSENT
from catalog.forms.values import SchemaForm
from catalog.schemas import Schema
from core import exactjson

SCHEMA = Schema(
    {
        "type": "object",
        "$defs": {"place": {"type": "object", "properties": {"zip": {"type": "string"}}}},
        "properties": {
            "text": {"type": "string"},
            "amount": {"anyOf": [{"type": "number"}, {"type": "null"}], "title": "Price"},
            "gift": {"type": "boolean"},
            "size": {"enum": ["5", 5]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "to": {"$ref": "#/$defs/place"},
            "any": True,
        },
    }
)


def filled(typed, original=ABSENT, schema=SCHEMA):
    blank = SchemaForm(schema, original, name="result")
    data = {field.html_name: typed.pop(field.label, field.value()) for field in blank}
    assert not typed
    return SchemaForm(schema, original, name="result", data=data)


@pytest.mark.parametrize(
    ("original", "typed", "expected"),
    [
        (ABSENT, {}, "null"),
        (ABSENT, {"Text": " 5 ", "Price": "10.10"}, '{"text":" 5 ","amount":10.10}'),
        (ABSENT, {"Price": "9007199254740993"}, '{"amount":9007199254740993}'),
        (ABSENT, {"Gift": "false", "Size": "5"}, '{"gift":false,"size":5}'),
        (ABSENT, {"Tags": "a\r\n\r\n1\r\n", "To / Zip": "01234"}, '{"tags":["a","1"],"to":{"zip":"01234"}}'),
        (ABSENT, {"Any": "[1.50]"}, '{"any":[1.50]}'),
        ({"text": "a", "extra": 1}, {"Text": "", "Extra": "2"}, '{"extra":2}'),
        ({"text": "a\nb"}, {"Text": "a\r\nc"}, r'{"text":"a\nc"}'),
        ({"text": "a\r\nb"}, {"Text": "a\r\nc"}, r'{"text":"a\r\nc"}'),
        ({"tags": [" a", ""], "text": "", "to": {}}, {}, '{"tags":[" a",""],"text":"","to":{}}'),
    ],
)
def test_typed_text_becomes_the_json_that_the_schema_means(original, typed, expected):
    form = filled(dict(typed), original)
    assert form.is_valid()
    assert exactjson.dumps(form.value) == expected


@pytest.mark.parametrize(("label", "text"), [("Price", "NaN"), ("Price", '"5"'), ("Any", "{"), ("Size", "6")])
def test_a_mistake_is_shown_at_its_field(label, text):
    assert [field.label for field in filled({label: text}) if field.errors] == [label]


def test_a_value_too_large_to_edit_is_kept():
    form = filled({"N": "2"}, {"long": "x" * 100_000, "n": 1}, schema=None)
    assert form.is_valid()
    assert (form.value, len(form.kept)) == ({"long": "x" * 100_000, "n": 2}, 1)


def test_text_with_a_hidden_character_is_edited_with_it_spelled_out():
    original = {"to": "ada\u202e", "n": 1}
    assert SchemaForm(None, original, name="a")["0"].initial == '"ada\\u202e"'
    untouched, cleaned = (
        SchemaForm(None, original, name="a", data={"a-0": typed, "a-1": "2"}) for typed in ('"ada\\u202e"', '"ada"')
    )
    assert (untouched.is_valid(), cleaned.is_valid()) == (True, True)
    assert (untouched.value, cleaned.value) == ({"to": "ada\u202e", "n": 2}, {"to": "ada", "n": 2})
