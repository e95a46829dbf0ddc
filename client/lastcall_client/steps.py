"""The client's logic is written once, as generators that yield the steps below. A driver carries each one out."""

import random
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from lastcall_client import exact
from lastcall_client.errors import ApiError, Unreachable

T = TypeVar("T")

LONGEST_HOLD = 25.0  # shorter than proxies let a connection sit idle
PASSING = {408, 425, 429, 500, 502, 503, 504}


@dataclass(frozen=True)
class Send:
    """Gives the status and the content, or raises ConnectionError."""

    method: str
    path: str
    content: bytes | None
    headers: dict[str, str]
    hold: float


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Invoke:
    """Gives what the function returns, awaited if need be, or raises what it raises."""

    function: Callable[[], Any]
    is_async: bool


Steps: TypeAlias = Generator[Send | Sleep | Invoke, Any, T]


@dataclass(frozen=True)
class Api:
    """Every request that the client makes is safe to send again, so it does, for `retry_for` seconds."""

    url: str
    retry_for: float

    def ask(self, method: str, path: str, body: Any = None, *, key: str = "", hold: float = 0) -> Steps[dict[str, Any]]:
        hold = max(0, min(hold, LONGEST_HOLD))
        headers = {"Idempotency-Key": key} if key else {}
        if hold:
            headers["Prefer"] = f"wait={hold:.3f}"
        return self.send(Send(method, path, None if body is None else exact.dumps(body).encode(), headers, hold))

    def send(self, send: Send) -> Steps[dict[str, Any]]:
        give_up_at, pause = None, 0.05
        while True:
            try:
                status, content = yield send
            except ConnectionError as error:
                trouble = str(error)
            else:
                if status not in PASSING:
                    return self._read(status, content)
                trouble = f"it answered {status}"
                if status == 429:
                    with suppress(ValueError, TypeError, KeyError):  # a proxy's has no `detail`
                        trouble += f". {exact.loads(content)['detail'].rstrip('.')}"
            give_up_at = give_up_at or time.monotonic() + self.retry_for
            if time.monotonic() >= give_up_at:
                raise Unreachable(f"Lastcall can't be reached at {self.url}: {trouble}.")
            yield Sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 1)

    def _read(self, status: int, content: bytes) -> dict[str, Any]:
        try:
            reply = exact.loads(content)
        except ValueError:
            reply = None
        if not isinstance(reply, dict) or (status >= 300 and "detail" not in reply):
            raise ApiError(f"{self.url} answered {status}, and not as Lastcall does. Check the address.", status, {})
        if status >= 300:
            raise ApiError(reply["detail"], status, reply)
        return reply
