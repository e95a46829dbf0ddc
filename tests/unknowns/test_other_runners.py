"""Tools that the agent runs itself, and tools that a person carries out."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from approvals.execution import permits
from approvals.models import Action
from core.errors import granted
from lastcall.ops import retention
from tests.harness import eventually, reply
from tests.unknowns.tools import QUICK, open_task, tasks_of


def claimed(scene, tool):
    action = scene.agent.wait(scene.approved(tool, {"path": "a"}))
    scene.agent.claim(action)
    return action


def test_a_permit_follows_approval_and_is_given_once(scene):
    action = scene.agent.propose(scene.local_tool(), {"path": "a"})
    assert "reviewer" in scene.agent.claim(action, expect=409)["detail"]
    scene.reviewer.approve(action, arguments={"path": "b"})
    assert scene.agent.wait(action)["waiting_for"] == "agent"
    scene.stack.agent().claim(action, expect=404)

    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: scene.agent.request("POST", f"/actions/{action['id']}/claim"), range(6)))

    assert sorted(claim.status_code for claim in claims) == [200] + [409] * 5
    assert [claim.json()["arguments"] for claim in claims if claim.is_success] == [{"path": "b"}]
    for _ in range(2):
        assert scene.agent.report(action, outcome="succeeded", result={"n": 1})["result"] == {"n": 1}
    scene.agent.report(action, outcome="failed", expect=409)


@pytest.mark.only("embedded")
@pytest.mark.parametrize(
    ("rules", "report", "state"),
    [
        ({}, {"outcome": "failed", "error": "No such file."}, "failed"),
        ({}, {"outcome": "error", "error": "It crashed."}, "unknown"),
        ({}, {"outcome": "unknown"}, "unknown"),
        ({"refused_when": 'text.contains("denied")'}, {"outcome": "error", "error": "Access denied"}, "failed"),
        ({"success_when": "result.ok"}, {"outcome": "succeeded", "result": {"ok": False}}, "unknown"),
    ],
)
def test_a_report_is_held_to_the_tools_rules(scene, rules, report, state):
    assert scene.agent.report(claimed(scene, scene.local_tool(outcomes=rules)), **report)["state"] == state


def test_a_missing_report_is_in_doubt_and_a_late_one_settles_it(scene):
    action = claimed(scene, scene.local_tool(timeout="100ms"))
    assert "never reported" in open_task(scene, action)["why"]

    assert scene.agent.report(action, outcome="succeeded", result=1)["state"] == "succeeded"
    assert tasks_of(scene, action, closed_at=None) == []


def test_a_late_report_that_contradicts_a_person_opens_a_task_and_can_correct_the_record(scene):
    action = claimed(scene, scene.local_tool(timeout="100ms"))
    scene.agent.until(action, "unknown")
    scene.reviewer.resolve(action, "not_applied")

    assert scene.agent.report(action, outcome="succeeded")["state"] == "failed"

    assert open_task(scene, action)["kind"] == "contradiction"
    assert scene.reviewer.resolve(action, "applied")["effect"] == "applied"
    assert tasks_of(scene, action, closed_at=None) == []


def test_a_late_success_stops_the_resend_that_a_person_had_asked_for(scene):
    action = claimed(scene, scene.local_tool(timeout="100ms"))
    scene.agent.until(action, "unknown")
    assert scene.reviewer.resolve(action, "not_applied", send_again=True)["waiting_for"] == "agent"

    assert scene.agent.report(action, outcome="succeeded")["state"] == "succeeded"
    scene.agent.claim(action, expect=409)


def test_a_safe_tool_gets_a_new_permit_after_a_missing_report(scene):
    action = claimed(scene, scene.local_tool(timeout="100ms", repeat="safe", retry=QUICK))

    assert scene.agent.wait(action)["effect"] == "unknown"
    assert scene.agent.claim(action)["attempt"] == 2


def test_a_permit_is_given_only_after_a_last_look(scene):
    order = {"status": "paid"}
    scene.destination.always(reply(200, lambda request: order))
    tool = scene.local_tool(before={"tool": scene.tool("get", undo="read_only"), "watch": "before.status"})
    first, second = (scene.agent.propose(tool, {"n": n})["id"] for n in (1, 2))
    eventually(lambda: [action["waiting_for"] for action in scene.actions()] == ["reviewer"] * 2)

    def claim(action, expect):
        return scene.agent.call("POST", f"/actions/{action}/claim", headers={"Prefer": "wait=30"}, expect=expect)

    scene.reviewer.approve(first)
    claim(first, 200)
    scene.reviewer.approve(second)

    order["status"] = "disputed"

    assert claim(second, 409)["state"] == "pending"


def test_an_agent_can_report_a_call_of_its_own_whose_outcome_it_does_not_know(scene):
    colleague, _ = scene.stack.person(), scene.reviewer
    tool = scene.tool(approval={"rules": [{"quorum": 2}]})

    action = scene.agent.propose(tool, {"cents": 5}, outcome="unknown")

    assert (action["state"], action["effect"]) == ("unknown", "unknown")
    assert "made this call itself" in open_task(scene, action)["why"]
    scene.reviewer.resolve(action, "not_applied", send_again=True)
    asked = scene.agent.until(action, "pending")
    assert scene.destination.writes == []
    colleague.approve(asked)
    assert scene.agent.wait(action)["state"] == "succeeded"


@pytest.mark.parametrize(("finding", "state"), [("applied", "succeeded"), ("not_applied", "failed")])
def test_a_manual_tool_is_a_task_once_it_is_approved(scene, finding, state):
    action = scene.agent.propose(scene.tool("post", service=scene.service("office", kind="manual")))
    assert tasks_of(scene, action) == []
    scene.reviewer.approve(action)

    assert open_task(scene, action)["kind"] == "manual"
    assert scene.reviewer.resolve(action, finding)["state"] == state
    assert tasks_of(scene, action, closed_at=None) == []


def told(desk, action, outcome, **fields):
    return granted(permits.report([(desk.agent, permits.Report(action.pk, outcome, **fields))])[0])


def test_a_failure_reported_after_an_acceptance_settles_it(desk):
    tool = desk.tool("export", **desk.agents_own(), outcomes={"pending_when": 'result == "queued"'})
    action = desk.approve(desk.propose(tool))
    permits.claim([(desk.agent, action.pk)])
    told(desk, action, "succeeded", result="queued")

    assert told(desk, action, "failed").state == "failed"


def test_a_late_report_is_heard_after_a_compensation_has_gone_to_a_person(desk):
    run = desk.saga(desk.bookable("charge", cancel=desk.agents_own()))
    desk.abort(run)
    desk.work()
    refund = Action.objects.get(compensates__isnull=False)
    permits.claim([(desk.agent, refund.pk)])
    desk.wait(600)
    desk.resolve(refund.pk, "not_applied", send_again=True)
    desk.wait(600)
    assert desk.read(refund).waiting_for == "person"

    assert told(desk, refund, "succeeded").state == "succeeded"


def test_a_report_that_comes_after_retention_makes_no_compensation_from_nothing_and_goes_in_its_turn(desk):
    tool = desk.bookable("hotel", compensation={"arguments": "args"}, **desk.agents_own())
    action = desk.after_work(desk.approve(desk.propose(tool, {"room": 7})))
    granted(permits.claim([(desk.agent, action.pk)])[0])
    desk.wait(3600)
    desk.resolve(action.pk, "not_applied")
    desk.wait(2 * 86400)
    assert retention.purge(timedelta(days=1)) == (1, 0)

    granted(permits.report([(desk.agent, permits.Report(action.pk, "succeeded", "Room 7"))])[0])
    reopened = desk.resolve(action.pk, "applied")

    assert (reopened.state, list(reopened.compensation)) == ("succeeded", ["problem"])
    assert reopened.result == "Room 7"
    desk.wait(2 * 86400)
    retention.purge(timedelta(days=1))
    assert (desk.read(action).result, action.attempts.get().reply) == (None, "")
