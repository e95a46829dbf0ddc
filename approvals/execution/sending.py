"""Starting an attempt: by a worker, by the agent under a permit, or by a person."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from django.utils import timezone

from approvals import tasks, turns
from approvals.artifacts import handing
from approvals.execution import attempts, before, compensating, lanes
from approvals.execution.calls import Call, lease_for
from approvals.execution.clearance import Clearance
from approvals.execution.settlement import lose_track, stop
from approvals.models import Action, Task
from approvals.moves import keep_waiting
from approvals.states import State, Wait
from catalog.connectors.requests import Outbound
from catalog.models import Service
from catalog.spec.services import Kind
from core import writes
from core.accounts.models import WORKER
from core.audit.trail import record
from core.errors import Invalid

FRESH_FOR = timedelta(seconds=10)


def send(actions: Sequence[Action]) -> list[Call]:
    """Handle ready actions that are due."""
    clearance, calls = Clearance(actions), []
    for action in actions:
        if not (compensating.is_called_for(action) and clearance.clears(action)):
            continue
        if action.compensates_id and action.waiting_for == Wait.AGENT:
            _give_up_on_the_agent(action)
        elif action.kind == Kind.AGENT and action.waiting_for != Wait.RECHECK:
            keep_waiting(action, **turns.place_in_line(action))  # its checks are made when the agent comes for it
        elif check := next_check(action, clearance):
            writes.update(action, waiting_for=Wait.RECHECK)
            calls += check(action)
        elif action.kind == Kind.MANUAL:
            _hand_to_a_person(action)
        elif action.kind == Kind.AGENT:
            keep_waiting(action, **turns.place_in_line(action))
        elif action.service_id and lanes.enter(action, action.service_id):
            calls += _call(action, clearance.services[action.service_id])
    return calls


def next_check(action: Action, clearance: Clearance) -> Callable[[Action], list[Call]] | None:
    """The next of the reads that must come just before sending. They start over once the last has gone stale."""
    # A resend in doubt must be the same bytes, and its own first attempt may be what changed things.
    if action.in_doubt or not (action.spec.before or action.compensates_id):
        return None
    checks = [*compensating.checks_for(action), *([before.read_again] if action.spec.before else [])]
    assert action.service_id is not None
    rate = clearance.services[action.service_id].spec.limits.per_second
    slot = timedelta(seconds=1 / rate if rate else 0)  # the read itself may have used up the last one
    if action.checked_at is None or timezone.now() - action.checked_at > FRESH_FOR + slot:
        writes.update(action, checks_passed=0)
    return checks[action.checks_passed] if action.checks_passed < len(checks) else None


def request_for(action: Action) -> Outbound | None:
    """What to send. If that can't be built, the action is stopped unsent."""
    action.sent_at, unsent = action.sent_at or timezone.now(), action.sent_at
    try:
        return handing.call_for(action)
    except Invalid as refusal:
        action.sent_at = unsent
        stop(action, State.CANCELLED, "broken_contract", refusal.message, actor=WORKER)
        return None


def _call(action: Action, service: Service) -> list[Call]:
    if not (request := request_for(action)):
        return []
    lease = lease_for(action.spec)
    attempt = attempts.start(action, actor=WORKER, waiting_for=Wait.REPLY, due_at=lease, calling=service.pk)
    record_reply = partial(attempts.record_reply, attempt.pk, attempt.number)
    return [Call(action.pk, service, action.spec, request, record_reply, trace=action.trace)]


def _hand_to_a_person(action: Action) -> None:
    attempts.start(action, actor=WORKER, waiting_for=Wait.PERSON)
    why = "The agent didn't take up this compensation." if action.is_unclaimed else "A person carries this tool out."
    tasks.open_task(Task.Kind.MANUAL, why, action=action)


def _give_up_on_the_agent(action: Action) -> None:
    record("action.unclaimed", action.pk, actor=WORKER)
    if action.in_doubt:
        lose_track(action, "The agent never reported on this compensation, or took it up again.", actor=WORKER)
    else:
        writes.update(action, is_unclaimed=True)
        keep_waiting(action, **turns.place_in_line(action))
