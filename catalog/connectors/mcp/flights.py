"""One request on its way through the SDK, which carries the caller's context down to the transport."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from catalog.connectors.progress import Progress
from catalog.connectors.replies import Reply
from core import exactjson

MAX_MESSAGE = 20 * 1024 * 1024
TOO_LARGE = "The server sent more than 20 MB in answer to one request."


@dataclass
class Flight:
    arguments: dict[str, Any] = field(default_factory=dict)
    repeatable: bool = True
    progress: Progress = field(default_factory=Progress)  # of the tool call alone
    problem: str = ""  # what the transport saw go wrong, which the SDK would blur
    refusal: Reply | None = None  # the last HTTP reply, if it wasn't 2xx
    received: int = 0

    def outgoing(self, message: dict[str, Any]) -> tuple[bytes, Progress]:
        """A message's bytes, and where to note that they have left."""
        if message.get("method") != "tools/call":
            return exactjson.encode(message), Progress()
        message["params"]["arguments"] = self.arguments  # the SDK would round their numbers
        return exactjson.encode(message), self.progress


current: ContextVar[Flight] = ContextVar("flight")
