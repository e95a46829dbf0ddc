"""Arguments become a request in the declared shape, or are refused by name."""

import pytest

from catalog.connectors import fit, requests
from catalog.expressions import Scope
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid


def build(line, arguments, add=None, request=None, **fields):
    method, path = line.split()
    request = {"method": method, "path": path, "add": add} | (request or {})
    tool = ToolSpec.read({"name": "t", "service": "s", "request": request} | fields)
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
        ('{"text":"key=[credential removed]"}', {}, "arguments"),
        ("{}", {"add": '{"a": args.missing}'}, "arguments"),
    ],
)
def test_arguments_that_cannot_be_sent_as_shown_are_refused(arguments, fields, field):
    with pytest.raises(Invalid) as refusal:
        build("DELETE /orders", arguments, **fields)
    assert refusal.value.details["field"] == field


@pytest.mark.parametrize(
    ("style", "value", "query"),
    [
        (None, '["a","b c"]', "v=a&v=b%20c"),
        (None, '{"a":1,"b":[2]}', "v%5Ba%5D=1&v%5Bb%5D%5B0%5D=2"),
        ("comma", '["a&",2]', "v=a%26,2"),
        ("comma", '{"R":1,"G":2}', "v=R,1,G,2"),
        ("comma", '"a,b"', "v=a%2Cb"),
        ("space", '["a","b"]', "v=a%20b"),
        ("pipe", '["a","b"]', "v=a%7Cb"),
        ("json", '{"a":[]}', "v=%7B%22a%22%3A%5B%5D%7D"),
        ("brackets", "[1,2]", "v%5B%5D=1&v%5B%5D=2"),
        ("flat", '{"R":1,"G":2}', "R=1&G=2"),
    ],
)
def test_a_style_decides_how_a_value_is_written_in_a_query_and_in_a_form(style, value, query):
    styles = {"styles": {"v": style} if style else {}}

    in_query = build("POST /o", f'{{"v":{value},"n":1}}', request={"query": ["v"]} | styles)
    in_form = build("POST /o", f'{{"v":{value}}}', request=styles, encoding="form")

    assert (in_query.target, in_query.body) == (f"/o?{query}", b'{"n":1}')
    assert in_form.body == query.encode()


@pytest.mark.parametrize(
    ("line", "shape", "arguments", "target", "body"),
    [
        ("PUT /u/{name}", {"body": "user"}, '{"name":"old","user":{"name":"new"}}', "/u/old", b'{"name":"new"}'),
        ("PUT /u/{path_name}", {}, '{"path_name":"old","name":"new"}', "/u/old", b'{"name":"new"}'),
        ("POST /u", {"query": {"id": "query_id"}}, '{"query_id":1,"id":2}', "/u?id=1", b'{"id":2}'),
        ("POST /batch", {"body": "emails"}, '{"emails":[{"to":"a"}]}', "/batch", b'[{"to":"a"}]'),
        ("POST /batch", {"body": "emails"}, "{}", "/batch", None),
        ("DELETE /u", {"body": "ids"}, '{"ids":[]}', "/u", b"[]"),
        ("GET /u/{ids}", {"styles": {"ids": "comma"}}, '{"ids":[1,"a/b"]}', "/u/1,a%2Fb", None),
    ],
)
def test_each_argument_goes_where_the_tool_says(line, shape, arguments, target, body):
    request = build(line, arguments, request=shape)

    assert (request.target, request.body) == (target, body)


def test_header_arguments_and_a_media_type_are_sent_as_headers():
    shape = {"headers": {"If-Match": "tags", "X-Note": "note"}, "content_type": "application/merge-patch+json"}
    request = build("PATCH /o", '{"tags":["a","b"],"note":null,"n":1}', request=shape)

    assert request.headers == {"If-Match": "a,b", "Content-Type": "application/merge-patch+json"}
    assert request.body == b'{"n":1}'


