"""What to tell a model about its action: what happened, and what to do next."""

from approvals.models import Action
from approvals.states import Effect, State, Wait
from core.wording import sentence

WAIT = "Wait for it; do not propose it again."
REMOVED = "Its arguments, result and notes were removed, as they were older than Lastcall keeps them."
DO_NOT_RETRY = "Do not retry it, and do not say that it succeeded or failed"


def for_agent(action: Action) -> str:
    if action.purged_at:
        return f"It ended as {action.state} (effect: {action.effect}), and nothing new was sent. {REMOVED}"
    edited = "" if action.proposed_arguments is None else "A person edited the arguments: see `arguments`. "
    return edited + _of_state(action)


def _of_state(action: Action) -> str:
    why = sentence(action.error["message"]) if action.error else ""
    if action.dispute:
        return f"A late reply has put its outcome in question, and a person will look again. {DO_NOT_RETRY}."
    match action.state:
        case State.DENIED:
            fix = "Fix that and propose it again under a new key." if action.version_id else "Do not try it again."
            return f"It did not run. {why} {fix}"
        case State.PENDING:
            return f"It has not run: it is waiting for {Wait(action.waiting_for).label}. {WAIT}"
        case State.READY if action.waiting_for == Wait.AGENT:
            return "It may run now. Claim its permit, run it once with the arguments given, and report the outcome."
        case State.READY if action.attempt_count:
            return f"It has not finished, and Lastcall will send it again. {WAIT}"
        case State.READY:
            return f"It may run, and is waiting for {Wait(action.waiting_for).label}. {WAIT}"
        case State.RUNNING if action.waiting_for == Wait.REPORT:
            return (
                "Its permit has been taken. Whoever was given it runs it once and reports. Without it, do not run it."
            )
        case State.RUNNING:
            return f"It is under way, and waiting for {Wait(action.waiting_for).label}. {WAIT}"
        case State.UNKNOWN:
            return (
                f"It may or may not have taken effect, and Lastcall is finding out. {DO_NOT_RETRY}; check again later."
            )
        case _ if action.effect == Effect.COMPENSATED:
            return "It took effect, and has been compensated for since."
        case State.SUCCEEDED if action.is_withheld:
            return "It ran, but its result broke the contract and is withheld. Do not repeat it; a person will look."
        case State.SUCCEEDED:
            return "It succeeded."
        case State.PARTIAL:
            return f"Only part of it took effect: {why} Do not retry it."
        case State.REJECTED:
            note = f' Their note: "{action.error["message"]}".' if why else ""
            again = (
                "Fix it and ask again under a new key." if action.error["may_resubmit"] else "Do not ask for it again."
            )
            return f"It did not run: a reviewer rejected it.{note} {again}"
        case State.EXPIRED:
            return f"It did not run. {why} Ask again under a new key only if it is still wanted."
        case State.CANCELLED:
            return f"It did not run. {why}"
        case _:
            return f"It failed and had no effect. {why}"
