"""A call becomes an action, and its outcome comes back as the tool's own."""

import jsonschema_rs
import pytest

from lastcall.mcp import schemas
from tests.connectors.scripted_mcp import PICTURE, Server, says, text
from tests.gateway.wire import action_id, standing
from tests.harness import drop, reply

pytestmark = pytest.mark.only("embedded")


def test_the_list_has_only_the_agents_tools_with_what_the_catalog_says_of_them(scene, wire):
    look, pay = scene.tool("look", undo="read_only"), scene.tool("pay")
    undo = {"tool": scene.named("set"), "arguments": "args"}
    put = scene.tool("set", undo="reversible", repeat="safe", compensation=undo)
    scene.stack.command("agent", "allow", scene.agent.name, "--tools", f"{look},{pay},{put}")
    scene.tool("other")

    tools = wire.tools()

    hints = {name: tuple(tool["annotations"].values()) for name, tool in tools.items() if "lastcall_" not in name}
    assert list(tools[pay]["annotations"]) == ["readOnlyHint", "destructiveHint", "idempotentHint"]
    assert hints == {look: (True, False, True), pay: (False, True, False), put: (False, False, True)}
    assert tools[pay]["_meta"]["lastcall/semantics"]["approval"] == "always"
    assert "lastcall_claim" not in tools
    scene.tool("pay", description="A new version.")
    assert wire.tools()[pay]["description"] == "A new version."


def test_a_pin_reaches_its_own_major_with_its_own_arguments(scene, wire):
    own = {"type": "object", "properties": {schemas.REASON: {"type": "string"}}}
    tool = scene.tool("look", undo="read_only", request={"method": "POST", "path": "/v1"}, input_schema=own)
    scene.tool("look", undo="read_only", request={"method": "POST", "path": "/v1"}, version=2)

    for pin in (f"{tool}@1", f"{tool}@2"):
        assert wire.call(pin, {schemas.REASON: "Late"}, wait=30)["isError"] is False

    assert [request.json or {} for request in scene.destination.ledger] == [{schemas.REASON: "Late"}, {}]
    assert f"{tool}@2" in wire.send(f"{tool}@3").text


def test_an_mcp_destinations_blocks_and_structured_content_come_back_whole(scene, wire):
    server = Server(scene.destination)
    own = {"content": [text("done"), PICTURE | {"_meta": {"a": None}}], "structuredContent": {"n": 1, "none": None}}
    server.on_call = says(result=own)
    tool = scene.tool("look", service=scene.service("files", **server.fields), undo="read_only")

    result = wire.call(tool, wait=30)

    assert {name: result[name] for name in own} == own
    assert result["isError"] is False


def test_numbers_keep_their_digits_both_ways(scene, wire):
    numbers = '{"id":123456789012345678901234567890,"price":10.10,"rate":0.12345678901234567890123}'
    scene.destination.always(reply(body=numbers.encode()))
    waiting = wire.call(scene.tool(), numbers)
    scene.reviewer.approve(action_id(waiting))

    response = wire.send("lastcall_wait", {"id": action_id(waiting)}, wait=30)

    assert scene.destination.writes[0].body.decode() == numbers
    assert f'"structuredContent":{numbers}' in response.text


def test_the_reason_is_shown_and_not_sent_and_a_tools_own_argument_of_that_name_is_sent(scene, wire):
    own = {"reason": {"type": "string"}, "lastcall_reason": {"type": "string"}}
    tool = scene.tool(input_schema={"type": "object", "properties": own, "additionalProperties": False})
    arguments = {"reason": "duplicate", "lastcall_reason": "its own"}
    assert "lastcall_reason_" in wire.tools()[tool]["inputSchema"]["properties"]

    waiting = wire.call(tool, arguments | {"lastcall_reason_": "It arrived broken.", "lastcall_run": None})
    scene.reviewer.approve(action_id(waiting))
    wire.wait(waiting)

    assert scene.stack.rows("Action", pk=action_id(waiting))[0]["reason"] == "It arrived broken."
    assert [effect.json for effect in scene.destination.effects] == [arguments]


@pytest.mark.parametrize(
    "given",
    [
        {"meta": {"lastcall/reason": "Zoë asked", "lastcall/run": "chat", "lastcall/on_behalf_of": "zoë"}},
        {"meta": {"reason": "Zoë asked", "run": "chat", "on_behalf_of": "zoë"}, "headers": {"Lastcall-Run": "other"}},
        {
            "headers": {
                "Lastcall-Reason": "Zoë asked".encode(),
                "Lastcall-Run": "chat",
                "Lastcall-On-Behalf-Of": "zoë".encode(),
            }
        },
    ],
)
def test_reason_run_and_principal_come_from_meta_or_headers(scene, wire, given):
    [row] = scene.stack.rows("Action", pk=action_id(wire.call(scene.tool(), **given)))

    assert (row["reason"], row["on_behalf_of"]) == ("Zoë asked", "zoë")
    assert row["run_id"] == scene.agent.call("GET", "/runs/chat")["id"]


