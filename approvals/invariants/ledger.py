"""What has been used of each budget."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils import timezone

from approvals.amounts import UNIT
from approvals.invariants.spec import Budget
from approvals.models import Action, Reservation
from approvals.models.reservations import NOT_YET
from approvals.states import WITHOUT_EFFECT
from core import exactjson
from core.accounts.models import Agent
from core.prepared import prepared
from core.sql import lock_names

Place = tuple[str, str]  # a budget's key, and a scope


@dataclass(frozen=True, slots=True)
class Account:
    """One budget, for a whole agent or for one run."""

    budget: Budget
    key: str
    scope: str

    @property
    def place(self) -> Place:
        return self.key, self.scope


@lru_cache(maxsize=10_000)
def key_of(agent_id: int, measure: str, whose: str) -> str:
    return exactjson.fingerprint(agent_id, measure, whose)


def account(budget: Budget, action: Action, whose: str) -> Account:
    # An action outside any run is a run of its own, or leaving the run out would be a way round the budget.
    scope = (action.run_id or action.pk) if "run" in (whose, budget.per) else ""
    return Account(budget, key_of(action.agent_id, budget.measure, whose), scope)


def lock(agent_ids: Collection[int]) -> dict[int, Any]:
    """Returns each agent's invariants, which whoever had the lock before may have changed."""
    lock_names((f"budgets {pk}" for pk in agent_ids), with_next_read=True)
    return dict(_invariants(agent_ids))


@prepared
def _invariants(agent_ids: Collection[int]) -> QuerySet[Agent, tuple[int, Any]]:
    return Agent.objects.filter(pk__in=agent_ids).values_list("pk", "invariants")


def used(accounts: Collection[Account]) -> dict[Place, int]:
    """One query for each budget."""
    totals = dict.fromkeys((one.place for one in accounts), 0)
    for key, alike in _by_key(accounts).items():
        # In two parts, since a sum of millionths can overflow on SQLite.
        sums = {"whole": Sum(F("amount") / UNIT), "rest": Sum(F("amount") % UNIT)}
        for scope, whole, rest in _counting(alike).values_list("scope").annotate(**sums):
            totals[key, scope] = int(whole) * UNIT + int(rest)
    return totals


def frees_at(of: Account, amount: int) -> datetime | None:
    """When this much will have left the window. None if that waits on actions that are still unsettled."""
    if not of.budget.window:
        return None
    settled = _counting([of]).filter(action__settled_at__isnull=False).order_by("action__settled_at")
    for settled_at, share in settled.values_list("action__settled_at", "amount").iterator():
        if (amount := amount - share) <= 0 and settled_at:
            return settled_at + of.budget.window
    return None


def note_settled(accounts: Collection[Account]) -> None:
    """Copy to each share when its action settled, so that later sums can skip it. The budgets must be locked."""
    settled_at = Subquery(Action.objects.filter(pk=OuterRef("action")).values("settled_at"))
    for key, alike in _by_key(accounts).items():
        if alike[0].budget.window:
            rows = Reservation.objects.filter(budget=key, scope__in={one.scope for one in alike}, settled_at=NOT_YET)
            rows.alias(at=settled_at).filter(at__isnull=False).update(settled_at=settled_at)


def _by_key(accounts: Collection[Account]) -> dict[str, list[Account]]:
    found = defaultdict(list)
    for one in accounts:
        found[one.key].append(one)
    return found


def _counting(alike: list[Account]) -> QuerySet[Reservation]:
    """A share counts until its action is known to have had no effect, or has been settled for a whole window."""
    rows = Reservation.objects.filter(budget=alike[0].key, scope__in={one.scope for one in alike})
    if window := alike[0].budget.window:
        since = timezone.now() - window
        rows = rows.filter(Q(action__settled_at=None) | Q(action__settled_at__gt=since), settled_at__gt=since)
    return rows.filter(~Q(action__state__in=WITHOUT_EFFECT) | ~Q(action__dispute=""))
