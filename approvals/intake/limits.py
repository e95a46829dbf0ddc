"""How fast one agent may propose, and how much it may leave waiting for people. A replay never comes here.

Each server keeps its own tally, so that an agent far from its limits costs one count in a hundred actions.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Count, QuerySet

from approvals.intake import twins
from approvals.intake.checks import check
from approvals.models import Action
from approvals.states import State
from core.accounts.models import Agent
from core.errors import TooMany
from core.prepared import prepared
from core.wording import counted

TRY_AGAIN = 30  # seconds: it is people who make room


@dataclass
class _Tally:
    used: float = 0  # of a minute's proposals
    used_at: float = 0
    uncounted: int = 0  # how many more can be taken before the database is asked again


_tallies: dict[tuple[int, datetime], _Tally] = defaultdict(_Tally)


def _tally(agent: Agent) -> _Tally:
    return _tallies[agent.pk, agent.created_at]


def ensure_within_rate(agent: Agent, count: int = 1) -> None:
    """A plan, or a write of many values, is taken whole and paid for afterwards."""
    tally, now, most = _tally(agent), time.monotonic(), settings.LASTCALL_AGENT_RATE
    tally.used, tally.used_at = max(0, tally.used - (now - tally.used_at) * most / 60), now
    if (over := tally.used + 1 - most) > 0:
        wait = math.ceil(over * 60 / most)
        raise _refusal(f"This agent may send only {most:,} actions, files and memory values a minute.", wait)
    tally.used += count


@prepared
def _pending(agent_id: int) -> QuerySet[Action, tuple[int, int]]:
    waiting = Action.objects.filter(agent=agent_id, state=State.PENDING.value)
    return waiting.values_list("agent").annotate(count=Count("*"))


class Room:
    """What one batch may add to the inbox. It takes an agent once for each action that it proposes."""

    def __init__(self, proposers: Iterable[Agent]) -> None:
        self._left: dict[int, int] = {}  # only for agents that could reach their limit in this batch
        self._seen: set[str] = set()
        most = settings.LASTCALL_AGENT_PENDING
        for agent, wanted in Counter(proposers).items():
            tally = _tally(agent)
            if tally.uncounted < wanted:
                left = most - sum(count for _, count in _pending(agent.pk))
                tally.uncounted = min(left, wanted + most // 10)
                if left < wanted:
                    self._left[agent.pk] = left
            tally.uncounted -= wanted

    def take(self, action: Action) -> None:
        """At the limit, whatever needs nobody still goes through."""
        if action.agent_id in self._left and self._may_ask(action):
            if self._left[action.agent_id] <= 0:
                raise _full("requests waiting for reviewers")
            self._left[action.agent_id] -= 1

    def take_plan(self, agent: Agent) -> None:
        if self._left.get(agent.pk, 1) <= 0:
            raise _full("requests waiting for reviewers")

    def _may_ask(self, action: Action) -> bool:
        if action.version_id is None:
            return False
        is_repeat = action.twin_key in self._seen or twins.of(action).exists()
        self._seen.update(filter(None, [action.twin_key]))
        ruling = check(action, action.spec, has_twin=is_repeat)
        return bool(ruling.requirements or ruling.awaits_before)


def ensure_room_for_report(agent: Agent) -> None:
    """Each call that an agent reports as lost opens a task."""
    if Action.objects.filter(agent=agent, state=State.UNKNOWN).count() >= settings.LASTCALL_AGENT_PENDING:
        raise _full("actions whose outcome is unknown")


def _full(of_what: str) -> TooMany:
    return _refusal(f"This agent has {settings.LASTCALL_AGENT_PENDING:,} {of_what}, which is its limit.", TRY_AGAIN)


def _refusal(why: str, wait: int) -> TooMany:
    return TooMany(f"{why} Nothing was recorded. Try again in {counted(wait, 'second')}.", retry_after=wait)
