"""Prometheus metrics. All are read from the database when scraped, so every server gives the same answer."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count, Max, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from approvals.models import Action, Lane, Pause, Run, Task
from approvals.notices import setup
from approvals.states import UNSETTLED, State
from core.audit import sealing
from core.audit.models import Event
from lastcall.ops import health
from lastcall.worker import claims


def scrape() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Database())
    return generate_latest(registry)


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()

        def gauge(name: str, meaning: str, value: float) -> Metric:
            return GaugeMetricFamily(f"lastcall_{name}", meaning, value)

        def since(at: datetime | None) -> float:
            return max(0, (now - at).total_seconds()) if at else 0

        actions = dict(Action.objects.values_list("state").annotate(count=Count("*")))
        yield _by("actions", "Actions in each state.", "state", dict.fromkeys(State.values, 0) | actions)
        runs = Run.objects.values_list("state").annotate(count=Count("*"))
        yield _by("runs", "Runs in each state.", "state", dict(runs))
        tasks = Task.objects.filter(closed_at=None)
        kinds = dict.fromkeys(Task.Kind.values, 0) | dict(tasks.values_list("kind").annotate(Count("pk")))
        yield _by("open_tasks", "Questions that wait for a person.", "kind", kinds)
        yield gauge("overdue_tasks", "Open tasks past their deadline.", tasks.filter(deadline__lt=now).count())
        oldest = Action.objects.filter(state__in=UNSETTLED).values_list("state").annotate(Min("created_at"))
        ages = dict.fromkeys(UNSETTLED, 0.0) | {state: since(at) for state, at in oldest}
        yield _by("oldest_action_seconds", "Age of the oldest action in each unsettled state.", "state", ages)
        yield gauge("workers", "Live `lastcall worker` commands, or 1 in embedded mode.", health.workers())
        first_due = min(claims.next_due().values(), default=None)
        yield gauge("work_lag_seconds", "How long the most overdue work has waited.", since(first_due))
        yield gauge("seal_lag_seconds", "How far sealing of the audit trail is behind.", since(sealing.due_at()))
        yield gauge("services_down", "Services paused for failing.", Lane.objects.filter(paused_until__gt=now).count())
        yield gauge("pauses", "Pauses that people have set.", Pause.objects.count())
        yield gauge("failing_notices", "Notices that couldn't be delivered.", setup.failing().count())
        last = Event.objects.aggregate(last=Max("pk"))["last"] or 0
        yield CounterMetricFamily("lastcall_audit_events", "The id of the newest audit event.", last)


def _by(name: str, meaning: str, label: str, values: dict[str, int] | dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"lastcall_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family