@pytest.mark.parametrize(
    ("line", "shape", "arguments"),
    [
        ("POST /o", {"headers": {"X-V": "v"}}, '{"v":"a\\r\\nX-Admin: 1"}'),
        ("POST /o", {"headers": {"X-V": "v"}}, '{"v":" a"}'),
        ("POST /o", {"headers": {"X-V": "v"}}, '{"v":"é"}'),
        ("GET /o", {"styles": {"v": "comma"}}, '{"v":["a,b"]}'),
        ("GET /o", {"styles": {"v": "pipe"}}, '{"v":[[1]]}'),
        ("GET /o", {"query": {"v": "checked"}}, '{"v":1}'),
        ("GET /o", {"styles": {"v": "flat"}}, '{"cents":1,"v":{"cents":900}}'),
        ("GET /o", {}, '{"v":{"a][b":1}}'),
        ("DELETE /o", {}, '{"v":{"ids":[]}}'),
        ("POST /o", {"body": "items"}, '{"items":[],"v":1}'),
    ],
)
def test_a_value_that_would_arrive_as_something_else_is_refused(line, shape, arguments):
    with pytest.raises(Invalid) as refusal:
        build(line, arguments, request=shape)
    assert refusal.value.details["field"] == "arguments.v"


def test_the_request_is_shown_with_the_names_of_credentials_only():
    service = ServiceSpec.read(
        {"name": "s", "url": "http://shop.test", "auth": {"bearer": "sesame"}, "query": {"api_key": "sesame"}}
    )
    call = build("POST /o", '{"q":"a b","n":1}', request={"query": ["q"]})

    assert requests.shown(call, None, service, service.url).split("\n") == [
        "POST http://shop.test/o?q=a%20b&api_key=(not shown)",
        "Content-Type: application/json",
        "Authorization: (not shown)",
        "",
        '{"n":1}',
    ]


@pytest.mark.parametrize(
    ("shape", "fields", "field"),
    [
        ({"styles": {"a": "comma"}}, {}, "request.styles"),
        ({"body": "a"}, {"key": {"argument": "request_id"}}, "request.body"),
        ({"query": ["b"]}, {"input_schema": {"properties": {"a": {}}}}, "request.query"),
        ({"headers": {"x_tenant": "a"}}, {}, "request.headers"),
    ],
)
def test_a_shape_that_could_not_work_is_found_before_publishing(shape, fields, field):
    service = ServiceSpec.read({"name": "s", "url": "http://shop.test", "headers": {"X-Tenant": "1"}})
    tool = ToolSpec.read({"name": "t", "service": "s", "request": {"method": "POST", "path": "/o"} | shape} | fields)

    assert [problem.field for problem in fit.against_service(tool, service)] == [field]


@pytest.mark.only("embedded")
def test_a_shared_name_an_array_and_a_form_reach_the_destination_in_their_shapes(scene):
    def send(name, arguments, encoding="json", **request):
        tool = scene.tool(name, encoding=encoding, request={"method": "POST", "path": f"/{name}"} | request)
        assert scene.outcome(tool, arguments)["state"] == "succeeded"
        return scene.destination.ledger[-1]

    user = send("user", {"path_name": "a/b", "name": "new"}, path="/user/{path_name}")
    batch = send("batch", {"all": [{"to": "a"}], "mode": "strict"}, body="all", headers={"X-Mode": "mode"})
    form = send("sms", {"To": "+1 5", "Media": ["a", "b"], "dry": True}, "form", query=["dry"])

    assert (user.path, user.json) == ("/user/a%2Fb", {"name": "new"})
    assert (batch.json, batch.headers["X-Mode"]) == ([{"to": "a"}], "strict")
    assert (form.query, form.body) == ("dry=true", b"To=%2B1%205&Media=a&Media=b")
    assert form.headers["Content-Type"] == "application/x-www-form-urlencoded"
