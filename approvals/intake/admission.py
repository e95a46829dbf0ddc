"""Turning a tool's name and arguments into an action in its first state."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals import turns, violations
from approvals.artifacts import keeping
from approvals.decisions import votes
from approvals.health import drops
from approvals.intake import binding, twins
from approvals.intake.checks import Ruling, asks_for_more, check, plain_summary
from approvals.invariants.guard import Guard
from approvals.masking import masked
from approvals.models import Action, Run
from approvals.moves import error, keep_waiting, move
from approvals.standing.covering import Book
from approvals.states import State, Wait
from approvals.violations import ALLOWED_TOOLS, Breach, Kind
from catalog import listings, offered
from catalog.listings import Listing
from catalog.spec.tools import Repeat
from core import writes
from core.accounts.models import Actor, Agent
from core.errors import Invalid
from core.wording import suggestion


def draft(
    agent: Agent,
    tool: str,
    arguments: dict[str, Any],
    catalog: Mapping[str, Listing],
    *,
    expires_in: timedelta | None = None,
    **fields: Any,
) -> Action:
    """An action that isn't stored yet. It has no version if the agent can't call such a tool."""
    action = Action(agent=agent, tool=tool, arguments=arguments, **fields)
    if tool in catalog and not catalog[tool].is_retired and agent.may_call(catalog[tool].name):
        binding.bind(action, catalog)
        longest = action.spec.approval.expires_after
        action.expires_at = action.created_at + (longest if expires_in is None else min(expires_in, longest))
        action.twin_key = twins.key_for(action, arguments)
        is_watched = agent.watched_until is not None and action.created_at < agent.watched_until
        is_watched &= action.spec.repeat != Repeat.SAFE
        action.follows_restore = is_watched or bool(action.run and agent.was_restored_since(action.run.created_at))
    return action


def ensure_same_request(earlier: Action | Run, request_hash: str) -> None:
    if earlier.request_hash != request_hash:
        message = "This Idempotency-Key was first used for a different request. Use a new key for a new one."
        raise Invalid(message, field="Idempotency-Key", id=earlier.pk)


def rule_on(drafts: Sequence[Action]) -> list[Ruling]:
    """Check drafts in order, each as a possible twin of those before it, and reserve their shares of budgets.

    Their runs must be locked first, and each must then be stored.
    """
    for action in drafts:
        keeping.renew_for(action, action.arguments)
    guard = Guard(drafts)  # budgets are locked before twins
    register, held, rulings = twins.Register(drafts), drops.held(drafts), []
    for action in drafts:
        if action.version_id is None:
            rulings.append(Ruling(plain_summary(action.tool, masked(action).arguments), why_unavailable(action)))
            continue
        ruling = check(action, action.spec, has_twin=register.has_twin(action), is_unhealthy=action.pk in held)
        if not ruling.denial and (denial := guard.refusal(action)):
            ruling = Ruling(ruling.summary, denial)
        if not ruling.denial:
            register.add(action)
        if not ruling.denial or action.sent_at:  # a call that the agent has made already counts, room or no room
            guard.reserve(action)
        rulings.append(ruling)
    return rulings


def book_for(drafts: Sequence[Action], rulings: Sequence[Ruling]) -> Book:
    return Book(action for action, ruling in zip(drafts, rulings, strict=True) if ruling.requirements)


def admit(action: Action, ruling: Ruling, *, actor: Actor, book: Book | None = None) -> None:
    writes.insert(action)
    follow(action, ruling, actor=actor, book=book)


def follow(action: Action, ruling: Ruling, *, actor: Actor, book: Book | None = None) -> None:
    """Do as a ruling says with an action that is new, or whose `before` has just been read."""
    writes.update(action, summary=ruling.summary, requirements=ruling.requirements)
    if action.compensates_id and asks_for_more(ruling.requirements):
        writes.update(action, **binding.next_round(action))
    if ruling.denial:
        move(action, State.DENIED, actor=actor, error=ruling.denial)
        violations.record_denial(action, ruling.denial, producer=ruling.producer)
    elif ruling.awaits_before:
        assert action.spec.before is not None
        lane = action.pins[action.spec.before.tool]["service"]
        move(action, State.PENDING, actor=actor, waiting_for=Wait.BEFORE, due_at=timezone.now(), lane=lane)
    elif not votes.unmet(ruling.requirements, votes.approvers([action])[action.pk] if action.compensates_id else ()):
        votes.release(action, actor=actor)
    elif owner := (book or Book([action])).cover(action):
        votes.release(action, actor=owner)
    elif action.state == State.PENDING:
        keep_waiting(action, waiting_for=Wait.REVIEWER, due_at=action.waits_until)
        if action.run_id:
            turns.after_move(action)
    else:
        move(action, State.PENDING, actor=actor, waiting_for=Wait.REVIEWER, due_at=action.waits_until)


def why_unavailable(action: Action) -> dict[str, Any]:
    agent, (tool, major) = action.agent, listings.unpinned(action.tool)
    if not agent.may_call(tool):
        message = f"The agent {agent.name} is not allowed to call {tool}."
        return violations.denial("not_allowed", action, [Breach(Kind.INVARIANT.value, ALLOWED_TOOLS, message, "tool")])
    now = listings.current([tool]).get(tool)
    if major is not None and now and not now.is_retired:
        message = f"{action.tool} has been retired, or never existed. The current version is {tool}@{now.spec.version}."
        return error("unknown_version", message, field="tool")
    # A retired tool's name isn't misspelt, and one that looks like it may do the opposite.
    near = [] if now else [listing.name for listing in offered.to(agent).tools]
    return error("unknown_tool", f"The catalog offers no tool named {tool}.{suggestion(tool, near)}", field="tool")
