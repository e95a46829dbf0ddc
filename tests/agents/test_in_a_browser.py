"""An admin adds an agent, and what the page gives them to paste works as it stands."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.gateway import clients
from tests.harness import eventually
from tests.harness.environment import clean_environment


@pytest.mark.only("embedded")
def test_the_snippets_for_a_new_agent_work(scene, browser):
    takes = {
        "required": ["cents", "why"],
        "properties": {"cents": {"type": "integer"}, "why": {"enum": ["it's $HOME"]}},
    }
    scene.tool("a_quiet", undo="reversible", compensation={"tool": scene.named("a_quiet"), "arguments": "args"})
    tool = scene.tool("refund", input_schema=takes)
    page = browser.page(scene.stack, scene.stack.person(roles=["admin"]))
    page.goto("/")
    page.get_by_role("link", name="Agents", exact=True).click()
    page.get_by_role("link", name="Add an agent").click()
    page.wait_for_load_state()
    page.get_by_label("Name").fill(scene.named("bot"))
    page.get_by_label("Allowed tools").fill(scene.named("*"))
    expect(page.locator("#matches")).to_contain_text(tool)
    page.get_by_role("button", name="Add it").click()
    page.wait_for_load_state()
    curl, python, mcp = (
        page.locator(f"#snippet-{name}").evaluate("(block) => block.firstChild.data")
        for name in ("curl", "python", "mcp")
    )

    def run_curl():
        return json.loads(subprocess.run(["sh", "-c", curl], env=clean_environment(), capture_output=True).stdout)

    def pending():
        return scene.stack.rows("Action", tool=tool, state="pending")

    scene.reviewer.reject(run_curl())
    server = json.loads(mcp)["mcpServers"]["lastcall"]
    with clients.python("auto", server["url"], server["headers"]) as (_, tools, _):
        assert tool in tools
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(exec, python, names := {})
        scene.reviewer.approve(eventually(pending)[0]["id"])
        running.result()
    assert names["action"].result["ok"]
    assert [sent.json for sent in scene.destination.writes] == [{"cents": 1, "why": "it's $HOME"}]

    page.get_by_role("link", name="Done").click()
    expect(page.get_by_role("button", name="Pause this agent")).to_be_visible()
    page.get_by_role("button", name="Revoke…").click()
    page.get_by_role("button", name="Revoke", exact=True).click()
    expect(page.get_by_text("It has no token")).to_be_visible()
    assert run_curl()["status"] == 401
