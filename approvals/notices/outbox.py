"""Writing down that something is worth telling, in the transaction that causes it. The worker does the rest."""

import math
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.models import Action, Channel, Notice, Run, RunState, Task
from approvals.models.runs import FINISHED
from approvals.states import State, Wait
from core import due, writes
from core.prepared import prepared
from core.sql import lock_names

Topic = Notice.Topic

FRESH_FOR = 0.25  # seconds


@dataclass
class Listeners:
    """Who has a channel, as this process last saw it. It spares each action a query."""

    team: bool = False
    agents: frozenset[int] = frozenset()
    read_at: float = -math.inf


known = Listeners()


@prepared
def _owners() -> QuerySet[Channel, tuple[int | None]]:
    return Channel.objects.values_list("agent_id")


def _listeners() -> Listeners:
    if (now := time.monotonic()) - known.read_at > FRESH_FOR:
        owners = {agent for (agent,) in _owners()}
        known.team, known.agents, known.read_at = None in owners, frozenset(filter(None, owners)), now
    return known


def channel_added() -> None:
    """Hold the caller, after the commit, until every process knows. Nothing that happens afterwards is missed."""
    known.read_at = -math.inf
    transaction.on_commit(lambda: time.sleep(FRESH_FOR))


def hold_channels(*, to_change: bool = False) -> None:
    """Call this first in a transaction that makes or records deliveries, so that their channels can't go meanwhile."""
    lock_names(["channels"], shared=not to_change)


def add(topic: Topic, *, at: datetime | None = None, **fields: Any) -> Notice:
    notice = writes.insert(Notice(topic=topic, **fields))
    due.schedule(notice, at or timezone.now())
    return notice


def alert(title: str, text: str = "", *, path: str = "/") -> None:
    """Tell admins and maintainers something. `path` is the page that says more. It joins any open transaction."""
    with writes.writing():
        add(Topic.ALERT, details={"title": title, "text": text, "path": path})


def after_move(action: Action, waited_for: str) -> None:
    after_wait(action, waited_for)
    if action.is_settled or action.state == State.UNKNOWN:
        _call_back(action.agent_id, f"action.{action.state}", action_id=action.pk)


def after_wait(action: Action, waited_for: str) -> None:
    if action.waiting_for == waited_for:
        return
    if waited_for == Wait.REVIEWER and _listeners().team:
        add(Topic.CLOSED, action_id=action.pk, digest=action.digest)
    if action.waiting_for == Wait.REVIEWER:
        asked(action)
    elif action.waiting_for == Wait.AGENT:
        _call_back(action.agent_id, "action.ready", action_id=action.pk)


def asked(action: Action) -> None:
    """People are being asked about this digest. Its reminder and its escalation count from now."""
    about: dict[str, Any] = {"action_id": action.pk, "digest": action.digest}
    approval = action.spec.approval
    if _listeners().team:
        add(Topic.ASKED, **about)
    if approval.remind_after:
        add(Topic.REMINDER, at=timezone.now() + approval.remind_after, **about)
    if approval.escalate:
        add(Topic.ESCALATED, at=timezone.now() + approval.escalate.after, **about)


def task_opened(task: Task) -> None:
    if _listeners().team:
        add(Topic.TASK, task_id=task.pk)
    add(Topic.OVERDUE, at=task.deadline, task_id=task.pk)


def after_run_move(run: Run) -> None:
    if run.state in (*FINISHED, RunState.STUCK):
        _call_back(run.agent_id, f"run.{run.state}", run_id=run.pk)


def _call_back(agent_id: int, event: str, **about: Any) -> None:
    if agent_id in _listeners().agents:
        add(Topic.CALLBACK, details={"type": event, "agent": agent_id}, **about)
