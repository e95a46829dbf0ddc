"""Contract and policy, as pure functions. Intake, edits, dry runs and replays all ask `check`."""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

from approvals import violations
from approvals.artifacts import handing
from approvals.decisions.votes import Requirement, requirement
from approvals.intake import pins
from approvals.masking import Masking
from approvals.models import Action
from approvals.violations import Breach, Kind
from catalog.connectors import requests
from catalog.expressions import Expression, ExpressionError, Scope
from catalog.masking import MASK
from catalog.models import spec_of
from catalog.spec.tools import Risk, ToolSpec, Undo
from core import exactjson
from core.errors import Invalid
from core.wording import sentence, shortened

BOUNDARY = {
    Undo.IRREVERSIBLE: "It can't be undone.",
    Undo.COMPENSABLE: "It can be compensated for afterwards, but not undone.",
}
HIGH_RISK = "The catalog marks it as high risk."
REVIEW = "The catalog wants a person to read this compensation, and edit it if need be, before it goes."
TWIN = "The same thing has been asked for before, so this may be a repeat."
RESTORED = "Lastcall was restored from a backup, so this may have been done already. Check at the destination."
UNREAD = "Lastcall couldn't read what it would change."
UNHEALTHY = "The tool has fallen below its target, so a person looks at each call until a maintainer lifts that."
UNEVALUATED = "A rule couldn't be evaluated"


@dataclass(frozen=True, slots=True)
class Ruling:
    summary: str
    denial: dict[str, Any] | None = None
    requirements: list[Requirement] = field(default_factory=list)
    awaits_before: bool = False  # the ruling is provisional until `before` has been read
    producer: str = ""  # what made the arguments, if the agent didn't


def check(
    action: Action, tool: ToolSpec, *, has_twin: bool = False, is_unhealthy: bool = False, known: Set[str] | None = None
) -> Ruling:
    """If some arguments are still to come, `known` names the others, and only clauses about those are checked."""
    scope = action.scope()
    awaits_before = tool.before is not None and action.before is None
    masking = Masking(action)
    shown = masking.action()
    summary = summarise(tool, shown.arguments, shown.scope() if masking else scope)
    if breaches := _broken_clauses(action, tool, scope, awaits_before, known):
        return Ruling(summary, violations.denial("broken_contract", action, breaches))
    amiss = [requirement(why) for why, is_so in ((TWIN, has_twin), (UNHEALTHY, is_unhealthy)) if is_so]
    if awaits_before:
        return Ruling(summary, requirements=amiss, awaits_before=True)

    needed = [requirement(BOUNDARY[tool.undo])] if tool.beyond_boundary else []
    if tool.risk == Risk.HIGH:
        needed.append(requirement(HIGH_RISK))
    needed += required_by_rules(tool, scope)
    if action.held_to_id:
        needed += [one for one in _required_of_a_pin(action, spec_of(action.held_to_id), scope) if one not in needed]
    if (original := action.compensates) and original.spec.compensation and original.spec.compensation.review:
        needed.append(requirement(REVIEW))
    needed += amiss
    if action.follows_restore and tool.writes:
        needed.append(requirement(RESTORED))
    if action.before and "problem" in action.before:
        needed.append(requirement(UNREAD))
    return Ruling(summary, requirements=needed)


def asks_for_more(requirements: list[Requirement]) -> bool:
    """Whether a compensation needs more than the yes that was given to the action with which it was shown."""
    return any(needed not in map(requirement, (*BOUNDARY.values(), HIGH_RISK)) for needed in requirements)


def may_be_a_repeat(requirements: list[Requirement]) -> bool:
    return any(needed["why"] in (TWIN, RESTORED) for needed in requirements)


def needs_a_look(requirements: list[Requirement]) -> bool:
    """Whether something is amiss with this very action, so that no vote given in advance can speak for it."""
    return any(needed["why"].startswith((TWIN, RESTORED, UNREAD, UNEVALUATED, UNHEALTHY)) for needed in requirements)


