"""The only writer of a run's state. The run must be locked."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from approvals import tasks
from approvals.models import Action, Run, RunState, Task
from approvals.models.runs import FINISHED
from approvals.notices import outbox
from core import due, writes
from core.accounts.models import WORKER, Actor
from core.audit.trail import record

# A run is stirred whenever one of its actions moves. This is only so that it is never without a due time.
LOOK_AGAIN = timedelta(hours=1)


def move_run(run: Run, to: RunState, *, actor: Actor = WORKER, **changes: Any) -> None:
    record(f"run.{to}", run.pk, actor=actor, was=run.state)
    at = None if to in (*FINISHED, RunState.STUCK) else timezone.now()
    due.schedule(run, at, only_if=("state",), state=to, active_at=timezone.now(), **changes)
    writes.wakeup().changed.add(run.pk)
    outbox.after_run_move(run)


def rest(run: Run, until: datetime | None = None) -> None:
    due.schedule(run, until or timezone.now() + LOOK_AGAIN)


def get_stuck(run: Run, kind: Task.Kind, why: str, step: Action) -> None:
    tasks.open_task(kind, why, action=step, run=run)
    move_run(run, RunState.STUCK)


def close_tasks(run: Run, answer: str, *, by: Actor, note: str = "") -> None:
    for task in run.tasks.filter(kind__in=Task.OF_A_RUN, closed_at=None):
        tasks.close(task, answer, by=by, note=note)


def called(step: Action) -> str:
    """A step's name in a sentence. The agent reads these, so it isn't the summary, which can quote `before`."""
    return f"step {step.step_name} ({step.tool})" if step.step_name else step.tool
