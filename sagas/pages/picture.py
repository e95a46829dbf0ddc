"""A run's steps as drawn: going down, with the point of no return across them and compensations coming back."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from approvals.models import Action
from approvals.pages import lists
from approvals.states import WITHOUT_EFFECT, Effect, State, Waiver
from catalog.spec.tools import ToolSpec, Undo
from sagas import pivots
from sagas.overview import Overview
from sagas.pivots import STANDS

WAIVERS: dict[str, str] = {
    Waiver.SKIPPED: "A person chose to go on without it.",
    Waiver.ACCEPTED: "A person accepted that its effect remains.",
    Waiver.BY_HAND: "A person compensated for it by hand.",
}


@dataclass(frozen=True)
class Stop:
    number: int
    name: str
    tool: ToolSpec
    action: Action | None  # none until its arguments are known
    compensations: list[Action]  # every try, oldest first

    @property
    def stands(self) -> bool:
        return bool(self.action and self.action.effect in STANDS)

    @property
    def came_to_nothing(self) -> bool:
        return bool(self.action and self.action.state in WITHOUT_EFFECT)

    @cached_property
    def why_past_return(self) -> str:
        return pivots.why_past_return(self.action) if self.action and self.stands else ""

    @property
    def is_beyond_return(self) -> bool:
        return self.tool.undo == Undo.IRREVERSIBLE or bool(self.why_past_return)

    @property
    def returnable_until(self) -> datetime | None:
        return self.action.returnable_until if self.action and self.stands and not self.why_past_return else None

    @property
    def waiver(self) -> str:
        return WAIVERS.get(self.action.waiver, "") if self.action else ""

    @property
    def crossing(self) -> str:
        """For the step under the line."""
        if self.stands:
            return "crossed"
        if self.action and (
            self.action.effect == Effect.UNKNOWN or (self.action.sent_at and not self.action.is_settled)
        ):
            return "may have been crossed"
        return "not crossed" if self.came_to_nothing else "not crossed yet"


@dataclass(frozen=True)
class Picture:
    seen: Overview

    @cached_property
    def stops(self) -> list[Stop]:
        # An Undo of one action makes its compensation in a run of its own, so this run's actions aren't enough.
        tries = defaultdict(list)
        for one in lists.light(Action.objects.filter(compensates__in=pivots.steps_of(self.seen.run))).order_by("pk"):
            tries[one.compensates_id].append(one)
        return [
            Stop(number, slot.name, slot.tool, slot.action, tries[slot.action.pk] if slot.action else [])
            for number, slot in enumerate(self.seen.slots, 1)
        ]

    @cached_property
    def pivot(self) -> Stop | None:
        """A step that came to nothing is the point of no return only if no other is, or can still become it."""
        beyond = [stop for stop in self.stops if stop.is_beyond_return]
        return min(beyond, key=lambda stop: (not stop.stands, stop.came_to_nothing), default=None)

    @property
    def after_pivot(self) -> int:
        return len(self.stops) - self.pivot.number if self.pivot else 0

    @property
    def is_whole(self) -> bool:
        steps = [stop.action for stop in self.stops]
        return all(step and step.state == State.SUCCEEDED and step.effect != Effect.COMPENSATED for step in steps)

    @cached_property
    def runs_back(self) -> bool:
        return any(stop.compensations or (stop.action and stop.action.waiver == Waiver.BY_HAND) for stop in self.stops)

    @property
    def can_be_undone(self) -> bool:
        """Whether an Undo would have anything to stop, or to compensate for."""
        steps = [stop.action for stop in self.stops if stop.action]
        return any(
            not step.is_settled or (step.effect in STANDS and not pivots.why_not_compensable(step)) for step in steps
        )

    @property
    def others(self) -> list[Action]:
        """Reads, and tries that another has replaced."""
        drawn = {stop.action.pk for stop in self.stops if stop.action}
        return [action for action in self.seen.actions if action.pk not in drawn and not action.compensates_id]
