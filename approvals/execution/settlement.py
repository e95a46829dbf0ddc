"""Where every outcome ends, whether it came from a reply, a late reply, a probe, an agent's report or a person."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from approvals import tasks, turns, violations
from approvals.execution import postconditions
from approvals.execution.outcomes import Outcome, backoff, may_repeat
from approvals.health import drops, results, sampling
from approvals.models import Action, Task
from approvals.moves import change_effect, error, keep_waiting, move
from approvals.states import UNSENT, Branch, Effect, State, Wait, Waiver
from approvals.violations import Breach
from catalog.expressions import ExpressionError
from core import writes
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.prepared import prepared
from core.wording import sentence

ANSWERS = {Branch.SUCCESS: "applied", Branch.PARTIAL: "partial"}
IN_PART = "Part of it has been compensated for already, so its compensation might do too much."


def settle(action: Action, outcome: Outcome, *, actor: Actor) -> None:
    """The action must be locked. Only a person's correction can change one that is already settled."""
    if action.state in UNSENT:  # a late reply has overtaken a resend
        move(action, State.UNKNOWN, actor=actor, in_doubt=True, waiting_for=Wait.PERSON)
    may_have_task = action.state == State.UNKNOWN or action.waiting_for == Wait.PERSON
    correction = action.is_settled

    match outcome.branch:
        case Branch.SUCCESS:
            _succeed(action, outcome, actor)
        case Branch.PARTIAL:
            why = error("partial", outcome.why)
            move(action, State.PARTIAL, actor=actor, correction=correction, in_doubt=False, error=why)
        case Branch.ABSENT:
            _rule_out(action, outcome, actor)
        case Branch.ACCEPTED:
            _await_completion(action, outcome, actor)
        case Branch.REFUSED:
            _give_up(action, "refused", outcome.why, actor)
        case Branch.RETRYABLE | Branch.IN_DOUBT:
            _try_again(action, outcome, actor)

    if action.compensates_id and action.is_settled:
        _mark_original(action, actor, correction=correction)
    if may_have_task and action.state != State.UNKNOWN:
        answer = ANSWERS.get(outcome.branch, "not_applied")
        tasks.close_for(action, (Task.Kind.UNKNOWN, Task.Kind.MANUAL), answer, by=actor, note=outcome.why)


def stop(action: Action, state: State, code: str, why: str, *, actor: Actor) -> None:
    """End an action that is waiting to be sent. If an earlier attempt may have landed, it becomes unknown."""
    if action.in_doubt:
        writes.update(action, is_withdrawn=True)
        lose_track(action, f"{why} An earlier attempt may have taken effect.", actor=actor)
    else:
        move(action, state, actor=actor, error=error(code, why))


def withdraw(action: Action, code: str, why: str, *, actor: Actor) -> None:
    """Send no more of an unsettled action. What is in flight or in doubt must still be found out."""
    if action.state in UNSENT:
        stop(action, State.CANCELLED, code, why, actor=actor)
    else:
        writes.update(action, is_withdrawn=True)


def lose_track(action: Action, why: str, *, actor: Actor, ask: bool = False) -> None:
    """Make the action unknown, and start finding out: by its probe if it has one, otherwise by asking a person."""
    reconcile = action.spec.reconcile
    if ask or not reconcile.probe or is_for_a_person(action):
        tasks.open_task(Task.Kind.UNKNOWN, why, action=action)
    # A probe is run even when a person must decide, to give them its evidence.
    wait = probe_due(action) if reconcile.probe else {"waiting_for": Wait.PERSON, "due_at": None}
    move(action, State.UNKNOWN, actor=actor, in_doubt=True, error=error("unknown", why), **wait)


def is_for_a_person(action: Action) -> bool:
    rule = action.spec.reconcile.manual_when
    return rule is not None and rule.test(action.scope()) is not False


def probe_due(action: Action, at: datetime | None = None, waiting_for: str = Wait.PROBE) -> dict[str, Any]:
    """The changes that queue an action for its probe."""
    assert action.spec.reconcile.probe is not None
    lane = action.pins[action.spec.reconcile.probe.tool]["service"]
    return {"waiting_for": waiting_for, "due_at": at or timezone.now(), "lane": lane}


def _succeed(action: Action, outcome: Outcome, actor: Actor) -> None:
    problem = None
    if breaches := _broken_clauses(action, outcome, actor):
        broken = " ".join(breach.message for breach in breaches)
        problem = error("broken_result", broken)
        tasks.open_task(
            Task.Kind.BROKEN, f"The call went through, but its result broke the contract. {broken}", action=action
        )
        if action.run and not action.compensates_id:
            writes.update(action.run, is_halted=True)
    changes = {"in_doubt": False, "result": outcome.result, "error": problem}
    if outcome.content or action.content:
        changes["content"] = None if problem else outcome.content
    changes["compensation"] = _fix_compensation(action, outcome)
    move(action, State.SUCCEEDED, actor=actor, correction=action.is_settled, **changes)
    if breaches:
        assert action.version_id is not None
        violations.record(action, breaches)
        drops.after_failure(action.version_id, results.POSTCONDITIONS)
    elif action.spec.sampled and not outcome.is_result_lost:
        sampling.draw(action)


