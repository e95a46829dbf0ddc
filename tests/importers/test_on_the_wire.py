"""From the command line to a real destination: imported tools send what their source declared."""

import json
from urllib.parse import parse_qsl

import pytest

from tests.importers.specs import NUMBER, TEXT, api, call, fields, parameter

pytestmark = pytest.mark.only("embedded")

MANY = {"type": "array", "items": TEXT}


@pytest.fixture
def publish(scene, tmp_path):
    def publish(path, method, *parameters, **rest):
        name = scene.named("tool")
        (file := tmp_path / "api.json").write_text(json.dumps(api({path: {method: call(name, *parameters, **rest)}})))
        scene.service(headers={"X-Tenant": "ours"})
        report = json.loads(scene.stack.command("catalog", "import", file, "--service", scene.name, "--json").stdout)
        assert ([each["name"] for each in report["drafted"]], report["skipped"]) == ([name], [])
        scene.stack.apply({"tools": [row["source"] for row in scene.stack.rows("Draft", tool__name=name)]})
        return name

    return publish


def sent(scene, tool, arguments):
    assert scene.outcome(tool, arguments)["state"] == "succeeded"
    (request,) = scene.destination.ledger
    return request


def test_a_name_in_both_the_path_and_the_body_reaches_both(scene, publish):
    tool = publish("/user/{username}", "put", parameter("username", "path"), body=fields("username", age=NUMBER))
    request = sent(scene, tool, {"username": "old name", "body": {"username": "new", "age": 3}})
    assert (request.method, request.path, request.json) == ("PUT", "/user/old%20name", {"username": "new", "age": 3})


def test_an_array_is_the_whole_body_and_the_headers_are_not_the_agents(scene, publish):
    headers = [parameter(name, "header") for name in ("Idempotency-Key", "X-Tenant", "X-Mode")]
    tool = publish("/emails/batch", "post", *headers, body={"type": "array", "items": fields("to")})
    emails = [{"to": "a@example.com"}, {"to": "b@example.com"}]
    scene.agent.propose(tool, {"body": emails, "X-Tenant": "theirs"}, expect=422)
    request = sent(scene, tool, {"body": emails, "X-Mode": "strict"})
    assert (request.json, request.headers["X-Tenant"], request.headers["X-Mode"]) == (emails, "ours", "strict")
    assert request.headers["Idempotency-Key"]


def test_a_form_is_sent_as_a_form_beside_its_query(scene, publish):
    query = [parameter("ids", schema=MANY, explode=False), parameter("page", schema=fields(size=NUMBER))]
    tool = publish("/messages", "post", *query, body=fields("To", Media=MANY), kind="application/x-www-form-urlencoded")
    request = sent(scene, tool, {"To": "+1 & 2", "Media": ["a", "b"], "ids": ["x", "y"], "page": {"size": 5}})
    assert request.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert parse_qsl(request.body.decode()) == [("To", "+1 & 2"), ("Media", "a"), ("Media", "b")]
    assert request.params == {"ids": "x,y", "size": "5"}


def test_unicode_classes_and_look_aheads_are_enforced(scene, publish):
    patterns = fields(name=TEXT | {"pattern": r"^\p{L}+$"}, code=TEXT | {"pattern": r"^(?=.*\d)\w+$"})
    tool = publish("/people", "post", body=patterns)
    for wrong in ({"name": "R2D2"}, {"code": "letters"}):
        scene.agent.propose(tool, wrong, expect=422)
    assert sent(scene, tool, {"name": "Zoë", "code": "a1"}).json == {"name": "Zoë", "code": "a1"}
