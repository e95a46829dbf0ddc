"""After a restore, the database no longer knows what was done since the backup. This makes it say so."""

from dataclasses import dataclass
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db.models import Q, TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from approvals import locks, tasks
from approvals.execution.settlement import lose_track
from approvals.models import Action, Attempt, Pulse, Run, RunState, Task
from approvals.models.runs import FINISHED
from approvals.standing import granting
from approvals.states import UNSETTLED, Branch, State, Wait
from core import writes
from core.accounts.models import OPERATOR, Agent, Link
from core.audit.trail import record
from sagas import answers
from sagas.moves import move_run

AT_ONCE = 200
LOST = "Lastcall was restored from a backup. This may have been decided, edited or sent after the backup was taken."
STALE = "Lastcall was restored from a backup, and this question may have been answered and acted on since."
HELD = (
    "Lastcall was restored from a backup. After the backup was taken, this run may have gone on, committed or been "
    "unwound. Check its steps at their destinations, including those that show as succeeded."
)


@dataclass(frozen=True)
class Doubts:
    actions: int
    runs: int
    standing: int


def restored(*, watch: timedelta) -> Doubts:
    """`watch` is how long each new write that isn't safe to repeat needs a person."""
    with writes.writing():
        now = timezone.now()
        Agent.objects.update(restored_at=now, watched_until=now + watch)
        # These may have been used up or ended since.
        for model in (Link, Session, Pulse):
            model.objects.all().delete()
        asked = Task.objects.filter(closed_at=None).exclude(why__endswith=STALE)
        asked.update(why=Concat("why", Value(f" {STALE}"), output_field=TextField()))
        runs = _hold_runs()
        doubts = Doubts(_doubt_actions(), runs, granting.suspend_all(by=OPERATOR))
        record("database.restored", "database", actor=OPERATOR, actions=doubts.actions, runs=runs)
    return doubts


def end_watch() -> None:
    with writes.writing():
        Agent.objects.update(watched_until=None)
        record("database.watch_ended", "database", actor=OPERATOR)


def _hold_runs() -> int:
    """A run that is only a label needs nothing: its later writes wait behind the one that is unknown."""
    steered = Run.objects.exclude(Q(state__in=FINISHED) | Q(state=RunState.OPEN, is_saga=False))
    runs = list(steered.order_by("pk").select_for_update(no_key=True))
    for run in runs:
        if (task := answers.open_task(run)) and task.kind != Task.Kind.IDLE:
            continue  # a person has to answer for it already
        if task:
            tasks.close(task, "overtaken", by=OPERATOR)
        tasks.open_task(Task.Kind.RESTORED, HELD, run=run)
        if run.state != RunState.STUCK:
            move_run(run, RunState.STUCK, actor=OPERATOR)
    return len(runs)


def _doubt_actions() -> int:
    ids, count = list(Action.objects.filter(state__in=UNSETTLED).order_by("pk").values_list("pk", flat=True)), 0
    for first in range(0, len(ids), AT_ONCE):
        for action in locks.actions(ids[first : first + AT_ONCE]).values():
            if action.spec.writes and not action.is_settled:
                _doubt(action)
                count += 1
    return count


def _doubt(action: Action) -> None:
    if action.state == State.UNKNOWN and not action.attempt_count:
        return  # the agent's own call, which is with a person
    # An attempt that never ends is what keeps a probe's "absent" from sending it: someone may have rejected it since.
    action.attempts.filter(branch="").update(branch=Branch.IN_DOUBT, why=LOST)
    lost = writes.insert(Attempt(action=action, number=action.attempt_count + 1, branch=Branch.IN_DOUBT, why=LOST))
    # The earliest that it can have been sent, as probes, keys and points of no return count from then.
    writes.update(action, attempt_count=lost.number, sent_at=action.sent_at or action.created_at)
    if action.state == State.UNKNOWN:
        return
    if action.waiting_for == Wait.PERSON:
        tasks.close_for(action, (Task.Kind.MANUAL,), "overtaken", by=OPERATOR, note=LOST)
    lose_track(action, LOST, actor=OPERATOR)
