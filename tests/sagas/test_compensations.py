"""Whose yes a compensation has, and the kinds that need more than sending."""

import pytest

from tests.harness import reply
from tests.sagas.travel import answered, bookable, booked, compensation_in, on, paths, until
from tests.unknowns.tools import open_task


@pytest.mark.parametrize(
    "fields", [{"undo": "reversible"}, {"cancel": {"approval": {"rules": [{"when": "true"}]}}}], ids=str
)
def test_a_compensation_is_asked_about_if_nobody_approved_the_action_or_its_own_rules_say_so(scene, fields):
    run = on(scene.agent, booked(scene, bookable(scene, "seat", **fields)), "abort")

    asked = compensation_in(scene, run, "reviewer")

    assert (asked["expires_at"], paths(scene)) == (None, ["seat"])
    scene.agent.cancel(asked, expect=403)
    scene.reviewer.approve(asked)
    until(scene, run, "compensated")


def test_a_person_edits_a_correction_before_it_goes(scene):
    run = on(scene.agent, booked(scene, bookable(scene, "email", compensation={"review": True})), "abort")

    scene.reviewer.approve(compensation_in(scene, run, "reviewer"), arguments={"text": "Sorry!"})

    until(scene, run, "compensated")
    assert scene.destination.effects[1].json == {"text": "Sorry!"}


def test_a_rejected_compensation_makes_the_saga_stuck(scene):
    run = on(scene.agent, booked(scene, bookable(scene, "email", compensation={"review": True})), "abort")

    scene.reviewer.reject(compensation_in(scene, run, "reviewer"))

    assert "rejected" in until(scene, run, "stuck")["task"]["why"]


def test_the_compensation_that_was_shown_runs_whatever_the_catalog_or_the_allow_list_say_now(scene):
    run = booked(scene, bookable(scene, "flight"))
    scene.tool("cancel_flight", request={"method": "POST", "path": "/elsewhere"})
    scene.stack.command("agent", "allow", scene.agent.name, "--tools", "nothing")

    until(scene, on(scene.agent, run, "abort"), "compensated")

    assert paths(scene) == ["flight", "cancel_flight"]


def test_a_compensation_goes_to_a_person_after_a_change_of_destination(scene, destination):
    run = booked(scene, bookable(scene, "flight"))
    scene.service(url=destination.url)

    compensation_in(scene, on(scene.agent, run, "abort"), "reviewer")

    assert destination.ledger == []


@pytest.fixture
def ticket(scene):
    ticket = {"owner": "ann", "views": 0}

    def assign(request):
        ticket["owner"] = request.json["owner"]
        return reply()

    scene.destination.always(reply(200, lambda request: ticket), path="/get")
    scene.destination.always(assign, path="/assign")
    restore = {"tool": scene.named("assign"), "arguments": '{"id": args.id, "owner": before.owner}'}
    before = {"tool": scene.tool("get", undo="read_only")}
    scene.tool("assign", undo="reversible", repeat="safe", before=before, compensation=restore)
    return ticket


def assigned(scene):
    run = booked(scene)
    assert (
        scene.agent.propose(scene.named("assign"), {"id": 1, "owner": "bo"}, run=run["id"], wait=30)["effect"]
        == "applied"
    )
    return run


def test_the_old_value_is_restored_without_asking_anyone(scene, ticket):
    run = assigned(scene)
    ticket["views"] += 1

    assert until(scene, on(scene.agent, run, "abort"), "compensated")["residue"] == []
    assert ticket["owner"] == "ann"


@pytest.mark.parametrize(("answer", "owner"), [("retry", "ann"), ("accept", "cy")])
def test_a_value_that_someone_has_changed_since_is_for_a_person_to_decide(scene, ticket, answer, owner):
    run = assigned(scene)
    ticket["owner"] = "cy"

    assert "changed by someone else" in until(scene, on(scene.agent, run, "abort"), "stuck")["task"]["why"]

    assert ticket["owner"] == "cy"
    answered(scene, run, answer)
    until(scene, run, "compensated")
    assert ticket["owner"] == owner


def by_the_agent(scene, timeout):
    undo = scene.tool("rm", service=scene.service("laptop", kind="agent"), timeout=timeout)
    tool = scene.tool("write", undo="compensable", compensation={"tool": undo, "arguments": '{"file": result.id}'})
    return on(scene.agent, booked(scene, tool), "abort")


def test_a_compensation_that_the_agent_runs_is_offered_to_it(scene):
    run = by_the_agent(scene, "5m")

    offered = scene.agent.call("GET", f"/runs/{run['id']}", headers={"Prefer": "wait=30"})["actions"][-1]

    assert scene.agent.claim(offered)["arguments"] == {"file": "effect-1"}
    scene.agent.report(offered, outcome="succeeded")
    until(scene, run, "compensated")


def test_a_compensation_that_the_agent_leaves_goes_to_a_person(scene):
    run = by_the_agent(scene, "100ms")

    left = compensation_in(scene, run, "person")

    task = open_task(scene, left)
    assert (task["kind"], task["why"]) == ("manual", "The agent didn't take up this compensation.")
    scene.agent.claim(left, expect=409)
    scene.reviewer.resolve(left, "applied")
    until(scene, run, "compensated")
