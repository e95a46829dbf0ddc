from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Gate, drop, eventually, hang, reply, steadily
from tests.sagas.travel import answered, bookable, booked, get, on, paths, post, started, steps, until
from tests.unknowns.tools import QUICK, TEN_MINUTES_PASS, open_task, probed


def test_an_abort_compensates_newest_first_once_each_and_one_at_a_time(scene):
    run = booked(scene, bookable(scene, "flight"), bookable(scene, "hotel"))
    scene.destination.script(reply(after=(gate := Gate())), path="/cancel_hotel")

    on(scene.agent, run, "abort")
    on(scene.agent, run, "abort")

    gate.wait_until_reached()
    steadily(lambda: len(scene.destination.writes) == 3, seconds=0.3)
    gate.release()
    run = until(scene, run, "compensated")
    assert paths(scene) == ["flight", "hotel", "cancel_hotel", "cancel_flight"]
    assert [effect.json for effect in scene.destination.effects[2:]] == [
        {"booking": "effect-2"},
        {"booking": "effect-1"},
    ]
    assert [action["effect"] for action in run["actions"][:2]] == ["compensated"] * 2
    assert [left["kind"] for left in run["residue"]] == ["trace"] * 2
    assert "rolled back" not in str(run)
    on(scene.agent, run, "commit", expect=409)


def test_an_abort_that_races_adds_and_workers_compensates_exactly_what_got_through(scene):
    undo = {"tool": scene.tool("release", undo="reversible", compensation={"tool": scene.named("release")})}
    seat = scene.tool("seat", undo="reversible", compensation=undo | {"arguments": "args"})
    run = post(scene)

    def add_or_abort(number):
        if number == 12:
            eventually(lambda: scene.destination.effects)
            return on(scene.agent, run, "abort")
        body = {"tool": seat, "arguments": {"n": number}, "run": run["id"]}
        return scene.agent.request("POST", "/actions", json=body, headers={"Idempotency-Key": f"{seat}-{number}"})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_or_abort, range(25)))

    assert all(
        action["effect"] in ("none", "compensated")
        for action in until(scene, run, "compensated")["actions"]
        if action["tool"] == seat
    )
    numbers, half = [effect.json["n"] for effect in scene.destination.effects], len(paths(scene)) // 2
    assert paths(scene) == ["seat"] * half + ["release"] * half
    assert numbers == numbers[::-1]


def test_a_step_that_fails_is_not_compensated_and_later_ones_never_run(scene):
    plan = steps(
        bookable(scene, "seat", undo="reversible", risk="high"), bookable(scene, "hotel"), bookable(scene, "car")
    )
    scene.destination.script(reply(402), path="/hotel")

    run = until(scene, started(scene, plan), "compensated")

    assert paths(scene) == ["seat", "cancel_seat"]
    assert [action["state"] for action in run["actions"][:3]] == ["succeeded", "failed", "cancelled"]
    assert run["residue"] == []


def test_a_step_that_expires_unwinds_the_saga(scene):
    run = booked(scene, bookable(scene, "flight"))

    scene.agent.propose(bookable(scene, "hotel"), run=run["id"], expires_in=0.1)

    until(scene, run, "compensated")
    assert paths(scene) == ["flight", "cancel_flight"]


@pytest.mark.parametrize("applied", [True, False])
def test_a_lost_reply_is_reconciled_first_and_compensated_only_if_it_happened(scene, applied):
    undo = {"tool": scene.tool("cancel_charge"), "arguments": '{"booking": result.id}'}
    hotel, run = probed(scene, undo="compensable", compensation=undo), booked(scene, bookable(scene, "flight"))
    scene.destination.script(drop(applied=applied, after=(gate := Gate())), path="/charge")
    scene.approved(hotel, run=run["id"])
    gate.wait_until_reached()

    on(scene.agent, run, "abort")
    steadily(lambda: len(scene.destination.writes) == 2, seconds=0.2)
    gate.release()

    until(scene, run, "compensated")
    assert paths(scene) == ["flight", *(["charge", "cancel_charge"] if applied else []), "cancel_flight"]


def test_an_unknown_step_holds_the_unwinding_until_a_person_has_settled_it(scene):
    run = booked(scene, bookable(scene, "flight"))
    scene.destination.script(drop(applied=True), path="/hotel")
    hotel = scene.outcome(bookable(scene, "hotel"), run=run["id"])

    aborted = on(scene.agent, run, "abort")

    assert [left["kind"] for left in aborted["residue"]] == ["remains", "unknown"]
    scene.reviewer.resolve(hotel, "applied", result={"id": "found"})
    until(scene, run, "compensated")
    assert paths(scene)[2:] == ["cancel_hotel", "cancel_flight"]
    assert scene.destination.effects[2].json == {"booking": "found"}


