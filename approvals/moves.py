"""The only writer of an action's state. The action, and its run, must be locked."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from approvals import masking, turns
from approvals.models import Action
from approvals.notices import outbox
from approvals.states import NEW, TRANSITIONS, UNSETTLED, WITHOUT_EFFECT, Effect, State, Wait
from catalog.spec.tools import Repeat
from core import due, writes
from core.accounts.models import Actor
from core.audit.trail import record


class IllegalMove(RuntimeError):
    pass


def move(action: Action, to: State, *, actor: Actor, correction: bool = False, **changes: Any) -> None:
    """A conditional UPDATE and its audit event. `changes` gives an unsettled action its `waiting_for` and `due_at`.

    A `correction` is a person's change to a settlement that a late reply has contradicted.
    """
    earlier, waited_for = action.state, action.waiting_for
    in_doubt = changes.get("in_doubt", action.in_doubt)
    if not (to in TRANSITIONS.get(earlier, ()) or (correction and action.is_settled and to not in UNSETTLED)):
        raise IllegalMove(f"{action.pk} can't go from {earlier} to {to}.")
    if in_doubt and to in WITHOUT_EFFECT:
        raise IllegalMove(f"{action.pk} may have taken effect, so it can't be {to}.")

    changes = {"waiting_for": "", "due_at": None, "lane": 0, "calling": None, "lookup_count": 0} | changes
    changes |= {"state": to, "effect": _effect(action, to, in_doubt)}
    if earlier == NEW:
        changes["masked_arguments"] = masking.for_search(action)
    if to not in UNSETTLED:
        changes["settled_at"] = timezone.now()
        if action.twin_key and not _has_later_twins(action, to):
            changes["twin_key"] = None
    due.schedule(action, changes.pop("due_at"), only_if=("state",), **changes)

    details = {"was": earlier} if earlier != NEW else {}
    if action.error:
        details["code"] = action.error["code"]
    record(f"action.{to}", action.pk, actor=actor, digest=action.digest, **details)
    outbox.after_move(action, waited_for)
    # Whoever was waiting for the reviewer goes on waiting, now for the outcome.
    is_on_its_way = to == State.RUNNING or (waited_for, action.waiting_for) == (Wait.REVIEWER, Wait.WORKER)
    if earlier != NEW and not is_on_its_way:
        writes.wakeup().changed.add(action.pk)
    if action.run_id:
        turns.after_move(action)


def keep_waiting(action: Action, *, waiting_for: str, due_at: datetime | None, **changes: Any) -> None:
    """Change what an action waits for, within its state."""
    waited_for = action.waiting_for
    if Wait.AGENT in (waiting_for, waited_for) or waited_for == Wait.BEFORE:
        writes.wakeup().changed |= {action.pk, action.run_id or action.pk}
    due.schedule(action, due_at, only_if=("state",), waiting_for=waiting_for, **{"lane": 0, "calling": None} | changes)
    outbox.after_wait(action, waited_for)


def change_effect(action: Action, effect: Effect, *, actor: Actor, **changes: Any) -> None:
    """Record that a settled action has been compensated, or has turned out not to be."""
    writes.update(action, only_if=("state",), effect=effect, **changes)
    record(f"action.{effect}", action.pk, actor=actor)


def error(code: str, message: str, **details: Any) -> dict[str, Any]:
    return {"code": code, "message": message, **details}


def _effect(action: Action, state: State, in_doubt: bool) -> Effect:
    if state in WITHOUT_EFFECT or not action.spec.writes:
        return Effect.NONE
    if state == State.SUCCEEDED:
        return Effect.APPLIED
    if state == State.PARTIAL:
        return Effect.PARTIAL
    return Effect.UNKNOWN if in_doubt or state == State.RUNNING else Effect.NONE


def _has_later_twins(action: Action, state: State) -> bool:
    return state in (State.REJECTED, State.PARTIAL) or (state == State.SUCCEEDED and action.spec.repeat != Repeat.SAFE)
