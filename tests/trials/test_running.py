"""Test runs through `lastcall catalog test`, and the gate that they open."""

import math
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from approvals.artifacts import uploads
from catalog.models import Trial, Version
from catalog.spec.cases import SuiteSpec
from core.accounts import agents
from core.accounts.models import OPERATOR
from reconciliation.trials import checks
from tests.harness import drop, reply
from tests.trials.lab import NEGATIVE, WORKS, charge, missing, results, tool


def test_97_percent_passes_a_90_percent_target_and_the_same_file_then_applies(lab):
    lab.sandbox.always(missing(3))
    lab.write(charge(), cases=[WORKS, NEGATIVE], target="90%")
    assert "hasn't been tested" in lab.apply()[1]

    has_passed, said = lab.command("test", lab.file)

    assert has_passed
    assert "194 of 200 calls met them: 97% (95% confidence interval 93.6% to 98.6%)" in said
    assert not Version.objects.exists()
    assert len(lab.sandbox.writes) == 200
    assert {sent.headers["Authorization"] for sent in lab.sandbox.ledger} == {"Bearer sandbox-credential"}
    assert not any("X-Live-Only" in sent.headers for sent in lab.sandbox.ledger)
    assert lab.apply()[0]


def test_80_percent_fails_and_publishing_is_blocked(lab):
    lab.sandbox.always(missing(20))

    assert lab.test(charge(), target="90%", calls=200).state == "failed"

    is_applied, said = lab.apply()
    assert not is_applied
    assert "160 of 200" in said
    assert not Version.objects.exists()


def test_the_default_number_of_calls_tells_97_from_80_dependably():
    calls = SuiteSpec(tool="any").calls

    def chance_of_passing(rate):
        passing = (met for met in range(calls + 1) if checks.reaches(met, calls, Decimal("0.9")))
        return sum(math.comb(calls, met) * rate**met * (1 - rate) ** (calls - met) for met in passing)

    assert chance_of_passing(0.97) > 1 - 1e-6
    assert chance_of_passing(0.80) < 1.1e-4


def test_one_broken_invariant_fails_at_any_rate(lab):
    lab.sandbox.always(reply(body={"ok": True, "cents": 500}))
    lab.sandbox.script(*[reply(body={"ok": True, "cents": 500})] * 30, reply(body={"ok": True, "cents": 501}))

    trial = lab.test(charge(invariants=[{"rule": "result.cents <= args.cents"}]), target="1%", calls=200)

    assert trial.state == "failed"
    assert "result.cents <= args.cents" in trial.why
    assert not lab.apply()[0]


@pytest.mark.parametrize(("status", "state"), [(200, "failed"), (422, "passed"), (401, "failed"), (500, "failed")])
def test_an_input_outside_the_contract_that_no_rule_refuses_must_be_refused_by_the_tool(lab, status, state):
    lab.sandbox.script(reply(422), reply(status))
    assert lab.test(tool(), cases=[NEGATIVE]).state == state


def test_an_input_inside_the_contract_that_is_refused_fails_and_is_not_sent(lab):
    assert lab.test(charge(preconditions=[{"rule": "args.cents > 1000"}])).state == "failed"
    assert lab.sandbox.ledger == []


def test_a_lost_reply_is_a_miss_and_is_not_sent_again_but_a_429_is(lab):
    lab.sandbox.script(drop(applied=True), reply(429))

    trial = lab.test(charge(), calls=2)

    assert "1 of 2 calls" in trial.why
    assert (len(lab.sandbox.writes), len(lab.sandbox.effects)) == (3, 2)


def test_before_is_read_from_the_sandbox_and_a_case_can_vary(lab):
    lab.sandbox.always(reply(body={"most": 600}), method="GET")
    read = tool("limit", undo="read_only", request={"method": "GET", "path": "/limit"})
    bounded = charge(before={"tool": "limit"}, preconditions=[{"rule": "args.cents <= before.most"}])
    cases = [WORKS | {"vary": '{"memo": action.key}'}, NEGATIVE | {"arguments": {"cents": 601}}]

    assert lab.test(bounded, read, cases=cases).state == "passed"
    assert len({sent.json["memo"] for sent in lab.sandbox.writes}) == 2
    lab.sandbox.always(reply(401), method="GET")
    assert "limit couldn't be read" in lab.test(bounded, read, cases=cases[1:]).why


