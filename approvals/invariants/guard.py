"""Holding actions to the invariants of their agents and runs. With none, it makes no query."""

from collections.abc import Iterable, Iterator, Set
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from approvals import amounts, violations
from approvals.intake import pins
from approvals.intake.checks import field_of, is_about
from approvals.invariants import ledger, spec
from approvals.invariants.ledger import Account, Place
from approvals.invariants.spec import Invariants
from approvals.models import Action, Reservation
from approvals.states import NEW
from approvals.violations import Breach, Kind
from core import writes
from core.wording import moment

CODE = "broken_invariant"


def _in_force(action: Action) -> Iterator[tuple[str, Invariants]]:
    if action.version_id and not action.compensates_id:
        if action.agent.invariants:
            yield "agent", spec.stored(action.agent.invariants)
        if action.run_id and action.run and action.run.invariants:
            yield "run", spec.stored(action.run.invariants)


class Guard:
    """For a batch of actions. Racing batches take turns at an agent's budgets, from here until they commit."""

    def __init__(self, actions: Iterable[Action], *, is_sending: bool = False) -> None:
        self._frees_at: dict[tuple[Place, int], datetime | None] = {}
        self._has_written = False
        self._take_in(batch := list(actions))
        # Sending changes no share, so a batch that has all of its own need not wait for its turn.
        shares = {(pk, one.key) for pk, accounts in self._accounts.items() for one in accounts}
        if shares and not (is_sending and shares <= self._held.keys()):
            # An admin may have had the turn before, and a share that is taken under the old budget would stand.
            current = ledger.lock({action.agent_id for action in batch if self._accounts.get(action.pk)})
            for action in batch:
                if action.agent_id in current:
                    action.agent.invariants = current[action.agent_id]
            self._take_in(batch)

    def _take_in(self, actions: list[Action]) -> None:
        # Only the actions that have invariants, each with its agent's and its run's.
        self._actions = {action.pk: (action, rules) for action in actions if (rules := list(_in_force(action)))}
        self._accounts = {
            pk: [
                ledger.account(budget, action, whose)
                for whose, invariants in rules
                for budget in invariants.budgets
                if budget.covers(action.tool)
            ]
            for pk, (action, rules) in self._actions.items()
        }
        stored = [pk for pk, (action, _) in self._actions.items() if action.state != NEW and self._accounts[pk]]
        rows = Reservation.objects.filter(action__in=stored) if stored else ()
        self._held = {(row.action_id, row.budget): row for row in rows}

    def refusal(self, action: Action, *, known: Set[str] | None = None, afresh: bool = False) -> dict[str, Any] | None:
        """Why it may not go, if it may not. A share that it has already stands, unless it is to be weighed `afresh`."""
        if action.pk not in self._actions:
            return None
        breaches = [
            breach
            for whose, invariants in self._actions[action.pk][1]
            for breach in invariants.breaches(action.tool, action.arguments, whose=whose, known=known)
        ]
        if not breaches:
            found = (self._overdraft(action, *shared, afresh) for shared in self._shares(action, known))
            breaches = list(filter(None, found))
        return violations.denial(CODE, action, breaches) if breaches else None

    def reserve(self, action: Action) -> None:
        """Take its share of each budget, whether or not there is room."""
        for one, share in self._shares(action, None):
            held = self._held.get((action.pk, one.key))
            if share is None or (held and held.amount == share):
                continue
            self._used[one.place] += share - (held.amount if held else 0)
            if not self._has_written:
                self._has_written = True
                ledger.note_settled(self._every_account)
            if held:
                writes.update(held, amount=share)
            else:
                row = Reservation(action_id=action.pk, budget=one.key, scope=one.scope, amount=share)
                self._held[action.pk, one.key] = writes.insert(row)

    def suppose(self, action: Action, *, known: Set[str] | None) -> None:
        """Count a step of a plan against those after it, and write nothing."""
        for place, share in {one.place: share for one, share in self._shares(action, known)}.items():
            self._used[place] += share or 0

    def _shares(self, action: Action, known: Set[str] | None) -> Iterator[tuple[Account, int | None]]:
        for one in self._accounts.get(action.pk, ()):
            if one.budget.sum is None or is_about(one.budget.sum, known):
                yield one, None if pins.misreads(action, one.budget.sum) else one.budget.share(action.arguments)

    @property
    def _every_account(self) -> list[Account]:
        return [one for accounts in self._accounts.values() for one in accounts]

    @cached_property
    def _used(self) -> dict[Place, int]:
        return ledger.used(self._every_account)

    def _overdraft(self, action: Action, one: Account, share: int | None, afresh: bool) -> Breach | None:
        budget, held = one.budget, self._held.get((action.pk, one.key))
        if share is None:
            assert budget.sum is not None
            advice = f"This call can't be counted: {budget.sum.source} must be a number from 0 to {amounts.LARGEST:,}."
            if pins.misreads(action, budget.sum):
                advice = f"A call of {action.pinned_tool} can't be counted against it. Call the current version."
        else:
            if held and share <= held.amount and not afresh:
                return None
            left = budget.limit - self._used[one.place] + (held.amount if held else 0)
            if share <= left:
                return None
            advice = self._advice(one, share, left)
        message = f"This {'run' if one.scope else 'agent'} has a budget of {budget.words}. {advice}"
        return Breach(Kind.INVARIANT.value, budget.words, message, field_of(budget.sum) if budget.sum else "tool")

    def _advice(self, one: Account, share: int, left: int) -> str:
        said = "Nothing is left."
        if left > 0:
            said = f"{amounts.shown(left)} is left, so ask for no more than that."
        if share > one.budget.limit:
            return f"{said} This call is larger than the whole budget, so waiting won't help."
        if (wanted := (one.place, share - left)) not in self._frees_at:
            self._frees_at[wanted] = ledger.frees_at(one, share - left)
        if at := self._frees_at[wanted]:
            return f"{said} There will be room for this call at {moment(at + timedelta(seconds=1))}."
        if one.budget.window:
            return f"{said} Actions that are waiting, in flight or unknown count too, and their window hasn't begun."
        return f"{said} Only an action that ends with no effect gives its share back."
