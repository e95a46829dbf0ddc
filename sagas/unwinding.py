"""Unwinding a run: stop what is unsent, find out about what is in doubt, then compensate, last sent first."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from approvals import locks
from approvals.execution.settlement import stop
from approvals.models import Action, Run, RunState, Task
from approvals.states import UNSENT, UNSETTLED, Branch, State
from catalog.spec.tools import Repeat
from core import writes
from core.accounts.models import Actor
from core.wording import sentence
from sagas import compensations, pivots
from sagas.moves import called, close_tasks, get_stuck, move_run, rest


def begin(run: Run, why: str, *, by: Actor) -> None:
    """Nothing more of the run is sent once this commits."""
    close_tasks(run, "unwind", by=by)
    move_run(run, RunState.UNWINDING, actor=by, why=why, unwound_at=timezone.now(), is_cleared=False, is_closed=True)
    for step in locks.actions_of(run, state__in=UNSETTLED):
        if step.state in UNSENT:
            stop(step, State.CANCELLED, "unwound", "Its run is being unwound.", actor=by)
        else:
            writes.update(step, is_withdrawn=True)


def unwind(runs: Sequence[Run]) -> None:
    for run in runs:
        rest(run)
        _unwind(run)


def waits_for_a_person(run: Run) -> bool:
    """Whether the compensation in hand is of unknown outcome, or gave a broken result, and a person has been asked."""
    asked = run.tasks.filter(closed_at=None, kind__in=(Task.Kind.UNKNOWN, Task.Kind.BROKEN))
    return asked.filter(action__compensates__isnull=False).exists()


def _unwind(run: Run) -> None:
    if waits_for_a_person(run):
        move_run(run, RunState.STUCK)
        return
    # A step in doubt may have landed, and compensations go one at a time. Loose reads are no concern.
    if run.actions.filter(state__in=UNSETTLED).exclude(position=None, compensates=None).exists():
        return
    if not run.is_cleared:
        if pivot := pivots.find(run):
            why = f"{run.why} But its {called(pivot)} has taken effect. {pivots.why_past_return(pivot)}"
            get_stuck(run, Task.Kind.PIVOT, why, pivot)
            return
        writes.update(run, is_cleared=True)

    step = pivots.standing(run).filter(waiver="").first()
    if step is None:
        move_run(run, RunState.COMPENSATED)
    elif obstacle := _how_it_went(run, step) or pivots.why_not_compensable(step):
        get_stuck(run, Task.Kind.STUCK, f"The {called(step)} has not been compensated for. {obstacle}", step)
    elif (clear_at := _stragglers_land_by(step)) and clear_at > timezone.now():
        rest(run, clear_at)
    else:
        compensations.start(run, step)


def _how_it_went(run: Run, step: Action) -> str:
    if not (tried := compensations.latest(run, step)):
        return ""
    return f"Its compensation, {tried.tool}, ended as {tried.state}. {sentence(tried.error['message'])}".strip()


def _stragglers_land_by(step: Action) -> datetime | None:
    """An earlier attempt at a retried write may still be on its way, and would land on top of the compensation."""
    tool = step.spec
    lost = step.attempts.filter(branch=Branch.IN_DOUBT, is_ruled_out=False) if step.attempt_count > 1 else ()
    lease = tool.timeout + settings.LASTCALL_LEASE_MARGIN
    ends = [attempt.ended_at or attempt.started_at + lease for attempt in lost]
    # With no word from the catalog, a key guards against it. Without a key, the time-out is the best guess there is.
    guess = tool.timeout if tool.repeat == Repeat.SAFE else timedelta()
    within = guess if tool.reconcile.settles_within is None else tool.reconcile.settles_within
    return max(ends) + within if ends else None
