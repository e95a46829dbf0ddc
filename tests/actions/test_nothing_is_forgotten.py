"""Every unfinished action has a due time or an open task."""

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from approvals.models import Action, Task
from approvals.states import UNSETTLED
from tests.harness import drop, reply


def test_every_way_of_waiting_has_a_due_time_or_a_task(desk):
    tool = desk.tool(retry={"first_delay": "5m"})
    desk.destination.script(reply(429), drop(applied=True))
    for n in range(2):
        desk.after_work(desk.approve(desk.propose(tool, {"n": n})))
    desk.propose(tool, {"n": 2}, run="chat")
    desk.approve(desk.propose(tool, {"n": 3}, run="chat"))
    desk.approve(desk.propose(tool, {"n": 4}))
    desk.claim()

    unfinished = Action.objects.filter(state__in=UNSETTLED)
    assert {action.waiting_for for action in unfinished} == {"worker", "person", "reviewer", "turn", "reply"}
    assert all(action.due_at or action.tasks.filter(closed_at=None).exists() for action in unfinished)


def test_an_action_whose_worker_died_goes_to_its_approver_and_is_not_sent_again(desk):
    desk.person("bo")
    action = desk.approve(desk.propose(desk.tool()))
    assert len(desk.claim()) == 1
    assert desk.after_work(action).state == "running"

    desk.alter(action, due_at=timezone.now())

    assert (desk.after_work(action).state, desk.sent) == ("unknown", [])
    assert Task.objects.get(action=action, closed_at=None).owner == desk.reviewer


def test_the_database_refuses_an_action_that_nothing_would_come_back_to(desk):
    action = desk.propose(desk.tool())

    with pytest.raises(IntegrityError), transaction.atomic():
        desk.alter(action, due_at=None)
