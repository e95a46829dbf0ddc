"""Who a token lets in, and to what."""

import pytest


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer lc_agent_wrong", "Basic YTpi", "Bearer é".encode()])
def test_without_a_valid_token_the_only_answer_is_401(scene, header):
    for method, path in [("GET", "/tools"), ("GET", "/actions/act_1"), ("POST", "/actions")]:
        response = scene.agent.request(method, path, headers={"Authorization": header})
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


def test_a_token_is_kept_nowhere(scene):
    secrets = [scene.agent.token, scene.reviewer.token]
    scene.outcome(scene.pay, {"cents": 1})

    kept = f"{scene.stack.rows('Token')}{scene.stack.rows('Event', kind='token.issued')}{scene.stack.logs()}"
    assert not any(secret[-20:] in kept for secret in secrets)


@pytest.mark.parametrize("command", ["agent rotate", "agent disable", "user revoke", "user deactivate"])
def test_a_revoked_token_stops_working_at_once(stack, command):
    caller = stack.agent() if command.startswith("agent") else stack.person()
    caller.call("GET", "/actions?limit=1")

    printed = stack.command(*command.split(), caller.name).stdout

    caller.call("GET", "/actions", expect=401)
    caller.get("act_1", expect=401)
    if command == "agent rotate":
        caller.token = printed.strip()
        assert caller.call("GET", "/actions")["actions"] == []


def test_only_a_reviewer_decides_and_only_an_agent_proposes(scene):
    action = scene.agent.propose(scene.pay, {"cents": 2})
    path = f"/actions/{action['id']}"

    for caller in (scene.agent, scene.stack.person(roles=["maintainer"])):
        for verdict in ("approve", "reject"):
            caller.call("POST", f"{path}/decision", json={"verdict": verdict, "digest": action["digest"]}, expect=403)
        caller.call("POST", f"{path}/resolution", json={"finding": "applied", "note": "Sure."}, expect=403)
    scene.reviewer.call("POST", "/actions", json={"tool": scene.look}, headers={"Idempotency-Key": "k"}, expect=403)

    assert scene.agent.get(action)["state"] == "pending"


def test_an_agent_has_no_way_to_another_agents_action(scene):
    action = scene.agent.propose(scene.pay, {"cents": 3}, key="shared", run="chat")
    other = scene.stack.agent(tools=scene.named("*"))

    assert other.get(action, expect=404) == other.get("act_1", expect=404)
    other.cancel(action, expect=404)
    other.propose(scene.look, run=action["run"], expect=404)
    assert (
        other.call("GET", "/actions")["actions"] == other.call("GET", f"/actions?run={action['run']}")["actions"] == []
    )
    own = other.propose(scene.pay, {"cents": 3}, key="shared", run="chat", expect=201)
    assert own["run"] != action["run"]


def test_an_agent_has_no_way_to_another_agents_run(scene):
    run = scene.agent.call("POST", "/runs", json={}, headers={"Idempotency-Key": "mine"})
    other, path = scene.stack.agent(tools=scene.named("*")), f"/runs/{run['id']}"
    missing = other.call("GET", "/runs/run_1", expect=404)

    for method, rest in [("GET", ""), ("GET", "/memory"), ("POST", "/commit"), ("POST", "/abort")]:
        assert other.call(method, path + rest, expect=404) == missing
    other.call("POST", f"{path}/memory", json={"memory": {"note": {"contract": "note", "value": 1}}}, expect=404)
    assert scene.agent.call("GET", path)["state"] == "open"
    scene.agent.call("POST", f"{path}/abort")


def test_an_agent_sees_and_calls_only_the_tools_on_its_list(scene):
    reader = scene.stack.agent(tools=scene.named("l*"))

    [tool] = reader.call("GET", "/tools")["tools"]
    denied = reader.propose(scene.pay, {"cents": 4}, expect=403)
    unknown = reader.propose(scene.named("lok"), expect=403)

    assert (tool["name"], tool["undo"], tool["approval"]) == (scene.look, "read_only", "never")
    assert (denied["code"], reader.get(denied)["state"]) == ("not_allowed", "denied")
    assert f"Did you mean {scene.look}?" in unknown["detail"]
