"""What a test run finds, and the rule by which it passes. All pure."""

import math
from collections.abc import Sequence
from decimal import Decimal
from statistics import NormalDist
from typing import NamedTuple

from catalog.models import Trial
from catalog.spec.cases import percent

PASSED, FAILED, UNCHECKED = "passed", "failed", "unchecked"
CONTRACT, CASES, REHEARSAL = "Contract", "Cases", "Rehearsal"


class Check(NamedTuple):
    part: str
    name: str
    result: str
    why: str


def interval(met: int, calls: int) -> tuple[float, float]:
    """Wilson's 95% score interval, which unlike the normal one stays honest near 100%."""
    z, seen = NormalDist().inv_cdf(0.975), met / calls
    centre = seen + z * z / (2 * calls)
    spread = z * math.sqrt(seen * (1 - seen) / calls + z * z / (4 * calls * calls))
    scale = 1 + z * z / calls
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def reaches(met: int, calls: int, target: Decimal) -> bool:
    return met >= target * calls


def share(met: int, calls: int, target: Decimal) -> Check:
    low, high = interval(met, calls)
    is_reached = reaches(met, calls, target)
    seen = percent(Decimal(met * 1000 // calls) / 1000)  # rounded down, so that a miss never reads as the target
    why = (
        f"{met:,} of {calls:,} calls met them: {seen} (95% confidence interval {low:.1%} to {high:.1%}), "
        f"which {'reaches' if is_reached else 'is below'} the target of {percent(target)}."
    )
    if low < target < min(high, 1):
        why += " The target lies inside the interval, so another run could go the other way."
    return Check(CONTRACT, "Postconditions", PASSED if is_reached else FAILED, why)


def rehearsal(checks: Sequence[Check]) -> str:
    results = {check.result for check in checks if check.part == REHEARSAL}
    if FAILED in results:
        return Trial.Rehearsal.FAILED
    if PASSED in results:
        return Trial.Rehearsal.PARTIAL if UNCHECKED in results else Trial.Rehearsal.PASSED
    return ""
