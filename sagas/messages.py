"""What to tell a model about its run."""

from approvals.models import RunState
from approvals.states import Effect, State, Waiver
from core.wording import counted
from sagas import residue
from sagas.overview import Overview


def for_agent(seen: Overview) -> str:
    if any(action.dispute for action in seen.actions):
        return "A late reply has put one of its outcomes in question. A person will look again; retry nothing."
    match seen.run.state:
        case RunState.OPEN:
            return "It is open. Add actions, then commit or abort." if seen.run.is_saga else "It is open."
        case RunState.RUNNING:
            return "It is under way, and commits once every step has succeeded. Wait for it."
        case RunState.COMMITTED:
            return _how_it_committed(seen)
        case RunState.UNWINDING:
            return f"{seen.run.why} What took effect is being compensated for. Wait for that."
        case RunState.STUCK:
            return "It can't go on until a person has looked at it. Do not retry its steps or compensate for them."
        case _:
            return f"{seen.run.why} {_what_is_left(seen)}"


def _how_it_committed(seen: Overview) -> str:
    amiss = [slot for slot in seen.slots if slot.action and slot.action.state != State.SUCCEEDED]
    skipped = [slot.name for slot in amiss if slot.action and slot.action.waiver == Waiver.SKIPPED]
    replaced = [action for action in seen.actions if action.former_position and action.effect == Effect.APPLIED]
    buts = {
        "a person skipped what failed": skipped,
        "a person has since found that not all took effect": [slot.name for slot in amiss if slot.name not in skipped],
        "an earlier try took effect as well as its retry": [action.step_name or action.tool for action in replaced],
    }
    said = [f"{what}: {', '.join(names)}" for what, names in buts.items() if names]
    return f"It committed, but {'; and '.join(said)}." if said else "It committed: every step succeeded."


def _what_is_left(seen: Overview) -> str:
    if remaining := sum(left.kind != residue.Kind.TRACE for left in seen.residue):
        return f"Unwinding has ended with {counted(remaining, 'effect')} not compensated for: see `residue`."
    if seen.residue:
        return "All that took effect was compensated for, and `residue` lists what the world has still seen."
    return "Nothing of it remains."
