"""Who must approve an action, and whether they have."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, TypedDict

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import turns
from approvals.models import Action, Decision, Verdict
from approvals.moves import keep_waiting, move
from approvals.states import State, Wait
from core import writes
from core.accounts.models import WORKER, Actor, User
from core.audit.trail import record
from core.prepared import prepared


class Requirement(TypedDict):
    why: str
    reviewers: str | None  # a group, or any reviewer
    quorum: int


def requirement(why: str, reviewers: str | None = None, quorum: int = 1) -> Requirement:
    return {"why": why, "reviewers": reviewers, "quorum": quorum}


def combined(*lists: Iterable[Requirement]) -> list[Requirement]:
    return list({tuple(needed.values()): needed for requirements in lists for needed in requirements}.values())


def unmet(requirements: Iterable[Requirement], approvers: Collection[User]) -> list[Requirement]:
    def count(group: str | None) -> int:
        return sum(group is None or group in user.groups for user in approvers)

    return [needed for needed in requirements if count(needed["reviewers"]) < needed["quorum"]]


def groups_lacking(user: User, requirements: Collection[Requirement]) -> list[str]:
    """The groups that are wanted, if this person's approval could bring the action no nearer."""
    named = {group: needed["quorum"] for needed in requirements if (group := needed["reviewers"])}
    of_anyone = max((needed["quorum"] for needed in requirements if not needed["reviewers"]), default=0)
    return [] if named.keys() & user.groups or of_anyone > max(named.values(), default=0) else sorted(named)


def approvers(actions: Iterable[Action]) -> dict[str, set[User]]:
    """Who has approved each action as it now is, and is still a reviewer."""
    digests = {action.pk: action.digest for action in actions if action.requirements}
    found: dict[str, set[User]] = defaultdict(set)
    cast = [(pk, voter) for pk, digest, voter in _approvals(digests.keys()) if digest == digests[pk]]
    voters = {user.pk: user for user in reviewers({voter for _, voter in cast})}
    for pk, voter in cast:
        if voter in voters:
            found[pk].add(voters[voter])
    return found


@prepared
def _approvals(actions: Collection[str]) -> QuerySet[Decision, tuple[str, str, int]]:
    approvals = Decision.objects.filter(action__in=actions, verdict=Verdict.APPROVE.value)
    still_stands = Q(standing=None) | Q(standing__revoked_at=None, standing__is_suspended=False)
    return approvals.filter(still_stands).values_list("action_id", "digest", "reviewer_id")


@prepared
def reviewers(ids: Collection[int]) -> QuerySet[User]:
    return User.objects.filter(pk__in=ids, is_active=True, is_reviewer=True)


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
        keep_waiting(action, waiting_for=Wait.REVIEWER, due_at=action.waits_until, **changes)
        record("action.asked_again", action.pk, actor=actor, digest=action.digest)
    else:
        move(action, State.PENDING, actor=actor, waiting_for=Wait.REVIEWER, due_at=action.waits_until, **changes)
