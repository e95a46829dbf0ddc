"""Which actions a standing approval's terms take in. It writes nothing."""

from typing import Any

from approvals import amounts
from approvals.masking import Masking
from approvals.models import Action, Standing
from catalog import expressions
from catalog.expressions import Expression
from catalog.masking import MASK
from catalog.spec.values import PROPOSED
from core import exactjson


def binding_of(action: Action) -> str:
    """All that a digest covers but the arguments."""
    return exactjson.fingerprint(action.version_id, action.destination, action.pins)


def share(standing: Standing, action: Action) -> int | None:
    """What the action would take of the cap on amount. None if it doesn't meet the terms, or that can't be told."""
    if standing.agent_id not in (None, action.agent_id) or action.compensates_id:
        return None
    condition, amount = (expressions.compiled(one, PROPOSED) for one in (standing.condition, standing.amount or "0"))
    # Terms see what their owner sees. Otherwise a count of what they cover would spell a secret out.
    hidden = _masked_variables(action)
    scope = action.scope(**hidden)
    if _reads_a_mask(condition, hidden) or _reads_a_mask(amount, hidden) or not condition.test(scope):
        return None
    return amounts.of(amount, scope)


def reads_a_secret(expression: Expression, action: Action) -> bool:
    return _reads_a_mask(expression, _masked_variables(action))


def _masked_variables(action: Action) -> dict[str, Any]:
    if not (masking := Masking(action)):
        return {}
    read = masking.before["value"] if action.before and "value" in action.before else None
    return {"args": masking.arguments(action.arguments)} | ({} if read is None else {"before": read})


def _reads_a_mask(expression: Expression, variables: dict[str, Any]) -> bool:
    """A mask is unequal to everything, so a condition that compared it would pass."""
    return any(
        MASK in exactjson.dumps(_at(value, path))
        for name, value in variables.items()
        for path in expression.reads(name)
    )


def _at(value: Any, path: tuple[str, ...]) -> Any:
    return _at(value.get(path[0]), path[1:]) if path and isinstance(value, dict) else value
