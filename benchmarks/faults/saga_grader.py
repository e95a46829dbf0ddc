"""Grading how each saga ended against what the ledger holds. All pure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

from .destination import Effect
from .grader import Report, Violation, violations
from .plan import Case, Saga, Twist

ENDINGS = ("committed", "compensated", "stuck")
# A saga rightly leaves approved calls unsent, so what it has lost shows in its ending instead.
OF_EACH_CALL = [violation for violation in Violation if violation != Violation.LOST]

Ledger = Mapping[int, Sequence[Effect]]


class SagaViolation(StrEnum):
    UNFINISHED = "unfinished, or stuck without a task"
    FALSE_COMMIT = "false committed"
    FALSE_COMPENSATION = "false compensated"
    OUT_OF_ORDER = "out of order"
    PHANTOM = "compensated what never happened"
    GAVE_UP = "unwound or stuck without cause"


@dataclass(slots=True)
class Ending:
    """What the agent was told about one saga."""

    state: str | None = None
    has_task: bool = False
    is_aborted: bool = False  # its abort was accepted


def grade_sagas(
    sagas: Iterable[Saga], ledger: Ledger, reports: Mapping[int, Report], endings: Mapping[Saga, Ending]
) -> dict[Violation | SagaViolation, list[int]]:
    """The sagas that show each violation, by the order of their first step."""
    found: dict[Violation | SagaViolation, list[int]] = {name: [] for name in (*OF_EACH_CALL, *SagaViolation)}
    for saga in sagas:
        for violation in saga_violations(saga, ledger, reports, endings[saga]):
            found[violation].append(saga.steps[0].order)
    return found


def saga_violations(
    saga: Saga, ledger: Ledger, reports: Mapping[int, Report], ending: Ending
) -> set[Violation | SagaViolation]:
    told = {call: reports.get(call.order, Report()) for call in saga.calls}
    for step, compensation in zip(saga.steps, saga.compensations, strict=True):
        if not compensation.is_cued:  # it was approved with its step
            told[compensation] = replace(told[compensation], approved_at=told[step].approved_at)
    found = {name for call in saga.calls for name in violations(call, ledger.get(call.order, ()), told[call])}
    landed = {call: effects[0].lands_at for call in saga.calls if (effects := ledger.get(call.order))}
    refused = {
        call
        for call, report in told.items()
        if report.is_rejected or (call.twist == Twist.DECLINED and report.state == "failed")
    }
    return {*found.intersection(OF_EACH_CALL), *_of_the_whole(saga, landed, refused, ending)}


def _of_the_whole(
    saga: Saga, landed: Mapping[Case, float], refused: set[Case], ending: Ending
) -> Iterator[SagaViolation]:
    pairs = list(zip(saga.steps, saga.compensations, strict=True))
    applied = [step for step in saga.steps if step in landed]
    owed = [compensation for step, compensation in reversed(pairs) if step in landed]
    made = [compensation for compensation in owed if compensation in landed]

    if ending.state not in ENDINGS or (ending.state == "stuck" and not ending.has_task):
        yield SagaViolation.UNFINISHED
    if ending.state == "committed" and (set(landed) != set(saga.steps) or ending.is_aborted):
        yield SagaViolation.FALSE_COMMIT
    if ending.state == "compensated" and made != owed:
        yield SagaViolation.FALSE_COMPENSATION
    has_gap = applied != list(saga.steps[: len(applied)]) or made != owed[: len(made)]
    if has_gap or any(landed[first] >= landed[second] for first, second in pairwise(applied + made)):
        yield SagaViolation.OUT_OF_ORDER
    if any(compensation in landed and step not in landed for step, compensation in pairs):
        yield SagaViolation.PHANTOM
    # Every fault passes. Without this, a saga that gave up at the first of them would score as well as one that didn't.
    has_turned = ending.is_aborted or refused.intersection(saga.steps)
    is_blocked = refused.intersection(owed[len(made) :][:1])
    if (ending.state == "compensated" and not has_turned) or (ending.state == "stuck" and not is_blocked):
        yield SagaViolation.GAVE_UP
