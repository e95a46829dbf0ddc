"""Claiming a request, so that two reviewers don't look into the same one. A claim informs, and forbids nothing."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from approvals import access, locks
from approvals.decisions import votes
from approvals.models import Action, Claim, Decision
from approvals.states import State, Wait
from core import writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict

LASTS = timedelta(hours=1)


def held() -> QuerySet[Claim]:
    """A claim is spent once its holder has voted, so what still needs a second approval is free for a second person."""
    voted = Decision.objects.filter(
        action=OuterRef("action"), reviewer=OuterRef("reviewer"), digest=OuterRef("action__digest")
    )
    current = Claim.objects.filter(until__gt=timezone.now(), reviewer__is_active=True, reviewer__is_reviewer=True)
    return current.filter(~Exists(voted))


def on(action_ids: Collection[str]) -> dict[str, Claim]:
    return {claim.pk: claim for claim in held().filter(action__in=action_ids).select_related("reviewer")}


def claim(action_ids: Collection[str], *, by: Actor, take_over: bool = False) -> None:
    user = access.reviewer(by)
    with writes.writing():
        waiting = _waiting(action_ids)
        approvers = votes.approvers(waiting)
        if not (actions := [action for action in waiting if user not in approvers[action.pk]]):
            raise Conflict("You have approved this already. It is waiting for others.")
        holders = {one.reviewer for one in on([action.pk for action in actions]).values()} - {user}
        if holders and not take_over:
            raise Conflict(f"{min(holder.name for holder in holders)} has just claimed this. You can take it over.")
        Claim.objects.filter(action__in=actions).delete()
        for action in actions:
            writes.insert(Claim(action=action, reviewer=user, until=timezone.now() + LASTS))
            record("action.taken", action.pk, actor=user)
    Claim.objects.filter(until__lt=timezone.now()).delete()


def release(action_ids: Collection[str], *, by: Actor) -> None:
    """Give up one's own claims on these."""
    user = access.reviewer(by)
    with writes.writing():
        mine = [pk for pk, one in on([action.pk for action in _waiting(action_ids)]).items() if one.reviewer == user]
        Claim.objects.filter(action__in=mine).delete()
        for pk in mine:
            record("action.released", pk, actor=user)


def _waiting(action_ids: Collection[str]) -> list[Action]:
    actions = locks.actions(action_ids).values()
    if found := [action for action in actions if (action.state, action.waiting_for) == (State.PENDING, Wait.REVIEWER)]:
        return found
    raise Conflict("This is no longer waiting for a decision.")
