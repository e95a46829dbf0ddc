"""Stopping an action before it is sent: expiry, and a change of mind."""

from collections.abc import Sequence

from approvals import access, locks
from approvals.execution.settlement import stop
from approvals.models import Action
from approvals.moves import keep_waiting
from approvals.states import UNSENT, State
from core import writes
from core.accounts.models import WORKER, Actor, Agent
from core.errors import Conflict, Forbidden, Refusal, each
from core.wording import moment


def expire(actions: Sequence[Action]) -> None:
    for action in actions:
        assert action.expires_at is not None
        undone = "decided" if action.state == State.PENDING else "sent"
        why = f"It expired at {moment(action.expires_at)}, before it was {undone}."
        stop(action, State.EXPIRED, "expired", why, actor=WORKER)


def end_wait(actions: Sequence[Action]) -> None:
    """Handle pending actions that nobody has decided in time."""
    for action in actions:
        if action.expires_at:
            expire([action])
        else:
            keep_waiting(action, waiting_for=action.waiting_for, due_at=action.waits_until)


def cancel(requests: Sequence[tuple[Actor, str]]) -> list[Action | Refusal]:
    """The agent withdraws its action, or a reviewer calls it back."""
    with writes.writing():
        actions = locks.actions(action_id for _, action_id in requests)

        def withdraw(request: tuple[Actor, str]) -> Action:
            actor, action = request[0], access.seen_by(request[0], actions.get(request[1]))
            if not isinstance(actor, Agent):
                access.reviewer(actor)
            elif action.compensates_id:
                raise Forbidden("Only a reviewer can stop a compensation.")
            if action.state in UNSENT:
                why = "The agent withdrew it." if isinstance(actor, Agent) else f"{actor.name} called it back."
                stop(action, State.CANCELLED, "cancelled", why, actor=actor)
            elif action.state != State.CANCELLED:
                raise Conflict(f"It is too late to cancel this: it is {action.state}.", state=action.state)
            return action

        return each(withdraw, requests)
