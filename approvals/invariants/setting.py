"""An admin's change to an agent's invariants."""

from collections.abc import Set
from typing import Any

from django.db.models import Q
from django.utils import timezone

from approvals import access, locks
from approvals.invariants import ledger, spec
from approvals.invariants.spec import Budget, Invariants
from approvals.models import Action, Reservation
from approvals.models.reservations import NOT_YET
from approvals.states import State
from catalog import documents
from catalog.models import Tool
from core import bulk, exactjson, writes
from core.accounts.models import OPERATOR, Actor, Agent, Role
from core.audit.trail import record
from core.errors import Conflict

AT_A_TIME = 2000


def of(agent: Agent) -> Invariants:
    return spec.stored(agent.invariants or {})


def revision(agent: Agent) -> str:
    return exactjson.fingerprint(agent.invariants)


def as_text(agent: Agent) -> str:
    return documents.dump(agent.invariants) if agent.invariants else ""


def change(agent: Agent, document: Any, *, seen_revision: str | None = None, by: Actor) -> None:
    """Replace them. Actions that are still unsent are held to the new ones when their turn comes."""
    if by != OPERATOR:
        access.person(by, Role.ADMIN)
    written = spec.for_an_agent(document)
    with writes.writing():
        agent.invariants = ledger.lock([agent.pk])[agent.pk]
        if seen_revision not in (None, revision(agent)):
            raise Conflict("Someone else has changed these since you opened them. Saving again replaces theirs.")
        old = _tightest(of(agent))
        writes.update(agent, invariants=written)
        new = _tightest(of(agent))
        kept = {measure for measure in old.keys() & new.keys() if new[measure].limit >= old[measure].limit}
        gone = [ledger.key_of(agent.pk, measure, "agent") for measure in {*old, *new} - kept]
        Reservation.objects.filter(budget__in=gone).delete()
        for measure in new.keys() - kept:
            _count_what_was_sent(agent, new[measure])
        record("agent.invariants_changed", agent.ref, actor=by, digest=revision(agent))
    if fresh := new.keys() - kept:
        _count_what_slipped_by(agent, fresh)


def unmatched(agent: Agent) -> list[str]:
    """The names that match no tool. One that is misspelt holds nothing back."""
    invariants, names = of(agent), list(Tool.objects.values_list("name", flat=True))
    globs = {glob for part in (*invariants.conditions, *invariants.budgets) for glob in part.tools} - {"*"}
    return sorted(glob for glob in globs if not any(map(spec.OfTools(tools=(glob,)).covers, names)))


def _tightest(invariants: Invariants) -> dict[str, Budget]:
    return {budget.measure: budget for budget in sorted(invariants.budgets, key=lambda budget: -budget.limit)}


def _count_what_slipped_by(agent: Agent, measures: Set[str]) -> None:
    """A worker takes no lock for a budget that it hasn't heard of, so it may have started calls during the change."""
    with writes.writing():  # this waits for any such worker to commit
        locks.actions(Action.objects.filter(agent=agent, state=State.READY).values_list("pk", flat=True))
    with writes.writing():
        budgets = _tightest(spec.stored(ledger.lock([agent.pk])[agent.pk] or {}))
        for measure in measures & budgets.keys():
            _count_what_was_sent(agent, budgets[measure])


def _count_what_was_sent(agent: Agent, budget: Budget) -> None:
    """A new budget starts from what has happened within its window, not from nothing."""
    tools = list(filter(budget.covers, Tool.objects.values_list("name", flat=True)))
    sent = Action.objects.filter(agent=agent, tool__in=tools, compensates=None, sent_at__isnull=False)
    sent = sent.exclude(reservations__budget=ledger.key_of(agent.pk, budget.measure, "agent"))
    if budget.window:
        sent = sent.filter(Q(settled_at=None) | Q(settled_at__gt=timezone.now() - budget.window))
    last = ""
    while page := list(
        sent.filter(pk__gt=last).only("agent", "run", "arguments", "settled_at").order_by("pk")[:AT_A_TIME]
    ):
        last, rows = page[-1].pk, []
        for action in page:
            key, scope = ledger.account(budget, action, "agent").place
            if (share := budget.share(action.arguments)) is not None:
                at = action.settled_at or NOT_YET
                rows.append(Reservation(action_id=action.pk, budget=key, scope=scope, amount=share, settled_at=at))
        if rows:
            bulk.insert(Reservation, rows)
