"""Targets in production, sampled review, and the approval that a fall brings back."""

import uuid
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.health import drops, results
from approvals.health.results import Result
from approvals.intake.checks import UNHEALTHY
from approvals.models import Drop, Notice, Sample, Standing, Violation
from approvals.standing import granting, terms
from catalog.changes.plans import Unsound
from catalog.models import Tool
from core.accounts import people
from core.accounts.models import OPERATOR
from core.errors import Conflict, Forbidden
from reconciliation import samples
from tests.harness import eventually, reply

OK = [{"rule": "result.ok"}]
POLITE = {"clause": "The reply is polite", "rate": 1, "target": 0.5}


def call(desk, *oks, **arguments):
    for ok in oks:
        desk.destination.script(reply(body={"ok": ok}), path="/answer")
        action = desk.after_work(desk.propose("answer", {"n": uuid.uuid4().hex} | arguments))
    return action


def alerts():
    return [notice.details for notice in Notice.objects.filter(topic=Notice.Topic.ALERT)]


def criticised(desk, critic=None, **fields):
    desk.tool("judge", undo="read_only", **critic or {})
    secret = {"type": "object", "properties": {"token": {"type": "string", "secret": True}}}
    desk.tool("answer", undo="read_only", input_schema=secret, sampled=[POLITE | {"critic": "judge"} | fields])


@pytest.mark.parametrize(
    ("failed", "target", "over", "is_below"),
    [(1, 0.9, 10, False), (2, 0.9, 10, True), (1, 1, 100, True), (3, 0.97, 100, False), (4, 0.97, 100, True)],
)
def test_exactly_on_target_is_not_below_it(failed, target, over, is_below):
    assert results.is_below([Result(None, False)] * failed, target, over) == is_below


def test_a_drop_in_production_raises_one_alert_and_another_only_after_a_recovery(desk):
    desk.tool("answer", undo="read_only", postconditions=OK, health={"target": 0.8, "over": 5})
    call(desk, True, False, True, True, True, True, False)
    assert alerts() == []
    assert call(desk, False, False, True, True, True, True, False, False).state == "succeeded"
    [alert] = alerts()
    assert alert["title"] == "answer, version 1, has fallen below its target"
    assert alert["text"].startswith("2 of the last 5 results broke its postconditions")

    call(desk, *[True] * 5, False, False, False)
    assert len(alerts()) == 2


def test_a_drop_puts_the_tool_under_approval_until_a_maintainer_lifts_it(desk):
    desk.tool("look", undo="read_only", request={"method": "GET", "path": "/look"})
    health = {"target": 0.5, "over": 2, "when_below": "ask"}
    rules = {"rules": [{"when": "has(args.big)"}]}
    desk.tool("answer", undo="reversible", postconditions=OK, health=health, approval=rules, before={"tool": "look"})
    standing = Standing(tool="answer", condition="true", most_actions=99, expires_at=timezone.now() + timedelta(1))
    granting.grant(standing, seen_binding=terms.binding_of(granting.as_now(["answer"])["answer"]), by=desk.reviewer)
    queued = [desk.propose("answer", arguments) for arguments in ({"n": 1}, {"big": 1})]
    desk.send(desk.claim())
    for action in queued:
        assert desk.read(action).state == "ready"
        desk.alter(action, due_at=timezone.now() + timedelta(hours=1))
    call(desk, False, False)

    for action in queued:
        desk.alter(action, due_at=timezone.now())
    later = [desk.propose("answer", arguments) for arguments in ({"n": 2}, {"big": 2})]
    for action in [*queued, *later]:
        action = desk.after_work(action)
        assert (action.state, action.requirements[-1]["why"]) == ("pending", UNHEALTHY)
    assert desk.after_work(desk.approve(desk.read(queued[1]))).state == "succeeded"

    drop = Drop.objects.get()
    with pytest.raises(Forbidden):
        drops.lift(drop.pk, by=desk.reviewer)
    drops.lift(drop.pk, by=people.add("max", roles=["maintainer"], by=OPERATOR))
    assert call(desk, False, True).state == "succeeded"
    assert len(alerts()) == 1


def test_pinning_an_earlier_major_is_no_way_round_the_approval(desk):
    health = {"target": 1, "when_below": "ask"}
    desk.tool("answer", undo="read_only", postconditions=OK)
    for version in (2, 3):
        desk.tool("answer", version=version, undo="read_only", postconditions=OK, health=health)
    call(desk, False)
    assert desk.propose("answer@1").state == "denied"
    assert desk.propose("answer@2").requirements[-1]["why"] == UNHEALTHY


def test_about_the_stated_share_is_sampled(desk, monkeypatch):
    monkeypatch.setattr("random.random", iter([0.05, 0.1, 0.5, 0.099]).__next__)
    desk.tool("answer", undo="read_only", sampled=[POLITE | {"rate": 0.1}])
    call(desk, *[True] * 4)
    assert Sample.objects.count() == 2


