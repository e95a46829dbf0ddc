"""From a sample to a lifted drop, and an admin's budget, by clicking."""

import pytest
from playwright.sync_api import expect

from tests.harness import reply


@pytest.mark.only("embedded")
def test_a_failed_sample_holds_the_tool_until_it_is_lifted_and_a_budget_is_set(scene, browser):
    sampled = [{"clause": "The reply is polite.", "rate": 1}]
    tool = scene.tool("answer", undo="read_only", sampled=sampled, health={"over": 1, "when_below": "ask"})
    scene.destination.always(reply(body={"text": "Go away."}))
    scene.outcome(tool)
    page = browser.page(scene.stack, scene.stack.person(roles=["reviewer", "maintainer", "admin"]))

    page.goto("/contracts/samples/")
    expect(page.get_by_text("Go away.")).to_be_visible()
    page.keyboard.press("f")
    expect(page.get_by_text("Go away.")).to_have_count(0)
    assert scene.agent.propose(tool)["state"] == "pending"

    page.goto(f"/catalog/tools/{tool}/")
    page.get_by_role("button", name="Lift").click()
    expect(page.locator("#toasts")).to_contain_text("counted afresh")
    assert scene.agent.propose(tool)["state"] != "pending"

    page.goto(f"/contracts/agents/{scene.agent.name}/")
    page.get_by_text("Change them").click()
    page.get_by_label("Conditions and budgets").fill("budgets: [{calls: 1, window: 1h}]")
    page.get_by_role("button", name="Save invariants").click()
    expect(page.get_by_text("0 left")).to_be_visible()
    assert scene.agent.propose(tool, expect=422)["code"] == "broken_invariant"
