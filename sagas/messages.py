"""What to tell a model about its run."""

from approvals.models import RunState
from approvals.states import Waiver
from core.wording import counted
from sagas import residue
from sagas.overview import Overview


def for_agent(seen: Overview) -> str:
    match seen.run.state:
        case RunState.OPEN:
            return "It is open. Add actions, then commit or abort." if seen.run.is_saga else "It is open."
        case RunState.RUNNING:
            return "It is under way, and commits once every step has succeeded. Wait for it."
        case RunState.COMMITTED:
            if skipped := [slot.name for slot in seen.slots if slot.action and slot.action.waiver == Waiver.SKIPPED]:
                return f"It committed, but a person skipped what failed: {', '.join(skipped)}."
            return "It committed: every step succeeded."
        case RunState.UNWINDING:
            return f"{seen.run.why} What took effect is being compensated for. Wait for that."
        case RunState.STUCK:
            return "It can't go on until a person has looked at it. Do not retry its steps or compensate for them."
        case _:
            return f"{seen.run.why} {_what_is_left(seen)}"


def _what_is_left(seen: Overview) -> str:
    if remaining := sum(left.kind != residue.Kind.TRACE for left in seen.residue):
        return f"Unwinding has ended with {counted(remaining, 'effect')} not compensated for: see `residue`."
    if seen.residue:
        return "All that took effect was compensated for, and `residue` lists what the world has still seen."
    return "Nothing of it remains."
