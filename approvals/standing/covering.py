"""Casting standing approvals' votes, within their caps."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from approvals import access
from approvals.decisions import votes
from approvals.intake.checks import needs_a_look
from approvals.models import Action, Decision, Standing, Verdict
from approvals.standing import terms
from approvals.states import WITHOUT_EFFECT
from core import writes
from core.accounts.models import User
from core.audit.trail import record
from core.prepared import prepared


@dataclass
class Used:
    actions: int = 0
    amount: int = 0

    def has_room(self, standing: Standing, share: int) -> bool:
        return self.actions < standing.most_actions and self.amount + share <= (standing.most_amount or 0)


def used(ids: Collection[str]) -> dict[str, Used]:
    """Read from the votes themselves, so that what is unsent, in flight or unknown counts until it has no effect."""
    cast = Decision.objects.filter(standing__in=ids).exclude(action__state__in=WITHOUT_EFFECT)
    totals = cast.values_list("standing").annotate(Count("pk"), Sum("amount"))
    return {pk: Used() for pk in ids} | {pk: Used(count, int(amount)) for pk, count, amount in totals}


@prepared
def _in_force(tools: Collection[str], now: datetime) -> QuerySet[Standing]:
    rows = Standing.objects.filter(tool__in=tools, revoked_at=None, is_suspended=False, expires_at__gt=now)
    return rows.order_by("pk").select_for_update(no_key=True)


class Book:
    """The standing approvals for a batch of actions, locked, so that racing batches take turns at a cap."""

    def __init__(self, actions: Iterable[Action]) -> None:
        self._standing = _in_force({action.tool for action in actions}, timezone.now())
        self._used = used([standing.pk for standing in self._standing]) if self._standing else {}
        self._owners = {user.pk: user for user in votes.reviewers({standing.owner_id for standing in self._standing})}

    def cover(self, action: Action) -> User | None:
        """Vote for the action if that leaves nobody to ask. Returns the owner whose vote completed it."""
        # A pin runs an earlier version, whose standing approvals ended when the next was published.
        if not self._standing or action.held_to_id or needs_a_look(action.requirements):
            return None
        chosen: dict[User, tuple[Standing, int]] = {}
        for standing in self._standing:
            if standing.tool != action.tool or standing.binding != terms.binding_of(action):
                continue
            owner, share = self._owners.get(standing.owner_id), terms.share(standing, action)
            if owner is None or owner in chosen or share is None or not access.may_approve(owner, action):
                continue
            if self._used[standing.pk].has_room(standing, share):
                chosen[owner] = standing, share
                if not votes.unmet(action.requirements, chosen):
                    self._cast(action, chosen)
                    return owner
        return None

    def _cast(self, action: Action, chosen: dict[User, tuple[Standing, int]]) -> None:
        for owner, (standing, share) in chosen.items():
            self._used[standing.pk].actions += 1
            self._used[standing.pk].amount += share
            vote = Decision(action=action, reviewer=owner, digest=action.digest, verdict=Verdict.APPROVE)
            vote.standing, vote.amount = standing, share
            writes.insert(vote)
            record("action.covered", action.pk, actor=owner, digest=action.digest, standing=standing.pk)


def has_lapsed(action: Action) -> bool:
    """Whether a fresh `before` has taken the action outside the terms under which it was covered."""
    cast = action.decisions.filter(digest=action.digest, standing__isnull=False).select_related("standing")
    shares = [(terms.share(vote.standing, action), vote.amount) for vote in cast if vote.standing]
    return any(share is None or share > reserved for share, reserved in shares)
