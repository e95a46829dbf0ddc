"""A reviewer's yes or no."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from approvals import access, locks
from approvals.decisions import edits, votes
from approvals.decisions.withdrawals import expire
from approvals.masking import Masking
from approvals.models import Action, Decision, Verdict
from approvals.moves import error, move
from approvals.states import UNSENT, State, Wait
from core import writes
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.errors import Conflict, Refusal, each
from core.wording import moment

WITHDRAWN = (State.REJECTED, State.EXPIRED, State.CANCELLED)


@dataclass(frozen=True, slots=True)
class Vote:
    action_id: str
    verdict: Verdict
    digest: str  # of what the reviewer was shown
    note: str = ""
    may_resubmit: bool = False  # a rejection that asks the agent to fix the request and ask again
    arguments: dict[str, Any] | None = None  # an approval of these instead


def decide(requests: Sequence[tuple[Actor, Vote]]) -> list[Action | Refusal]:
    with writes.writing():
        actions = locks.actions(vote.action_id for _, vote in requests)
        approvers = votes.approvers(actions.values())

        def cast(request: tuple[Actor, Vote]) -> Action:
            user, vote = access.reviewer(request[0]), request[1]
            action = access.seen_by(user, actions.get(vote.action_id))
            if vote.arguments is not None:
                vote = replace(vote, arguments=Masking(action).restored(vote.arguments))
            if not _is_repeated(action, vote, user, approvers[action.pk]):
                _ensure_open(action, vote)
                if vote.verdict == Verdict.APPROVE:
                    _approve(action, vote, user, approvers[action.pk])
                else:
                    _reject(action, vote, user)
            return action

        return each(cast, requests)


def vote_for(action: Action, user: User, *, note: str = "") -> None:
    """Count it as an approval that a person asked for this very call from a task, if they could approve it."""
    voted = action.decisions.filter(reviewer=user, digest=action.digest, verdict=Verdict.APPROVE, standing=None)
    if not voted.exists() and access.may_approve(user, action):
        _keep(action, Vote(action.pk, Verdict.APPROVE, action.digest, note), user)


def _is_repeated(action: Action, vote: Vote, user: User, approvers: set[User]) -> bool:
    """A double click, or a retry after a lost reply, gets the answer that the first did."""
    if vote.digest != action.digest or edits.is_edit(action, vote.arguments):
        return False
    if vote.verdict == Verdict.APPROVE:
        return user in approvers and action.state not in (State.PENDING, *WITHDRAWN)
    return action.state == State.REJECTED and action.decisions.filter(reviewer=user, verdict=Verdict.REJECT).exists()


def _ensure_open(action: Action, vote: Vote) -> None:
    if action.state in UNSENT and action.has_expired:
        expire([action])  # kept although the vote is refused
    if action.state == State.EXPIRED and action.expires_at:
        raise Conflict(f"This expired at {moment(action.expires_at)}, so nothing will run.", state=action.state)
    if action.state != State.PENDING:
        raise Conflict(f"This is no longer waiting for a decision: it is {action.state}.", state=action.state)
    if action.waiting_for != Wait.REVIEWER:
        raise Conflict("Lastcall is still reading what this would change. Try again shortly.", state=action.state)
    if vote.digest != action.digest:
        raise Conflict("This has changed since you saw it. Look at it again.", field="digest", state=action.state)


def _approve(action: Action, vote: Vote, user: User, approvers: set[User]) -> None:
    access.approver(user, action)
    if vote.arguments is not None and edits.is_edit(action, vote.arguments):
        needs_another_look = edits.edit(action, vote.arguments, by=user)
        approvers.clear()
        if needs_another_look or not access.may_approve(user, action):
            return
    is_new = user not in approvers
    if is_new:
        _keep(action, vote, user)
        approvers.add(user)
    if not votes.unmet(action.requirements, approvers):
        votes.release(action, actor=user)
    elif is_new:
        record("action.voted", action.pk, actor=user, digest=action.digest)


def _reject(action: Action, vote: Vote, user: User) -> None:
    _keep(action, vote, user)
    move(action, State.REJECTED, actor=user, error=error("rejected", vote.note, may_resubmit=vote.may_resubmit))


def _keep(action: Action, vote: Vote, user: User) -> None:
    writes.insert(Decision(action=action, reviewer=user, digest=action.digest, verdict=vote.verdict, note=vote.note))
