"""Taking a saga forward, one step after another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from approvals import tasks, turns
from approvals.intake import admission
from approvals.masking import handed_on, masked
from approvals.models import Action, Run, RunState, Task
from approvals.moves import error
from approvals.states import UNSETTLED, State, Waiver
from catalog import listings
from catalog.expressions import ExpressionError
from catalog.listings import Listing
from catalog.models import spec_of
from core import writes
from core.accounts.models import WORKER
from core.prepared import prepared
from core.wording import sentence, span
from sagas import adapters, memory, pivots, unwinding
from sagas.models import Step
from sagas.moves import called, close_tasks, get_stuck, move_run, rest

FAILURES = {
    State.DENIED: "was denied",
    State.FAILED: "failed",
    State.PARTIAL: "took effect only in part",
    State.REJECTED: "was rejected",
    State.EXPIRED: "expired",
    State.CANCELLED: "was cancelled",
}


def advance(runs: Sequence[Run]) -> None:
    for run in runs:
        rest(run)
        _advance(run)


@prepared
def _first_failed(run_id: str) -> QuerySet[Action]:
    failed = Action.objects.filter(run=run_id, position__isnull=False, state__in=FAILURES, waiver="")
    return failed.order_by("position")[:1]


@prepared
def _at_position(run_id: str, position: int) -> QuerySet[Action]:
    return Action.objects.filter(run=run_id, position=position)


def _advance(run: Run) -> None:
    """The run is locked, so none of its actions can change under these reads."""
    failed = next(iter(_first_failed(run.pk)), None)
    # Before the point of no return, a later step that can't run is reason enough not to go on.
    if failed and not pivots.find(run):
        unwinding.begin(run, _what_became_of(failed), by=WORKER)
        return
    if run.turn is None and run.actions.filter(position__isnull=False, state=State.PENDING).exists():
        return  # a plan starts once all that could be asked in advance has been approved
    if not run.is_closed and timezone.now() < run.active_at + run.idle_after:
        close_tasks(run, "resumed", by=WORKER)

    position = run.turn or 1
    while position <= run.size and not run.is_halted:
        action = next(iter(_at_position(run.pk, position)), None) or _make_real(run, position)
        if action.state in UNSETTLED:
            turns.give(run, position)
            return
        if action.state in FAILURES and action.waiver != Waiver.SKIPPED:
            writes.update(run, turn=position)
            _fail(run, action)
            return
        position += 1
    writes.update(run, turn=position)
    if run.is_halted:
        return
    if run.is_closed:
        move_run(run, RunState.COMMITTED)
    elif timezone.now() < run.active_at + run.idle_after:
        rest(run, run.active_at + run.idle_after)
    else:
        why = f"The agent has neither committed nor aborted this saga, and has done nothing for {span(run.idle_after)}."
        tasks.open_task(Task.Kind.IDLE, why, run=run)


def _fail(run: Run, step: Action) -> None:
    if pivot := pivots.find(run):
        why = f"{_what_became_of(step)} The saga is past its point of no return, {called(pivot)}."
        get_stuck(run, Task.Kind.FORWARD, why, step)
    else:
        unwinding.begin(run, _what_became_of(step), by=WORKER)


def _what_became_of(step: Action) -> str:
    return f"Its {called(step)} {FAILURES[State(step.state)]}. {sentence(masked(step).error['message'])}".strip()


def draft(run: Run, step: Step, arguments: dict[str, Any], catalog: Mapping[str, Listing]) -> Action:
    # A step keeps to the major version that its joints were checked against.
    planned = spec_of(step.version_id)
    is_current = catalog[planned.name].spec.version == planned.version
    return admission.draft(
        run.agent,
        planned.name if is_current else f"{planned.name}@{planned.version}",
        arguments,
        catalog,
        run=run,
        position=step.position,
        step_name=step.name,
        reason=step.reason,
        on_behalf_of=step.on_behalf_of,
        trace=run.trace,
    )


def _make_real(run: Run, position: int) -> Action:
    """Propose a step of a plan, now that the results it needs are in."""
    step, problem = run.steps.get(position=position), ""
    earlier = run.actions.filter(position__isnull=False, step_name__in=adapters.references(step.adapter))
    seen = {action.step_name: _seen_by_adapters(action) for action in earlier}
    held = memory.of(run) if "memory" in adapters.read(step.adapter).variables else {}
    planned = spec_of(step.version_id)
    try:
        arguments = adapters.apply(step.adapter, step.arguments, seen, {name: held[name].value for name in held})
    except ExpressionError as failure:
        arguments, problem = step.arguments, sentence(f"Its adapter couldn't make its arguments: {failure}")
    action = draft(run, step, arguments, listings.with_named_tools([f"{planned.name}@{planned.version}"]))
    action.handed_secrets = handed_on(earlier, [arguments, problem])
    [ruling] = admission.rule_on([action])
    if problem:
        ruling = replace(ruling, denial=error("adapter_failed", problem, field="adapter"))
    admission.admit(action, replace(ruling, producer=f"the adapter of step {step.name}"), actor=WORKER)
    return action


def _seen_by_adapters(action: Action) -> dict[str, Any]:
    has_result = action.state == State.SUCCEEDED and not action.is_withheld and action.result is not None
    return {"arguments": action.arguments, **({"result": action.result} if has_result else {})}
