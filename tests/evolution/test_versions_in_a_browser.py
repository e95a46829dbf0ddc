import pytest
from playwright.sync_api import expect

from tests.evolution.shapes import INTEGER, record, rules

pytestmark = pytest.mark.only("embedded")


def test_a_maintainer_sees_the_replay_raises_the_version_and_retires_the_old_one(scene, browser):
    refund = scene.tool("refund", input_schema=record(cents=INTEGER))
    undone = {"undo": "compensable", "compensation": {"tool": refund, "arguments": '{"cents": args.cents}'}}
    tool = scene.tool("pay", input_schema=record(cents=INTEGER), preconditions=rules("args.cents < 1000"), **undone)
    for cents in (5, 500):
        scene.agent.propose(tool, {"cents": cents})
    page = browser.page(scene.stack, scene.stack.person(roles=["maintainer"]))

    def review_with(field, text):
        page.goto(f"/catalog/tools/{tool}/edit/")
        page.locator(field).first.evaluate("field => field.closest('details').open = true")
        page.locator(field).first.fill(text)
        page.get_by_role("button", name="Save draft").click()
        page.goto(f"/catalog/publish/?tool={tool}")

    review_with("[name^=preconditions][name$=rule]", "args.cents < 100")
    expect(page.get_by_text("raise version to 2")).to_be_visible()
    expect(page.get_by_text("Of 2 recent calls, 1 would now be refused")).to_be_visible()
    review_with("[name=version]", "2")
    page.locator("[name=note]").fill("Finance lowered the limit.")
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("No agent has pinned it")).to_be_visible()

    scene.agent.propose(f"{tool}@1", {"cents": 6})
    page.reload()
    expect(page.get_by_text(f"{scene.agent.name}: 1 call in 30 days")).to_be_visible()
    page.get_by_role("button", name="Retire", exact=True).click()
    page.get_by_role("button", name="Retire it").click()
    expect(page.get_by_text("retired it.")).to_be_visible()
    scene.agent.propose(f"{tool}@1", {"cents": 7}, expect=403)
