"""Who must approve an action, and whether they have."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import itemgetter
from typing import Any, TypedDict

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals import turns
from approvals.models import Action, Verdict
from approvals.moves import keep_waiting, move
from approvals.notices import outbox
from approvals.states import State, Wait
from core import writes
from core.accounts.models import WORKER, Actor, User
from core.audit.trail import record
from core.prepared import prepared

STANDS_IN = 0  # the quorum of the group that a request was escalated to: it may approve, and never has to


class Requirement(TypedDict):
    why: str
    reviewers: str | None  # a group, or any reviewer
    quorum: int


def requirement(why: str, reviewers: str | None = None, quorum: int = 1) -> Requirement:
    return {"why": why, "reviewers": reviewers, "quorum": quorum}


def combined(*lists: Iterable[Requirement]) -> list[Requirement]:
    """For asking afresh, which ends an escalation: those who are now wanted have yet to be given their time."""
    listed = [needed for requirements in lists for needed in requirements if needed["quorum"] != STANDS_IN]
    return list({tuple(needed.values()): needed for needed in listed}.values())


def unmet(requirements: Collection[Requirement], approvers: Collection[User]) -> list[Requirement]:
    def count(group: str | None) -> int:
        return sum(group is None or group in user.groups for user in approvers)

    short = [needed for needed in requirements if count(needed["reviewers"]) < needed["quorum"]]
    if short and _has_enough_stand_ins(requirements, approvers):
        return [needed for needed in short if needed["reviewers"] is None]
    return short


def _has_enough_stand_ins(requirements: Collection[Requirement], approvers: Collection[User]) -> bool:
    """After an escalation, a member of its group fills one empty seat. So it takes as many people as before."""
    escalated_to = {needed["reviewers"] for needed in requirements if needed["quorum"] == STANDS_IN}
    others = [user for user in approvers if escalated_to.isdisjoint(user.groups)]
    seats = _seats(requirements)
    empty = sum(max(0, quorum - sum(group in user.groups for user in others)) for group, quorum in seats.items())
    return empty <= len(approvers) - len(others)


def _seats(requirements: Collection[Requirement]) -> dict[str, int]:
    """The most that is wanted of each group."""
    rising = sorted(requirements, key=itemgetter("quorum"))
    return {group: needed["quorum"] for needed in rising if (group := needed["reviewers"])}


def groups_lacking(user: User, requirements: Collection[Requirement]) -> list[str]:
    """The groups that are wanted, if this person's approval could bring the action no nearer."""
    named = _seats(requirements)
    of_anyone = max((needed["quorum"] for needed in requirements if not needed["reviewers"]), default=0)
    return [] if named.keys() & user.groups or of_anyone > max(named.values(), default=0) else sorted(named)


def approvers(actions: Iterable[Action], read: Iterable[Any] | None = None) -> dict[str, set[User]]:
    """Who has approved each action as it now is, and is still a reviewer. `read` is their `approvals`, if asked for."""
    digests = {action.pk: action.digest for action in actions if action.requirements}
    found: dict[str, set[User]] = defaultdict(set)
    for voter in approvals(digests.keys()) if read is None else read:
        if voter.approved_digest == digests.get(voter.approved_action):
            found[voter.approved_action].add(voter)
    return found


@prepared
def approvals(actions: Collection[str]) -> QuerySet[Any]:
    """A reviewer for each approval that still stands."""
    still_stands = Q(decisions__standing=None) | Q(
        decisions__standing__revoked_at=None, decisions__standing__is_suspended=False
    )
    cast = Q(decisions__action__in=actions, decisions__verdict=Verdict.APPROVE.value)
    voters = User.objects.reviewers().filter(cast, still_stands)
    return voters.annotate(approved_action=F("decisions__action"), approved_digest=F("decisions__digest"))


@prepared
def reviewers(ids: Collection[int]) -> QuerySet[User]:
    return User.objects.reviewers().filter(pk__in=ids)


def release(action: Action, *, actor: Actor) -> None:
    """Let an action go, now that nobody is left to ask."""
    if (hold := action.spec.hold) and not action.attempt_count:
        writes.update(
            action, not_before=timezone.now() + hold, expires_at=action.expires_at and action.expires_at + hold
        )
    move(action, State.READY, actor=actor, error=None, **turns.place_in_line(action))


def ask(action: Action, needed: Iterable[Requirement], *, actor: Actor = WORKER, **changes: Any) -> None:
    """Put an unsent action before reviewers, requiring all that it did before and more."""
    changes |= {"requirements": combined(action.requirements, needed), "checked_at": None, "not_before": None}
    if action.state == State.PENDING:
        was_asked = action.waiting_for == Wait.REVIEWER
        keep_waiting(action, waiting_for=Wait.REVIEWER, due_at=action.waits_until, **changes)
        if was_asked:
            outbox.asked(action)
        record("action.asked_again", action.pk, actor=actor, digest=action.digest)
    else:
        move(action, State.PENDING, actor=actor, waiting_for=Wait.REVIEWER, due_at=action.waits_until, **changes)
