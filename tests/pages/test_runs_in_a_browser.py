"""Plans, Undo and a saga's questions as a reviewer meets them, checked against the destination's ledger."""

import pytest
from playwright.sync_api import expect

from tests.harness import reply
from tests.sagas.travel import bookable, booked, on, paths, post, steps

embedded = pytest.mark.only("embedded")


def test_undo_shows_the_calls_and_what_will_remain_and_then_makes_just_those(scene, browser):
    tools = [bookable(scene, "charge"), scene.tool("ship"), bookable(scene, "seat", undo="reversible")]
    [run] = {scene.outcome(tool, run="chat")["run"] for tool in tools}
    page = browser.page(scene.stack, scene.reviewer)
    page.goto(f"/runs/?agent={scene.agent.name}")
    page.get_by_role("link", name="chat").click()

    page.get_by_role("link", name="Undo the run").click()

    expect(page.locator(".calls > li")).to_contain_text(["cancel_seat", "cancel_charge"])
    expect(page.locator(".calls > li")).to_contain_text(["effect-3", "effect-1"])
    expect(page.locator("section:has-text('What will remain') li")).to_contain_text(["will remain", "seen both"])
    assert paths(scene) == ["charge", "ship", "seat"]
    page.get_by_role("button", name="Yes, undo it").click()

    expect(page).to_have_url(f"/runs/{run}/")
    expect(page.locator("#standing")).to_contain_text("Unwinding has ended, and some effects remain")
    expect(page.locator("#residue .badge")).to_have_text(["Seen", "Remains"])
    assert paths(scene)[3:] == ["cancel_seat", "cancel_charge"]


@embedded
def test_a_plan_is_approved_as_one_and_its_correction_is_edited_before_it_goes(scene, browser):
    email = bookable(scene, "email", compensation={"review": True}, cancel={"summary": '"A correction"'})
    scene.destination.script(reply(400), path="/ship")
    plan = steps(email, scene.tool("ship"))
    page = browser.page(scene.stack, scene.reviewer)
    page.goto(f"/inbox/?agent={scene.agent.name}")

    run = post(scene, steps=plan)
    expect(page.locator("#standing")).to_contain_text("Step 2 is the point of no return")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h1")).to_have_text("A correction")
    page.keyboard.press("e")
    page.locator("form .field :is(input, textarea):visible").first.fill('{"text": "Sorry!"}')
    page.get_by_role("button", name="Review the changes").click()
    page.get_by_role("button", name="Approve with these changes").click()

    page.goto(f"/runs/{run['id']}/")
    expect(page.locator("#standing")).to_contain_text("Unwinding has ended")
    assert paths(scene) == ["email", "cancel_email"]
    assert "Sorry!" in str(scene.destination.effects[1].json)


@embedded
def test_a_value_that_someone_has_changed_is_shown_and_overwritten_only_on_a_second_step(scene, browser):
    ticket = {"owner": "ann"}
    scene.destination.always(reply(200, lambda request: ticket), path="/get")
    scene.destination.always(lambda request: ticket.update(request.json) or reply(), path="/assign")
    restore = {"tool": scene.named("assign"), "arguments": '{"owner": before.owner}'}
    before = {"tool": scene.tool("get", undo="read_only")}
    assign = scene.tool("assign", undo="reversible", repeat="safe", before=before, compensation=restore)
    run = booked(scene)
    scene.agent.propose(assign, {"owner": "bo"}, run=run["id"], wait=30)
    page = browser.page(scene.stack, scene.reviewer)
    page.goto(f"/runs/{run['id']}/")
    ticket["owner"] = "cy"

    on(scene.agent, run, "abort")

    expect(page.locator("#standing .card, #standing pre")).to_contain_text(["ann", "bo", "cy"])
    page.get_by_label("Why?").fill("Cy was a mistake too.")
    page.get_by_role("button", name="Restore the old value anyway").click()
    assert ticket["owner"] == "cy"
    page.get_by_role("button", name="Yes, restore").click()
    expect(page.locator("#standing")).to_contain_text("Unwinding has ended")
    assert ticket["owner"] == "ann"
