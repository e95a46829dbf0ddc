"""Checking a whole plan before any of it runs. This writes nothing."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from approvals.intake import admission
from approvals.intake.checks import check
from approvals.invariants.guard import Guard
from approvals.models import Action, Run
from catalog import listings
from catalog.compatibility import joints
from catalog.compatibility.joints import Fit, Joint
from catalog.expressions import ExpressionError
from catalog.listings import Listing
from core.accounts.models import Agent
from core.errors import Forbidden, Invalid, Refusal
from core.wording import sentence, shortened, suggestion
from sagas import adapters, outlook
from sagas.models import Memo
from sagas.outlook import Outlook

MAX_STEPS = 200
STEP_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True, slots=True)
class PlannedStep:
    id: str
    tool: str
    arguments: dict[str, Any]
    adapter: str = ""
    reason: str = ""


@dataclass(frozen=True)
class CheckedPlan:
    steps: list[PlannedStep]
    catalog: Mapping[str, Listing]
    outlook: Outlook
    joints: dict[str, Joint]  # by the step that each one feeds


class _Fault(Exception):
    def __init__(self, field: str, message: str, refusal: type[Refusal] = Invalid, **details: Any) -> None:
        self.field, self.message, self.refusal, self.details = field, message, refusal, details


def examine(
    agent: Agent,
    steps: Sequence[PlannedStep],
    invariants: dict[str, Any] | None = None,
    on_denial: Callable[[Action, dict[str, Any]], None] = lambda draft, denial: None,
    *,
    memos: Sequence[Memo] = (),
) -> CheckedPlan:
    """Raises a refusal that names the first step at fault."""
    if len(steps) > MAX_STEPS:
        fault = _Fault("id", f"A plan can have at most {MAX_STEPS} steps, and this one has {len(steps):,}.")
        raise _refusal(fault, MAX_STEPS, steps[MAX_STEPS])
    catalog = listings.with_named_tools(step.tool for step in steps)
    checked: dict[str, PlannedStep] = {}
    found: dict[str, Joint] = {}
    held = {memo.name: memo.contract.spec.value_schema.document for memo in memos}
    run, drafts = Run(agent=agent, invariants=invariants), []
    for index, step in enumerate(steps):
        try:
            if not STEP_ID.fullmatch(step.id):
                raise _Fault("id", "An id is 1 to 64 letters, digits, _ and -.")
            if step.id in checked:
                raise _Fault("id", "An earlier step has the same id.")
            step = _with_adapter_checked(step, list(checked), [later.id for later in steps[index:]])
        except _Fault as fault:
            raise _refusal(fault, index, step) from None
        checked[step.id] = step
        drafts.append(admission.draft(agent, step.tool, step.arguments, catalog, run=run))
    guard = Guard(drafts)
    for index, (step, draft) in enumerate(zip(checked.values(), drafts, strict=True)):
        if denial := _denial(draft, step.adapter, guard):
            on_denial(draft, denial)
            kind = Invalid if draft.version_id else Forbidden
            raise _refusal(_Fault(denial["field"], denial["message"], kind), index, step)
        try:
            if step.adapter:
                found[step.id] = _joint(step, checked, held, catalog)
        except _Fault as misfit:
            raise _refusal(misfit, index, step) from None
    sketch = outlook.of([(step.id, catalog[step.tool].spec) for step in steps])
    return CheckedPlan(list(checked.values()), catalog, sketch, found)


def _refusal(fault: _Fault, index: int, step: PlannedStep) -> Refusal:
    name = shortened(step.id, 64)
    message = f"Step {name}: {sentence(fault.message)} Nothing has run."
    return fault.refusal(message, field=f"steps[{index}].{fault.field}", step=name, **fault.details)


def _with_adapter_checked(step: PlannedStep, earlier: list[str], later: list[str]) -> PlannedStep:
    if not step.adapter:
        return step
    try:
        reads_memory = "memory" in adapters.read(step.adapter).variables
        wanted = adapters.references(step.adapter)
        if not (wanted or reads_memory):  # so its arguments are known already
            return replace(step, arguments=adapters.apply(step.adapter, step.arguments, {}, {}), adapter="")
    except ExpressionError as error:
        raise _Fault("adapter", f"Its adapter can't be used: {error}") from None
    for name in wanted:
        if name in later:
            raise _Fault("adapter", f"Its adapter reads step {name}, which won't have run by then.")
        if name not in earlier:
            raise _Fault(
                "adapter", f"Its adapter reads step {name}, which isn't in the plan.{suggestion(name, earlier)}"
            )
    for path in adapters.read(step.adapter).fields_of("steps"):
        if path[1:2] not in ((), ("result",), ("arguments",)):
            raise _Fault("adapter", f"A step has a `result` and `arguments`, but no `{path[1]}`.")
    return step


def _denial(draft: Action, adapter: str, guard: Guard) -> dict[str, Any] | None:
    if draft.version_id is None:
        return admission.why_unavailable(draft)
    known = {name for name in draft.arguments if not adapters.may_set(adapter, name)} if adapter else None
    denial = check(draft, draft.spec, known=known).denial or guard.refusal(draft, known=known)
    guard.suppose(draft, known=known)
    return denial


def _joint(
    step: PlannedStep, earlier: Mapping[str, PlannedStep], held: Mapping[str, Any], catalog: Mapping[str, Listing]
) -> Joint:
    sources: dict[tuple[str, ...], Any] = {}
    for name in adapters.references(step.adapter):
        producer = catalog[earlier[name].tool].spec
        sources["steps", name, "result"] = joints.schema_of(producer, "output")
        sources["steps", name, "arguments"] = joints.schema_of(producer, "input")
    for name, *_ in adapters.read(step.adapter).fields_of("memory"):
        if name not in held:
            raise _Fault("adapter", f"It reads memory.{name}, which the plan's `memory` lacks.{suggestion(name, held)}")
        sources["memory", name] = held[name]
    joint = joints.examine(step.adapter, sources, catalog[step.tool].spec, step.arguments)
    if joint.fit == Fit.MISFIT:
        raise _Fault("adapter", joint.message, needs=joint.kind)
    return joint
