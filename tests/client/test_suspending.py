"""LangGraph: stopping while a reviewer decides."""

import json
import os
import subprocess
import sys

import pytest

from tests.client import graph
from tests.client.desk import actions, local_tool, pending
from tests.harness.stack import CHECKOUT

pytestmark = pytest.mark.only("embedded")


def test_a_node_that_runs_again_in_another_process_finds_both_its_calls_as_they_were(scene, client, tmp_path):
    from langchain_core.messages import AIMessage
    from langgraph.types import Command

    tool = local_tool(scene)
    calls = [{"name": tool, "id": f"call_{cents}", "args": {"cents": cents}} for cents in (100, 200)]
    graph.run(client, tool, tmp_path, {"messages": [AIMessage("", tool_calls=calls)]})
    first, second = sorted(pending(scene, 2), key=lambda action: action["arguments"]["cents"])
    scene.reviewer.approve(first)

    # What a graph is resumed with approves nothing.
    for _ in range(2):
        [stop] = graph.run(client, tool, tmp_path, Command(resume="approved"))["__interrupt__"]
        assert (stop.value["action"], (tmp_path / "paid").read_text()) == (second["id"], "100\n")

    scene.reviewer.approve(second)
    env = {"LASTCALL_URL": scene.stack.url, "LASTCALL_TOKEN": scene.agent.token, "PYTHONPATH": str(CHECKOUT / "client")}
    shown = subprocess.check_output([sys.executable, graph.__file__, tool, tmp_path], env=os.environ | env, timeout=120)

    assert json.loads(shown) == ['{"receipt": "r-100"}', '{"receipt": "r-200"}']
    assert ((tmp_path / "paid").read_text(), len(actions(scene))) == ("100\n200\n", 2)
