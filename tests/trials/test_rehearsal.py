"""A rehearsal holds the five answers against what the sandbox really does."""

import pytest

from tests.editor.studio import Person
from tests.harness import reply
from tests.trials.lab import KEYED, charge, results, tool

LOOKUP = tool("lookup", undo="read_only", request={"method": "GET", "path": "/effects"})
PROBED = {
    "probe": {"tool": "lookup", "arguments": '{"key": action.key}'},
    "applied_when": "size(probe.items) > 0",
    "absent_when": "size(probe.items) == 0",
    "settles_within": "0s",
}
UNDONE = {"undo": "compensable", "compensation": {"tool": "refund", "arguments": '{"charge": result.id}'}}


def rehearse(lab, **fields):
    return lab.test(charge(**KEYED | fields), LOOKUP, tool("refund"), calls=1)


def test_true_answers_pass_and_the_map_shows_it_until_the_tool_changes(lab):
    lab.sandbox.honour_keys()

    trial = rehearse(lab, reconcile=PROBED, **UNDONE)

    assert (results(trial, "Rehearsal"), trial.rehearsal) == (["passed"] * 4, "passed")
    first, second, control, refund, _ = lab.sandbox.writes
    assert (first.key, first.body) == (second.key, second.body)
    assert control.key != first.key
    assert refund.json == {"charge": first.effect_id}
    assert lab.apply()[0]
    ann = Person("ann")
    assert "charge Passed its rehearsal" in ann.open("boundary/").text
    lab.publish(tool("refund", timeout="9s"))
    assert "charge Not rehearsed" in ann.open("boundary/").text


@pytest.mark.parametrize("fields", [{}, {"repeat": "safe", "key": None}], ids=["with_key", "safe"])
def test_a_destination_that_ignores_keys_fails_and_blocks_publishing(lab, fields):
    trial = rehearse(lab, **fields)

    assert (trial.state, trial.rehearsal) == ("failed", "failed")
    assert "made a second effect" in trial.why
    assert not lab.apply()[0]


def test_replies_that_are_all_alike_prove_nothing_but_a_probe_can(lab):
    lab.sandbox.always(reply(body={"ok": True}), method="POST")

    assert results(rehearse(lab), "Rehearsal") == ["unchecked"]
    assert "the probe showed a second effect" in rehearse(lab, reconcile=PROBED).why


def test_replies_that_always_differ_pass_once_the_effect_is_named(lab):
    lab.sandbox.honour_keys()
    lab.sandbox.always(reply(body=lambda sent: {"ok": True, "made": sent.effect_id, "at": sent.received_at}))

    assert "effect_id" in lab.test(charge(**KEYED)).why
    assert lab.test(charge(**KEYED), effect_id="result.made").rehearsal == "passed"


@pytest.mark.parametrize(
    ("arguments", "applied_when", "says"),
    [
        ('{"reference": action.key}', "size(probe.items) > 0", "couldn't see it"),
        ('{"id": result.id}', "size(probe.items) > 0", "when the reply is lost"),
        ("{}", "size(probe.items) >= 0", "Before anything was sent"),
        ("{}", 'size(probe.items) > 0 && action.key != ""', "another call's effect"),
    ],
)
def test_a_probe_that_cannot_be_trusted_fails(lab, arguments, applied_when, says):
    lab.sandbox.honour_keys()
    rules = {"probe": {"tool": "lookup", "arguments": arguments}, "applied_when": applied_when, "settles_within": "0s"}

    trial = rehearse(lab, reconcile=rules)

    assert (trial.rehearsal, says in trial.why) == ("failed", True)


def test_a_probe_is_given_the_time_that_the_catalog_says(lab):
    lab.sandbox.honour_keys()
    lab.sandbox.script(*[reply(body={"items": []})] * 2, path="/effects")
    assert rehearse(lab, reconcile=PROBED | {"settles_within": "1m"}).rehearsal == "passed"


def test_a_compensation_that_fails_is_caught(lab):
    lab.sandbox.honour_keys()
    lab.sandbox.always(reply(404), path="/refund")
    assert "refund didn't work. The destination answered 404" in rehearse(lab, **UNDONE).why


def test_a_compensation_with_no_sandbox_is_not_checked_and_not_sent(lab):
    lab.sandbox.honour_keys()
    shop, lab.service = lab.service, {"name": "bank", "url": f"{lab.live.url}/bank"}
    lab.publish(tool("refund", service="bank"))
    lab.service = shop

    trial = lab.test(charge(**KEYED | UNDONE))

    assert (trial.state, trial.rehearsal) == ("passed", "partial")
    assert "bank has no sandbox" in trial.checks[-1]["why"]
