"""The docs' snippets run as they are printed."""

import asyncio
import json
import os

import pytest

from lastcall_client import NotInCatalog
from tests.client import frameworks
from tests.client.claude_code import Hooks
from tests.snippets import Page

pytestmark = pytest.mark.only("embedded")

TOOLS = ["delete_file", "refund_order", "book_flight", "book_hotel", "send_invoice"]
TURNS = [[("call_1", {"order_id": "1042"})]]


def test_every_snippet_about_agents_works(scene, reviewer, tmp_path, monkeypatch, capsys):
    page, sent = Page("docs/agents.md", scene, tools=TOOLS), []
    monkeypatch.chdir(tmp_path)

    def send_invoice(order_id: str) -> str:
        """Send an order's invoice."""
        sent.append(order_id)
        return "Sent."

    name = send_invoice.__name__ = scene.local_tool("send_invoice")
    page.names[name] = send_invoice
    with pytest.raises(NotInCatalog):
        page.python("@client.gate", os=os)[scene.named("delete_file")]("export.csv")

    # Nobody answers yet.
    from langgraph.checkpoint.memory import InMemorySaver

    page.python("lastcall_client.langchain", model=frameworks.scripted_langchain_model(name, []))
    page.python("suspend=True", model=frameworks.scripted_langchain_model(name, TURNS), checkpointer=InMemorySaver())
    assert scene.pending()[0]["url"] in capsys.readouterr().out
    scene.reviewer.approve(scene.pending()[0])
    assert (page.python("resumed")["resumed"]["messages"][-1].text, sent) == ("Done.", ["1042"])

    for tool in ("refund_order", "book_flight", "book_hotel"):
        scene.tool(tool)
    scene.local_tool("delete_file")
    reviewer.approves()
    (tmp_path / "export.csv").touch()
    page.python("client.options")
    assert not (tmp_path / "export.csv").exists()
    page.python("except Rejected")
    page.python("client.saga")
    assert capsys.readouterr().out.endswith("'effect-1'}\ncommitted\n")

    page.python("lastcall_client.langchain", model=frameworks.scripted_langchain_model(name, TURNS))
    with asyncio.Runner() as runner:  # `run_sync` uses the thread's loop, and would leave one open
        runner.get_loop()
        page.python("lastcall_client.openai_agents", model=frameworks.scripted_openai_model(name, TURNS))
        page.python("lastcall_client.pydantic_ai", model=frameworks.scripted_pydantic_model(name, TURNS))
    assert sent == ["1042"] * 4

    hooks, tool = Hooks(scene, tmp_path), scene.local_tool("Bash")
    commands = {event: entry["hooks"][0]["command"] for event, [entry] in page.json("hooks")["hooks"].items()}
    for event, fields in [("PostToolUse", {"tool_response": {"stdout": "ok"}}), ("PostToolUseFailure", {"error": "1"})]:
        hooks.command = commands["PreToolUse"]
        assert hooks.said("PreToolUse", tool_name=tool)["permissionDecision"] == "allow"
        hooks.command = commands[event]
        hooks.said(event, tool_name=tool, **fields)
    assert [(a["state"], a["result"]) for a in scene.actions()[-2:]] == [
        ("succeeded", {"stdout": "ok"}),
        ("unknown", None),
    ]
    page.assert_all_were_used()


def test_the_curl_command_on_the_apis_page_makes_an_action(scene, reviewer):
    page = Page("docs/api.md", scene, tools=["refund_order"])
    scene.tool("refund_order")
    reviewer.approves()

    action = scene.agent.wait(json.loads(page.shell("curl")))

    assert (action["state"], scene.destination.effects[0].json) == ("succeeded", {"order_id": "1042", "cents": 500})
    page.assert_all_were_used()


def test_the_plan_on_the_page_about_sagas_is_accepted(scene):
    tools = ["charge_card", "send_email", "ship_order"]
    for tool in tools:
        scene.tool(tool)

    run = json.loads(Page("docs/sagas.md", scene, tools=tools).shell("curl", TOKEN=scene.agent.token))

    assert (run["state"], [action["step"] for action in run["actions"]]) == ("running", ["charge", "ship"])
