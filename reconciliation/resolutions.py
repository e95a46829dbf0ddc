"""A person's answer to a task about one action."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.utils import timezone

from approvals import access, locks, tasks, turns
from approvals.decisions import verdicts
from approvals.execution import disputes
from approvals.execution.outcomes import Outcome
from approvals.execution.settlement import settle
from approvals.intake.checks import check
from approvals.invariants.guard import Guard
from approvals.models import Action, Task
from approvals.moves import change_effect
from approvals.states import Branch, Dispute, Effect, State, Wait
from core import writes
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound, Refusal, each

Found = Literal["applied", "not_applied", "partial"]
BRANCHES = {"applied": Branch.SUCCESS, "not_applied": Branch.ABSENT, "partial": Branch.PARTIAL}
STATES = {"applied": State.SUCCEEDED, "not_applied": State.FAILED, "partial": State.PARTIAL}


@dataclass(frozen=True, slots=True)
class Resolution:
    action_id: str
    finding: Found
    note: str
    result: Any = None
    send_again: bool = False
    task_id: str = ""  # the task that the person was looking at
    attempt: str | None = None  # or, with no task yet, the number that their page gave the attempt


def resolve(requests: Sequence[tuple[Actor, Resolution]]) -> list[Action | Refusal]:
    """The action's lock is what stops two people from settling it differently."""
    with writes.writing():
        actions = locks.actions(resolution.action_id for _, resolution in requests)

        def answer(request: tuple[Actor, Resolution]) -> Action:
            user, resolution = access.reviewer(request[0]), request[1]
            action = access.seen_by(user, actions.get(resolution.action_id))
            task = _task_for(action, resolution)
            _ensure_complete(action, resolution)
            _ensure_not_stale(action, task, resolution)
            if action.state == State.UNKNOWN or action.waiting_for == Wait.PERSON:
                _settle(action, resolution, user)
            elif task and task.kind == Task.Kind.CONTRADICTION and action.is_settled:
                _reconsider(action, task, resolution, user)
            elif task and task.kind == Task.Kind.BROKEN:
                _acknowledge(action, task, resolution, user)
            else:
                raise Conflict(_nothing_to_settle(action), state=action.state)
            return action

        return each(answer, requests)


def reassign(task_id: str, to: User, *, by: Actor) -> None:
    user, owner = access.reviewer(by), access.reviewer(to)
    with writes.writing():
        if not Task.objects.filter(pk=task_id, closed_at=None).update(owner=owner):
            raise NotFound("This task is no longer open.")
        record("task.assigned", task_id, actor=user, owner=owner.ref)


def _task_for(action: Action, resolution: Resolution) -> Task | None:
    open_tasks = action.tasks.filter(closed_at=None).exclude(kind__in=Task.OF_A_RUN).order_by("pk")
    if not resolution.task_id:
        return open_tasks.first()
    # A page left open must not answer a later question about the same action.
    if task := open_tasks.filter(pk=resolution.task_id).first():
        return task
    raise Conflict(_nothing_to_settle(action), state=action.state)


def _ensure_not_stale(action: Action, task: Task | None, resolution: Resolution) -> None:
    """That one attempt didn't happen says nothing of the next, and a retried request could be taken to."""
    if resolution.attempt is not None:
        if action.state != State.UNKNOWN or resolution.attempt != str(action.attempt_count):
            raise Conflict(f"This has moved on since you opened it: it is {action.state}. Look at it again.")
        return
    if resolution.task_id or resolution.finding != "not_applied" or not (task or action.state == State.UNKNOWN):
        return
    if action.attempts.filter(is_ruled_out=True).exists() or action.tasks.filter(answer="not_applied").exists():
        found = "This was found not to have happened once already, and it is in question again."
        if task is None:
            raise Conflict(f"{found} Its probe is still at work, so wait for that.", state=action.state)
        raise Conflict(f"{found} Look afresh, then answer with `task` {task.pk}.", state=action.state, task=task.pk)


def _nothing_to_settle(action: Action) -> str:
    last = action.tasks.exclude(closed_at=None).order_by("closed_at").last()
    answered = f"{last.closed_by} has already answered this. " if last else ""
    return f"{answered}The action is {action.state}, so there is nothing to settle."


def _ensure_complete(action: Action, resolution: Resolution) -> None:
    if not resolution.note.strip():
        raise Invalid("A note is required: say how you know.", field="note")
    if resolution.send_again and resolution.finding != "not_applied":
        raise Invalid("Only what didn't happen can be sent again.", field="send_again")
    if resolution.result is None or action.version_id is None:
        return
    if resolution.finding != "applied":
        raise Invalid("Only what happened has a result.", field="result")
    if (schema := action.spec.output_schema) and (problems := schema.problems(resolution.result, "result")):
        raise Invalid(" ".join(problem.message for problem in problems), field=problems[0].field)


def _settle(action: Action, resolution: Resolution, user: User) -> None:
    if resolution.send_again:
        _allow_resend(action, resolution, user)
    outcome = Outcome(
        BRANCHES[resolution.finding],
        resolution.note,
        resolution.result,
        is_result_lost=resolution.result is None,
        send_again=resolution.send_again,
    )
    record("action.resolved", action.pk, actor=user, finding=resolution.finding, send_again=resolution.send_again)
    had_task = action.tasks.filter(closed_at=None).exists()
    if not had_task and not action.is_settled:  # a probe was still at work, and the note needs somewhere to live
        tasks.open_task(Task.Kind.UNKNOWN, action.error["message"], action=action)
    settle(action, outcome, actor=user)


def _allow_resend(action: Action, resolution: Resolution, user: User) -> None:
    """Asking for it again is this person's vote, and the claim still checks for any others that are needed."""
    if action.is_withdrawn:
        raise Conflict("This has been withdrawn, so it can't be sent again.", field="send_again")
    if denial := Guard([action]).refusal(action, afresh=not action.attempt_count):
        raise Invalid(f"It can't be sent. {denial['message']}", field="send_again")
    if not action.attempt_count:  # the agent's own call, which has never been held to the contract
        ruling = check(action, action.spec)
        if ruling.denial:
            raise Invalid(f"It can't be sent. {ruling.denial['message']}", field="send_again")
        writes.update(action, requirements=ruling.requirements, sent_at=None)
    verdicts.vote_for(action, user, note=resolution.note)
    if action.expires_at:
        writes.update(action, expires_at=max(action.expires_at, timezone.now() + action.spec.approval.expires_after))


def _reconsider(action: Action, task: Task, resolution: Resolution, user: User) -> None:
    if resolution.send_again:
        raise Invalid("This is settled, so the agent must propose it anew.", field="send_again")
    was, finding = action.state, resolution.finding
    if action.dispute == Dispute.ORDER:
        if finding != "not_applied" and action.effect == Effect.COMPENSATED:
            change_effect(action, Effect.APPLIED, actor=user, waiver="")
    elif not (was == STATES[finding] or (finding == "not_applied" and action.effect == Effect.NONE)):
        is_result_known = resolution.result is not None or finding != "applied"
        _settle(action, resolution if is_result_known else replace(resolution, result=action.result), user)
    disputes.end(action, task, finding, was=was, by=user, note=resolution.note)


def _acknowledge(action: Action, task: Task, resolution: Resolution, user: User) -> None:
    """The result stays withheld, and the run may go on."""
    if resolution.finding != "applied":
        raise Invalid("The destination confirmed this call, so the finding must be `applied`.", field="finding")
    tasks.close(task, "applied", by=user, note=resolution.note)
    if action.run:
        turns.resume(action.run)
