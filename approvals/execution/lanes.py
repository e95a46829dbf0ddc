"""Each service's limits and its breaker. Work for a service that is full or down stays due, untouched, in its lane."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from approvals.models import Action, Lane, Sample
from approvals.moves import keep_waiting
from approvals.states import Branch
from catalog import listings
from catalog.connectors.replies import Delivery, Reply
from catalog.models import Service
from catalog.spec.services import Limits
from core import writes
from core.accounts.models import WORKER
from core.audit.trail import record
from core.prepared import prepared

BURST = timedelta(milliseconds=50)  # calls under a rate limit are spaced evenly, give or take this


def take(service_id: int) -> tuple[Lane | None, int]:
    """Lock a lane to claim from it, unless another worker is doing just that. Also, how many calls may start now."""
    free, services = _free_lane.later(service_id), listings.services.later([service_id])
    in_flight = sum(count for (count,) in _in_flight(service_id, timezone.now()))
    for lane in free:
        [lane.service] = services
        return lane, _room(lane, in_flight)
    if Lane.objects.filter(pk=service_id).exists():
        return None, 0
    Lane.objects.bulk_create([Lane(service_id=service_id)], ignore_conflicts=True)
    return take(service_id)


@prepared
def _free_lane(service_id: int) -> QuerySet[Lane]:
    return Lane.objects.filter(pk=service_id).select_for_update(skip_locked=True, no_key=True)


@prepared
def _in_flight(service_id: int, now: datetime) -> QuerySet[Action, tuple[int]]:
    def counted(rows: QuerySet[Any]) -> QuerySet[Any, tuple[int]]:
        calls: QuerySet[Any, Any] = rows.filter(calling=service_id, due_at__gt=now).values("calling")
        calls = calls.annotate(count=Count("*"))
        return calls.values_list("count")

    return counted(Action.objects.all()).union(counted(Sample.objects.all()), all=True)


def opens_at(lane: Lane) -> datetime | None:
    return max(filter(None, (lane.paused_until, lane.next_slot)), default=None)


def _room(lane: Lane, in_flight: int) -> int:
    limits, now = lane.service.spec.limits, timezone.now()
    if (opens := opens_at(lane)) and opens > now:
        return 0
    free = max(0, min(limits.concurrency, lane.window or limits.concurrency) - in_flight)
    if not limits.per_second:
        return free
    return min(free, 1 + math.floor((now - _first_slot(lane, now)).total_seconds() * limits.per_second))


def spend(lane: Lane, calls: int) -> None:
    if calls and (rate := lane.service.spec.limits.per_second):
        writes.update(lane, next_slot=_first_slot(lane, timezone.now()) + timedelta(seconds=calls / rate))


def _first_slot(lane: Lane, now: datetime) -> datetime:
    return max(lane.next_slot or now, now - BURST)


def enter(action: Action, service_id: int) -> bool:
    """Whether the action was claimed from this service's lane. If not, it is sent to queue there, keeping its place."""
    if action.lane == service_id:
        return True
    keep_waiting(action, waiting_for=action.waiting_for, due_at=action.due_at, lane=service_id)
    return False


def end_pauses(service_ids: Iterable[int]) -> None:
    """Let the next trial call go now, because a person has asked for one."""
    Lane.objects.filter(pk__in=service_ids, paused_until__isnull=False).update(paused_until=None)


@dataclass(frozen=True, slots=True)
class Sign:
    """What one call showed of its service's health."""

    service: Service
    is_down: bool
    is_lookup: bool


def is_down(reply: Reply, branch: Branch) -> bool:
    if branch not in (Branch.RETRYABLE, Branch.IN_DOUBT):
        return False
    return reply.delivery != Delivery.ANSWERED or reply.status == 429 or (reply.status or 0) >= 500


@prepared
def troubled(service_ids: Collection[int]) -> QuerySet[Lane]:
    return Lane.objects.filter(Q(failures__gt=0) | Q(window__isnull=False), pk__in=service_ids)


def take_note(signs: Sequence[Sign], in_trouble: Iterable[Lane]) -> None:
    """Healthy lanes aren't locked, let alone written."""
    wanted = {lane.pk for lane in in_trouble} | {sign.service.pk for sign in signs if sign.is_down}
    held = {lane.pk: lane for lane in _locked(wanted)}
    for sign in signs:
        if lane := held.get(sign.service.pk):
            if sign.is_down:
                _fail(lane, sign.service)
            elif not sign.is_lookup:  # reads often work while writes don't
                _recover(lane, sign.service.spec.limits)


@prepared
def _locked(service_ids: Collection[int]) -> QuerySet[Lane]:
    return Lane.objects.filter(pk__in=service_ids).order_by("pk").select_for_update(no_key=True)


def _fail(lane: Lane, service: Service) -> None:
    limits, now = service.spec.limits, timezone.now()
    writes.update(lane, failures=lane.failures + 1)
    if lane.failures >= limits.pause_after_failures and not (lane.paused_until and lane.paused_until > now):
        seconds = min(limits.first_pause.total_seconds() * 2 ** min(lane.pauses, 30), limits.max_pause.total_seconds())
        writes.update(lane, pauses=lane.pauses + 1, paused_until=now + timedelta(seconds=seconds), window=1)
        record("service.paused", service.ref, actor=WORKER, seconds=seconds)


def _recover(lane: Lane, limits: Limits) -> None:
    """Each success allows one more call at once, so a service that is still shaky isn't flooded."""
    window = lane.window + 1 if lane.window and lane.window + 1 < limits.concurrency else None
    writes.update(lane, failures=0, pauses=0, paused_until=None, window=window)
