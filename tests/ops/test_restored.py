"""What `lastcall restored` makes of each kind of unfinished work. test_backups.py has the whole journey."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client

from approvals.intake.checks import RESTORED
from approvals.models import Action, Task
from core.accounts import agents
from core.accounts.models import OPERATOR
from lastcall.ops import restoring
from sagas import opening
from sagas.plans import PlannedStep
from tests.harness.destination import LOOKUP_PATH
from tests.harness.replies import drop

MINE = "probe.items.exists(c, has(c.reference) && c.reference == action.key)"


def restored():
    return restoring.restored(watch=timedelta(hours=24))


def reasons(action):
    return [needed["why"] for needed in action.requirements]


def test_every_unfinished_write_is_put_in_doubt_and_reads_go_on(office):
    pay = office.tool("pay")
    office.tool("keyed", repeat="with_key", key={"header": "Key", "kept_for": "24h"})
    office.tool("read", undo="read_only", request={"method": "GET", "path": "/read"})
    office._publish(services=[{"name": "people", "kind": "manual"}])
    office.tool("post", service="people", request=None)
    done, by_hand = office.approve(office.propose(pay, {"n": 0})), office.approve(office.propose("post"))
    office.work()
    running = office.approve(office.propose("keyed"))
    office.next_call()
    pending, ready = office.propose(pay, {"n": 1}), office.approve(office.propose(pay, {"n": 2}))
    read = office.propose("read")

    assert restored().actions == 4
    office.wait(3600)
    for action in (by_hand, running, pending, ready):
        assert (office.read(action).state, office.read(action).effect) == ("unknown", "unknown")
        assert [task.kind for task in Task.objects.filter(action=action, closed_at=None)] == ["unknown"]
    assert [office.read(action).state for action in (done, read)] == ["succeeded", "succeeded"]
    assert len(office.destination.writes) == 1

    office.resolve(pending.pk, "not_applied", send_again=True)
    assert office.after_work(pending).state == "succeeded"
    assert [write.json for write in office.destination.writes] == [{"n": 0}, {"n": 1}]


def test_a_probe_that_finds_nothing_does_not_send_what_may_have_been_withdrawn_since(office):
    office.tool("lookup", undo="read_only", request={"method": "GET", "path": LOOKUP_PATH})
    answers = {"probe": {"tool": "lookup"}, "applied_when": MINE, "absent_when": f"!{MINE}", "settles_within": "1m"}
    office.destination.script(drop(applied=False))
    action = office.approve(office.propose(office.tool("pay", reconcile=answers)))
    assert office.after_work(action).waiting_for == "probe"
    restored()
    office.wait(3600)
    assert (office.read(action).state, len(office.destination.writes)) == ("unknown", 1)
    assert Task.objects.filter(action=action, closed_at=None).exists()


def test_a_held_plan_waits_for_a_person_and_then_asks_before_each_write(office):
    tag = office.tool("tag", undo="reversible", repeat="safe", compensation={"tool": office.tool("untag")})
    steps = [PlannedStep("a", tag, {}), PlannedStep("b", tag, {}, '{"after": steps.a.result.id}')]
    run, _ = opening.open_saga(office.agent, opening.Opening("plan", steps))
    office.send([office.next_call()])
    assert restored().runs == 1
    restoring.end_watch()
    assert (office.shown(run)["state"], office.paths) == ("stuck", ["tag"])
    page = Client()
    page.force_login(office.reviewer)
    assert "Should it carry on?" in page.get(f"/runs/{run.pk}/").text

    page.post(f"/runs/{run.pk}/", {"answer": "resume", "note": "Only one tag.", "task": run.tasks.get().pk})
    office.work()
    second = Action.objects.get(step_name="b")
    assert (second.state, reasons(second), office.paths) == ("pending", [RESTORED], ["tag"])
    office.approve(second)
    assert office.shown(run)["state"] == "committed"


def test_a_compensation_that_may_have_been_made_since_does_not_go_on_the_old_approval(office):
    run = office.saga(office.bookable("hotel"))
    office.abort(run)
    restored()
    office.answer(run, "resume")
    office.wait(2 * 86400)
    assert RESTORED in reasons(Action.objects.get(tool="cancel_hotel", state="pending"))
    assert office.paths == ["hotel"]


@pytest.mark.parametrize("end", [lambda office: office.wait(86401), lambda _: call_command("restored", "--end-watch")])
def test_for_a_while_a_write_that_would_run_unattended_needs_a_person(office, end):
    undo = {"undo": "reversible", "compensation": {"tool": office.tool("untag")}}
    office.tool("tag", **undo)
    office.tool("put", repeat="safe", **undo)
    restored()
    office.agent.refresh_from_db()
    assert reasons(office.propose("tag", {"n": 1})) == [RESTORED]
    assert office.propose("put").state == "ready"
    end(office)
    office.agent.refresh_from_db()
    assert office.propose("tag", {"n": 2}).state == "ready"


def test_an_agent_that_is_added_again_after_a_restore_is_watched_too(office):
    office.tool("tag", undo="reversible", compensation={"tool": office.tool("untag")})
    restored()
    office.agent = agents.add("newer-than-the-backup", tools=["*"], by=OPERATOR)
    assert reasons(office.propose("tag")) == [RESTORED]


def test_a_question_that_was_open_says_that_it_may_have_been_answered_since(office):
    task = office.propose(office.tool("pay"), already_made=True).tasks.get()
    restored()
    restored()
    page = Client()
    page.force_login(office.reviewer)
    assert restoring.STALE in page.get(f"/desk/{task.pk}/").text
    assert Task.objects.get().why == f"{task.why} {restoring.STALE}"


def test_the_operator_is_told_that_revoked_tokens_work_again(office, capsys):
    call_command("restored")
    assert "A token that was revoked after the backup works again" in capsys.readouterr().out
