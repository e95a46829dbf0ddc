"""What `lastcall restored` makes of each kind of unfinished work. test_backups.py has the whole journey."""

from datetime import timedelta

import pytest
from django.core.management import call_command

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


def test_every_unfinished_write_is_put_in_doubt_and_reads_go_on(desk):
    pay = desk.tool("pay")
    desk.tool("keyed", repeat="with_key", key={"header": "Key", "kept_for": "24h"})
    desk.tool("read", undo="read_only", request={"method": "GET", "path": "/read"})
    desk.publish(services=[{"name": "people", "kind": "manual"}])
    desk.tool("post", service="people", request=None)
    done, by_hand = desk.approve(desk.propose(pay, {"n": 0})), desk.approve(desk.propose("post"))
    desk.work()
    running = desk.approve(desk.propose("keyed"))
    desk.next_call()
    pending, ready = desk.propose(pay, {"n": 1}), desk.approve(desk.propose(pay, {"n": 2}))
    read = desk.propose("read")

    assert restored().actions == 4
    desk.wait(3600)
    for action in (by_hand, running, pending, ready):
        assert (desk.read(action).state, desk.read(action).effect) == ("unknown", "unknown")
        assert [task.kind for task in Task.objects.filter(action=action, closed_at=None)] == ["unknown"]
    assert [desk.read(action).state for action in (done, read)] == ["succeeded", "succeeded"]
    assert len(desk.destination.writes) == 1

    desk.resolve(pending.pk, "not_applied", send_again=True)
    assert desk.after_work(pending).state == "succeeded"
    assert [write.json for write in desk.destination.writes] == [{"n": 0}, {"n": 1}]


def test_a_probe_that_finds_nothing_does_not_send_what_may_have_been_withdrawn_since(desk):
    desk.tool("lookup", undo="read_only", request={"method": "GET", "path": LOOKUP_PATH})
    answers = {"probe": {"tool": "lookup"}, "applied_when": MINE, "absent_when": f"!{MINE}", "settles_within": "1m"}
    desk.destination.script(drop(applied=False))
    action = desk.approve(desk.propose(desk.tool("pay", reconcile=answers)))
    assert desk.after_work(action).waiting_for == "probe"
    restored()
    desk.wait(3600)
    assert (desk.read(action).state, len(desk.destination.writes)) == ("unknown", 1)
    assert Task.objects.filter(action=action, closed_at=None).exists()


def test_a_held_plan_waits_for_a_person_and_then_asks_before_each_write(desk):
    tag = desk.tool("tag", undo="reversible", repeat="safe", compensation={"tool": desk.tool("untag")})
    steps = [PlannedStep("a", tag, {}), PlannedStep("b", tag, {}, '{"after": steps.a.result.id}')]
    run, _ = opening.open_saga(desk.agent, opening.Opening("plan", steps))
    desk.send([desk.next_call()])
    assert restored().runs == 1
    restoring.end_watch()
    assert (desk.shown(run)["state"], desk.paths) == ("stuck", ["tag"])
    assert "Should it carry on?" in desk.pages.get(f"/runs/{run.pk}/").text

    desk.pages.post(f"/runs/{run.pk}/", {"answer": "resume", "note": "Only one tag.", "task": run.tasks.get().pk})
    desk.work()
    second = Action.objects.get(step_name="b")
    assert (second.state, reasons(second), desk.paths) == ("pending", [RESTORED], ["tag"])
    desk.approve(second)
    assert desk.shown(run)["state"] == "committed"


def test_a_compensation_that_may_have_been_made_since_does_not_go_on_the_old_approval(desk):
    run = desk.saga(desk.bookable("hotel"))
    desk.abort(run)
    restored()
    desk.answer(run, "resume")
    desk.wait(2 * 86400)
    assert RESTORED in reasons(Action.objects.get(tool="cancel_hotel", state="pending"))
    assert desk.paths == ["hotel"]


@pytest.mark.parametrize("end", [lambda desk: desk.wait(86401), lambda _: call_command("restored", "--end-watch")])
def test_for_a_while_a_write_that_would_run_unattended_needs_a_person(desk, end):
    undo = {"undo": "reversible", "compensation": {"tool": desk.tool("untag")}}
    desk.tool("tag", **undo)
    desk.tool("put", repeat="safe", **undo)
    restored()
    desk.agent.refresh_from_db()
    assert reasons(desk.propose("tag", {"n": 1})) == [RESTORED]
    assert desk.propose("put").state == "ready"
    end(desk)
    desk.agent.refresh_from_db()
    assert desk.propose("tag", {"n": 2}).state == "ready"


def test_an_agent_that_is_added_again_after_a_restore_is_watched_too(desk):
    desk.tool("tag", undo="reversible", compensation={"tool": desk.tool("untag")})
    restored()
    desk.agent = agents.add("newer-than-the-backup", tools=["*"], by=OPERATOR)
    assert reasons(desk.propose("tag")) == [RESTORED]


def test_a_question_that_was_open_says_that_it_may_have_been_answered_since(desk):
    task = desk.propose(desk.tool("pay"), already_made=True).tasks.get()
    restored()
    restored()
    assert restoring.STALE in desk.pages.get(f"/desk/{task.pk}/").text
    assert Task.objects.get().why == f"{task.why} {restoring.STALE}"


def test_the_operator_is_told_that_revoked_tokens_work_again(desk, capsys):
    call_command("restored")
    assert "A token that was revoked after the backup works again" in capsys.readouterr().out
