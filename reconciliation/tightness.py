"""Preconditions that refuse so many real calls that the rule is the likelier fault."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from approvals.models import Action, Violation
from catalog.models import Version
from core.fields import first_id

LOOKS_BACK = timedelta(days=7)
FEWEST_CALLS = 20
ONE_IN = 5


@dataclass(frozen=True)
class Tight:
    tool: str
    clause: str
    refused: int
    calls: int

    @property
    def percent(self) -> int:
        return round(100 * self.refused / self.calls)


def suspects(tool: str = "") -> list[Tight]:
    """Among the versions that agents can call now, of one tool or of all, worst first."""
    since = timezone.now() - LOOKS_BACK
    rows = Violation.objects.filter(kind=Violation.Kind.PRECONDITION, pk__gte=first_id("vio", since))
    rows = (rows.filter(tool=tool) if tool else rows).filter(version__in=Version.objects.live())
    counts = {"refused": Count("pk"), "in_plans": Count("pk", filter=Q(action=None))}
    broken = list(rows.values_list("tool", "version", "clause").annotate(**counts))
    proposed = Action.objects.filter(tool__in={name for name, *_ in broken}, pk__gte=first_id("act", since))
    calls = dict(proposed.values_list("version").annotate(Count("pk")))
    found = [
        Tight(name, clause, refused, max(refused, calls.get(version, 0) + in_plans))
        for name, version, clause, refused, in_plans in broken
    ]
    tight = [one for one in found if one.calls >= FEWEST_CALLS and one.refused * ONE_IN >= one.calls]
    return sorted(tight, key=lambda one: -one.percent)
