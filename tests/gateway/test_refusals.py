"""Tokens, limits and bad input."""

import subprocess
import sys

import pytest

from tests.gateway.wire import standing

pytestmark = pytest.mark.only("embedded")

LIST = {"id": 1, "method": "tools/list"}


def test_only_an_agents_token_opens_it(scene, wire):
    def status(**headers):
        return wire.post(LIST, headers).status_code

    assert status() == status(Host="behind.a.balancer.example") == 200
    assert status(Authorization="") == status(Authorization="Bearer lc_agent_wrong") == 401
    assert status(Authorization=f"Bearer {scene.reviewer.token}") == status(Origin="https://elsewhere.example") == 403
    scene.stack.command("agent", "rotate", scene.agent.name)
    assert status() == 401


def test_bad_input_is_refused_with_its_cause_and_makes_no_action(scene, wire):
    tool = scene.tool()
    for arguments, cause in [
        ('{"a": 1, "a": 2}', "arguments.a is given twice"),
        ('{"a": NaN}', "NaN"),
        ('{"a": 1e999}', "not a finite number"),
        ('{"a": "\\u0000"}', "NUL"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a": ' + "9" * 5000 + "}", "digits"),
        ('{"a": ' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        ('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "64 levels"),
        ('{"a": "' + "x" * 1_100_000 + '"}', "larger than 1 MB"),
        ('{"a": ', "can't be read"),
        ('{"lastcall_reason": 5}', "reason"),
    ]:
        reply = wire.send(tool, arguments).json()
        assert cause in (reply["error"]["message"] if "error" in reply else standing(reply["result"])["message"])
        assert "error" in reply or reply["result"]["isError"]
    assert scene.agent.call("GET", "/actions")["actions"] == []


def test_what_is_not_a_request_gets_a_client_error(wire):
    for version in ("2025-11-25", "2026-07-28", "1999-01-01"):
        for content in ("", "[]", "null", '"notifications/cancelled"', {"id": 1}):
            assert wire.post(content, {"MCP-Protocol-Version": version}).status_code == 400
    assert wire.http.get(wire.url, headers=wire.headers).status_code == 405


def test_a_broken_contract_and_a_tool_that_is_not_allowed_are_errors_that_say_why(scene, wire):
    tool = scene.tool(input_schema={"type": "object", "required": ["cents"]})

    for result, why in [(wire.call(tool), "cents is required"), (wire.call("elsewhere"), "not allowed")]:
        assert (result["isError"], standing(result)["state"]) == (True, "denied")
        assert why in result["content"][0]["text"]
    assert "id is required" in standing(wire.call("lastcall_wait"))["message"]


def test_the_server_starts_without_the_sdk():
    code = "import sys, lastcall.asgi, lastcall.urls; print(sorted({'mcp', 'mcp_types'} & sys.modules.keys()))"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
