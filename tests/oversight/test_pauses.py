"""A pause holds back sending, and loses nothing."""

import pytest

from approvals.models import Pause
from core.audit.models import Event
from tests.harness import eventually


def held(scene, action):
    return eventually(lambda: scene.agent.get(action)["waiting_for"] == "pause")


@pytest.mark.parametrize("scope", ["tool", "service", "agent"])
def test_an_approved_action_waits_out_a_pause_and_is_then_sent_once(scene, scope):
    tool = scene.tool()
    name = {"tool": tool, "service": scene.name, "agent": scene.agent.name}[scope]
    scene.stack.command("pause", "on", scope, name, "--why", "Wrong prices.")
    action = scene.approved(tool)
    held(scene, action)
    assert scene.destination.ledger == []
    assert f"the {scope} {name}, by " in scene.stack.command("pause", "list").stdout

    scene.stack.command("pause", "off", scope, name)
    assert scene.agent.wait(action)["state"] == "succeeded"
    assert len(scene.destination.effects) == 1


@pytest.mark.only("embedded")
def test_ending_one_of_two_pauses_sends_nothing_and_other_tools_go_on(scene):
    tool, other = scene.tool(), scene.tool("other")
    scene.stack.command("pause", "on", "tool", tool)
    scene.stack.command("pause", "on", "service", scene.name)
    action, second = scene.approved(tool), scene.approved(other)
    held(scene, action), held(scene, second)

    scene.stack.command("pause", "off", "service", scene.name)
    assert scene.agent.wait(second)["state"] == "succeeded"
    assert (scene.agent.get(action)["state"], len(scene.destination.ledger)) == ("ready", 1)
    scene.stack.command("pause", "off", "tool", tool)


@pytest.mark.only("embedded")
def test_a_paused_agent_gets_no_permit(scene):
    tool = scene.tool(service=scene.service("own", kind="agent"))
    action = scene.approved(tool)
    scene.stack.command("pause", "on", "agent", scene.agent.name)
    assert "a pause" in scene.agent.claim(action, expect=409)["detail"]

    scene.stack.command("pause", "off", "agent", scene.agent.name)
    eventually(lambda: scene.agent.get(action)["waiting_for"] == "agent")
    scene.agent.claim(action)
    assert scene.agent.get(action)["state"] == "running"


@pytest.mark.only("embedded")
def test_a_misspelt_name_pauses_nothing(scene):
    tool = scene.tool()
    refused = scene.stack.command("pause", "on", "tool", f"{tool}s", check=False)
    assert (refused.returncode, tool in refused.stderr) == (1, True)
    assert scene.stack.rows("Pause", name=f"{tool}s") == []


def test_anyone_can_pause_everything_and_everyone_is_told(office):
    office.dana.post("/catalog/pauses/", {"scope": "everything", "why": "<b>Audit</b>"})
    lee = office.person("lee")
    assert all("Sending is paused for everything." in lee.get(page).text for page in ("/inbox/", "/counts/"))
    assert "&lt;b&gt;Audit" in lee.get("/catalog/pauses/").text
    assert Event.objects.get(kind="pause.began").actor == office.dana.user.ref


def test_the_audit_page_names_what_was_paused(office):
    office.dana.post("/catalog/pauses/", {"scope": "tool", "name": "refund"})
    [(_, about, _)] = office.person("ada", "admin").get("/audit/?kind=pause").context["rows"]
    assert about == "refund"


@pytest.mark.parametrize(("role", "may"), [("reviewer", False), ("maintainer", True), ("admin", True)])
def test_a_colleagues_pause_is_ended_only_by_a_maintainer_or_an_admin(office, role, may):
    office.dana.post("/catalog/pauses/", {"scope": "tool", "name": "refund"})
    response = office.person("lee", role).post("/catalog/pauses/", {"scope": "tool", "name": "refund", "resume": ""})
    assert (response.status_code, Pause.objects.exists()) == ((302, False) if may else (403, True))


def test_the_switch_goes_back_only_to_a_page_of_lastcall(office):
    def after(back):
        return office.dana.post("/catalog/pauses/", {"scope": "tool", "name": "refund", "next": back}).url

    assert (after("/catalog/boundary/"), after("https://example.test/")) == ("/catalog/boundary/", "/catalog/pauses/")
    assert "Resume" in office.dana.get("/catalog/pauses/panel/?tool=refund").text
