"""What the world has still seen after compensation, and what couldn't be compensated for. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from approvals.models import Action
from approvals.states import Effect, State, Waiver
from catalog.spec.tools import Undo
from sagas import pivots

DISPUTED = "A late reply has put its outcome in question."
NEEDLESS = "It compensated for a step that has since turned out not to have taken effect, or only in part."
DOUBLED = "This compensation took effect, and so did its retry."


class Kind(StrEnum):
    TRACE = "trace"  # compensated, but the world saw it
    REMAINS = "remains"
    PARTIAL = "partial"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Residue:
    action: Action
    kind: Kind
    message: str


def trace_of(action: Action) -> str:
    if action.effect != Effect.COMPENSATED:
        return ""
    if action.waiver == Waiver.BY_HAND or not action.spec.compensation:
        return "It happened, and a person compensated for it by hand."
    if action.spec.undo == Undo.REVERSIBLE:
        return ""
    return f"It happened, and {action.spec.compensation.tool} compensated for it. The world has seen both."


def of(steps: Sequence[Action], compensations: Sequence[Action]) -> list[Residue]:
    """For the steps of a run that is being, or has been, unwound."""
    applied = [made for made in compensations if made.effect == Effect.APPLIED]
    amiss = {step.pk for step in steps if step.state != State.SUCCEEDED}
    needless = amiss & {made.compensates_id for made in applied}
    last = {made.compensates_id: made for made in sorted(applied, key=lambda made: made.pk)}
    return [
        *(found for step in steps if step.pk not in needless and (found := _of_step(step))),
        *(Residue(made, Kind.REMAINS, NEEDLESS) for made in applied if made.compensates_id in needless),
        *(Residue(made, Kind.REMAINS, DOUBLED) for made in applied if _was_retried(made, last[made.compensates_id])),
        *(Residue(made, Kind.UNKNOWN, DISPUTED) for made in compensations if made.dispute),
    ]


def _was_retried(made: Action, last: Action) -> bool:
    """Whether a compensation was found to have landed only after another had been made in its place."""
    return made is not last and made.settled_at is not None and made.settled_at > last.created_at


def _of_step(step: Action) -> Residue | None:
    if step.dispute:
        return Residue(step, Kind.UNKNOWN, DISPUTED)
    if step.effect == Effect.UNKNOWN:
        return Residue(step, Kind.UNKNOWN, "It may or may not have taken effect.")
    if step.effect == Effect.COMPENSATED:
        return Residue(step, Kind.TRACE, trace) if (trace := trace_of(step)) else None
    if step.effect == Effect.NONE:
        return None
    if step.state == State.PARTIAL:
        return Residue(step, Kind.PARTIAL, "Part of it took effect, and that remains.")
    why = pivots.why_not_compensable(step) or "It has not been compensated for."
    return Residue(step, Kind.REMAINS, f"Its effect remains. {why}")
