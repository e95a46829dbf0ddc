import pytest

from tests.harness import reply
from tests.sagas.travel import answered, bookable, booked, on, paths, started, steps, until


@pytest.mark.parametrize(
    ("answer", "state", "then", "left"),
    [
        ("retry", "committed", ["email", "survey"], []),
        ("skip", "committed", ["survey"], []),
        ("unwind", "compensated", ["cancel_charge"], ["trace", "remains"]),
    ],
)
def test_a_failure_past_the_pivot_is_for_a_person_to_decide(scene, answer, state, then, left):
    plan = steps(bookable(scene, "charge"), scene.tool("ship"), bookable(scene, "email"), scene.tool("survey"))
    scene.destination.script(reply(429), reply(400), path="/email")
    run = until(scene, started(scene, plan), "stuck")
    assert run["task"]["answers"] == ["retry", "skip", "unwind"]
    assert paths(scene) == ["charge", "ship"]

    answered(scene, run, answer)

    assert [entry["kind"] for entry in until(scene, run, state)["residue"]] == left
    assert paths(scene)[2:] == then


@pytest.mark.parametrize(
    ("answer", "state", "then"),
    [("keep", "committed", []), ("unwind", "compensated", ["cancel_email", "cancel_charge"])],
)
def test_an_abort_past_the_pivot_compensates_nothing_until_a_person_says_so(scene, answer, state, then):
    run = booked(scene, bookable(scene, "charge"), scene.tool("ship"), bookable(scene, "email"))
    assert until(scene, on(scene.agent, run, "abort"), "stuck")["task"]["kind"] == "pivot"
    assert len(paths(scene)) == 3

    answered(scene, run, answer)

    until(scene, run, state)
    assert paths(scene)[3:] == then


@pytest.mark.parametrize("limit", [{"after": "1ms"}, {"when": "result.ok"}, {"when": "result.missing"}], ids=str)
def test_a_step_past_its_own_limit_is_a_pivot(scene, limit):
    run = booked(scene, bookable(scene, "charge", point_of_no_return=limit | {"description": "Refunds close."}))

    stuck = until(scene, on(scene.agent, run, "abort"), "stuck")

    assert "Refunds close." in stuck["task"]["why"]
    assert paths(scene) == ["charge"]


@pytest.mark.parametrize(
    ("found", "state"),
    [(reply(200, {"shipped": False}), "compensated"), (reply(200, {"shipped": True}), "stuck"), (reply(404), "stuck")],
)
def test_a_condition_is_checked_with_the_probe_just_before_compensating(scene, found, state):
    probe = {"tool": scene.tool("status", undo="read_only"), "arguments": '{"id": result.id}'}
    order = bookable(scene, "order", point_of_no_return={"when": "probe.shipped"}, reconcile={"probe": probe})
    run = booked(scene, order)
    scene.destination.always(found, path="/status")

    until(scene, on(scene.agent, run, "abort"), state)

    assert scene.destination.ledger[1].params == {"id": "effect-1"}
    assert paths(scene) == ["order", *(["cancel_order"] if state == "compensated" else [])]
