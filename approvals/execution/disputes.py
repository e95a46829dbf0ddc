"""A late reply that contradicts a settlement. Until a person has looked again, nothing is built on either word."""

from approvals import tasks, turns
from approvals.execution.compensating import OVERTAKEN
from approvals.execution.settlement import withdraw
from approvals.intake import twins
from approvals.models import Action, Attempt, Run, Task
from approvals.states import UNSETTLED, Branch, Dispute, Effect, State
from catalog.spec.tools import Repeat, ToolSpec
from core import writes
from core.accounts.models import WORKER, User


def raised_by(
    late: Attempt, tool: ToolSpec, state: str, *, others_may_have_landed: bool, is_compensated: bool
) -> tuple[Dispute, str] | None:
    """What a late reply puts in question, if anything, and the words for it. Pure."""
    if not tool.writes:
        return None
    said = f"A late reply to attempt {late.number}"
    if late.branch in (Branch.REFUSED, Branch.RETRYABLE):
        if state in (State.SUCCEEDED, State.PARTIAL) and not others_may_have_landed:
            return Dispute.OUTCOME, f"{said} says that it had no effect, but this was settled as {state}."
        return None
    said += " shows that it took effect" if late.branch == Branch.SUCCESS else " shows that it may have taken effect"
    if state not in (*UNSETTLED, State.SUCCEEDED):
        return Dispute.OUTCOME, f"{said}, but this was settled as {state}."
    if is_compensated and not (others_may_have_landed and tool.repeat == Repeat.WITH_KEY):
        return Dispute.ORDER, f"{said}, perhaps after its compensation. Say that it happened only if it stands now."
    if late.is_ruled_out and others_may_have_landed and tool.repeat == Repeat.UNSAFE:
        return Dispute.OUTCOME, f"{said}, but it has been sent again since. It may have happened twice."
    return None


def begin(action: Action, dispute: Dispute, why: str) -> None:
    """The action has twins again and its run halts, as if it were unsettled."""
    writes.update(action, dispute=dispute, twin_key=twins.key_for(action, action.arguments))
    tasks.open_task(Task.Kind.CONTRADICTION, why, action=action)
    if not (run := action.run):
        return
    writes.update(run, is_halted=True)
    # The run asks again, and compensates again, from whatever turns out to be true.
    for task in run.tasks.filter(kind__in=Task.OF_A_RUN, action__isnull=False, closed_at=None):
        tasks.close(task, OVERTAKEN, by=WORKER, note=why)
    under_way = run.actions.filter(compensates__isnull=False, state__in=UNSETTLED).exclude(pk=action.pk)
    for compensation in under_way.select_for_update(no_key=True):
        compensation.run = run
        withdraw(compensation, OVERTAKEN, "A late reply has put its run's record in question.", actor=WORKER)


def end(action: Action, task: Task, finding: str, *, was: str, by: User, note: str) -> None:
    """A person has looked again, and the action, which `was` in some state, now is as they found it."""
    tasks.close(task, finding, by=by, note=note)
    writes.update(action, dispute="")
    if action.state != State.SUCCEEDED:
        writes.update(action, result=None)
    if action.state != was:
        writes.update(action, waiver="")  # that was somebody's word on a different outcome
    elif action.effect == Effect.NONE and action.state != State.REJECTED:
        writes.update(action, twin_key=None)
    if not (run := action.run):
        return
    if action.former_position and action.effect != Effect.NONE:
        _reinstate(action, run, by)
    if run.is_saga and run.turn and action.position and action.state != was:
        writes.update(run, turn=min(run.turn, action.position))
    turns.resume(run)


def _reinstate(action: Action, run: Run, by: User) -> None:
    """A step that was retried had landed after all. It has its position back, unless the retry may have landed too."""
    position = action.former_position
    retry = run.actions.select_for_update(no_key=True).get(position=position)
    retry.run = run
    if not retry.is_settled:
        withdraw(retry, OVERTAKEN, "An earlier try turned out to have taken effect.", actor=by)
    if retry.is_settled and retry.effect == Effect.NONE:
        # Written at once, so that the position is free before it is taken.
        run.actions.filter(pk=retry.pk).update(position=None, former_position=position)
        writes.update(action, position=position, former_position=None)
