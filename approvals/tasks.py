"""Opening and closing tasks, in the transaction that causes it. The action, or the run, must be locked."""

from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from approvals import turns
from approvals.masking import Masking
from approvals.models import Action, Run, Task, Verdict
from approvals.notices import outbox
from core import writes
from core.accounts.models import WORKER, Actor, User
from core.audit.trail import record

DEADLINE = timedelta(hours=24)


def open_task(kind: Task.Kind, why: str, *, action: Action | None = None, run: Run | None = None) -> None:
    """Ask a person, unless the same question is already open."""
    run_id = run.pk if run else action.run_id if action else None
    if Task.objects.filter(kind=kind, action=action, run=run_id, closed_at=None).exists():
        return
    allowed = action.spec.reconcile.deadline if action and action.version_id else DEADLINE
    why = Masking(action).text(why) if action else why
    task = Task(
        kind=kind, why=why, action=action, run_id=run_id, owner=_owner(action), deadline=timezone.now() + allowed
    )
    record("task.opened", task.pk, actor=WORKER, kind=kind, about=action.pk if action else run_id)
    outbox.task_opened(writes.insert(task))
    if action and action.run and not run:
        turns.stir(action.run)


def close(task: Task, answer: str, *, by: Actor, note: str = "") -> None:
    writes.update(task, closed_at=timezone.now(), closed_by=by.name, answer=answer, note=note)
    record("task.closed", task.pk, actor=by, answer=answer)


def close_for(action: Action, kinds: tuple[Task.Kind, ...], answer: str, *, by: Actor, note: str) -> None:
    for task in Task.objects.filter(action=action, kind__in=kinds, closed_at=None):
        close(task, answer, by=by, note=note)


def _owner(action: Action | None) -> User | None:
    """Whoever approved the action knows most about it. Failing that, the reviewer with the fewest open tasks."""
    reviewers = User.objects.reviewers()
    if action and (approver := reviewers.filter(decisions__action=action, decisions__verdict=Verdict.APPROVE).first()):
        return approver
    return reviewers.annotate(load=Count("tasks", filter=Q(tasks__closed_at=None))).order_by("load", "pk").first()
