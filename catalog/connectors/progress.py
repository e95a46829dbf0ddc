"""How far a call has got, and how long it has left."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from catalog.connectors.replies import Delivery, Reply
from core.wording import span


@dataclass
class Progress:
    is_sent: bool = False
    is_over: bool = False

    def leave(self) -> None:
        """Called before the first byte can go. A library may get here late, from a task of its own, or twice."""
        if self.is_sent or self.is_over:
            raise ConnectionAbortedError("This call has been sent already, or given up.")
        self.is_sent = True

    def failure(self, problem: str) -> Reply:
        self.is_over = True
        return Reply(Delivery.UNANSWERED if self.is_sent else Delivery.UNSENT, problem)


@dataclass(frozen=True, slots=True)
class Deadline:
    at: float  # by the event loop's clock
    length: timedelta

    @classmethod
    def after(cls, length: timedelta) -> Self:
        return cls(asyncio.get_running_loop().time() + length.total_seconds(), length)

    @property
    def to_prepare(self) -> "Deadline":
        """For tokens and sessions. A write that left with no time for its reply would be in doubt for no reason."""
        return Deadline(self.at - self.length.total_seconds() / 2, self.length / 2)

    def missed(self, awaited: str) -> str:
        return f"There was no {awaited} within {span(self.length)}."
