"""Telling which tasks came from one outage: unknown outcomes at one service, close together in time. All pure."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from approvals.models import Task

LONGEST_GAP = timedelta(minutes=10)


class Opened(NamedTuple):
    task_id: str
    kind: str
    service: str | None
    at: datetime
    deadline: datetime
    action_id: str | None


@dataclass(eq=False)
class Group:
    members: list[Opened] = field(default_factory=list)  # oldest first

    @property
    def is_outage(self) -> bool:
        return len(self.members) > 1


def grouped(tasks: Iterable[Opened]) -> list[Group]:
    """Each task in one group, alone if need be. The group with the soonest deadline comes first."""
    groups: list[Group] = []
    latest: dict[str | None, Group] = {}
    for task in sorted(tasks, key=lambda task: task.at):
        is_unknown = task.kind == Task.Kind.UNKNOWN
        group = latest.get(task.service) if is_unknown else None
        if group is None or task.at - group.members[-1].at > LONGEST_GAP:
            groups.append(group := Group())
        group.members.append(task)
        if is_unknown:
            latest[task.service] = group
    return sorted(groups, key=lambda group: min(task.deadline for task in group.members))
