"""Starting an attempt: by a worker, by the agent under a permit, or by a person."""

from collections.abc import Sequence
from functools import partial

from django.utils import timezone

from approvals import tasks, turns
from approvals.execution import attempts, before, lanes
from approvals.execution.calls import Call, lease_for
from approvals.execution.clearance import Clearance
from approvals.execution.settlement import stop
from approvals.models import Action, Task
from approvals.moves import keep_waiting
from approvals.states import State, Wait
from catalog.connectors import requests
from catalog.connectors.requests import Outbound
from catalog.models import Service
from catalog.spec.services import Kind
from core.accounts.models import WORKER
from core.errors import Invalid


def send(actions: Sequence[Action]) -> list[Call]:
    """Handle ready actions that are due."""
    clearance, calls = Clearance(actions), []
    for action in actions:
        if not clearance.clears(action):
            continue
        if action.kind == Kind.AGENT and action.waiting_for != Wait.RECHECK:
            keep_waiting(action, **turns.place_in_line(action))
        elif before.is_stale(action):
            calls += before.read_again(action)
        elif action.kind == Kind.MANUAL:
            _hand_to_a_person(action)
        elif action.kind == Kind.AGENT:
            keep_waiting(action, **turns.place_in_line(action))
        elif action.service_id and lanes.enter(action, action.service_id):
            calls += _call(action, clearance.services[action.service_id])
    return calls


def request_for(action: Action) -> Outbound | None:
    """What to send. If that can't be built, the action is stopped unsent."""
    action.sent_at, unsent = action.sent_at or timezone.now(), action.sent_at
    try:
        return requests.build(action.spec, action.arguments, action.scope(), action.key)
    except Invalid as refusal:
        action.sent_at = unsent
        stop(action, State.CANCELLED, "broken_contract", refusal.message, actor=WORKER)
        return None


def _call(action: Action, service: Service) -> list[Call]:
    if not (request := request_for(action)):
        return []
    lease = lease_for(action.spec)
    attempt = attempts.start(action, actor=WORKER, waiting_for=Wait.REPLY, due_at=lease, calling=service.pk)
    return [Call(action.pk, service, action.spec, request, partial(attempts.record_reply, attempt.pk, attempt.number))]


def _hand_to_a_person(action: Action) -> None:
    attempts.start(action, actor=WORKER, waiting_for=Wait.PERSON)
    tasks.open_task(Task.Kind.MANUAL, "A person carries this tool out.", action=action)
