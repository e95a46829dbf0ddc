"""Claiming due rows and handing each to the handler for its step."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.models import BigIntegerField, DateTimeField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Cast
from django.utils import timezone

from approvals import locks
from approvals.decisions import withdrawals
from approvals.execution import attempts, before, lanes, sending
from approvals.execution.calls import Call
from approvals.models import Action, Lane, Run, RunState, Sample
from approvals.states import UNSENT, Wait
from catalog.models import Service
from core import due, writes
from core.due import Due
from core.prepared import prepared
from reconciliation import critics, probes
from sagas import advancing, answers, unwinding

HANDLERS: dict[tuple[type[Due], str], Callable[[Sequence[Any]], list[Call] | None]] = {
    (Action, Wait.BEFORE): before.read_first,
    (Action, Wait.REVIEWER): withdrawals.end_wait,
    (Action, Wait.HOLD): sending.send,
    (Action, Wait.TURN): sending.send,
    (Action, Wait.PAUSE): sending.send,
    (Action, Wait.WORKER): sending.send,
    (Action, Wait.RECHECK): sending.send,
    (Action, Wait.AGENT): sending.send,
    (Action, Wait.REPLY): attempts.lapse,
    (Action, Wait.REPORT): attempts.lapse,
    (Action, Wait.COMPLETION): probes.probe,
    (Action, Wait.PROBE): probes.probe,
    (Run, RunState.OPEN): advancing.advance,
    (Run, RunState.RUNNING): advancing.advance,
    (Run, RunState.UNWINDING): unwinding.unwind,
    (Run, RunState.STUCK): answers.resume,
    (Sample, Sample.CRITIC): critics.ask,
}

BATCH = 100
RUNS = -1  # the lane of runs. Lane 0 holds the actions that call no service, and any other is a service's id.
CRITICS = -2  # the lane of samples
SOON = timedelta(milliseconds=20)
AFTER_A_FAULT = timedelta(minutes=1)

log = logging.getLogger(__name__)


@dataclass
class Round:
    """What one look at the due rows found."""

    calls: list[Call] = field(default_factory=list)
    again_at: datetime | None = None
    claimed: int = 0
    is_held_back: bool = False  # by a service's limits, so the end of a call may free more
    has_backlog: bool = False

    def look_again(self, at: datetime) -> None:
        self.again_at = min(at, self.again_at or at)


def claim_round(room: int) -> Round:
    """Claim from each lane that has work due, starting at most `room` calls."""
    found = Round()
    for lane_id, at in sorted(next_due().items(), key=lambda lane: lane[1]):
        limit = min(BATCH, room - len(found.calls)) if lane_id > 0 else BATCH
        if at > timezone.now():
            found.look_again(at)
        elif limit > 0:
            try:
                _claim_lane(lane_id, limit, found)
            except (OperationalError, InterfaceError):
                # The calls already claimed are committed as started, and must still be made.
                if not found.calls:
                    raise
                found.look_again(timezone.now())
            except Exception:
                log.exception("Claiming from one lane failed. The others go on.")
        else:
            found.is_held_back = found.has_backlog = True
    return found


def next_due() -> dict[int, datetime]:
    """When each lane next has work that it may do."""
    return {lane_id: max(at, paused_until or at) for lane_id, at, paused_until in _firsts() if at}


@prepared
def _firsts() -> QuerySet[Any, tuple[int, datetime | None, datetime | None]]:
    def first(rows: QuerySet[Any], field: str) -> Subquery:
        return Subquery(rows.filter(due_at__isnull=False).order_by("due_at").values(field)[:1])

    def unpaused(lane_id: int, rows: QuerySet[Any]) -> QuerySet[Any, Any]:
        one: QuerySet[Any] = rows.model._default_manager.filter(pk=first(rows, "pk"))
        return one.values_list(Cast(Value(lane_id), BigIntegerField()), "due_at", Cast(Value(None), DateTimeField()))

    own = first(Action.objects.filter(lane=OuterRef("pk")), "due_at")
    services = Service.objects.annotate(at=own).values_list("pk", "at", "lane__paused_until")
    others: dict[int, QuerySet[Any]] = {
        0: Action.objects.filter(lane=0),
        RUNS: Run.objects.all(),
        CRITICS: Sample.objects.all(),
    }
    return services.union(*(unpaused(lane_id, rows) for lane_id, rows in others.items()), all=True)


@prepared
def _due_actions(lane_id: int, now: datetime, *, limit: int) -> QuerySet[Action]:
    return due.claimable(Action.objects.filter(lane=lane_id), now, limit)


@prepared
def _due_runs(now: datetime, *, limit: int) -> QuerySet[Run]:
    return due.claimable(Run.objects.all(), now, limit)


def expire_held_back() -> None:
    """A lane that is paused or full isn't claimed from, but what waits in it still expires on time."""
    with writes.writing():
        overdue = Action.objects.filter(lane__gt=0, state__in=UNSENT, expires_at__lte=timezone.now())
        withdrawals.expire(locks.with_free_runs(list(due.claimable(overdue, timezone.now(), 10 * BATCH))))


def _claim_lane(lane_id: int, limit: int, found: Round) -> None:
    rows: Sequence[Due] = []
    try:
        with writes.writing():
            lane, room = lanes.take(lane_id) if lane_id > 0 else (None, limit)
            allowed = min(limit, room)
            if lane_id == RUNS:
                rows = _due_runs(timezone.now(), limit=allowed)
            elif lane_id == CRITICS:
                rows = list(due.claimable(Sample.objects.all(), timezone.now(), allowed))
            elif allowed:
                rows = locks.with_free_runs(_due_actions(lane_id, timezone.now(), limit=allowed))
            calls = _handle(rows)
            if lane:
                lanes.spend(lane, len(calls))
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        if not rows:
            raise
        _isolate(type(rows[0])._default_manager.filter(pk=rows[0].pk), lane_id, len(rows), found)
        return
    found.calls += calls
    found.claimed += len(rows)
    found.has_backlog |= len(rows) == BATCH
    _plan_next_look(lane, allowed, len(rows), found)


def _handle(rows: Sequence[Due]) -> list[Call]:
    by_handler = defaultdict(list)
    for row in rows:
        by_handler[HANDLERS[type(row), row.step]].append(row)
    return [call for handler, alike in by_handler.items() for call in handler(alike) or ()]


def _plan_next_look(lane: Lane | None, allowed: int, claimed: int, found: Round) -> None:
    now = timezone.now()
    if lane and (opens := lanes.opens_at(lane)) and opens > now:
        found.look_again(opens)
    elif lane and not allowed:
        found.is_held_back = True
    elif claimed and claimed == allowed:
        found.look_again(now)
    else:  # whatever falls due before then announces itself
        found.look_again(now + SOON)


def _isolate(first: QuerySet[Any], lane_id: int, count: int, found: Round) -> None:
    """One row that makes its handler fail must not hold up the rest: halve the batch, then put that row off."""
    if count > 1:
        _claim_lane(lane_id, count // 2, found)
        return
    with writes.writing():
        for row in due.claimable(first, timezone.now(), 1):
            about = {"action": row.pk} if isinstance(row, Action) else {}
            log.exception("Work on %s failed. It will be tried again in a minute.", row.pk, extra=about)
            due.schedule(row, timezone.now() + AFTER_A_FAULT)
    found.look_again(timezone.now())
