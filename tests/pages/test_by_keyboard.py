"""The inbox with no pointer."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.only("embedded")


def test_ten_requests_are_cleared_by_keyboard_alone(scene, open_inbox):
    pay = scene.tool("pay")
    book = scene.tool("book", undo="compensable", compensation={"tool": pay})
    made = [scene.agent.propose(book if n in (1, 9) else pay, {"to": f"n{n}"}) for n in range(10)]
    page = open_inbox()

    def press(*keys, at=None):
        if at is not None:
            expect(page.locator("#detail h1")).to_contain_text(f"n{at}")
            expect(page.locator(".htmx-request:not(#pulse)")).to_have_count(0)
        for key in keys:
            page.keyboard.press(key)

    def leave_by(*keys):
        with page.expect_navigation():
            press(*keys)

    def tab_to(name):
        for _ in range(40):
            press("Tab")
            if page.evaluate("document.activeElement.name") == name:
                return
        pytest.fail(f"Tab never reaches {name}.")

    press("c", at=0)
    expect(page.locator("#attention")).to_contain_text("Claimed by you")
    press("a", "Enter", at=0)
    press("a", at=1)
    press("r", *"No", "Enter", at=2)
    press(at=3)
    leave_by("e")
    tab_to("arguments-0")
    leave_by(*"Bo", "Enter")
    tab_to("confirm")
    leave_by("Enter")

    for n in (4, 5):
        press("x", "j", at=n)
    press("x", at=6)
    expect(page.locator("#selection")).to_contain_text("3 selected")
    leave_by("a")
    press("a")
    expect(page.get_by_role("dialog").locator(".card")).to_have_count(3)
    leave_by("Enter")

    press("x", "j", at=7)
    press("x", at=8)
    leave_by("r", *"Twice", "Enter")
    press("a", at=9)

    expect(page.get_by_text("Nothing matches")).to_be_visible()
    rejected = [n for n, action in enumerate(made) if scene.agent.wait(action)["state"] == "rejected"]
    assert rejected == [2, 7, 8]
    assert sorted(effect.json["to"] for effect in scene.destination.effects) == [
        "Bo",
        "n0",
        "n1",
        "n4",
        "n5",
        "n6",
        "n9",
    ]


def test_a_selection_outlives_a_live_update_and_keeps_the_digests_it_was_made_with(scene, open_inbox):
    colleague, _ = scene.stack.person(), scene.reviewer
    tool = scene.tool("pay", approval={"rules": [{"when": "args.cents > 100", "quorum": 2}]})
    changed, _ = (scene.agent.propose(tool, {"cents": cents}) for cents in (1, 2))
    page = open_inbox()
    for key in "xjx":
        page.keyboard.press(key)

    colleague.approve(changed, arguments={"cents": 900})
    expect(page.locator(".list a.row").first).to_contain_text("900")
    expect(page.locator("[data-pick]:checked")).to_have_count(2)
    page.keyboard.press("a")

    expect(page.get_by_role("alert")).to_contain_text("pay: 900")
    expect(page.get_by_role("heading", level=1)).to_have_text("Approve 1 request?")


def test_the_inbox_is_worked_from_the_keyboard(scene, open_inbox):
    tool = scene.tool("refund")
    scene.agent.propose(tool, {"customer": "Ada", "memo": "\none\r\ntwo", "id": 9007199254740993, "cents": 900})
    bea, _ = (scene.agent.propose(tool, {"customer": name}) for name in ("Bea", "Cy"))
    page = open_inbox()

    def press(key, opens):
        page.keyboard.press(key)
        expect(page.locator("#detail h1")).to_contain_text(opens)
        expect(page.locator(".list .row[aria-current]")).to_contain_text(opens)

    press("j", "Bea")
    page.keyboard.press("r")
    page.keyboard.type("Wrong customer")
    press("Enter", "Cy")
    assert scene.agent.get(bea)["error"]["message"] == "Wrong customer"
    press("k", "Ada")
    page.keyboard.press("e")
    page.get_by_label("Cents").fill("90")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Approve with these changes").click()

    expect(page.locator("#detail h1")).to_contain_text("Cy")
    [request] = scene.destination.wait_for_writes()
    assert request.json == {"customer": "Ada", "memo": "\none\r\ntwo", "id": 9007199254740993, "cents": 90}

    page.context.clear_cookies()
    expect(page).to_have_url(re.compile(r"/sign-in/\?next=/inbox/act_"))
