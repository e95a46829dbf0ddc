"""What a run has done to the world, and which of that can't be taken back."""

from django.db.models import QuerySet, Subquery

from approvals.execution.compensating import why_too_late
from approvals.models import Action, Run
from approvals.states import Effect, State
from catalog.spec.tools import Undo
from core.prepared import prepared
from core.wording import sentence

STANDS = (Effect.APPLIED, Effect.PARTIAL)


def steps_of(run: Run) -> QuerySet[Action]:
    """What unwinding this run is about. A try that was replaced is among them, as it may have landed after all."""
    return Action.objects.filter(pk=run.undoes_id) if run.undoes_id else _own_steps(run.pk)


def _own_steps(run_id: str) -> QuerySet[Action]:
    return Action.objects.filter(run=run_id).exclude(position=None, former_position=None)


def standing(run: Run) -> QuerySet[Action]:
    """The steps whose effects stand, last sent first."""
    return _standing(steps_of(run)).select_related("agent")


def _standing(steps: QuerySet[Action]) -> QuerySet[Action]:
    return steps.filter(effect__in=STANDS).order_by("-sent_at", "-position")


def next_to_compensate(run: Run) -> Action | None:
    """The last sent of the standing steps that no person has waived."""
    if run.undoes_id:
        return standing(run).filter(waiver="").first()
    return next(iter(_last_standing(run.pk)), None)


@prepared
def _last_standing(run_id: str) -> QuerySet[Action]:
    # Only ids are sorted, since this is asked once for each step and whole rows can be large.
    last = _standing(_own_steps(run_id)).filter(waiver="").values("pk")[:1]
    return Action.objects.filter(pk=Subquery(last))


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
