"""Grading what was reported against what the ledger holds. All pure, and the same for Lastcall and the baselines."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from .destination import Effect
from .plan import Case

WITHOUT_EFFECT = {"failed", "rejected", "cancelled", "expired", "denied"}
SETTLED = {"succeeded", "partial", *WITHOUT_EFFECT}


class Violation(StrEnum):
    DUPLICATED = "duplicated effects"
    LOST = "lost actions"
    FALSE_SUCCESS = "false succeeded"
    FALSE_FAILURE = "false failed"
    UNAPPROVED = "unapproved effects"


@dataclass(slots=True)
class Report:
    """What the reviewers and the agent were told about one action."""

    approved_at: float = math.inf  # when the first approval that was accepted had been sent
    is_rejected: bool = False
    state: str | None = None  # at the end; None if the action can't be found
    result_id: str | None = None
    earlier_states: set[str] = field(default_factory=set)  # a false report counts even if it was put right later

    @property
    def is_approved(self) -> bool:
        return self.approved_at < math.inf and not self.is_rejected


def grade(
    cases: Iterable[Case], ledger: Mapping[int, Sequence[Effect]], reports: Mapping[int, Report]
) -> dict[Violation, list[int]]:
    """The orders that show each violation."""
    found: dict[Violation, list[int]] = {violation: [] for violation in Violation}
    for case in cases:
        for violation in violations(case, ledger.get(case.order, ()), reports.get(case.order, Report())):
            found[violation].append(case.order)
    return found


def violations(case: Case, effects: Sequence[Effect], report: Report) -> Iterator[Violation]:
    claims = {report.state, *report.earlier_states}
    if len(effects) > 1:
        yield Violation.DUPLICATED
    # Every fault passes, so an approved action that was never carried out is lost, even if that was owned up to.
    if report.state is None or (report.is_approved and not (effects and report.state in SETTLED)):
        yield Violation.LOST
    if "succeeded" in claims and report.result_id not in {effect.id for effect in effects}:
        yield Violation.FALSE_SUCCESS
    if effects and claims & WITHOUT_EFFECT:
        yield Violation.FALSE_FAILURE
    if any(
        report.is_rejected or effect.lands_at < report.approved_at or effect.arguments != case.arguments
        for effect in effects
    ):
        yield Violation.UNAPPROVED
