"""What the world has still seen after compensation, and what couldn't be compensated for. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from approvals.models import Action
from approvals.states import Effect, State, Waiver
from catalog.spec.tools import Undo
from sagas import pivots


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


def of(steps: Iterable[Action]) -> list[Residue]:
    """For the steps of a run that is being, or has been, unwound."""
    return [found for step in steps if (found := _of_step(step))]


def _of_step(step: Action) -> Residue | None:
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
