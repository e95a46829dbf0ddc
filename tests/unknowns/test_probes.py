import pytest

from tests.harness import Gate, drop, eventually, late, reply
from tests.unknowns.tools import QUICK, open_task, probed, probes_of, tasks_of


def test_a_probe_finds_the_effect_and_stands_in_for_the_lost_reply(scene):
    scene.destination.script(drop(applied=True))

    action = scene.agent.until(scene.approved(probed(scene), {"cents": 500}), "succeeded")

    assert (action["result"]["id"], action["result"]["cents"]) == ("effect-1", 500)
    assert len(scene.destination.writes) == 1
    assert [probe["finding"] for probe in probes_of(scene, action)] == ["applied"]
    assert tasks_of(scene, action) == []


def test_what_can_no_longer_land_is_sent_again_until_the_attempts_run_out(scene):
    tool = probed(scene, retry=QUICK | {"max_attempts": 2})
    scene.destination.script(drop(applied=False), reply(), reply(500), reply(500))

    scene.agent.until(scene.approved(tool, {"n": 1}), "succeeded")
    failed = scene.agent.until(scene.approved(tool, {"n": 2}), "failed")

    assert failed["effect"] == "none"
    assert [effect.json["n"] for effect in scene.destination.effects] == [1]
    assert len(scene.destination.writes) == 4
    assert tasks_of(scene, failed) == []


def test_a_request_that_lands_after_the_time_out_is_not_sent_twice(scene):
    scene.destination.script(late(gate := Gate()))
    action = scene.approved(probed(scene, timeout="1s", reconcile={"settles_within": "5m"}))
    eventually(lambda: len(probes_of(scene, action)) > 4)

    gate.release()

    scene.agent.until(action, "succeeded")
    findings = [probe["finding"] for probe in probes_of(scene, action)]
    assert (findings[0], findings[-1]) == ("absent", "applied")
    assert len(scene.destination.writes) == len(scene.destination.effects) == 1
    assert tasks_of(scene, action) == []


@pytest.mark.only("embedded")
@pytest.mark.parametrize(
    ("answers", "applied", "why"),
    [
        ({"settles_within": None}, False, "doesn't say how long"),
        ({"manual_when": "args.cents > 100"}, True, ""),
        ({"manual_when": "args.missing > 100"}, True, ""),
        ({"absent_when": "true"}, True, "Both"),
        ({"applied_when": "probe.missing"}, True, "Neither"),
    ],
)
def test_a_probe_that_proves_nothing_leaves_it_to_a_person(scene, answers, applied, why):
    scene.destination.script(drop(applied=applied))

    action = scene.approved(probed(scene, reconcile=answers), {"cents": 500})

    assert why in open_task(scene, action)["why"]
    eventually(lambda: probes_of(scene, action))
    assert scene.agent.get(action)["state"] == "unknown"
    assert len(scene.destination.writes) == 1


@pytest.mark.only("embedded")
@pytest.mark.parametrize(
    ("status", "absent_when", "ends"),
    [(404, "status == 404", "failed"), (401, "!has(probe.id)", "unknown"), (500, "is_error", "unknown")],
)
def test_an_error_proves_absence_only_where_it_is_a_refusal_that_the_rule_looks_for(scene, status, absent_when, ends):
    scene.service(limits={"pause_after_failures": 1000})
    scene.destination.script(drop(applied=False))
    scene.destination.always(reply(status), path="/effects")

    tool = probed(scene, reconcile={"absent_when": absent_when}, retry=QUICK | {"max_attempts": 1})
    action = scene.approved(tool)

    if ends == "unknown":
        open_task(scene, action)
    assert scene.agent.until(action, ends)["state"] == ends


def test_a_later_probe_closes_the_task_that_earlier_ones_opened(scene):
    scene.destination.lookup_lag = 600
    scene.destination.script(drop(applied=True))
    slow = {"first_delay": "50ms", "max_delay": "1s"}
    action = scene.approved(probed(scene, reconcile={"settles_within": None}, retry=slow))
    open_task(scene, action)

    scene.destination.lookup_lag = 0

    scene.agent.until(action, "succeeded")
    [task] = tasks_of(scene, action)
    assert (task["answer"], task["closed_by"]) == ("applied", "Lastcall")


def test_a_probe_without_the_key_cannot_tell_an_action_from_its_twin(scene):
    tool = probed(scene, match="c.invoice == args.invoice")
    scene.outcome(tool, {"invoice": 7})
    scene.destination.script(drop(applied=False))

    second = scene.approved(tool, {"invoice": 7})

    assert "twin" in open_task(scene, second)["why"]
    assert scene.agent.get(second)["state"] == "unknown"


def test_no_probe_is_trusted_once_the_service_has_moved(scene, destination):
    tool = probed(scene)
    scene.destination.script(drop(applied=True, after=(gate := Gate())))
    action = scene.approved(tool)
    gate.wait_until_reached()

    scene.service(url=destination.url)
    gate.release()

    assert "address or tenant has changed" in open_task(scene, action)["why"]
    assert destination.ledger == []


def test_what_was_accepted_is_polled_and_never_resent(scene):
    scene.destination.lookup_lag = 600
    scene.destination.script(reply(202))
    action = scene.approved(probed(scene, outcomes={"pending_when": "status == 202"}))
    eventually(lambda: len(probes_of(scene, action)) > 4)
    waiting = scene.agent.get(action)

    scene.destination.lookup_lag = 0

    assert (waiting["state"], waiting["effect"], waiting["result"]) == ("running", "unknown", None)
    assert scene.agent.wait(action)["state"] == "succeeded"
    assert len(scene.destination.writes) == 1


@pytest.mark.parametrize("has_probe", [True, False])
def test_what_was_accepted_and_never_finishes_goes_to_a_person(scene, has_probe):
    scene.destination.script(reply(202, applied=False))
    outcomes = {"pending_when": "status == 202", "pending_for": "300ms"}

    action = scene.outcome(probed(scene, outcomes=outcomes) if has_probe else scene.tool(outcomes=outcomes))

    assert action["state"] == "unknown"
    assert "accepted" in open_task(scene, action)["why"]
    assert len(scene.destination.writes) == 1
