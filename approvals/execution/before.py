"""The `before` read: taken when an action is proposed, and again just before it is sent."""

from collections.abc import Callable, Sequence
from typing import Any

from django.utils import timezone

from approvals import turns, violations
from approvals.decisions import votes
from approvals.decisions.withdrawals import expire
from approvals.execution import lookups
from approvals.execution.calls import Call
from approvals.execution.lookups import Reading
from approvals.execution.settlement import stop
from approvals.intake import admission, binding
from approvals.intake.checks import TWIN, UNHEALTHY, Ruling, check
from approvals.models import Action, Lookup
from approvals.standing import covering
from approvals.states import Branch, State
from catalog.expressions import ExpressionError
from core import exactjson, writes
from core.accounts.models import WORKER
from core.audit.trail import record


def read_first(actions: Sequence[Action]) -> list[Call]:
    expire([action for action in actions if action.has_expired])
    return [call for action in actions if not action.is_settled for call in _read(action, _rule)]


def read_again(action: Action) -> list[Call]:
    return _read(action, _compare)


def _read(action: Action, then: Callable[[Action, Reading], None]) -> list[Call]:
    before = action.spec.before
    assert before is not None
    return lookups.start(action, Lookup.Purpose.BEFORE, before.tool, before.arguments, then)


def _rule(action: Action, reading: Reading) -> None:
    if not lookups.tries_again(action, reading):
        ruling = _take(action, reading)
        # What runs at once needs no second look.
        if not (ruling.requirements or action.spec.hold or action.compensates_id) and turns.has_turn(action):
            writes.update(action, checks_passed=1, checked_at=timezone.now())
        admission.follow(action, ruling, actor=WORKER)


def _compare(action: Action, reading: Reading) -> None:
    if lookups.tries_again(action, reading):
        return
    shown, was = _watched(action), action.before
    ruling = _take(action, reading)
    if ruling.denial:
        stop(action, State.CANCELLED, "broken_contract", ruling.denial["message"], actor=WORKER)
        violations.record_denial(action, ruling.denial)
        return
    more = [needed for needed in ruling.requirements if needed not in action.requirements]
    if _watched(action) != shown or _shapes_request(action, was) or covering.has_lapsed(action):
        more.append(votes.requirement("What it would change is no longer as it was when it was proposed."))
    if more:
        votes.ask(action, more, summary=ruling.summary, **binding.next_round(action))
    else:
        lookups.pass_check(action)


def _take(action: Action, reading: Reading) -> Ruling:
    found = reading.outcome.branch == Branch.SUCCESS
    writes.update(action, before={"value": reading.outcome.result} if found else {"problem": reading.outcome.why})
    record("action.looked", action.pk, actor=WORKER, found=found)
    has_twin, is_unhealthy = (votes.requirement(why) in action.requirements for why in (TWIN, UNHEALTHY))
    return check(action, action.spec, has_twin=has_twin, is_unhealthy=is_unhealthy)


def _watched(action: Action) -> str | None:
    watch = action.spec.before.watch if action.spec.before else None
    try:
        return exactjson.fingerprint(watch.value(action.scope())) if watch else None
    except ExpressionError:
        # With no way to pick out the part that matters, any change does.
        return exactjson.fingerprint((action.before or {}).get("value"))


def _shapes_request(action: Action, was: dict[str, Any] | None) -> bool:
    """Whether the new reading would send something other than the request that a person approved."""
    add = action.spec.request.add if action.spec.request else None
    if not (add and "before" in add.variables and action.requirements):
        return False
    scope = action.scope()
    try:
        return add.mapping(scope) != add.mapping(scope.plus(before=(was or {}).get("value")))
    except ExpressionError:
        return True
