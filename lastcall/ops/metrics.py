"""Prometheus metrics, read from the database when scraped. None costs more as history grows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from approvals.models import Action, Lane, Pause, Run, RunState, Task
from approvals.models.runs import FINISHED
from approvals.notices import setup
from approvals.states import UNSETTLED, State
from core.audit import reading, sealing
from core.audit.models import Event
from core.fields import made_at
from lastcall.ops import health

Family = type[GaugeMetricFamily] | type[CounterMetricFamily]


class Metrics(Collector):
    def __init__(self) -> None:
        self._events: Counter[str] = Counter()  # by kind, since the first scrape
        self._counted_through: int | None = None

    def scrape(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from _of_unfinished_work()
        yield from _of_health()
        yield from self._of_endings()

    def _of_endings(self) -> Iterator[Metric]:
        self._count_new_events()
        actions = {state: self._events[f"action.{state}"] for state in State.values if state not in UNSETTLED}
        yield _by("state", CounterMetricFamily, "actions_settled", "Actions that settled in each state.", actions)
        runs = {state.value: self._events[f"run.{state}"] for state in FINISHED}
        yield _by("state", CounterMetricFamily, "runs_finished", "Runs that finished in each state.", runs)
        yield CounterMetricFamily("lastcall_audit_events", "The id of the newest audit event.", reading.newest_id())

    def _count_new_events(self) -> None:
        """Only as far as the trail is sealed: beyond that, an event with a lower id can still appear."""
        through = seal.through if (seal := sealing.newest()) else 0
        if self._counted_through is not None:
            self._events.update(_counts(Event.objects.filter(pk__gt=self._counted_through, pk__lte=through), "kind"))
        self._counted_through = through


def _of_unfinished_work() -> Iterator[Metric]:
    # Ids sort by time, so the index of states answers this without a row being read.
    found = Action.objects.filter(state__in=UNSETTLED).values_list("state").annotate(Count("pk"), Min("pk"))
    actions = _zeros(UNSETTLED) | {state: count for state, count, _ in found}
    ages = _zeros(UNSETTLED) | {state: _since(made_at(oldest)) for state, _, oldest in found}
    yield _by("state", GaugeMetricFamily, "actions", "Actions in each unsettled state.", actions)
    yield _by("state", GaugeMetricFamily, "oldest_action_seconds", "Age of the oldest action in each.", ages)

    # An unfinished run has a due time or an open task. Those have indexes, which its state lacks.
    tasks = Task.objects.filter(closed_at=None)
    unfinished = Run.objects.exclude(state__in=FINISHED).exclude(state=RunState.OPEN, is_saga=False)
    runs = Counter(_counts(unfinished.filter(due_at__isnull=False), "state"))
    runs.update(_counts(unfinished.filter(due_at=None, pk__in=tasks.values("run")), "state"))
    states = _zeros(state for state in RunState if state not in FINISHED)
    yield _by("state", GaugeMetricFamily, "runs", "Sagas and Undos in each unfinished state.", states | dict(runs))

    kinds = _zeros(Task.Kind) | _counts(tasks, "kind")
    yield _by("kind", GaugeMetricFamily, "open_tasks", "Questions that wait for a person.", kinds)
    yield _gauge("overdue_tasks", "Open tasks past their deadline.", tasks.filter(deadline__lt=timezone.now()).count())


def _of_health() -> Iterator[Metric]:
    yield _gauge("workers", "Live `lastcall worker` commands, or 1 in embedded mode.", health.workers())
    yield _gauge("work_lag_seconds", "How long the most overdue work has waited.", health.lag().total_seconds())
    yield _gauge("seal_lag_seconds", "How far sealing of the audit trail is behind.", _since(sealing.due_at()))
    down = Lane.objects.filter(paused_until__gt=timezone.now())
    yield _gauge("services_down", "Services paused for failing.", down.count())
    yield _gauge("pauses", "Pauses that people have set.", Pause.objects.count())
    yield _gauge("failing_notices", "Notices that couldn't be delivered.", setup.failing().count())


def _counts(rows: QuerySet[Any], column: str) -> dict[str, int]:
    return dict(rows.values_list(column).annotate(Count("pk")))


def _zeros(labels: Iterable[str]) -> dict[str, float]:
    """A series that is missing can't be told from a scrape that failed."""
    return dict.fromkeys(labels, 0)


def _since(at: datetime | None) -> float:
    return max(0, (timezone.now() - at).total_seconds()) if at else 0


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"lastcall_{name}", meaning, value)


def _by(label: str, kind: Family, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = kind(f"lastcall_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


scrape = Metrics().scrape
