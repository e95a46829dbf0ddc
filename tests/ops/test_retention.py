"""Old arguments and results go, with every copy of them, and nothing that is still needed does."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import TextField

from approvals import messages
from approvals.models import Action, Run, Violation
from catalog.models import DataContract
from core.audit import sealing, verifying
from core.errors import Invalid, Refusal
from core.fields import ExactJSON
from lastcall.api import shapes
from lastcall.ops import retention
from sagas import opening
from sagas.models import Memo
from sagas.plans import PlannedStep
from tests.harness import eventually
from tests.harness.replies import drop, reply

DAY = 86400
MARK = "zebra-quartz"
# Text that comes from the catalog or from Lastcall, or that names something.
KEPT = {
    "approvals.Action": {"idempotency_key", "tool", "step_name", "destination", "pins", "requirements"},
    "approvals.Run": {"name", "idempotency_key", "invariants"},
    "approvals.Lookup": {"tool"},
    "approvals.Task": {"closed_by"},
    "approvals.Violation": {"clause", "producer", "consumer", "tool"},
    "approvals.Sample": {"clause", "judged_by"},
    "approvals.Notice": {"details", "recipient", "receipt"},
    "sagas.Step": {"name"},
}


def purge(days=30, **options):
    return retention.purge(timedelta(days=days), **options)


def holders():
    return {model._meta.label for model in apps.get_models() if MARK in repr(list(model._base_manager.values_list()))}


def test_every_column_of_text_about_an_action_or_a_run_is_either_emptied_or_known_to_be_kept():
    own = {"approvals.Action": {*retention.EMPTIED, *retention.reworded(Action(tool="t"))}, "approvals.Run": {"why"}}
    own["sagas.Memo"] = {"value"}  # the whole row goes
    for model in {
        Action,
        Run,
        *(
            link.related_model
            for m in (Action, Run)
            for link in m._meta.get_fields(False, True)
            if link.auto_created and link.related_model
        ),
    }:
        label = model._meta.label
        texts = {field.name for field in model._meta.concrete_fields if isinstance(field, TextField | ExactJSON)}
        known = {
            name for table in (own, KEPT, retention.OF_ACTIONS, retention.OF_RUNS) for name in table.get(label, ())
        }
        assert texts <= known, f"Say in retention.py, or in KEPT, what becomes of {label}'s {texts - known}"


def test_every_copy_goes_while_keys_pages_and_the_trail_still_work(desk):
    marked, echo = {"who": MARK}, reply(200, {"id": MARK})
    desk.tool("get", undo="read_only", request={"method": "GET", "path": "/get"})
    desk.tool("pay", before={"tool": "get", "arguments": "args"}, summary='"Pay " + args.who')
    desk.tool("strict", input_schema={"type": "object", "properties": {"who": {"type": "integer"}}})
    desk.bookable("hotel", compensation={"arguments": "args"})
    desk.destination.script(*[echo] * 3, method="GET")
    desk.destination.script(echo, path="/pay")
    desk.destination.script(reply(400, {"error": MARK}), reply(500, {"error": MARK}), path="/ship")
    paid = desk.after_work(desk.propose("pay", marked, key="paid", reason=MARK, on_behalf_of=MARK))
    desk.approve(paid, note=MARK)
    desk.propose("strict", marked, key="denied")
    desk.approve(desk.propose(desk.tool("ship"), marked), verdict="reject", note=MARK)
    with pytest.raises(Refusal):
        opening.open_saga(desk.agent, opening.Opening("refused", [PlannedStep("a", "strict", marked)]))
    plan = [PlannedStep("a", "hotel", marked), PlannedStep("b", "ship", marked | {"n": 1})]
    run, _ = opening.open_saga(desk.agent, opening.Opening("plan", plan, reason=MARK))
    for step in run.actions.all():
        desk.approve(step)
    assert desk.shown(run)["state"] == "compensated"
    lost = desk.after_work(desk.approve(desk.propose("ship", marked | {"n": 2})))
    desk.resolve(lost.pk, "applied", result=marked)
    Memo.objects.create(run=run, name="m", value=MARK, contract=DataContract.objects.create(version=1, source={}))
    sealing.seal_all()
    copies, sent = holders(), len(desk.destination.ledger)
    assert len(copies) >= 8

    desk.wait(29 * DAY)
    assert purge() == (0, 0)
    desk.wait(2 * DAY)
    assert (purge(dry_run=True), holders()) == ((7, 0), copies)
    assert (purge(), holders(), purge()) == ((7, 0), set(), (0, 0))

    sealing.seal_all()
    assert verifying.verify().problems() == []
    again = desk.propose("pay", marked, key="paid", on_behalf_of=MARK)
    assert (again.pk, desk.after_work(again).state, len(desk.destination.ledger)) == (paid.pk, "succeeded", sent)
    assert messages.REMOVED in shapes.of_action(again, seen_by=desk.agent, site="")["message"]
    assert desk.propose("strict", marked, key="denied").error["field"] == "arguments.who"
    with pytest.raises(Invalid):
        desk.propose("pay", {"who": "another"}, key="paid")
    paths = [f"/actions/{action.pk}/" for action in Action.objects.all()] + [f"/runs/{run.pk}/"]
    for path in [*paths, f"/desk/{lost.tasks.get().pk}/"]:
        assert "were removed" in desk.pages.get(path).text, path
    assert {violation.message for violation in Violation.objects.all()} == {messages.REMOVED}


def test_what_is_unsettled_asked_about_or_can_still_be_undone_is_kept(desk):
    desk.destination.script(drop(applied=True), path="/lost")
    tools = [
        desk.tool("lost"),
        desk.tool("broken", postconditions=[{"rule": "result.id == 'another'"}]),
        desk.bookable("hotel"),
        desk.bookable("flight", point_of_no_return={"after": "90d"}),
    ]
    for tool in tools:
        desk.approve(desk.propose(tool, {"who": MARK}))
    desk.saga(desk.tool("in_open_saga"))
    desk.wait(31 * DAY)
    assert purge() == (0, 4)
    desk.wait(60 * DAY)
    assert purge() == (1, 3)
    assert Action.objects.exclude(purged_at=None).get().tool == "flight"

    desk.undo_action(Action.objects.get(tool="hotel").pk)
    desk.work()
    assert purge() == (0, 3)  # its compensation is new
    desk.wait(31 * DAY)
    assert purge() == (2, 2)


def test_with_a_period_set_it_happens_in_the_background(transactional_db, desk, settings, monkeypatch):
    action = desk.after_work(desk.approve(desk.propose(desk.tool("pay"), {"who": MARK})))
    desk.wait(31 * DAY)
    settings.LASTCALL_KEEP_FOR = timedelta(days=30)
    ended = threading.Event()
    monkeypatch.setattr(
        retention, "connection", SimpleNamespace(vendor="", close=lambda: (connection.close(), ended.set()))
    )
    retention.keep_up()
    eventually(ended.is_set)
    assert desk.read(action).arguments == {}
