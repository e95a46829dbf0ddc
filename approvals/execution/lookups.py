"""The reads that Lastcall makes on an action's behalf. Each is recorded as evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, TypedDict

from django.utils import timezone

from approvals import turns
from approvals.execution import lanes
from approvals.execution.calls import Call, lease_for
from approvals.execution.outcomes import Outcome, backoff, classify
from approvals.models import Action, Lookup
from approvals.moves import keep_waiting
from approvals.states import Branch
from catalog.connectors import requests
from catalog.connectors.replies import Delivery, Reply
from catalog.expressions import Expression, ExpressionError, Scope
from catalog.models import Service, spec_of
from catalog.spec.tools import ToolSpec
from core import exactjson, writes
from core.errors import Invalid
from core.wording import sentence, shortened

KEPT_REPLY = 20_000


class Page(TypedDict):
    """A later page of a paged read."""

    number: int
    arguments: dict[str, Any]
    since: str  # when the first page was asked for


@dataclass(frozen=True, slots=True)
class Reading:
    lookup: Lookup
    tool: ToolSpec
    reply: Reply
    outcome: Outcome
    is_possible: bool = True  # false if the read couldn't even be made, and so never will be
    page: Page | None = None

    @property
    def began_at(self) -> datetime:
        return datetime.fromisoformat(self.page["since"]) if self.page else self.lookup.started_at

    def shows(self, rule: Expression | None, scope: Scope) -> bool | None:
        """A rule's answer, if the reply can bear on it. An error reply only does where the rule looks for one."""
        if rule is None or not self.reply.is_whole:
            return None
        is_expected_error = self.outcome.branch == Branch.REFUSED and rule.mentions("status", "is_error", "text")
        return rule.test(scope) if self.outcome.branch == Branch.SUCCESS or is_expected_error else None


def excerpt(reply: Reply) -> str:
    return shortened(exactjson.storable(reply.text), KEPT_REPLY)


def start(
    action: Action,
    purpose: Lookup.Purpose,
    name: str,
    mapping: Expression | None,
    then: Callable[[Action, Reading], None],
    scope: Scope | None = None,
    page: Page | None = None,
) -> list[Call]:
    """Lease the action for a read of one of the tools that it pins. `then` gets the action, locked, and the answer."""
    pin = action.pins[name]
    if not lanes.enter(action, pin["service"]):
        return []
    tool, service = spec_of(pin["version"]), Service.objects.get(pk=pin["service"])
    evidence = partial(Lookup, action_id=action.pk, purpose=purpose, tool=name, started_at=timezone.now())
    try:
        if service.destination != pin["destination"]:
            raise Invalid("the service's address or tenant has changed.")
        arguments = page["arguments"] if page else mapping.mapping(scope or action.scope()) if mapping else {}
        own_scope = action.scope(args=arguments)
        request = requests.build(tool, arguments, own_scope, action.key)
    except (ExpressionError, Invalid) as failure:
        refused = Outcome(Branch.REFUSED, sentence(f"{name} couldn't be called: {failure}"))
        _deliver(action, Reading(evidence(why=refused.why), tool, Reply(Delivery.UNSENT), refused, False), then)
        return []

    lease = lease_for(tool)
    keep_waiting(action, waiting_for=action.waiting_for, due_at=lease, calling=service.pk)

    def record(current: Action, reply: Reply) -> Branch:
        outcome = classify(tool, reply, own_scope)
        if current.due_at == lease:  # otherwise the action has moved on, and this answer is stale
            lookup = evidence(arguments=arguments, status=reply.status, reply=excerpt(reply), why=outcome.why)
            _deliver(current, Reading(lookup, tool, reply, outcome, page=page), then)
        return outcome.branch

    return [Call(action.pk, service, tool, request, record, is_lookup=True, trace=action.trace)]


def _deliver(action: Action, reading: Reading, then: Callable[[Action, Reading], None]) -> None:
    writes.update(action, lookup_count=action.lookup_count + 1, calling=None)
    then(action, reading)
    writes.insert(reading.lookup)  # last, since `then` may add its finding


def tries_again(action: Action, reading: Reading) -> bool:
    """Schedule another try of a read that failed, if its tool's retry policy allows one."""
    outcome, policy = reading.outcome, reading.tool.retry
    if outcome.branch in (Branch.SUCCESS, Branch.REFUSED) or action.lookup_count >= policy.max_attempts:
        return False
    at = timezone.now() + max(filter(None, (backoff(policy, action.lookup_count), outcome.retry_after)))
    lane = action.pins[reading.lookup.tool]["service"]
    keep_waiting(action, waiting_for=action.waiting_for, due_at=min(at, action.expires_at or at), lane=lane)
    return True


def pass_check(action: Action) -> None:
    """One more of the reads that precede sending has found nothing in the way."""
    passed: dict[str, Any] = {
        "checks_passed": action.checks_passed + 1,
        "checked_at": timezone.now(),
        "lookup_count": 0,
    }
    place = turns.place_in_line(action)
    if place["due_at"] <= timezone.now():  # at the back of a long queue, the read would be stale again by its turn
        place["due_at"] = action.created_at
    keep_waiting(action, **place, **passed)
