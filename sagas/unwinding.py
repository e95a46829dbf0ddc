"""Unwinding a run: stop what is unsent, find out about what is in doubt, then compensate, last sent first."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import locks
from approvals.execution.settlement import withdraw
from approvals.masking import masked
from approvals.models import Action, Attempt, Run, RunState, Task
from approvals.states import UNSETTLED, Branch
from catalog.spec.services import Kind
from catalog.spec.tools import Repeat
from core import writes
from core.accounts.models import Actor
from core.prepared import prepared
from core.wording import sentence
from sagas import compensations, pivots
from sagas.moves import called, close_tasks, get_stuck, move_run, rest

DISPUTE_ELSEWHERE = timedelta(seconds=30)


def begin(run: Run, why: str, *, by: Actor) -> None:
    """Nothing more of the run is sent once this commits."""
    close_tasks(run, "unwind", by=by)
    move_run(run, RunState.UNWINDING, actor=by, why=why, unwound_at=timezone.now(), is_cleared=False, is_closed=True)
    for step in locks.unsettled_of(run):
        withdraw(step, "unwound", "Its run is being unwound.", actor=by)


def unwind(runs: Sequence[Run]) -> None:
    for run in runs:
        rest(run)
        _unwind(run)


def waits_for_a_person(run: Run) -> bool:
    """Whether a person has been asked about a dispute, or about a compensation's unknown outcome or broken result."""
    return bool(_holding_tasks(run.pk))


@prepared
def _holding_tasks(run_id: str) -> QuerySet[Task, tuple[str]]:
    about_a_compensation = Q(kind__in=(Task.Kind.UNKNOWN, Task.Kind.BROKEN), action__compensates__isnull=False)
    holding = Task.objects.filter(about_a_compensation | Q(kind=Task.Kind.CONTRADICTION), run=run_id, closed_at=None)
    return holding.values_list("pk")[:1]


@prepared
def _unsettled(run_id: str) -> QuerySet[Action, tuple[str]]:
    """Of its steps and compensations. A read that has no position is no concern."""
    unsettled = Action.objects.filter(run=run_id, state__in=UNSETTLED).exclude(position=None, compensates=None)
    return unsettled.values_list("pk")[:1]


@prepared
def _last_retried_compensation(run_id: str) -> QuerySet[Action]:
    return Action.objects.filter(run=run_id, compensates__isnull=False, attempt_count__gt=1).order_by("-pk")[:1]


def _unwind(run: Run) -> None:
    if waits_for_a_person(run):
        move_run(run, RunState.STUCK)
        return
    if run.undoes and run.undoes.dispute:  # its answer can't stir this run without taking locks out of order
        rest(run, timezone.now() + DISPUTE_ELSEWHERE)
        return
    if _unsettled(run.pk):  # a step in doubt may have landed, and compensations go one at a time
        return
    if not run.is_cleared:
        if pivot := pivots.find(run):
            why = f"{run.why} But its {called(pivot)} has taken effect. {pivots.why_past_return(pivot)}"
            get_stuck(run, Task.Kind.PIVOT, why, pivot)
            return
        writes.update(run, is_cleared=True)

    step = pivots.next_to_compensate(run)
    if step is None:
        move_run(run, RunState.COMPENSATED)
    elif obstacle := _how_it_went(run, step) or pivots.why_not_compensable(step):
        get_stuck(run, Task.Kind.STUCK, f"The {called(step)} has not been compensated for. {obstacle}", step)
    elif (clear_at := _stragglers_land_by(run, step)) and clear_at > timezone.now():
        rest(run, clear_at)
    elif not compensations.start(run, step).is_settled:
        rest(run)  # making it has stirred the run, which has nothing to do until it moves again


def _how_it_went(run: Run, step: Action) -> str:
    if not (tried := compensations.latest(run, step)):
        return ""
    problem = masked(tried).error
    why = sentence(problem["message"]) if problem else "But a late reply has changed what is known since."
    return f"Its compensation, {tried.tool}, ended as {tried.state}. {why}".strip()


def _stragglers_land_by(run: Run, step: Action) -> datetime | None:
    """Another attempt at the step, or at the compensation before, may be on its way, and would land out of order."""
    retried = [*_last_retried_compensation(run.pk), step]
    sent = [action for action in retried if action.attempt_count > 1 and action.kind != Kind.MANUAL]
    if not sent:
        return None
    lost = Attempt.objects.filter(action__in=sent, branch__in=("", Branch.IN_DOUBT), is_ruled_out=False)
    return max(map(_lands_by, lost.select_related("action")), default=None)


def _lands_by(attempt: Attempt) -> datetime:
    tool = attempt.action.spec
    end = attempt.ended_at or attempt.started_at + tool.timeout + settings.LASTCALL_LEASE_MARGIN
    # With no word from the catalog, a key guards against it. Without a key, the time-out is the best guess there is.
    guess = tool.timeout if tool.repeat == Repeat.SAFE else timedelta()
    return end + (guess if tool.reconcile.settles_within is None else tool.reconcile.settles_within)
