"""Hints, sent after a commit, that work is due or that rows have changed. Losing one costs only time."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(slots=True)
class Wakeup:
    work_is_due: bool = False
    changed: set[str] = field(default_factory=set)


listeners: list[Callable[[Wakeup], None]] = []


def send(wakeup: Wakeup) -> None:
    if wakeup.work_is_due or wakeup.changed:
        for listener in listeners:
            listener(wakeup)
