"""Bad input gets problem+json that names the field. Nothing is sent, and nobody is asked."""

import json
import uuid

import pytest

MEGABYTE = 1024 * 1024


def post(scene, content, **headers):
    headers = {"Idempotency-Key": uuid.uuid4().hex} | headers
    return scene.agent.request("POST", "/actions", content=content, headers=headers)


def problem(response):
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json().get("field")


@pytest.mark.parametrize(
    ("rest", "status", "field"),
    [
        ('"arguments":{"cents":5', 400, "body"),
        ('"arguments":"{\\"cents\\":5"', 422, "arguments"),
        ('"arguments":null', 422, "arguments"),
        ('"arguments":[5]', 422, "arguments"),
        ('"arguments":' + json.dumps(json.dumps('{"cents":5}')), 422, "arguments"),
        ('"arguments":{}', 422, "arguments.cents"),
        ('"arguments":{"cents":null}', 422, "arguments.cents"),
        ('"arguments":{"cents":"5"}', 422, "arguments.cents"),
        ('"arguments":{"cents":-5}', 422, "arguments.cents"),
        ('"arguments":{"cents":NaN}', 400, "arguments.cents"),
        ('"arguments":"{\\"cents\\":NaN}"', 422, "arguments.cents"),
        ('"arguments":{"cents":1,"cents":9}', 400, "arguments.cents"),
        ('"arguments":{"cents":5,"n":1e-99999999999999999999}', 400, "arguments.n"),
        ('"arguments":{"cents":5,"n":-' + "9" * 4300 + "}", 400, "arguments.n"),
        ('"arguments":{"cents":5,"to":"a\\u0000"}', 400, "arguments.to"),
        ('"arguments":{"cents":5,"deep":' + "[" * 63 + "]" * 63 + "}", 400, "arguments.deep"),
        ('"arguments":' + "[" * 100_000, 400, "body"),
        ('"arguements":{"cents":5}', 422, "arguements"),
        ('"reason":"\\udc00"', 400, "reason"),
        ('"run":7', 422, "run"),
        ('"run":"run_' + "0" * 26 + '"', 404, "run"),
        ('"expires_in":0', 422, "expires_in"),
        ('"expires_in":1e300', 422, "expires_in"),
        ('"expires_in":"soon"', 422, "expires_in"),
    ],
    ids=lambda value: str(value)[:45],
)
def test_a_bad_field_is_named(scene, rest, status, field):
    assert problem(post(scene, f'{{"tool":"{scene.pay}",{rest}}}')) == (status, field)
    assert (scene.actions(state="pending"), scene.destination.writes) == ([], [])


@pytest.mark.parametrize(
    ("content", "answer"),
    [(b"", (400, "body")), (b"\xff{", (400, "body")), (b"null", (422, "body")), (b"{}", (422, "tool"))],
)
def test_a_body_that_is_no_proposal_is_refused(scene, content, answer):
    assert problem(post(scene, content)) == answer


@pytest.mark.parametrize("key", [None, '""', "k" * 256, "é".encode()], ids=["none", "empty", "long", "not ASCII"])
def test_a_proposal_needs_a_usable_key(scene, key):
    assert problem(post(scene, json.dumps({"tool": scene.look}), **{"Idempotency-Key": key})) == (
        400,
        "Idempotency-Key",
    )


@pytest.mark.parametrize(
    ("method", "path", "answer"),
    [
        ("GET", "/actions?state=done", (422, "state")),
        ("GET", "/actions?limit=0", (422, "limit")),
        ("GET", "/actions?sate=pending", (422, "sate")),
        ("GET", "/actions/%00", (404, None)),
        ("POST", "/actions/%ff/cancel", (404, None)),
        ("GET", "/nothing", (404, None)),
        ("DELETE", "/actions", (405, None)),
    ],
)
def test_a_bad_address_is_a_problem_too(scene, method, path, answer):
    assert problem(scene.agent.request(method, path)) == answer


@pytest.mark.parametrize("chunked", [False, True])
def test_a_megabyte_is_the_most_that_is_taken(scene, chunked):
    def padded(size):
        content = json.dumps({"tool": scene.look}).encode().ljust(size)
        return iter([content[:7], content[7:]]) if chunked else content

    assert post(scene, padded(MEGABYTE)).status_code == 201
    assert problem(post(scene, padded(MEGABYTE + 1))) == (413, "body")


def test_sixty_four_levels_are_taken(scene):
    arguments = {"deep": json.loads("[" * 62 + "]" * 62)}

    assert scene.outcome(scene.look, arguments)["arguments"] == arguments


def test_a_broken_contract_is_recorded_and_replayed(scene):
    first, again = (scene.agent.propose(scene.pay, {"cents": 0}, key="broken", expect=422) for _ in range(2))

    assert (first["code"], again["id"]) == ("broken_contract", first["id"])
    assert scene.agent.get(first)["state"] == "denied"
