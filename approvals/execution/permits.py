"""Tools that the agent runs itself: it takes a one-time permit, then reports what happened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.utils import timezone

from approvals import access, locks
from approvals.execution import attempts, compensating
from approvals.execution.clearance import Clearance
from approvals.execution.outcomes import Outcome, classify
from approvals.execution.sending import next_check, request_for
from approvals.models import Action
from approvals.moves import keep_waiting
from approvals.states import Branch, State, Wait
from catalog.connectors.replies import Delivery, Reply
from catalog.spec.services import Kind
from core import exactjson, writes
from core.accounts.models import Actor
from core.errors import Conflict, Refusal, each
from core.wording import sentence, shortened


@dataclass(frozen=True, slots=True)
class Permit:
    action: Action
    arguments: dict[str, Any] | None  # None: ask again once the action is waiting for the agent


@dataclass(frozen=True, slots=True)
class Report:
    action_id: str
    outcome: Literal["succeeded", "failed", "error", "unknown"]
    result: Any = None
    error: str = ""
    attempt: int | None = None


def claim(requests: Sequence[tuple[Actor, str]]) -> list[Permit | Refusal]:
    with writes.writing():
        actions = locks.actions(action_id for _, action_id in requests)

        def take(request: tuple[Actor, str]) -> Permit:
            action = _own(request[0], actions.get(request[1]))
            if action.is_unclaimed:
                message = "This wasn't claimed in time, and has gone to a person. Do not run it."
                raise Conflict(message, state=action.state)
            if action.waiting_for == Wait.RECHECK:
                return Permit(action, None)
            clearance = Clearance([action]) if action.state == State.READY else None
            if clearance and compensating.is_called_for(action) and clearance.clears(action):
                if next_check(action, clearance):
                    keep_waiting(action, waiting_for=Wait.RECHECK, due_at=timezone.now())
                    return Permit(action, None)
                if outbound := request_for(action):
                    deadline = timezone.now() + action.spec.timeout
                    attempts.start(action, actor=request[0], waiting_for=Wait.REPORT, due_at=deadline)
                    return Permit(action, outbound.arguments)
            raise Conflict(_no_permit(action), state=action.state, id=action.pk)

        return each(take, requests)


def report(requests: Sequence[tuple[Actor, Report]]) -> list[Action | Refusal]:
    with writes.writing():
        actions = locks.actions(told.action_id for _, told in requests)

        def take(request: tuple[Actor, Report]) -> Action:
            actor, told = request
            action = _own(actor, actions.get(told.action_id))
            # Once it has gone to a person, the attempts that are still open are theirs.
            permits = action.attempts.exclude(branch="") if action.is_unclaimed else action.attempts.all()
            attempt = (permits.filter(number=told.attempt) if told.attempt else permits).order_by("number").last()
            if attempt is None:
                raise Conflict("There is nothing to report: no such permit was taken.", state=action.state)
            reply, outcome = _understood(action, told)
            if attempt.ended_at and attempt.branch not in (outcome.branch, Branch.IN_DOUBT, Branch.ACCEPTED):
                raise Conflict(f"This attempt was already reported, as {attempt.branch}.", state=action.state)
            attempts.finish(action, attempt.pk, attempt.number, outcome, reply, actor=actor)
            return action

        return each(take, requests)


def _own(actor: Actor, found: Action | None) -> Action:
    action = access.seen_by(access.agent(actor), found)
    if action.version_id is None or not (action.kind == Kind.AGENT or action.is_unclaimed):
        raise Conflict("This is not a tool that the agent runs itself.", state=action.state)
    return action


def _no_permit(action: Action) -> str:
    if action.waiting_for == Wait.REPORT:
        return "The permit has already been taken. Do not run the tool again; report what happened."
    if action.is_settled or action.state == State.UNKNOWN:
        return f"There is no permit: the action is {action.state}. Do not run the tool."
    return f"There is no permit yet: the action is waiting for {Wait(action.waiting_for).label}."


def _understood(action: Action, told: Report) -> tuple[Reply, Outcome]:
    if told.outcome == "unknown":
        why = sentence(f"The agent doesn't know whether it took effect. {shortened(told.error)}")
        return Reply(Delivery.UNANSWERED, why), Outcome(Branch.IN_DOUBT, why)
    said = told.result if isinstance(told.result, str) else "" if told.result is None else exactjson.dumps(told.result)
    reply = Reply(Delivery.ANSWERED, text=told.error or said, result=told.result, is_error=told.outcome != "succeeded")
    outcome = classify(action.spec, reply, action.scope())
    if told.outcome == "failed" and outcome.branch == Branch.IN_DOUBT:  # the agent's word that nothing happened
        outcome = replace(outcome, branch=Branch.REFUSED)
    return reply, outcome
