"""From an imported file to a gated tool, as a maintainer does it. Any console error or CSP violation fails the test."""

import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.only("embedded")


def openapi(scene):
    cents = {"type": "object", "required": ["cents"], "properties": {"cents": {"type": "integer"}}}

    def operation(name, **more):
        return {"operationId": scene.named(name), "responses": {"200": {"description": "Done."}}} | more

    body = {"required": True, "content": {"application/json": {"schema": cents}}}
    paths = {
        "/charges": {"get": operation("list"), "post": operation("pay", requestBody=body)},
        "/refunds": {"post": operation("repay", requestBody=body)},
    }
    return json.dumps({"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths})


def test_a_maintainer_imports_answers_and_publishes_and_the_tool_is_gated(scene, browser):
    page = browser.page(scene.stack, scene.stack.person(roles=["maintainer"]))
    page.goto("/catalog/import/?from=text")
    page.locator("[name=text]").fill(openapi(scene))
    page.locator("[name=service]").fill(scene.name)
    page.locator("[name=url]").fill(scene.destination.url)
    page.get_by_role("button", name="Preview").click()
    page.locator("[data-draft-them]").click()
    page.get_by_role("button", name="Go through suggestions").click()
    page.wait_for_load_state()
    page.get_by_label("All that: Only read").check()
    page.get_by_role("button", name="Confirm those ticked").click()

    page.goto(f"/catalog/tools/{scene.named('pay')}/edit/")
    expect(page.get_by_label("The tool that does")).to_be_hidden()
    page.get_by_label("Only made up for").check()
    page.get_by_label("The tool that does").fill(scene.named("repay"))
    page.locator("[name='compensation.arguments']").fill("args")
    page.get_by_text("What must hold").click()
    page.get_by_role("button", name="Add a precondition").click()
    page.get_by_label("Rule", exact=True).fill("args.cnets > 0")
    expect(page.get_by_text("Did you mean cents?")).to_be_visible()
    page.get_by_label("Rule", exact=True).fill("args.cents > 0")
    expect(page.get_by_text("With the sample it gives true")).to_be_visible()
    page.get_by_role("button", name="Save draft").click()
    expect(page.locator("#toasts")).to_contain_text("Saved as a draft")

    page.goto(f"/catalog/?service={scene.name}")
    page.get_by_role("button", name="Review and publish").click()
    expect(page.get_by_text("This loosens safety.")).to_be_visible()
    page.get_by_label("Note for the history").fill("Checked against the shop's manual.")
    page.get_by_role("button", name="Publish").click()
    expect(page.locator("#toasts")).to_contain_text("Published 3 tools.")

    assert scene.agent.propose(scene.named("list"), {}, wait=30)["state"] == "succeeded"
    assert scene.agent.propose(scene.named("pay"), {"cents": -7}, expect=422)
    assert scene.agent.propose(scene.named("pay"), {"cents": 500})["state"] == "pending"
    assert scene.destination.writes == []

    page.goto(f"/catalog/tools/{scene.named('pay')}/edit/")
    expect(page.locator("[data-samples] option", has_text="pending")).to_have_count(1)
    past = page.locator("[data-samples] option", has_text="pending").get_attribute("value")
    page.get_by_label("A past action").select_option(past)
    expect(page.get_by_text('With the sample it gives {"cents":500}')).to_be_visible()


def test_a_typed_credential_survives_a_refused_save_without_being_sent_back(scene, browser):
    browser.allow("status of 422")
    page = browser.page(scene.stack, scene.stack.person(roles=["maintainer"]))
    page.goto("/catalog/new-service/")
    page.get_by_label("Name", exact=True).fill(scene.name)
    page.get_by_label("How Lastcall signs in", exact=True).select_option("bearer")
    page.get_by_label("Token", exact=True).fill("sk_typed_once")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Not saved yet.")).to_be_visible()

    page.get_by_label("Address", exact=True).fill(scene.destination.url)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test connection").click()

    expect(page.get_by_text("Connected.")).to_be_visible()
    assert [request.headers["authorization"] for request in scene.destination.ledger] == ["Bearer sk_typed_once"]
