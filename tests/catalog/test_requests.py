"""Arguments become a request in the declared shape, or are refused by name."""

import pytest

from catalog.connectors import requests
from catalog.expressions import Scope
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid


def build(line, arguments, add=None, **fields):
    method, path = line.split()
    tool = ToolSpec.read(
        {"name": "t", "service": "s", "request": {"method": method, "path": path, "add": add}} | fields
    )
    arguments = exactjson.parse(arguments)
    return requests.build(tool, arguments, Scope(args=arguments, action={"key": "K"}), "K")


@pytest.mark.parametrize(
    ("line", "arguments", "fields", "target", "body"),
    [
        ("POST /o/{id}", '{"z":10.10,"id":"#W/8?x","a":null}', {}, "/o/%23W%2F8%3Fx", b'{"z":10.10,"a":null}'),
        ("POST /o/{id}", '{"id":"%2e%2e"}', {}, "/o/%252e%252e", b"{}"),
        ("PUT /o/{id}.json", '{"id":9007199254740993}', {}, "/o/9007199254740993.json", b"{}"),
        ("GET /o", '{"q":"a&b=c d","n":[1,2],"x":null,"on":true}', {}, "/o?q=a%26b%3Dc%20d&n=1&n=2&on=true", None),
        ("GET /o", '{"tags":[]}', {"undo": "read_only"}, "/o", None),
        ("DELETE /o/{id}", '{"id":0,"why":"é"}', {}, "/o/0?why=%C3%A9", None),
        ("POST /o", '{"a":{"b":[1]}}', {"encoding": "form"}, "/o", b"a%5Bb%5D%5B0%5D=1"),
        ("POST /o", '{"a":1}', {"fixed": {"b": 2}}, "/o", b'{"a":1,"b":2}'),
        ("POST /o", '{"k":"mine"}', {"key": {"argument": "k"}}, "/o", b'{"k":"K"}'),
        (
            "POST /o",
            '{"m":{"a":1},"x":1}',
            {"add": '{"m": {"k": action.key}, "x": null}'},
            "/o",
            b'{"m":{"a":1,"k":"K"}}',
        ),
    ],
)
def test_a_request_has_the_declared_shape(line, arguments, fields, target, body):
    request = build(line, arguments, **fields)

    assert (request.method, request.target, request.body) == (line.split()[0], target, body)


def test_the_key_goes_in_its_header():
    assert build("POST /o", "{}", key={"header": "X-Once"}).headers == {
        "X-Once": "K",
        "Content-Type": "application/json",
    }


@pytest.mark.parametrize("value", ['".."', '"."', '"a/../b"', '"..\\\\b"', '""', "null", "[1]", "{}"])
def test_a_value_that_could_change_the_path_is_refused(value):
    with pytest.raises(Invalid) as refusal:
        build("DELETE /orders/{id}", f'{{"id":{value}}}')
    assert refusal.value.details["field"] == "arguments.id"


@pytest.mark.parametrize(
    ("arguments", "fields", "field"),
    [
        ('{"mode":"all"}', {"fixed": {"mode": "one"}}, "arguments.mode"),
        ('{"ids":[]}', {}, "arguments.ids"),
        ("{}", {"add": '{"a": args.missing}'}, "arguments"),
    ],
)
def test_arguments_that_cannot_be_sent_as_shown_are_refused(arguments, fields, field):
    with pytest.raises(Invalid) as refusal:
        build("DELETE /orders", arguments, **fields)
    assert refusal.value.details["field"] == field
