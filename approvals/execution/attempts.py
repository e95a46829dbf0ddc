"""An attempt from start to end: its lease, its reply, and a reply that comes after the lease has lapsed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.utils import timezone

from approvals import turns
from approvals.execution import disputes
from approvals.execution.lookups import excerpt
from approvals.execution.outcomes import Outcome, classify
from approvals.execution.settlement import lose_track, probe_due, settle
from approvals.models import Action, Attempt
from approvals.moves import keep_waiting, move
from approvals.states import Branch, Effect, State, Wait
from catalog.connectors.replies import Reply
from core import writes
from core.accounts.models import WORKER, Actor
from core.audit.trail import record

LAPSES = {
    Wait.REPLY: "The worker that was sending it stopped before it could record a reply.",
    Wait.REPORT: "The agent took the permit and never reported back.",
}


def start(action: Action, *, actor: Actor, **wait: Any) -> Attempt:
    number = action.attempt_count + 1
    sent_at = action.sent_at or timezone.now()
    move(action, State.RUNNING, actor=actor, attempt_count=number, sent_at=sent_at, error=None, **wait)
    return writes.insert(Attempt(action_id=action.pk, number=number))


def lapse(actions: Sequence[Action]) -> None:
    for action in actions:
        why = LAPSES[Wait(action.waiting_for)]
        action.attempts.filter(number=action.attempt_count).update(branch=Branch.IN_DOUBT, why=why)
        settle(action, Outcome(Branch.IN_DOUBT, why), actor=WORKER)


def record_reply(attempt_id: str, number: int, action: Action, reply: Reply) -> Branch:
    outcome = classify(action.spec, reply, action.scope(), is_resend=action.in_doubt and number > 1)
    finish(action, attempt_id, number, outcome, reply, actor=WORKER)
    return outcome.branch


def finish(action: Action, attempt_id: str, number: int, outcome: Outcome, reply: Reply, *, actor: Actor) -> None:
    is_awaited = action.waiting_for in LAPSES and action.attempt_count == number
    attempt = Attempt(id=attempt_id) if is_awaited else Attempt.objects.get(pk=attempt_id)
    if attempt.ended_at and attempt.branch == outcome.branch:  # recorded already, by a commit whose answer was lost
        return
    text = "" if is_awaited and outcome.branch == Branch.SUCCESS else excerpt(reply)
    writes.update(
        attempt, ended_at=timezone.now(), branch=outcome.branch, why=outcome.why, status=reply.status, reply=text
    )
    if is_awaited:
        settle(action, outcome, actor=actor)
    else:
        record("action.late_reply", action.pk, actor=actor, attempt=number, branch=outcome.branch)
        _take_late(action, attempt, outcome, actor)


def _take_late(action: Action, attempt: Attempt, outcome: Outcome, actor: Actor) -> None:
    others_may_have_landed = any(other.may_have_landed for other in action.attempts.exclude(pk=attempt.pk))
    is_compensated = action.effect == Effect.COMPENSATED or action.compensations.exclude(effect=Effect.NONE).exists()
    if raised := disputes.raised_by(
        attempt, action.spec, action.state, others_may_have_landed=others_may_have_landed, is_compensated=is_compensated
    ):
        disputes.begin(action, *raised)
    if action.run:  # an unwinding may be waiting for this very attempt
        turns.stir(action.run)
    if action.is_settled:
        if action.state != State.SUCCEEDED and outcome.branch == Branch.SUCCESS:
            writes.update(action, result=outcome.result)  # its compensation may need it, if a person agrees
        return
    if outcome.branch == Branch.SUCCESS:
        settle(action, replace(outcome, why="The reply arrived late, and said that it succeeded."), actor=actor)
    elif outcome.branch in (Branch.REFUSED, Branch.RETRYABLE):
        if (action.state == State.UNKNOWN or action.waiting_for == Wait.COMPLETION) and not others_may_have_landed:
            writes.update(action, in_doubt=False)
            settle(action, outcome, actor=actor)
    elif attempt.is_ruled_out and action.spec.writes:
        _reopen_doubt(action, attempt, actor)
    elif action.state == State.UNKNOWN and action.spec.reconcile.probe:
        # The sender has now stopped, so a probe that finds nothing can come to be trusted.
        keep_waiting(action, **probe_due(action), lookup_count=0)


def _reopen_doubt(action: Action, attempt: Attempt, actor: Actor) -> None:
    """A person took this attempt for lost and asked for another, but its sender was only slow."""
    writes.update(attempt, is_ruled_out=False)
    if action.state == State.PENDING or action.waiting_for == Wait.RECHECK:  # a last look may make it pending
        lose_track(action, "An attempt that was taken for lost may have been sent after all.", actor=actor)
    else:
        writes.update(action, in_doubt=True, effect=Effect.UNKNOWN)
