"""A call that pins an earlier major keeps that version's shape, and is held to the current version's rules too."""

from collections.abc import Callable, Iterator
from typing import Any

from approvals.models import Action
from approvals.violations import Breach, Kind
from catalog.compatibility import containment
from catalog.compatibility.joints import schema_of
from catalog.expressions import Expression, Scope
from catalog.models import spec_of
from catalog.spec.tools import Precondition, ToolSpec
from core.wording import sentence


def breaches(
    current: ToolSpec, given: dict[str, Any], scope: Scope, can_tell: Callable[[Expression], bool]
) -> Iterator[Breach]:
    also = f"This limit of {current.name}@{current.version} holds for earlier versions too."
    for problem in current.input_schema.broken_limits(given, "arguments") if current.input_schema else ():
        yield Breach(Kind.INPUT_SCHEMA.value, problem.field, f"{problem.message} {also}", problem.field)
    for clause in current.preconditions:
        if can_tell(clause.rule) and clause.rule.test(scope) is False:
            yield Breach(Kind.PRECONDITION.value, clause.rule.source, f"{_said(clause)} {also}")


def _said(clause: Precondition) -> str:
    return sentence(clause.message or f"The arguments must meet the rule {clause.rule.source}")


def reads_alike(current: ToolSpec, pinned: ToolSpec) -> bool:
    """If not, a rule could be shown a harmless value in a new field while the old field carries the real one."""
    old = schema_of(pinned, "input")
    return current.meaning == pinned.meaning and containment.without_news(old, schema_of(current, "input")) == old


def misreads(action: Action, amount: Expression | None) -> bool:
    """Whether a budget's sum could be about another version's fields or units than those that this call sends."""
    if not (amount and action.held_to_id) or reads_alike(current := spec_of(action.held_to_id), action.spec):
        return False
    declared = schema_of(action.spec, "input").get("properties", {})
    return current.meaning != action.spec.meaning or any(path[0] not in declared for path in amount.fields_of("args"))


def doubts(current: ToolSpec, pinned: ToolSpec, arguments: dict[str, Any], scope: Scope) -> Iterator[str]:
    """Why the current version's rules can't vouch for this call, so that a person must."""
    label = f"{current.name}@{current.version}"
    for clause in current.preconditions:
        if clause.rule.test(scope) is None:
            yield f"{label} asks for {clause.rule.source}"
    is_guarded = current.writes or current.preconditions or current.approval.rules
    if is_guarded and not reads_alike(current, pinned):
        yield f"{label} has other fields or another meaning, so its limits can't be applied."
    elif current.writes and current.input_schema and current.input_schema.problems(arguments, "arguments"):
        yield f"{label} takes arguments of another shape, so its limits can't be applied."
