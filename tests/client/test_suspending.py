"""LangGraph: stopping while a reviewer decides."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from tests.client import graph
from tests.harness.stack import CHECKOUT

pytestmark = pytest.mark.only("embedded")


def test_a_node_that_runs_again_in_another_process_finds_both_its_calls_as_they_were(scene, client, tmp_path):
    from langchain_core.messages import AIMessage
    from langgraph.types import Command

    tool = scene.local_tool()
    calls = [{"name": tool, "id": f"call_{cents}", "args": {"cents": cents}} for cents in (100, 200)]
    graph.run(client, tool, tmp_path, {"messages": [AIMessage("", tool_calls=calls)]})
    first, second = sorted(scene.pending(2), key=lambda action: action["arguments"]["cents"])
    scene.reviewer.approve(first)

    # What a graph is resumed with approves nothing.
    for _ in range(2):
        [stop] = graph.run(client, tool, tmp_path, Command(resume="approved"))["__interrupt__"]
        assert (stop.value["action"], (tmp_path / "paid").read_text()) == (second["id"], "100\n")

    scene.reviewer.approve(second)
    env = {"LASTCALL_URL": scene.stack.url, "LASTCALL_TOKEN": scene.agent.token, "PYTHONPATH": str(CHECKOUT / "client")}
    shown = subprocess.check_output([sys.executable, graph.__file__, tool, tmp_path], env=os.environ | env, timeout=120)

    assert json.loads(shown) == ['{"receipt": "r-100"}', '{"receipt": "r-200"}']
    assert ((tmp_path / "paid").read_text(), len(scene.actions())) == ("100\n200\n", 2)


def test_an_async_graph_suspends_and_resumes_too(scene, client):
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command

    from lastcall_client.langchain import Gate

    name, paid = scene.local_tool(), []

    @tool(name)
    async def refund(cents: int) -> str:
        """Return money."""
        await asyncio.sleep(1)  # so that it is still at work when the other call suspends
        paid.append(cents)
        return f"r-{cents}"

    node = ToolNode([refund], awrap_tool_call=Gate(client, suspend=True).awrap_tool_call)
    compiled = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile(InMemorySaver())

    async def run(given):
        try:
            return await compiled.ainvoke(given, {"configurable": {"thread_id": "1"}})
        finally:
            await client.driver.aclose()

    calls = [{"name": name, "id": f"call_{cents}", "args": {"cents": cents}} for cents in (100, 200)]
    assert asyncio.run(run({"messages": [AIMessage("", tool_calls=calls)]}))["__interrupt__"]
    first, second = sorted(scene.pending(2), key=lambda action: action["arguments"]["cents"])
    scene.reviewer.approve(first)
    [stop] = asyncio.run(run(Command(resume="approved")))["__interrupt__"]
    # The loop has closed, and that cut nothing short.
    assert (stop.value["action"], scene.agent.get(first)["state"]) == (second["id"], "succeeded")

    scene.reviewer.approve(second)
    messages = asyncio.run(run(None))["messages"]
    assert [message.text for message in messages if message.type == "tool"] == ["r-100", "r-200"]
    assert (paid, len(scene.actions())) == ([100, 200], 2)
