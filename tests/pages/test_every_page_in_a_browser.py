"""Each page of tests/pages/doors.py passes axe-core, light and dark, and fits a phone."""

import pytest
from playwright.sync_api import expect

from tests.conftest import installed
from tests.harness import binaries

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
AXE = """async (runOnly) => {
    const { violations } = await axe.run({ ...(runOnly && { runOnly }), resultTypes: ["violations"], preload: false });
    const serious = violations.filter((one) => ["serious", "critical"].includes(one.impact));
    return serious.map(({ id, help, nodes: [at] }) => `${id}, ${at.html.slice(0, 160)}: ${at.any[0]?.message ?? help}`);
}"""
COLOURS = ["color-contrast", "link-in-text-block"]  # the only rules that the dark scheme can affect
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture
def axe():
    with installed():
        return binaries.node_file("axe-core/axe.min.js")


@pytest.fixture
def addresses(live_server, site):
    """Those that are whole pages: not a redirect, a download or a part for htmx."""
    responses = {address: site.everything.get(address) for address in site.readable()}
    whole = [at for at, one in responses.items() if one.status_code == 200 and b"<html" in getattr(one, "content", b"")]
    return [*whole, "/nowhere/"]


def faults(page, name):
    expect(page.locator(".htmx-request:not(#pulse)")).to_have_count(0)  # some panels come after the page
    found = [f"{name}, light: {one}" for one in page.evaluate(AXE)]
    page.emulate_media(color_scheme="dark")
    found += [f"{name}, dark: {one}" for one in page.evaluate(AXE, COLOURS)]
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(PHONE)
    if (over := page.evaluate(OVERFLOW)) > 0:
        found.append(f"{name} is {over} px too wide for a phone")
    page.set_viewport_size(WIDE)
    return found


@pytest.mark.slow
def test_no_page_has_a_serious_finding_or_scrolls_sideways(axe, live_server, site, addresses, browser):
    page, found = browser.page(live_server, viewport=WIDE), []
    session = site.everything.cookies["lastcall_session"]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    page.add_init_script(path=axe)
    browser.allow("status of 404.*/nowhere/")

    for address in addresses:
        page.goto(address)
        found += faults(page, address)
    page.goto("/inbox/")
    page.keyboard.press("x")
    found += faults(page, "A selection")
    with page.expect_navigation():
        page.keyboard.press("a")
    found += faults(page, "Its review")
    page.keyboard.press("a")
    found += faults(page, "The second step")

    assert not found, "\n".join(found)
