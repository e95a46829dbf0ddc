"""Test runs on a running Lastcall: from a browser, across a kill, and a tool's invariants in production."""

import pytest
from playwright.sync_api import expect

from tests.harness import Gate, eventually, reply
from tests.unknowns.tools import TEN_MINUTES_PASS

POSITIVE = [{"rule": "args.cents > 0", "message": "The amount must be positive."}]
START = "from catalog.contracts import trials; trials.start(tool, by=User.objects.get(username=person)).pk"


@pytest.mark.only("embedded")
def test_a_violation_becomes_a_case_in_one_click_and_is_run(scene, destination, browser):
    scene.service(sandbox={"url": destination.url})
    tool = scene.tool(preconditions=POSITIVE)
    scene.agent.propose(tool, {"cents": -500}, expect=422)
    [violation] = scene.stack.rows("Violation", tool=tool)
    page = browser.page(scene.stack, scene.stack.person(roles=["maintainer"]))

    page.goto(f"/contracts/violations/{violation['id']}/")
    page.get_by_role("button", name="Make this a test case").click()

    expect(page.get_by_role("link").filter(has_text="Must be refused")).to_contain_text("-500")
    page.get_by_role("link", name="Add a case").click()
    page.get_by_label("Name").fill("An ordinary charge")
    page.get_by_label("Arguments").fill('{"cents": 500}')
    page.get_by_role("button", name="Save the case").click()
    destination.script(reply(), reply(before=(gate := Gate())))
    page.get_by_role("button", name="Run the tests").click()
    expect(page.get_by_text("3 of 202 steps")).to_be_visible()
    gate.release()
    destination.wait_for_writes(200)
    expect(page.get_by_text("200 of 200 calls met them")).to_be_visible()
    expect(page.get_by_text("Lastcall refused it. The amount must be positive.")).to_be_visible()
    assert scene.destination.ledger == []


def test_a_run_that_is_killed_says_so_and_sends_nothing_again(breakable_scene, destination):
    scene, stack = breakable_scene, breakable_scene.stack
    scene.service(sandbox={"url": destination.url})
    tool, person = scene.tool(timeout="5m"), stack.person(roles=["maintainer"])
    stack.apply({"tests": [{"tool": tool, "cases": [{"name": "Any"}]}]})
    destination.always(reply(after=(gate := Gate())))
    stack.evaluate(START, tool=tool, person=person.name)
    gate.wait_until_reached()

    stack.kill()
    stack.evaluate(TEN_MINUTES_PASS, tool=tool)
    stack.start()

    [trial] = eventually(lambda: stack.rows("Trial", tool=tool, state="stopped"))
    assert "proves nothing" in trial["why"]
    assert len(destination.writes) == 1


@pytest.mark.only("embedded")
def test_a_tools_invariant_is_checked_in_production(scene):
    tool = scene.tool(invariants=[{"rule": "result.cents <= args.cents"}])
    scene.destination.always(reply(body={"cents": 501}))

    action = scene.outcome(tool, {"cents": 500})

    assert (action["error"]["code"], action["result"]) == ("broken_result", None)
    assert [row["kind"] for row in scene.stack.rows("Violation", tool=tool)] == ["tool_invariant"]
