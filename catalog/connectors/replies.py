"""What came back from a call, in the same shape for every kind of service."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

MAX_REPLY = 1024 * 1024
CUT_SHORT = "The reply was larger than 1 MB, so only its start was kept."


class Delivery(StrEnum):
    UNSENT = "unsent"  # proven: no byte of the request left
    UNANSWERED = "unanswered"
    ANSWERED = "answered"


@dataclass(frozen=True, slots=True)
class Reply:
    delivery: Delivery
    problem: str = ""  # why there is no answer, or why only part of one
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    text: str = ""
    result: Any = None
    is_error: bool = False
    content: list[Any] | None = None  # an MCP tool's content blocks
    is_scrubbed: bool = False  # a credential was taken out of its body
    is_hopeless: bool = False  # it is unsent, and always will be
    is_token_stale: bool = False  # a 401 to a kept token, which the next attempt replaces

    @property
    def is_whole(self) -> bool:
        return self.delivery == Delivery.ANSWERED and not self.problem

    @property
    def variables(self) -> dict[str, Any]:
        """What outcome and probe rules see of it, beside the result."""
        return {"status": self.status, "headers": self.headers, "text": self.text, "is_error": self.is_error}
