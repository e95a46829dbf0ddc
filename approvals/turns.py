"""When a ready action may go: after its hold or backoff, and in its turn within a run."""

from typing import Any

from django.utils import timezone

from approvals import locks
from approvals.models import Action, Run, Task
from approvals.notices import outbox
from approvals.states import UNSETTLED, State, Wait
from catalog.spec.services import Kind
from core import due, writes


def join(action: Action, run: Run) -> None:
    """Give a new action the next position in a locked run, if it has to keep one."""
    action.run = run
    if run.is_saga or action.spec.writes:
        action.position = run.size + 1
        writes.update(run, size=action.position, turn=run.turn or action.position)


def has_turn(action: Action) -> bool:
    run = action.run if action.position else None
    # A dispute can't be answered before its own action has settled, so that one is never held.
    return run is None or (
        run.turn == action.position and run.goes_forward and (not run.is_halted or bool(action.dispute))
    )


def place_in_line(action: Action) -> dict[str, Any]:
    """What a ready action waits for next, as changes to its row."""
    now = timezone.now()
    lane = action.service_id if action.kind.is_called else 0
    if action.not_before and action.not_before > now:
        until = min(action.not_before, action.expires_at or action.not_before)
        return {"waiting_for": Wait.WORKER if action.attempt_count else Wait.HOLD, "due_at": until, "lane": lane}
    if not has_turn(action):
        return {"waiting_for": Wait.TURN, "due_at": action.waits_until, "lane": 0}
    if action.kind == Kind.AGENT:
        # A compensation is on offer for as long as its tool may take to run.
        return {"waiting_for": Wait.AGENT, "due_at": action.expires_at or now + action.spec.timeout, "lane": 0}
    return {"waiting_for": Wait.WORKER, "due_at": now, "lane": lane}


def after_move(action: Action) -> None:
    run = action.run
    assert run is not None
    if action.state != State.RUNNING:
        stir(run)
    if not run.is_saga and action.is_settled and action.position and action.position == run.turn:
        later = run.actions.filter(position__gt=action.position, state__in=UNSETTLED).order_by("position")
        give(run, later.values_list("position", flat=True).first() if run.size > action.position else None)


def stir(run: Run) -> None:
    """Something has happened in a locked run. A due time is how this layer calls on `sagas`."""
    writes.wakeup().changed.add(run.pk)
    due.schedule(run, timezone.now() if run.is_steered else None, active_at=timezone.now())


def resume(run: Run) -> None:
    """A person has answered a task that halted a locked run. It goes on unless another still does."""
    halting = run.tasks.filter(kind__in=(Task.Kind.BROKEN, Task.Kind.CONTRADICTION), closed_at=None)
    writes.update(run, is_halted=halting.exists())
    give(run, run.turn)
    stir(run)


def give(run: Run, position: int | None) -> None:
    """Make it this position's turn, and wake the action there if that is all it was waiting for."""
    writes.update(run, turn=position)
    if position:
        for action in locks.awaiting_turn(run, position):
            place = place_in_line(action)
            due.schedule(action, place.pop("due_at"), **place)
            outbox.after_wait(action, Wait.TURN)
            writes.wakeup().changed |= {action.pk, run.pk}