def test_a_rejection_an_edit_and_an_unknown_outcome_all_reach_the_model(scene, wire):
    tool = scene.tool()
    rejected, edited, lost = (wire.call(tool, {"cents": cents}) for cents in (1, 2, 3))
    scene.reviewer.reject(action_id(rejected), "Wrong order.")
    scene.reviewer.approve(action_id(edited), arguments={"cents": 20})
    rejected, edited = wire.wait(rejected), wire.wait(edited)
    scene.destination.script(drop(applied=True))
    scene.reviewer.approve(action_id(lost))
    scene.agent.until(action_id(lost), "unknown")
    lost = wire.call(tool, {"cents": 3})

    assert (rejected["isError"], "Wrong order." in rejected["content"][0]["text"]) == (True, True)
    assert (edited["structuredContent"]["ok"], '{"cents":20}' in edited["content"][-1]["text"]) == (True, True)
    assert (lost["isError"], standing(lost)["status"]) == (False, "unknown")
    assert "Do not retry" in lost["content"][0]["text"]
    assert len(scene.destination.writes) == 2


def test_a_result_that_broke_its_contract_is_withheld(scene, wire):
    scene.destination.always(reply(body={"id": 7, "note": "not for the agent"}))
    tool = scene.tool(output_schema={"type": "object", "properties": {"id": {"type": "string"}}})
    waiting = wire.call(tool)
    scene.reviewer.approve(action_id(waiting))

    result = wire.wait(waiting)

    assert ("withheld" in standing(result)["message"], "not for the agent" in str(result)) == (True, False)


def test_the_listed_output_schema_keeps_its_references_and_still_refuses_a_wrong_result(scene, wire):
    properties = {"id": {"$ref": "#/$defs/id"}, "parent": {"$ref": "#"}}
    own = {"type": "object", "required": ["id"], "properties": properties, "$defs": {"id": {"type": "string"}}}
    tool = scene.tool(output_schema=own)

    listed = jsonschema_rs.validator_for(wire.tools()[tool]["outputSchema"], offline=True)

    assert listed.is_valid(wire.call(tool)["structuredContent"])
    assert listed.is_valid({"id": "a", "parent": {"id": "b"}})
    assert not any(map(listed.is_valid, [{"id": 1}, {}, {"id": "a", "parent": {"lastcall": {}}}]))


def test_a_tool_that_the_agent_runs_itself_is_claimed_and_reported(scene, wire):
    tool = scene.tool("local", service=scene.service("own", kind="agent"))
    assert {"lastcall_claim", "lastcall_report"} <= wire.tools().keys()
    waiting = wire.call(tool, {"n": 1})
    subject = {"id": action_id(waiting)}
    scene.reviewer.approve(subject["id"], arguments={"n": 2})

    assert "lastcall_claim" in standing(wire.wait(waiting))["message"]
    assert standing(wire.call("lastcall_claim", subject))["arguments"] == {"n": 2}
    assert wire.call("lastcall_claim", subject)["isError"]
    reported = wire.call("lastcall_report", subject | {"outcome": "succeeded", "result": {"done": True}})
    assert reported["structuredContent"] == {"done": True}


def test_a_waiting_call_can_be_withdrawn(scene, wire):
    result = wire.call("lastcall_cancel", {"id": action_id(wire.call(scene.tool()))})

    assert (result["isError"], standing(result)["state"]) == (False, "cancelled")


@pytest.mark.parametrize(("ending", "state", "paths"), [("commit", "committed", 1), ("abort", "compensated", 2)])
def test_a_model_can_begin_fill_and_end_a_saga(scene, wire, ending, state, paths):
    release = scene.tool("release", undo="reversible", compensation={"tool": scene.named("release"), "arguments": "{}"})
    hold = scene.tool("hold", undo="reversible", compensation={"tool": release, "arguments": "{}"})
    saga = standing(wire.call("lastcall_begin_saga", {"key": "trip"}))["id"]
    assert standing(wire.call("lastcall_begin_saga", {"key": "trip"}))["id"] == saga
    assert wire.call(hold, {"lastcall_run": "my saga"})["isError"]
    assert wire.call(hold, {"lastcall_run": f"run_{'0' * 26}"}, meta={"lastcall/run": saga})["isError"]

    wire.call(hold, {"lastcall_run": saga}, wait=30, headers={"Lastcall-Run": "a-conversation"})
    ended = wire.wait(wire.call(f"lastcall_{ending}_saga", {"id": saga}))

    assert standing(ended)["state"] == state
    assert [(sent.path, sent.json) for sent in scene.destination.effects] == [("/hold", {}), ("/release", {})][:paths]
