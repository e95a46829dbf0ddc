"""A graph whose one node makes two calls. As a program, it resumes the one that a test suspended."""

import json
import sys
from pathlib import Path


def run(client, tool_name, directory, given):
    from langchain_core.tools import tool
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    from lastcall_client.langchain import Gate

    @tool(tool_name)
    def refund(cents: int) -> dict:
        """Return money."""
        with (directory / "paid").open("a") as paid:
            print(cents, file=paid)
        return {"receipt": f"r-{cents}"}

    node = ToolNode([refund], wrap_tool_call=Gate(client, suspend=True).wrap_tool_call)
    builder = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools")
    with SqliteSaver.from_conn_string(str(directory / "graph.sqlite3")) as saver:
        return builder.compile(checkpointer=saver).invoke(given, {"configurable": {"thread_id": "1"}})


if __name__ == "__main__":
    from lastcall_client import Client

    state = run(Client(), sys.argv[1], Path(sys.argv[2]), None)
    print(json.dumps([message.text for message in state["messages"] if message.type == "tool"]))
