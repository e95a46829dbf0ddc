from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import drop, reply, steadily
from tests.unknowns.tools import open_task, tasks_of


def unknown(scene, *, applied=False, **fields):
    scene.destination.script(drop(applied=applied))
    action = scene.outcome(scene.tool(**fields), {"cents": 500})
    assert action["state"] == "unknown"
    return action


@pytest.mark.parametrize(
    ("finding", "state", "effect"),
    [("applied", "succeeded", "applied"), ("not_applied", "failed", "none"), ("partial", "partial", "partial")],
)
def test_a_person_settles_an_unknown_outcome(scene, finding, state, effect):
    action = unknown(scene)

    scene.reviewer.resolve(action, finding, "I looked.")

    settled = scene.agent.get(action)
    assert (settled["state"], settled["effect"]) == (state, effect)
    [task] = tasks_of(scene, action)
    assert (task["answer"], task["note"], task["closed_by"]) == (finding, "I looked.", scene.reviewer.name)
    assert len(scene.destination.writes) == 1


def test_a_task_belongs_to_whoever_approved_and_has_a_deadline(scene):
    task = open_task(scene, unknown(scene))

    assert scene.stack.rows("User", pk=task["owner_id"])[0]["username"] == scene.reviewer.name
    assert task["deadline"] > task["opened_at"]


def test_what_did_not_happen_can_be_sent_again_without_a_second_approval(scene):
    action = unknown(scene)

    scene.reviewer.resolve(action, "not_applied", send_again=True)

    assert scene.agent.wait(action)["state"] == "succeeded"
    assert (len(scene.destination.writes), len(scene.destination.effects)) == (2, 1)


def test_a_retried_request_to_send_again_does_not_rule_out_the_resend(scene):
    action = unknown(scene)
    first = open_task(scene, action)["id"]
    scene.destination.script(drop(applied=True))
    scene.reviewer.resolve(action, "not_applied", send_again=True)
    second = open_task(scene, action)["id"]

    assert scene.reviewer.resolve(action, "not_applied", send_again=True, expect=409)["task"] == second
    scene.reviewer.resolve(action, "not_applied", send_again=True, task=first, expect=409)

    assert (scene.agent.get(action)["state"], len(scene.destination.effects)) == ("unknown", 1)
    assert scene.reviewer.resolve(action, "not_applied", task=second)["state"] == "failed"


def test_an_answer_needs_a_note_a_reviewer_and_a_result_that_fits_the_schema(scene):
    action = unknown(scene, applied=True, output_schema={"type": "object", "required": ["id"]})

    assert scene.reviewer.resolve(action, "applied", " ", expect=422)["field"] == "note"
    assert scene.reviewer.resolve(action, "applied", result={}, expect=422)["field"] == "result.id"
    assert scene.reviewer.resolve(action, "applied", send_again=True, expect=422)["field"] == "send_again"
    scene.stack.person(roles=["maintainer"]).resolve(action, "applied", expect=403)
    body = {"finding": "applied", "note": "Trust me."}
    scene.agent.call("POST", f"/actions/{action['id']}/resolution", json=body, expect=403)
    assert scene.agent.get(action)["state"] == "unknown"

    scene.reviewer.resolve(action, "applied", result={"id": "ch_1"})
    assert scene.agent.get(action)["result"] == {"id": "ch_1"}


def test_two_people_cannot_settle_one_task_differently(scene):
    action, people = unknown(scene), {"applied": scene.reviewer, "not_applied": scene.stack.person()}

    def answer(finding):
        body = {"finding": finding, "note": "I looked."}
        return people[finding].request("POST", f"/actions/{action['id']}/resolution", json=body).status_code

    with ThreadPoolExecutor() as pool:
        statuses = dict(zip(pool.map(answer, people), people, strict=True))

    assert sorted(statuses) == [200, 409]
    assert [task["answer"] for task in tasks_of(scene, action)] == [statuses[200]]


@pytest.mark.parametrize(
    "contract",
    [{"postconditions": [{"rule": "result.cents == args.cents"}]}, {"output_schema": {"required": ["id"]}}],
)
def test_a_broken_result_is_withheld_and_halts_its_run_until_a_person_has_looked(scene, contract):
    tool = scene.tool(**contract)
    scene.destination.script(reply(200, {"cents": 9731337}))
    first, second = (scene.approved(tool, {"cents": cents}, run="r") for cents in (500, 600))

    broken = scene.agent.wait(first)

    assert (broken["state"], broken["effect"], broken["result"]) == ("succeeded", "applied", None)
    assert broken["error"]["code"] == "broken_result"
    assert "9731337" not in str([broken["error"], broken["message"]])
    assert scene.reviewer.get(first)["result"] == {"cents": 9731337}
    assert open_task(scene, first)["kind"] == "broken"
    steadily(lambda: len(scene.destination.writes) == 1, seconds=0.3)

    scene.reviewer.resolve(first, "applied")
    assert scene.agent.wait(second)["state"] == "succeeded"
