import pytest
from playwright.sync_api import expect

from tests.importers.specs import TEXT, api, call, encoded, fields, parameter

pytestmark = pytest.mark.only("embedded")


def test_a_file_becomes_a_published_tool_that_is_gated_and_sent(scene, browser):
    add, cancel, unwanted = (scene.named(name) for name in ("add_order", "cancel_order", "export"))
    paths = {
        "/orders": {"post": call(add, parameter("X-Tenant-Id", "header"), body=fields("sku"), reply=fields(id=TEXT))},
        "/orders/{id}": {"delete": call(cancel)},
        "/export": {"get": call(unwanted)},
        "/photos": {"post": call("upload", body=TEXT, kind="image/png")},
    }
    page = browser.page(scene.stack, scene.stack.person(roles=["maintainer"]))
    page.goto("/catalog/import/")
    file = {"name": "api.json", "mimeType": "application/json", "buffer": encoded(api(paths))}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_label("Service", exact=True).fill(scene.name)
    page.get_by_label("Address").fill(scene.destination.url)
    page.get_by_role("button", name="Preview").click()
    page.wait_for_load_state()

    expect(page.locator("#skipped")).to_contain_text("Its body is image/png")
    page.get_by_label("Header X-Tenant-Id").fill("tenant-7")
    page.get_by_label("Filter the tools").fill("/export")
    page.get_by_role("button", name="Choose none").click()
    page.get_by_role("button", name="Draft 2 of 3").click()

    page.get_by_role("button", name="Go through suggestions").click()
    page.locator(f"[name=suggestion][value^='{add}:']").check()
    page.get_by_role("button", name="Confirm those ticked").click()
    page.goto(f"/catalog/?service={scene.name}&status=draft")
    page.get_by_role("button", name="Review and publish").click()
    page.get_by_label("Note for the history").fill("Checked against the API's manual.")
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.locator(".toast")).to_contain_text("Published")

    versions = scene.stack.rows("Version", service__name=scene.name)
    assert {row["source"]["name"]: row["undo"] for row in versions} == {add: "compensable", cancel: "irreversible"}
    action = scene.agent.propose(add, {"sku": "mug"})
    assert action["state"] == "pending"
    assert scene.agent.wait(scene.reviewer.approve(action))["state"] == "succeeded"
    (sent,) = scene.destination.writes
    assert (sent.path, sent.json, sent.headers["X-Tenant-Id"]) == ("/orders", {"sku": "mug"}, "tenant-7")
