"""A person's answer to a saga that can't go on by itself."""

from collections.abc import Sequence
from enum import StrEnum

from approvals import access, tasks
from approvals.decisions import verdicts, votes
from approvals.intake import admission
from approvals.models import Action, Run, RunState, Task
from approvals.moves import change_effect
from approvals.states import Effect, State, Wait, Waiver
from catalog import listings
from core import due, writes
from core.accounts.models import WORKER, Actor, User
from core.audit.trail import record
from core.errors import Conflict, Invalid
from sagas import compensations, opening, pivots, undo, unwinding
from sagas.moves import move_run


class Answer(StrEnum):
    RETRY = "retry"  # the failed step, or the failed compensation
    SKIP = "skip"  # go forward without the failed step
    UNWIND = "unwind"  # compensate for all that still can be
    BY_HAND = "by_hand"  # I compensated for this step myself; go on with the earlier ones
    ACCEPT = "accept"  # this step's effect remains; go on with the earlier ones
    KEEP = "keep"  # compensate for nothing more
    COMMIT = "commit"
    RESUME = "resume"  # go on from where the backup left off


def open_task(run: Run) -> Task | None:
    return run.tasks.filter(kind__in=Task.OF_A_RUN, closed_at=None).select_related("action").first()


def choices(run: Run, task: Task) -> list[Answer]:
    step = task.action
    if task.kind == Task.Kind.RESTORED:
        return [Answer.RESUME] if run.unwound_at else [Answer.RESUME, Answer.UNWIND]
    if step is None:  # an idle saga
        return [Answer.COMMIT, Answer.UNWIND]
    if step.dispute:  # that is answered first
        return []
    if task.kind == Task.Kind.PIVOT:
        return [Answer.UNWIND, Answer.KEEP]
    # Only what had no effect at all can be sent again.
    if task.kind == Task.Kind.FORWARD:
        return [*([Answer.RETRY] if step.effect == Effect.NONE else []), Answer.SKIP, Answer.UNWIND]
    if step.effect == Effect.NONE:  # it has turned out not to have happened
        return [Answer.ACCEPT]
    tried = compensations.latest(run, step)
    can_retry = (
        tried and tried.effect == Effect.NONE and step.effect == Effect.APPLIED and not pivots.why_past_return(step)
    )
    return [*([Answer.RETRY] if can_retry else []), Answer.BY_HAND, Answer.ACCEPT, Answer.KEEP]


def answer(run_id: str, choice: Answer, *, note: str, task_id: str = "", by: Actor) -> Run:
    """The run's lock is what stops two people from answering differently."""
    user = access.reviewer(by)
    if not note.strip():
        raise Invalid("A note is required: say why.", field="note")
    with writes.writing():
        run = access.run(user, run_id, lock=True)
        task = open_task(run)
        if task is None or task_id not in ("", task.pk):
            raise Conflict(f"This question has already been answered. The run is {run.state}.", state=run.state)
        if not (offered := choices(run, task)):
            raise Conflict(undo.DISPUTED, state=run.state)
        if choice not in offered:
            raise Invalid(f"The answers to this question are {', '.join(offered)}.", field="answer")
        # A retried request would otherwise say of the next step what was meant of the last.
        if not task_id and run.tasks.filter(kind__in=Task.OF_A_RUN, answer=choice).exists():
            again = f"An earlier question was answered `{choice}`. To say so of this one too, give `task` {task.pk}."
            raise Conflict(again, state=run.state, task=task.pk)
        tasks.close(task, choice, by=user, note=note)
        step = Action.objects.select_for_update(no_key=True).get(pk=task.action_id) if task.action_id else None
        if choice != Answer.RESUME:
            _act(run, choice, step, user, note)
        if run.state == RunState.STUCK:
            _carry_on(run, user)
    return run


def resume(runs: Sequence[Run]) -> None:
    """Handle stuck runs in which something has moved: a probe or a late reply may have freed one."""
    for run in runs:
        due.schedule(run, None)
        if not (open_task(run) or unwinding.waits_for_a_person(run)):
            _carry_on(run, WORKER)


def _carry_on(run: Run, actor: Actor) -> None:
    forward = RunState.RUNNING if run.is_closed else RunState.OPEN
    move_run(run, RunState.UNWINDING if run.unwound_at else forward, actor=actor)


def _act(run: Run, choice: Answer, step: Action | None, user: User, note: str) -> None:
    if choice == Answer.UNWIND:
        undo.begin(run, undo.preview_run(run), f"{user.name} chose to unwind it.", note, by=user)
    elif step is None:  # an idle saga, for which the other answer is to commit
        opening.close_up(run, by=user)
    elif choice == Answer.RETRY and run.unwound_at:
        compensations.start(run, step, again=compensations.latest(run, step), by=user)
    elif choice == Answer.RETRY:
        _retry_step(run, step, user, note)
    elif choice == Answer.BY_HAND:
        change_effect(step, Effect.COMPENSATED, actor=user, waiver=Waiver.BY_HAND)
    elif choice == Answer.KEEP:
        _keep(run, user)
    else:
        _waive(step, Waiver.SKIPPED if choice == Answer.SKIP else Waiver.ACCEPTED, user)


def _waive(step: Action, waiver: Waiver, user: User) -> None:
    writes.update(step, waiver=waiver)
    record("action.skipped" if waiver == Waiver.SKIPPED else "action.left_standing", step.pk, actor=user)


def _keep(run: Run, user: User) -> None:
    whole = run.actions.filter(position__isnull=False, state=State.SUCCEEDED).exclude(effect=Effect.COMPENSATED)
    is_touched = run.actions.filter(compensates__isnull=False, state=State.PARTIAL).exists()
    # If all of it stands, that is what committing means.
    if run.is_saga and not run.undoes_id and whole.count() == run.size and not is_touched:
        move_run(run, RunState.COMMITTED, actor=user, unwound_at=None, why="")
        return
    for step in pivots.standing(run):
        _waive(step, Waiver.ACCEPTED, user)


def _retry_step(run: Run, failed: Action, user: User, note: str) -> None:
    """A new action takes the failed one's position. It is checked afresh, with this person's vote."""
    position = failed.position
    writes.update(failed, position=None, former_position=position)
    if failed.error["code"] == "adapter_failed":  # the saga makes it again from its plan
        return
    catalog = listings.with_named_tools([tool := failed.pinned_tool])
    kept = ("step_name", "reason", "on_behalf_of", "proposed_arguments", "handed_secrets")
    same = {name: getattr(failed, name) for name in kept}
    action = admission.draft(run.agent, tool, failed.arguments, catalog, run=run, position=position, **same)
    [ruling] = admission.rule_on([action])
    admission.admit(action, ruling, actor=user)
    is_as_shown = all(getattr(action, part) == getattr(failed, part) for part in ("version_id", "destination", "pins"))
    is_as_shown &= all(needed in failed.requirements for needed in action.requirements)  # it has no new twin, say
    if is_as_shown and action.waiting_for == Wait.REVIEWER and access.may_approve(user, action):
        verdicts.vote_for(action, user, note=note)
        if not votes.unmet(action.requirements, [user]):
            votes.release(action, actor=user)
