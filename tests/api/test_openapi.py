"""The OpenAPI document says what the API does."""

import re

import jsonschema_rs
import pytest

pytestmark = pytest.mark.only("embedded")


@pytest.fixture
def document(stack):
    return stack.http.get("/api/v1/openapi.json").json()


def test_every_call_described_exists_and_every_reference_resolves(stack, document):
    assert {"/api/v1/actions", "/api/v1/actions/{id}/decision", "/api/v1/tools"} <= document["paths"].keys()
    for path, methods in document["paths"].items():
        for method in methods:
            assert stack.http.request(method, path.replace("{id}", "x")).status_code == 401
    assert set(re.findall(r"#/components/schemas/(\w+)", str(document))) <= document["components"]["schemas"].keys()


def test_replies_fit_their_descriptions(scene, document):
    action = scene.outcome(scene.pay, {"cents": 1})

    for method, path, body, status in [
        ("post", "/actions", {"tool": scene.pay, "arguments": {"cents": 2}}, "201"),
        ("post", "/actions", {}, "default"),
        ("get", "/actions/{id}", None, "200"),
        ("get", "/actions", None, "200"),
        ("get", "/tools", None, "200"),
    ]:
        response = scene.agent.request(method, path.format(**action), json=body, headers={"Idempotency-Key": "k"})
        described = document["paths"][f"/api/v1{path}"][method]["responses"][status]["content"]
        schema = described[response.headers["content-type"]]["schema"] | {"components": document["components"]}
        jsonschema_rs.validate(schema, response.json(), offline=True)