def required_by_rules(tool: ToolSpec, scope: Scope) -> list[Requirement]:
    needed = []
    for rule in tool.approval.rules:
        matched = rule.when.test(scope) if rule.when else True
        source = rule.when.source if rule.when else "always"
        if matched is None:
            needed.append(requirement(f"{UNEVALUATED}: {source}", rule.reviewers, rule.quorum))
        elif matched:
            needed.append(requirement(rule.message or f"A rule asks for it: {source}", rule.reviewers, rule.quorum))
    return needed


def _required_of_a_pin(action: Action, current: ToolSpec, scope: Scope) -> list[Requirement]:
    needed = [requirement(HIGH_RISK)] if current.risk == Risk.HIGH else []
    needed += [
        requirement(f"{UNEVALUATED}: {why}") for why in pins.doubts(current, action.spec, action.arguments, scope)
    ]
    if pins.reads_alike(current, action.spec):
        return needed + required_by_rules(current, scope)
    # Whether a rule matches can't be told from other fields, or other units, so each one's reviewers are asked.
    return needed + required_by_rules(current, Scope())


def summarise(tool: ToolSpec, arguments: dict[str, Any], scope: Scope) -> str:
    try:
        if tool.summary and isinstance(text := tool.summary.value(scope), str):
            return shortened(exactjson.storable(text))
    except ExpressionError:
        pass
    return plain_summary(tool.name, arguments)


def plain_summary(tool: str, arguments: dict[str, Any]) -> str:
    words = tool.replace("_", " ")
    first = next(
        (
            value
            for value in arguments.values()
            if type(value) in (str, int) and 0 < len(str(value)) < 60 and value != MASK
        ),
        None,
    )
    return exactjson.storable(words[:1].upper() + words[1:] + ("" if first is None else f": {first}"))


def is_about(expression: Expression, known: Set[str] | None) -> bool:
    """Whether it can be evaluated already, when only these arguments are known."""
    return known is None or set() < {path[0] for path in expression.fields_of("args")} <= known


def field_of(expression: Expression) -> str:
    return exactjson.field_name(["arguments", *next(iter(expression.fields_of("args")), ())])


def _broken_clauses(
    action: Action, tool: ToolSpec, scope: Scope, awaits_before: bool, known: Set[str] | None
) -> list[Breach]:
    def can_tell(expression: Expression) -> bool:
        return not (awaits_before and "before" in expression.variables) and is_about(expression, known)

    given = action.arguments if known is None else {name: action.arguments[name] for name in known}
    if tool.input_schema and (problems := tool.input_schema.problems(given, "arguments", is_partial=known is not None)):
        return [Breach(Kind.INPUT_SCHEMA.value, one.field, one.message, one.field) for one in problems]
    breaches = []
    for clause in tool.preconditions:
        try:
            if not can_tell(clause.rule) or clause.rule.truth(scope):
                continue
            message = clause.message or f"The arguments must meet the rule {clause.rule.source}"
        except ExpressionError as failure:
            cause = action.before.get("problem") if action.before and "before" in clause.rule.variables else None
            message = f"The rule {clause.rule.source} couldn't be checked: {cause or failure}"
        breaches.append(Breach(Kind.PRECONDITION.value, clause.rule.source, sentence(message), field_of(clause.rule)))
    breaches += handing.breaches(action.agent_id, tool, given)
    if action.held_to_id and not breaches:
        breaches += pins.breaches(spec_of(action.held_to_id), given, scope, can_tell)
    add = tool.request.add if tool.request else None
    if not breaches and known is None and (add is None or can_tell(add)):
        try:
            requests.build(tool, action.arguments, scope, action.key)
        except Invalid as refusal:
            at = refusal.details["field"]
            breaches.append(Breach(Kind.INPUT_SCHEMA.value, at, refusal.message, at))
    return breaches
