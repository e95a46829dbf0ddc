"""Which actions a standing approval's terms take in. All pure."""

from approvals import amounts
from approvals.models import Action, Standing
from catalog import expressions
from catalog.spec.values import PROPOSED
from core import exactjson


def binding_of(action: Action) -> str:
    """All that a digest covers but the arguments."""
    return exactjson.fingerprint(action.version_id, action.destination, action.pins)


def share(standing: Standing, action: Action) -> int | None:
    """What the action would take of the cap on amount. None if it doesn't meet the terms, or that can't be told."""
    if standing.agent_id not in (None, action.agent_id) or action.compensates_id:
        return None
    scope = action.scope()
    if not expressions.compiled(standing.condition, PROPOSED).test(scope):
        return None
    return amounts.of(expressions.compiled(standing.amount, PROPOSED), scope) if standing.amount else 0