def _fix_compensation(action: Action, outcome: Outcome) -> dict[str, Any] | None:
    wanted = action.spec.compensation
    if not wanted or action.compensates_id:
        return None
    if action.purged_at:  # a late reply has reopened it, and a compensation made from nothing might do anything
        return {"problem": f"The arguments for {wanted.tool} can't be worked out: retention has removed their source."}
    try:
        return {"arguments": wanted.arguments.mapping(action.scope(result=outcome.result)) if wanted.arguments else {}}
    except ExpressionError as failure:
        cause = "its result was lost" if outcome.is_result_lost else failure
        return {"problem": sentence(f"The arguments for {wanted.tool} can't be worked out: {cause}")}


def _mark_original(compensation: Action, actor: Actor, *, correction: bool) -> None:
    if compensation.state == State.FAILED and not correction:
        return
    assert compensation.compensates_id is not None
    [original] = _locked(compensation.compensates_id)
    if original.state != State.SUCCEEDED:
        return
    tries = {state for (state,) in _compensations_of(original.pk)}
    fixed = {part: value for part, value in original.compensation.items() if value != IN_PART}
    writes.update(original, compensation=fixed | ({"problem": IN_PART} if State.PARTIAL in tries else {}))
    is_done = original.waiver == Waiver.BY_HAND or State.SUCCEEDED in tries
    if is_done != (original.effect == Effect.COMPENSATED):
        change_effect(original, Effect.COMPENSATED if is_done else Effect.APPLIED, actor=actor)


@prepared
def _locked(action_id: str) -> QuerySet[Action]:
    return Action.objects.filter(pk=action_id).select_for_update(no_key=True)


@prepared
def _compensations_of(action_id: str) -> QuerySet[Action, tuple[str]]:
    return Action.objects.filter(compensates=action_id).values_list("state")


def _broken_clauses(action: Action, outcome: Outcome, actor: Actor) -> list[Breach]:
    if outcome.is_result_lost and isinstance(actor, User):  # they have just looked; don't ask them again
        return []
    return postconditions.breaches(action, outcome.result, is_lost=outcome.is_result_lost)


def _rule_out(action: Action, outcome: Outcome, actor: Actor) -> None:
    action.attempts.update(is_ruled_out=True)
    if outcome.send_again and not action.is_withdrawn:
        writes.update(action, in_doubt=False, not_before=None, checked_at=None, result=None, error=None)
        move(action, State.READY, actor=actor, **turns.place_in_line(action))
    else:
        why = error("not_applied", outcome.why)
        gone = {"result": None, "content": None}
        move(action, State.FAILED, actor=actor, correction=action.is_settled, in_doubt=False, error=why, **gone)


def _await_completion(action: Action, outcome: Outcome, actor: Actor) -> None:
    writes.update(action, in_doubt=True, result=outcome.result)  # the probe may need the id in it
    record("action.accepted", action.pk, actor=actor)
    tool = action.spec
    if tool.reconcile.probe:
        keep_waiting(action, **probe_due(action, timezone.now() + backoff(tool.retry, 1), Wait.COMPLETION))
    else:
        keep_waiting(action, waiting_for=Wait.COMPLETION, due_at=timezone.now() + tool.outcomes.pending_for)


def _try_again(action: Action, outcome: Outcome, actor: Actor) -> None:
    tool = action.spec
    if outcome.branch == Branch.IN_DOUBT and tool.writes:
        writes.update(action, in_doubt=True)
    at = timezone.now() + max(backoff(tool.retry, action.attempt_count), outcome.retry_after or timedelta())
    if action.is_withdrawn or (action.in_doubt and not may_repeat(tool, action.sent_at, at)):
        _give_up(action, "not_sent", outcome.why, actor)
    elif action.attempt_count >= tool.retry.max_attempts:
        _give_up(action, "retries_exhausted", f"{outcome.why} That was the last attempt allowed.", actor)
    else:
        writes.update(action, not_before=at, checked_at=None)
        move(action, State.READY, actor=actor, error=error("retrying", outcome.why), **turns.place_in_line(action))


def _give_up(action: Action, code: str, why: str, actor: Actor) -> None:
    if action.in_doubt:
        lose_track(action, why, actor=actor)
    else:
        move(action, State.FAILED, actor=actor, error=error(code, why))
