"""MCP has no key. The same call is the same action until its outcome has been delivered, and a twin after that."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.wire import Wire, action_id, message, standing
from tests.harness import hanging_up
from tests.harness.ports import HOST, free_port


@pytest.fixture
def note(scene):
    """A write that asks nobody, unless it is a twin."""
    return scene.tool("note", undo="reversible", compensation={"tool": scene.named("note"), "arguments": "args"})


def test_a_call_made_again_is_the_open_action_and_then_its_undelivered_result(scene, wire):
    tool = scene.tool()
    first = wire.call(tool, {"a": 1, "b": 2, "lastcall_reason": "First."})
    again = wire.call(tool, {"b": 2, "a": 1.0, "lastcall_reason": "Said another way."})
    other = wire.call(tool, {"a": 2})
    assert (first["isError"], standing(first)["status"]) == (False, "waiting")
    assert action_id(first) == action_id(again) != action_id(other)
    scene.agent.wait(scene.reviewer.approve(action_id(first)))

    assert wire.call(tool, {"a": 1, "b": 2})["structuredContent"] == {"ok": True, "id": "effect-1"}
    assert action_id(wire.call(tool, {"a": 1, "b": 2})) != action_id(first)
    assert len(scene.destination.writes) == 1


def test_a_repeat_after_delivery_is_a_twin_that_asks_a_person(scene, wire, note):
    assert wire.call(note, wait=30)["structuredContent"]["ok"]

    assert standing(wire.call(note))["waiting_for"] == "reviewer"
    assert len(scene.destination.writes) == 1


@pytest.mark.only("embedded")
def test_a_read_is_made_again_after_delivery_or_once_it_is_stale(scene, wire):
    look = scene.tool("look", undo="read_only")
    delivered = [action_id(wire.call(look, wait=30)) for _ in range(2)]
    forgotten = scene.agent.wait(action_id(wire.call(look)))["id"]
    code = "Action.objects.filter(pk=pk).update(settled_at=__import__('datetime').datetime.fromisoformat(at))"
    scene.stack.evaluate(code, pk=forgotten, at="2020-01-01T00:00:00+00:00")

    assert len({*delivered, forgotten, action_id(wire.call(look))}) == 4


@pytest.mark.only("embedded")
def test_two_agents_never_share_an_action(scene, wire):
    tool, other = scene.tool(), Wire(scene.stack.url, scene.stack.agent().token, scene.stack.http)
    mine = wire.call(tool)

    assert action_id(other.call(tool)) != action_id(mine)
    assert standing(other.wait(mine))["code"] == "not_found"


def test_a_result_is_still_owed_to_a_client_that_hung_up(scene, wire):
    tool = scene.tool()
    with hanging_up("POST", wire.url, wire.headers | {"Prefer": "wait=600"}, message(tool)):
        [asked] = scene.pending()
    action = scene.agent.wait(scene.reviewer.approve(asked))

    assert action_id(wire.call(tool)) == action["id"]


@pytest.mark.only("production")
def test_servers_behind_a_balancer_agree_on_races_and_on_what_a_client_gave_up(scene, wire):
    tool, port = scene.tool(), free_port()
    second = Wire(f"http://{HOST}:{port}", scene.agent.token, scene.stack.http)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    server = scene.stack.spawn("serve", "--port", port, ready=listens)
    try:
        with ThreadPoolExecutor(8) as pool:
            second.tools()
            for n in range(5):
                raced = pool.map(lambda side, n=n: side.call(tool, {"n": n}), [wire, second] * 4)
                [raced] = set(map(action_id, raced))
                scene.agent.cancel(raced)

            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
            opened = second.post({"id": 0, "method": "initialize", "params": hello})
            session = {"Mcp-Session-Id": opened.headers["mcp-session-id"]}
            unheard = pool.submit(wire.call, tool, wait=30, headers=session)
            action = scene.pending()[0]
            second.post({"method": "notifications/cancelled", "params": {"requestId": 1}}, session).raise_for_status()
            scene.reviewer.approve(action)
            assert unheard.result()["structuredContent"]["ok"]

        assert action_id(second.call(tool)) == action["id"]
        assert action_id(wire.call(tool)) != action["id"]
        assert len(scene.destination.writes) == 1
    finally:
        server.stop()