@pytest.mark.parametrize(
    ("answer", "compensated", "left"),
    [
        ("retry", ["cancel_hotel", "cancel_flight"], ["trace", "trace"]),
        ("by_hand", ["cancel_flight"], ["trace", "trace"]),
        ("accept", ["cancel_flight"], ["trace", "remains"]),
    ],
)
def test_a_failed_compensation_holds_the_earlier_ones_until_a_person_answers(scene, answer, compensated, left):
    run = booked(scene, bookable(scene, "flight"), bookable(scene, "hotel"))
    scene.destination.script(reply(409), path="/cancel_hotel")
    stuck = until(scene, on(scene.agent, run, "abort"), "stuck")
    assert stuck["task"]["answers"] == ["retry", "by_hand", "accept", "keep"]
    assert paths(scene) == ["flight", "hotel"]
    on(scene.agent, run, "resolution", answer=answer, note="Me!", expect=403)

    answered(scene, run, answer)

    assert [entry["kind"] for entry in until(scene, run, "compensated")["residue"]] == left
    assert paths(scene)[2:] == compensated
    on(scene.reviewer, run, "resolution", answer="keep", note="Too late.", expect=409)


def test_a_compensation_of_unknown_outcome_is_not_repeated_and_makes_the_saga_stuck(scene):
    run = booked(scene, bookable(scene, "flight"), bookable(scene, "hotel"))
    scene.destination.script(drop(applied=True), path="/cancel_hotel")

    lost = until(scene, on(scene.agent, run, "abort"), "stuck")["actions"][-1]

    assert open_task(scene, lost)["kind"] == "unknown"
    scene.reviewer.resolve(lost, "applied")
    until(scene, run, "compensated")
    assert paths(scene)[2:] == ["cancel_hotel", "cancel_flight"]


def test_a_retried_answer_about_one_compensation_is_not_taken_for_the_next(scene):
    run = booked(scene, bookable(scene, "flight"), bookable(scene, "hotel"))
    scene.destination.always(reply(409))
    answered(scene, on(scene.agent, run, "abort"), "by_hand")
    task = until(scene, run, "stuck")["task"]["id"]

    assert on(scene.reviewer, run, "resolution", answer="by_hand", note="I looked.", expect=409)["task"] == task

    assert get(scene, run)["task"]["id"] == task
    on(scene.reviewer, run, "resolution", answer="by_hand", note="This one too.", task=task)
    assert until(scene, run, "compensated")["task"] is None


def test_a_partial_effect_is_never_compensated_automatically(scene):
    run = post(scene)
    scene.destination.script(drop(applied=True))
    scene.reviewer.resolve(scene.outcome(bookable(scene, "hotel"), run=run["id"]), "partial")

    assert until(scene, run, "stuck")["task"]["answers"] == ["by_hand", "accept", "keep"]
    answered(scene, run, "accept")
    assert [left["kind"] for left in until(scene, run, "compensated")["residue"]] == ["partial"]
    assert paths(scene) == ["hotel"]


def test_a_broken_result_halts_the_saga_and_is_still_there_for_its_compensation(scene):
    hotel = bookable(scene, "hotel", postconditions=[{"rule": "false"}])
    run = started(scene, steps(hotel, bookable(scene, "car")))
    open_task(scene, run["actions"][0])
    steadily(lambda: get(scene, run)["state"] == "running" and paths(scene) == ["hotel"], seconds=0.2)

    until(scene, on(scene.agent, run, "abort"), "compensated")

    assert scene.destination.effects[1].json == {"booking": "effect-1"}


@pytest.mark.only("production")
def test_an_unwinding_survives_a_kill_in_the_middle_of_a_compensation(breakable_scene):
    scene = breakable_scene
    scene.destination.honour_keys()
    key = {"header": "Idempotency-Key", "kept_for": "1h"}
    cancel = {"repeat": "with_key", "key": key, "timeout": "5m", "retry": QUICK}
    run = booked(scene, bookable(scene, "flight", cancel=cancel), bookable(scene, "hotel", cancel=cancel))
    scene.destination.script(hang(applied=True), path="/cancel_hotel")
    on(scene.agent, run, "abort")
    eventually(lambda: len(paths(scene)) >= 3)

    scene.stack.kill()
    scene.stack.redis.flush()
    scene.stack.evaluate(TEN_MINUTES_PASS, tool=scene.named("cancel_hotel"))
    scene.stack.start()

    until(scene, run, "compensated")
    assert paths(scene) == ["flight", "hotel", "cancel_hotel", "cancel_flight"]
