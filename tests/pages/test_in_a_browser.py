"""The pages as a reviewer uses them. Any console error or CSP violation fails the test."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.harness import drop, eventually

embedded = pytest.mark.only("embedded")


def test_a_request_arrives_without_reloading_and_approving_it_answers_the_waiting_agent(scene, open_inbox):
    tool, page = scene.tool("refund"), open_inbox()
    expect(page.locator("a.row")).to_have_count(0)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(scene.agent.propose, tool, {"customer": "Ada", "cents": 500}, wait=60)
        expect(page.locator("#detail h1")).to_contain_text("Ada")
        page.keyboard.press("a")
        expect(page.get_by_role("dialog")).to_be_visible()
        assert scene.destination.ledger == []
        page.keyboard.press("Enter")
        action = waiting.result()

    [effect] = scene.destination.effects
    assert (action["result"]["id"], effect.json) == (effect.effect_id, {"customer": "Ada", "cents": 500})
    expect(page.locator("#toasts")).to_contain_text("Approved")
    expect(page.locator("a.row")).to_have_count(0)


@embedded
def test_a_half_typed_note_survives_an_arrival_and_a_colleagues_decision(scene, browser, open_inbox):
    tool = scene.tool("refund")
    action = scene.agent.propose(tool, {"customer": "Ada"})
    page = open_inbox()
    note = page.get_by_label("Note")
    note.press_sequentially("jar of ")

    scene.agent.propose(tool, {"customer": "Bea"}, expires_in=600)
    expect(page.locator(".list a.row").first).to_contain_text("Bea")
    scene.stack.person().reject(action)
    expect(page.locator("#standing")).to_contain_text("Rejected")
    page.keyboard.type("honey")

    expect(note).to_have_value("jar of honey")
    expect(page.locator("#detail h1")).to_contain_text("Ada")
    browser.allow("409")
    page.get_by_role("button", name="Ask for a fix").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer waiting")
    expect(note).to_have_value("jar of honey")


@embedded
def test_an_unknown_outcome_is_settled_at_the_desk(scene, browser):
    scene.destination.script(drop(applied=True))
    schema = {"type": "object", "properties": {"receipt": {"type": "string"}}}
    tool = scene.tool("refund", output_schema=schema, reconcile={"instructions": "Look under Payments."})
    action = scene.outcome(tool, {"customer": "Ada"})
    page = browser.page(scene.stack, scene.reviewer)

    page.goto("/desk/?owner=me")
    page.get_by_role("main").get_by_role("link", name="Ada").click()  # the account's random name may spell it too
    expect(page.get_by_text("Look under Payments.")).to_be_visible()
    page.get_by_label("How do you know?").fill("It is in the ledger.")
    page.get_by_text("add the result").click()
    page.get_by_label("Receipt").fill("0042")
    page.get_by_role("button", name="It happened").click()

    assert scene.agent.until(action, "succeeded")["result"] == {"receipt": "0042"}
    assert len(scene.destination.ledger) == 1


@embedded
def test_no_page_scrolls_sideways_on_a_phone(scene, browser):
    scene.destination.script(drop(applied=True))
    tool, wide = scene.tool("refund" * 12), {"w" * 59: "W" * 59, "deep": [{"a": {"b": {"c": ["W" * 3000]}}}]}
    words = {"reason": "W" * 500, "on_behalf_of": "W" * 100, "run": "W" * 100}
    unknown, pending = scene.outcome(tool, wide, **words), scene.agent.propose(tool, wide, **words)
    [task] = scene.stack.rows("Task", action=unknown["id"])
    page = browser.page(scene.stack, scene.reviewer, viewport={"width": 375, "height": 700})

    lists = ["/inbox/", "/actions/", "/desk/", f"/desk/{task['id']}/", f"/inbox/{pending['id']}/"]
    for url in [*lists, unknown["url"], f"{pending['url']}edit/", f"{pending['url']}whole/arguments/"]:
        page.goto(url)
        page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, url

    history = page.locator(".sidebar").get_by_role("link", name="History")
    expect(history).to_be_hidden()
    page.locator(".sidebar").get_by_role("button", name="More").click()
    history.click()
    expect(page.get_by_role("heading", name="History")).to_be_visible()


@embedded
def test_the_checklists_commands_take_a_new_admin_to_a_finished_action(private_stack, browser):
    page = browser.page(private_stack)
    page.goto(eventually(lambda: re.search(r"http\S+/link/\S+", private_stack.server.output()))[0])
    page.get_by_label("Name").fill("dana")
    for field in page.get_by_label("Password").all():
        field.fill("seven quiet lanterns")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Set Lastcall up")).to_be_visible()
    page.wait_for_load_state()

    commands = page.locator("[data-copy]").evaluate_all("(blocks) => blocks.map((block) => block.firstChild.data)")
    env = private_stack.env | {"LASTCALL_HOME": str(private_stack.directory / "elsewhere")}
    subprocess.run(["sh", "-ec", "\n".join(commands)], env=env, check=True, timeout=120)

    page.get_by_role("link", name="Open the inbox").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Approve…").click()
    page.get_by_role("button", name="Yes, approve").click()
    expect(page.locator("#toasts")).to_contain_text("Approved: Refund $42.00")
    page.get_by_role("link", name="Desk").click()
    page.get_by_role("link", name="Refund $42.00").click()
    page.get_by_label("What did you do?").fill("Refunded it at the till.")
    page.get_by_role("button", name="It is done").click()
    expect(page.get_by_text("No open tasks")).to_be_visible()
    assert [row["state"] for row in private_stack.rows("Action")] == ["succeeded"]
    page.goto("/")
    expect(page).to_have_url(re.compile("/inbox/$"))
