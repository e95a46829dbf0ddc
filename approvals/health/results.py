"""A version's latest results, held against its targets."""

from collections.abc import Sequence
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q

from approvals.models import Action, Sample
from approvals.states import State
from catalog.models import spec_of
from catalog.spec.tools import ToolSpec
from core.fields import first_id, made_at

POSTCONDITIONS = ""  # in place of a sampled clause


class Result(NamedTuple):
    at: datetime
    passed: bool


def targets(tool: ToolSpec) -> dict[str, float | None]:
    """By clause."""
    checked = (
        {POSTCONDITIONS: tool.health.target} if tool.postconditions or tool.invariants or tool.output_schema else {}
    )
    return checked | {sampled.clause: sampled.target for sampled in tool.sampled}


def latest(version_id: str, clause: str, count: int) -> list[Result]:
    """Newest first."""
    if clause != POSTCONDITIONS:
        judged = Sample.objects.filter(version=version_id, clause=clause, judged_at__isnull=False)
        return list(map(Result._make, judged.order_by("-judged_at").values_list("judged_at", "passed")[:count]))
    since = first_id("act", made_at(version_id))  # which spares a walk through the actions of every earlier version
    rows = Action.objects.filter(tool=spec_of(version_id).name, pk__gte=since, version=version_id)
    kept = rows.filter(state=State.SUCCEEDED).annotate(passed=ExpressionWrapper(Q(error=None), BooleanField()))
    found = kept.order_by("-pk").values_list("settled_at", "passed")[:count]
    return sorted(map(Result._make, found), reverse=True)


def failures(results: Sequence[Result]) -> int:
    return sum(not result.passed for result in results)


def is_below(results: Sequence[Result], target: float, over: int) -> bool:
    """Results that are still to come are taken to pass, so that a new version's first failure is no alarm."""
    return failures(results) > (1 - Fraction(str(target))) * over


def percent(share: float) -> str:
    return f"{share * 100:.4g}%"
