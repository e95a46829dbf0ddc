"""Managing cases, and the gate, as a maintainer meets them."""

from datetime import timedelta

import pytest

from approvals.intake.proposals import Proposal, propose
from approvals.models import Violation
from catalog import credentials
from catalog.changes.plans import Plan
from catalog.contracts import suites, trials
from catalog.models import Policy, Service, Suite, Trial, Version
from core.accounts import agents
from core.accounts.models import OPERATOR
from lastcall.ops import retention
from reconciliation.trials import running
from tests.editor.studio import Person
from tests.trials.lab import NEGATIVE, WORKS, charge

CASE = {"name": "Ordinary", "contract": "inside", "arguments": '{"cents": 500}'}


@pytest.fixture
def ann(lab):
    lab.publish(charge(input_schema={"properties": {"cents": {}, "pin": {"secret": True}}}))
    ann = Person("ann")
    ann.open("tools/charge/tests/").send(calls="2")
    return ann


def work():
    return [running.run(trial, Plan(""), pulse=lambda _: None).state for trial in trials.claim(5)]


def test_a_draft_is_published_only_after_it_passes(lab, ann):
    ann.open("tools/charge/tests/new-case/").send(CASE)
    ann.edit({"timeout": "9s"}, "charge")
    assert "must pass them first" in ann.publish("tool=charge").text

    for _ in range(2):
        waiting = ann.open("publish/?tool=charge").send(do="test")
    assert "Waiting for a worker" in waiting.text
    assert work() == ["passed"]

    assert "The draft. Its tests passed." in ann.open("tools/charge/tests/panel/").text
    ann.publish("tool=charge")
    assert Version.objects.count() == 2


@pytest.mark.parametrize(
    ("path", "change", "said"),
    [
        ("cases/1/", {"do": "remove"}, "gone or changed: Ordinary"),
        ("cases/1/", {"arguments": '{"cents": 1}'}, "gone or changed: Ordinary"),
        ("", {"target": "1%"}, "lowered from 100% to 1%"),
        ("", {"calls": "1"}, "cut from 2 calls to 1"),
    ],
)
def test_with_two_maintainers_required_one_cannot_publish_through_easier_tests(ann, path, change, said):
    Policy.objects.create(needs_second_maintainer=True)
    ann.open("tools/charge/tests/new-case/").send(CASE)
    ann.edit({"timeout": "9s"}, "charge")
    ann.open(f"tools/charge/tests/{path}").send(change)
    ann.open("tools/charge/tests/").send(do="run")
    work()

    assert said in ann.open("publish/?tool=charge").text
    ann.publish("tool=charge")
    assert Version.objects.count() == 1
    Person("bob").publish("tool=charge")
    assert (Version.objects.count(), Suite.objects.get().eased) == (2, "")


def test_with_two_maintainers_required_a_file_cannot_drop_cases_or_move_the_sandbox(lab, ann):
    Policy.objects.create(needs_second_maintainer=True)
    tool = Version.objects.get().source
    for cases in ([WORKS], [WORKS | {"name": "Renamed"}, NEGATIVE]):
        assert lab.command("apply", lab.write(tool, cases=cases))[0]
    assert Suite.objects.get().eased == ""

    assert "gone or changed" in lab.command("apply", lab.write(tool | {"timeout": "9s"}, cases=[]))[1]
    lab.service["sandbox"]["url"] += "/lenient"
    assert "a new sandbox" in lab.command("apply", lab.write(tool, cases=None))[1]
    assert (Version.objects.count(), "lenient" in Service.objects.get().sandbox.destination) == (1, False)


def test_a_change_to_a_services_defaults_is_held_until_its_tools_pass(lab, ann):
    ann.open("tools/charge/tests/new-case/").send(CASE)

    held = ann.open("services/shop/edit/").send({"defaults.timeout": "9s"})
    assert "must pass them first" in held.send().text
    held.send(do="test")
    assert work() == ["passed"]
    held.send()

    assert Service.objects.get().source["defaults"]["timeout"] == "9s"
    assert {sent.headers["Authorization"] for sent in lab.sandbox.ledger} == {"Bearer sandbox-credential"}


def test_a_sandbox_is_given_on_the_services_form(lab, ann):
    typed = {"sandbox_sign_in": "basic", "sandbox.auth.basic.username": "tester", "sandbox.headers[0].name": None}
    form = ann.open("services/shop/edit/")

    assert "is the live address" in form.send({"sandbox.url": f"{lab.live.url}/"}).text
    saved = form.send(typed | {"sandbox.headers[0].value": None})

    assert "tester" not in saved.html
    assert credentials.reveal(Service.objects.get().sandbox, "auth") == {"username": "tester"}


def test_a_case_is_edited_and_removed_but_never_from_a_stale_page(ann):
    assert "can't be read" in ann.open("tools/charge/tests/new-case/").send(CASE, arguments="{").text
    ann.open("tools/charge/tests/new-case/").send(CASE)
    stale = ann.open("tools/charge/tests/cases/1/")

    stale.send(name="<b>Renamed</b>")

    assert stale.send(do="remove").status == 409
    assert "&lt;b&gt;Renamed" in ann.open("tools/charge/tests/").html
    ann.open("tools/charge/tests/cases/1/").send(do="remove")
    assert (suites.of("charge")["cases"], Version.objects.count()) == ([], 1)


def test_a_secret_does_not_follow_an_action_or_a_violation_into_a_case(lab, ann):
    agent = agents.add("helper", tools=["*"], by=OPERATOR)
    asked = [(agent, Proposal(str(cents), "charge", {"cents": cents, "pin": "secret-wxyz"})) for cents in (5, -5)]
    allowed = propose(asked)[0].action

    for path in [f"action/{allowed.pk}", *[f"violation/{Violation.objects.get().pk}"] * 2]:
        page = ann.post(f"cases/from-{path}/", {})

    assert [case["contract"] for case in suites.of("charge")["cases"]] == ["inside", "outside"]
    assert "wxyz" not in page.html + lab.command("export")[1]
    assert "Put a test value there" in lab.command("test")[1]
    assert lab.sandbox.ledger == []


def test_an_action_that_was_purged_makes_no_empty_case(ann):
    [made] = propose([(agents.add("helper", tools=["*"], by=OPERATOR), Proposal("k", "charge", {"cents": -5}))])
    retention.purge(timedelta())
    for path in (f"action/{made.action.pk}", f"violation/{Violation.objects.get().pk}"):
        assert "no longer kept" in ann.post(f"cases/from-{path}/", {}).text


def test_only_a_maintainer_changes_cases_or_runs_them(ann):
    ann.open("tools/charge/tests/new-case/").send(CASE)
    run = ann.post("tools/charge/tests/", {"do": "run"})
    rex = Person("rex", "reviewer")

    assert rex.open("tools/charge/tests/").status == 200
    for path in ("tools/charge/tests/", "tools/charge/tests/cases/1/", run.address.removeprefix("/catalog/")):
        assert rex.post(path, CASE | {"do": "run"}).status == 403
    assert "ann stopped it" in run.send().text
    assert (work(), Trial.objects.get().state) == ([], "stopped")
