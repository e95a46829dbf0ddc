"""Lastcall's own records of each action. They show which faults struck and why a person was asked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tests.harness import Stack

from . import terms
from .chaos import Strike
from .plan import INCIDENTS, VERDICTS, Case, Fault, Incident

Row = dict[str, Any]


@dataclass(slots=True)
class History:
    attempts: list[Row] = field(default_factory=list)
    lookups: list[Row] = field(default_factory=list)
    events: list[Row] = field(default_factory=list)
    tasks: list[Row] = field(default_factory=list)

    @property
    def states(self) -> set[str]:
        return {event["kind"].removeprefix("action.") for event in self.events}

    @property
    def has_lapsed(self) -> bool:
        return "late_reply" in self.states or any(attempt["ended_at"] is None for attempt in self.attempts)

    @property
    def is_troubled(self) -> bool:
        return self.has_lapsed or any(attempt["branch"] != "success" for attempt in self.attempts)

    def was_sending(self, at: float) -> bool:
        for attempt in self.attempts:
            started = moment(attempt["started_at"])
            if started <= at <= (moment(attempt["ended_at"]) if attempt["ended_at"] else started + terms.LEASE):
                return True
        return False


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def read_histories(stack: Stack, ids: Mapping[int, str]) -> dict[int, History]:
    by_id: dict[str, History] = defaultdict(History)
    for model, part in [("Attempt", "attempts"), ("Lookup", "lookups"), ("Event", "events"), ("Task", "tasks")]:
        for row in stack.rows(model):
            getattr(by_id[row.get("action_id") or row.get("subject")], part).append(row)
    # A call that its saga never came to has an empty history.
    return defaultdict(History, {order: by_id[action_id] for order, action_id in ids.items()})


def has_happened(case: Case, history: History, requests: int, strikes: Iterable[Strike]) -> bool:
    """Whether the fault planned for this action really struck it."""
    if case.fault in VERDICTS:
        return bool(history.states & {"ready", "rejected"})
    if case.fault == Fault.REFUSED:
        return any("couldn't connect" in attempt["why"] for attempt in history.attempts)
    if incident := INCIDENTS.get(case.fault):
        times = [strike.at for strike in strikes if strike.incident == incident]
        if incident == Incident.DUPLICATE_JOBS:
            return bool(times and history.attempts)
        return any(map(history.was_sending, times))
    return case.fault is not None and requests > 0
