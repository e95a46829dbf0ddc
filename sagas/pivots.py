"""What a run has done to the world, and which of that can't be taken back."""

from django.db.models import QuerySet

from approvals.execution.compensating import why_too_late
from approvals.models import Action, Run
from approvals.states import Effect, State
from catalog.spec.tools import Undo
from core.wording import sentence


def steps_of(run: Run) -> QuerySet[Action]:
    """What unwinding this run is about. A try that was replaced is among them, as it may have landed after all."""
    if run.undoes_id:
        return Action.objects.filter(pk=run.undoes_id)
    return run.actions.exclude(position=None, former_position=None)


def standing(run: Run) -> QuerySet[Action]:
    """The steps whose effects stand, last sent first."""
    steps = steps_of(run).filter(effect__in=(Effect.APPLIED, Effect.PARTIAL)).select_related("agent")
    return steps.order_by("-sent_at", "-position")


def is_disputed(run: Run) -> bool:
    """Whether a late reply has put in question one of its steps, or a compensation for one."""
    steps = steps_of(run)
    return any(rows.exclude(dispute="").exists() for rows in (steps, Action.objects.filter(compensates__in=steps)))


def find(run: Run) -> Action | None:
    """The latest step that is past its point of no return, unless a person has accepted that its effect remains."""
    return next((step for step in standing(run).filter(waiver="") if why_past_return(step)), None)


def why_past_return(step: Action) -> str:
    if step.compensates_id:
        return "A compensation is never itself compensated for."
    if step.spec.undo == Undo.IRREVERSIBLE:
        limit = step.spec.point_of_no_return
        return f"It can't be undone. {sentence(limit.description) if limit else ''}".strip()
    return why_too_late(step)


def why_not_compensable(step: Action) -> str:
    """Why Lastcall can't compensate for a step that took effect. Empty if it can try."""
    if why := why_past_return(step):
        return why
    if step.state == State.PARTIAL:
        return "Only part of it took effect, so its compensation might do too much."
    return str(step.compensation.get("problem", ""))
