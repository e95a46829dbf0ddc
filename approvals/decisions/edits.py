"""A reviewer's change to an action's arguments. It voids earlier votes and never lowers what is required."""

from copy import copy
from typing import Any

from approvals import masking
from approvals.artifacts import keeping
from approvals.decisions import votes
from approvals.intake import binding, twins
from approvals.intake.checks import TWIN, Ruling, check
from approvals.invariants.guard import Guard
from approvals.models import Action
from approvals.notices import outbox
from catalog.expressions import ExpressionError
from core import exactjson, writes
from core.accounts.models import User
from core.audit.trail import record
from core.errors import Invalid


def is_edit(action: Action, arguments: dict[str, Any] | None) -> bool:
    return arguments is not None and exactjson.fingerprint(arguments) != exactjson.fingerprint(action.arguments)


def preview(action: Action, arguments: dict[str, Any]) -> tuple[Action, Ruling]:
    """An unsaved copy with these arguments, and the ruling on it. Raises `Invalid` if they break the contract."""
    edited = copy(action)
    edited.arguments = arguments
    edited.twin_key = action.twin_key and twins.key_for(action, arguments)
    guard = Guard([edited])  # budgets are locked before twins
    ruling = check(edited, action.spec, has_twin=twins.Register([edited]).has_twin(edited))
    if denial := ruling.denial or guard.refusal(edited):
        raise Invalid(denial["message"], field=denial["field"], problems=denial["problems"])
    if _subject(edited) != _subject(action):
        message = "This edit points the action at something other than what was shown. Reject it with a note instead."
        raise Invalid(message, field="arguments")
    return edited, ruling


def edit(action: Action, arguments: dict[str, Any], *, by: User) -> bool:
    """Returns whether the edit gave the action a twin that the reviewer has yet to see."""
    keeping.renew_for(action, arguments)
    edited, ruling = preview(action, arguments)
    writes.update(
        action,
        proposed_arguments=action.arguments if action.proposed_arguments is None else action.proposed_arguments,
        masked_arguments=masking.for_search(edited),
        summary=ruling.summary,
        requirements=votes.combined(action.requirements, ruling.requirements),
        **binding.next_round(action, arguments=arguments),
    )
    has_new_twin = edited.twin_key != action.twin_key and votes.requirement(TWIN) in ruling.requirements
    writes.update(action, twin_key=edited.twin_key)
    Guard([action]).reserve(action)
    record("action.edited", action.pk, actor=by, digest=action.digest)
    outbox.asked(action)
    return has_new_twin


def _subject(action: Action) -> Any:
    """What the `before` read is a read of."""
    before = action.spec.before
    try:
        return before.arguments.mapping(action.scope()) if before and before.arguments else None
    except ExpressionError:
        return None
