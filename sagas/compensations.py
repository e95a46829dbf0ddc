"""Making the action that compensates for a step, and deciding whose yes it already has."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from approvals import access
from approvals.decisions import votes
from approvals.execution.compensating import CHANGED, OVERTAKEN
from approvals.intake import admission, binding, twins
from approvals.intake.checks import Ruling, check
from approvals.models import Action, Decision, Run, Verdict
from approvals.states import State
from core import writes
from core.accounts.models import WORKER, User
from core.prepared import prepared


def draft(step: Action, arguments: dict[str, Any] | None = None) -> tuple[Action, Ruling]:
    """The compensation that was fixed when the step succeeded, unsaved, and what the catalog makes of it."""
    wanted = step.spec.compensation
    assert wanted is not None
    pin = step.pins[wanted.tool]
    action = Action(
        agent_id=step.agent_id,
        tool=wanted.tool,
        arguments=step.compensation["arguments"] if arguments is None else arguments,
        on_behalf_of=step.on_behalf_of,
        compensates=step,
        step_name=step.step_name,
        version_id=pin["version"],
        service_id=pin["service"],
        destination=pin["destination"],
        pins=step.pins,
        trace=step.trace,
        follows_restore=step.agent.was_restored_since(step.created_at),
    )
    action.digest = binding.digest(action)
    action.twin_key = twins.key_for(action, action.arguments)  # it has no twins itself, but a later request may be its
    return action, check(action, action.spec)


def is_sure_to_be_asked(compensation: Action) -> bool:
    """Whether it will need a yes of its own, whatever its `before` read turns out to show."""
    original, scope = compensation.compensates, compensation.scope()
    is_reviewed = bool(original and original.spec.compensation and original.spec.compensation.review)
    return is_reviewed or any(not rule.when or rule.when.test(scope) for rule in compensation.spec.approval.rules)


def latest(run: Run, step: Action) -> Action | None:
    """The last compensation tried for a step since this unwinding began."""
    assert run.unwound_at is not None
    tries = _tries(step.pk, run.pk, run.unwound_at)
    return next((tried for tried in tries if not (tried.error and tried.error["code"] == OVERTAKEN)), None)


@prepared
def _tries(step_id: str, run_id: str, since: datetime) -> QuerySet[Action]:
    return Action.objects.filter(compensates=step_id, run=run_id, created_at__gte=since).order_by("-pk")


def start(run: Run, step: Action, *, again: Action | None = None, by: User | None = None) -> Action:
    """`again` is an earlier try that had no effect, and `by` the person who asks for another."""
    action, ruling = draft(step, again.arguments if again else None)
    action.run = run
    action.overwrites = bool(again and (again.overwrites or again.error["code"] == CHANGED))
    inherited = votes.approvers([step])[step.pk]
    if run.undone_by and run.undone_at and step.settled_at and step.settled_at <= run.undone_at:
        inherited.add(run.undone_by)
    if again and again.state == State.REJECTED:  # somebody has said no since
        inherited = set()

    writes.insert(action)
    # These votes are void if the compensation's own tool turns out to ask for more.
    for user in inherited | ({by} if by else set()):
        if access.may_approve(user, action):
            vote = Decision(action=action, reviewer=user, digest=action.digest, verdict=Verdict.APPROVE)
            vote.is_inherited = user != by
            writes.insert(vote)
    admission.follow(action, ruling, actor=by or WORKER)
    return action