def test_a_case_sends_the_file_that_it_names(lab):
    file = uploads.upload(agents.add("helper", tools=["*"], by=OPERATOR), b"Dear all", "text/plain")
    attaching = tool(artifacts={"letter": {"types": ["txt"], "sent_as": "text"}})

    lab.test(attaching, cases=[WORKS | {"arguments": {"letter": file.reference}}], calls=1)

    assert [sent.json for sent in lab.sandbox.writes] == [{"letter": "Dear all"}]


def test_a_pass_is_only_for_that_very_tool_and_those_very_cases_and_a_later_failure_ends_it(lab):
    lab.test(charge())
    lab.write(charge(timeout="9s"), calls=2)
    assert not lab.apply()[0]
    lab.write(charge(), cases=[WORKS, NEGATIVE], calls=2)
    assert not lab.apply()[0]

    lab.sandbox.always(reply(500))
    lab.test(charge())
    assert "Its tests failed" in lab.apply()[1]


def test_cases_make_no_version_survive_an_export_and_gate_a_file_that_leaves_them_out(lab):
    lab.publish(charge())
    lab.write(cases=[WORKS, NEGATIVE], target=0.925)
    assert lab.apply() == (True, "tests charge: 2 cases\n")
    assert Version.objects.count() == 1

    lab.file.write_text(exported := lab.command("export")[1])
    assert "target: 92.5%" in exported
    assert lab.apply() == (True, "Nothing to change.\n")
    lab.write(charge(timeout="9s"), cases=None)
    assert "must pass them first" in lab.apply()[1]


@pytest.mark.parametrize("trouble", ["has no sandbox", "couldn't be called"])
def test_a_run_that_cannot_reach_a_sandbox_has_no_verdict(lab, trouble):
    lab.sandbox.go_down()
    if trouble == "has no sandbox":
        del lab.service["sandbox"]

    trial = lab.test(charge())

    assert (trial.state, trouble in trial.why) == ("stopped", True)
    assert not lab.apply()[0]


def test_a_tool_that_never_works_is_given_up_on(lab):
    lab.sandbox.always(reply(500))
    assert results(lab.test(charge(), calls=200), "Contract") == ["failed"]
    assert len(lab.sandbox.writes) == 20


def test_junit_holds_each_check_whatever_the_destination_says(lab, tmp_path):
    lab.sandbox.script(reply(500, "<b>\x1b[2J\x01"))
    lab.write(charge(), cases=[WORKS, NEGATIVE], calls=2)
    assert "can't be written" in lab.command("test", lab.file, "--junit", tmp_path)[1]
    assert not Trial.objects.exists()

    has_passed, said = lab.command("test", lab.file, "--junit", tmp_path / "out.xml")

    [suite] = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (has_passed, "\x1b" in said) == (False, False)
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("charge", "4", "2")
    assert "1 of 2 calls" in suite.find("testcase[@name='Postconditions']/failure").get("message")


@pytest.mark.parametrize(
    ("terms", "says"),
    [
        ({"target": 90}, "such as 90%"),
        ({"tool": "chrage"}, "no tool named chrage"),
        ({"cases": [WORKS, WORKS]}, "Two cases are named"),
        ({"cases": [WORKS | {"expect": {}}]}, "doesn't know the key expect"),
    ],
)
def test_tests_that_cannot_work_are_refused(lab, terms, says):
    assert says in lab.command("test", lab.write(charge(), **terms))[1]


def test_the_worked_example_prints_what_the_docs_show(lab, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/contracts.md").read_text(encoding="utf-8")
    example, printed = (page.split(f"```{language}\n")[1].split("```")[0] for language in ("yaml", "text"))
    example = example.replace("https://sandbox.pricing.example.com", lab.sandbox.url)
    lab.file.write_text(example.replace("https://pricing.example.com", lab.live.url))
    monkeypatch.setenv("LASTCALL_SECRET_PRICING_SANDBOX", "sandbox-credential")
    lab.sandbox.script(*(reply(body={"cents": 4200, "reason": "Cracked." * (n % 100 >= 3)}) for n in range(200)))

    assert not lab.apply()[0]
    assert lab.command("test", lab.file) == (True, printed)
    assert lab.apply()[0]