def test_a_persons_verdicts_make_violations_and_a_drop(desk):
    desk.tool("answer", undo="read_only", sampled=[POLITE], health={"over": 3})
    assert call(desk, True, True, True).state == "succeeded"
    for sample, passed in zip(list(samples.waiting(desk.reviewer)), (False, True, False), strict=True):
        samples.judge(sample.pk, passed=passed, note="Curt.", by=desk.reviewer)
    with pytest.raises(Conflict, match="by ada"):
        samples.judge(sample.pk, passed=True, by=desk.reviewer)

    assert [(one.kind, one.result) for one in Violation.objects.all()] == [("sampled", {"ok": True})] * 2
    assert '2 of the last 3 results broke the clause "The reply is polite"' in alerts()[0]["text"]


def test_a_critic_judges_without_seeing_secrets(desk):
    criticised(desk)
    desk.destination.script(reply(body={"passed": True}), reply(body={"passed": False, "why": "Rude"}), path="/judge")
    call(desk, True, True, token="hunter2-hunter2")

    asked = [request.json for request in desk.destination.ledger if request.path == "/judge"]
    assert (asked[0]["clause"], asked[0]["result"]) == ("The reply is polite", {"ok": True})
    assert "hunter2" not in str(asked)
    assert list(Sample.objects.order_by("pk").values_list("passed", flat=True)) == [True, False]
    assert "Rude" in Violation.objects.get().message


@pytest.mark.parametrize(
    ("critic", "answer", "why"),
    [
        ({}, reply(body={"score": 1}), "couldn't be checked"),
        ({}, reply(status=400), "gave no verdict"),
        ({"retry": {"max_attempts": 1}}, reply(status=503), "gave no verdict"),
        ({"risk": "high"}, reply(body={"passed": True}), "may not run unattended"),
        ({"preconditions": [{"rule": "has(args.x)"}]}, reply(body={"passed": True}), "has(args.x)"),
        ({"postconditions": OK}, reply(body={"passed": True}), "its own contract"),
        ({"invariants": OK}, reply(body={"passed": True}), "its own contract"),
    ],
)
def test_what_a_critic_cannot_judge_goes_to_a_person(desk, critic, answer, why):
    criticised(desk, critic)
    desk.destination.script(answer, path="/judge")
    call(desk, True)
    assert why in samples.waiting(desk.reviewer).get().note


def test_a_critic_cannot_take_a_file(desk):
    with pytest.raises(Unsound, match="takes a file"):
        criticised(desk, {"artifacts": {"file": {"types": ["txt"]}}})


def test_a_call_to_a_critic_counts_against_its_services_concurrency(desk):
    desk.service(limits={"concurrency": 1})
    criticised(desk)
    desk.propose("answer")
    desk.send(desk.claim())
    critique = desk.claim()
    desk.propose("answer")

    assert ([call.tool.name for call in critique], desk.claim()) == (["judge"], [])
    desk.send(critique)
    assert len(desk.claim()) == 1


def test_a_critic_is_asked_again_after_its_worker_dies(desk):
    criticised(desk, critic_arguments='{"text": result.ok}', passes_when="critique.score > 3")
    desk.destination.always(reply(body={"score": 4}), path="/judge")
    desk.destination.always(reply(body={"ok": "Hello"}), path="/answer")
    desk.propose("answer")
    desk.send(desk.claim())
    assert len(desk.claim()) == 1
    with time_machine.travel(timezone.now() + timedelta(minutes=10)):
        desk.work()
    assert (Sample.objects.get().passed, desk.sent[-1]) == (True, {"text": "Hello"})


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"sampled": [POLITE | {"critic": "nobody"}]}, "no published tool"),
        ({"sampled": [POLITE | {"critic": "restore"}]}, "must be read_only"),
        ({"sampled": [POLITE, POLITE]}, "given twice"),
        ({"sampled": [POLITE | {"rate": 10}]}, "less than or equal to 1"),
        ({"health": {"target": 0.9}}, "it has neither"),
        ({"health": {"when_below": "ask"}}, "no target"),
    ],
)
def test_what_could_not_work_is_not_published(desk, fields, why):
    with pytest.raises(Unsound, match=why):
        desk.tool("answer", **fields)
    assert not Tool.objects.filter(name="answer").exists()


def test_real_workers_call_the_critic_and_raise_the_alert(scene):
    judge = scene.tool("judge", undo="read_only", request={"method": "POST", "path": "/judge"})
    health = {"over": 1, "when_below": "ask"}
    tool = scene.tool("answer", undo="read_only", sampled=[POLITE | {"critic": judge}], health=health)
    scene.destination.always(reply(body={"passed": False}), path="/judge")
    assert scene.outcome(tool)["state"] == "succeeded"
    eventually(lambda: scene.stack.evaluate("Drop.objects.filter(tool=tool).count()", tool=tool))
    assert scene.agent.propose(tool)["state"] == "pending"
