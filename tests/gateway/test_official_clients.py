"""The official Python and TypeScript clients, on the current revision of the protocol and the one before."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.conftest import installed
from tests.gateway import clients
from tests.gateway.wire import action_id, standing
from tests.harness import binaries, eventually, reply
from tests.snippets import Page

pytestmark = pytest.mark.only("embedded")

CLIENTS = [
    (clients.python, "auto", "2026-07-28"),
    (clients.python, "legacy", "2025-11-25"),
    (clients.typescript, "auto", "2026-07-28"),
    (clients.typescript, "legacy", "2025-11-25"),
    (clients.typescript, "v1", "2025-11-25"),
]
GIVES = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"$ref": "#/definitions/id"}, "ok": {"type": "boolean"}},
    "additionalProperties": False,
    "definitions": {"id": {"type": "string"}},
}


def test_an_approval_outlasts_a_five_second_time_out_and_the_call_is_sent_once(scene):
    pay = scene.tool("pay", input_schema={"properties": {"by": True}}, output_schema=GIVES)
    look = scene.tool("look", undo="read_only", output_schema={"type": "array"})
    scene.destination.always(reply(body=[1, 2]), method="GET")
    url, headers, _ = f"{scene.stack.url}/mcp", {"Authorization": f"Bearer {scene.agent.token}"}, scene.reviewer

    def converse(by, call):
        waiting = call(pay, {"by": by, "lastcall_reason": "It is due."})
        assert (waiting["isError"], standing(waiting)["status"]) == (False, "waiting")
        assert (
            "timed out" in call("lastcall_wait", {"id": action_id(waiting), "seconds": 60}, timeout=5)["raised"].lower()
        )
        # The request that timed out may still be open, and its reply must not count as delivered.
        eventually(lambda: abandoned() >= sum(version < "2026" for _, _, version in CLIENTS))
        result = scene.agent.wait(scene.reviewer.approve(action_id(waiting)))["result"]

        assert call(pay, {"by": by})["structuredContent"] == result
        assert call("lastcall_wait", {"id": action_id(waiting)})["structuredContent"] == result
        read = call("lastcall_wait", {"id": action_id(call(look, {"by": by})), "seconds": 30})
        assert read["content"] == [{"type": "text", "text": "[1,2]"}]
        assert call("lastcall_wait", {})["isError"]

    def abandoned():
        with one_at_a_time:
            return len(scene.stack.rows("Abandoned")) - before

    before, one_at_a_time = len(scene.stack.rows("Abandoned")), threading.Lock()
    with installed():
        binaries.node_file("@modelcontextprotocol/client")
        binaries.node()
    with ExitStack() as opened, ThreadPoolExecutor(len(CLIENTS)) as pool:
        connected = [opened.enter_context(connect(mode, url, headers)) for connect, mode, _ in CLIENTS]
        assert [version for version, _, _ in connected] == [version for _, _, version in CLIENTS]
        assert all({pay, look, "lastcall_wait"} <= set(tools) for _, tools, _ in connected)
        list(pool.map(converse, range(len(CLIENTS)), [call for _, _, call in connected]))

    assert sorted(sent.json["by"] for sent in scene.destination.writes) == list(range(len(CLIENTS)))


def test_the_snippets_in_the_docs_work(scene):
    tool, page = scene.tool("refund_order"), Page("docs/mcp.md", scene, tools=["refund_order"])
    settings = page.json("mcpServers")["mcpServers"]["lastcall"]
    url = settings["url"].replace("http://127.0.0.1:8000", scene.stack.url)
    headers = {name: value.replace("YOUR_TOKEN", scene.agent.token) for name, value in settings["headers"].items()}
    with clients.python("auto", url, headers) as (_, tools, _):
        assert tool in tools

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(page.python, "call_tool")
        scene.reviewer.approve(scene.pending()[0])
        assert running.result()["reply"].structured_content == {"ok": True, "id": "effect-1"}

    assert [sent.json for sent in scene.destination.writes] == [{"order_id": "1042", "cents": 500}]
    page.assert_all_were_used()
