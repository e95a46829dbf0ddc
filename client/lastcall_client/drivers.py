"""Carrying out steps, with and without an event loop."""

import asyncio
import threading
import time
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from lastcall_client.steps import Invoke, Send, Sleep, Steps

T = TypeVar("T")

TIMEOUT = 15  # on top of the time for which Lastcall was asked to hold its reply
LOOPBACK = {"localhost", "127.0.0.1", "::1"}


class Driver:
    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url, token
        self._lock = threading.Lock()
        self._blocking: httpx2.Client | None = None
        # A connection belongs to the loop that opened it, and a program may run one loop after another.
        self._of_loop: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}

    def run(self, steps: Steps[T]) -> T:
        resume: Any = steps.send
        outcome: Any = None
        while True:
            try:
                step = resume(outcome)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            try:
                resume, outcome = steps.send, self._take(step)
            except BaseException as error:
                resume, outcome = steps.throw, _translated(error, step)

    async def arun(self, steps: Steps[T]) -> T:
        resume: Any = steps.send
        outcome: Any = None
        while True:
            try:
                step = resume(outcome)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            try:
                resume, outcome = steps.send, await self._atake(step)
            except GeneratorExit:
                raise
            except BaseException as error:
                resume, outcome = steps.throw, _translated(error, step)

    def close(self) -> None:
        with self._lock:
            http, self._blocking = self._blocking, None
        if http:
            http.close()

    async def aclose(self) -> None:
        self.close()
        with self._lock:
            http = self._of_loop.pop(asyncio.get_running_loop(), None)
        if http:
            await http.aclose()

    def _take(self, step: Send | Sleep | Invoke) -> Any:
        match step:
            case Sleep():
                return time.sleep(step.seconds)
            case Invoke():
                return asyncio.run(step.function()) if step.is_async else step.function()
        with self._lock:
            http = self._blocking = self._blocking or httpx2.Client(**self._settings)
        response = http.request(**_request(step))
        return response.status_code, response.content

    async def _atake(self, step: Send | Sleep | Invoke) -> Any:
        match step:
            case Sleep():
                return await asyncio.sleep(step.seconds)
            case Invoke():
                return await (step.function() if step.is_async else asyncio.to_thread(step.function))
        with self._lock:
            if (loop := asyncio.get_running_loop()) not in self._of_loop:
                self._of_loop = {known: http for known, http in self._of_loop.items() if not known.is_closed()}
                self._of_loop[loop] = httpx2.AsyncClient(**self._settings)
            http = self._of_loop[loop]
        response = await http.request(**_request(step))
        return response.status_code, response.content

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return {
            "base_url": f"{self._url}/api/v1",
            "headers": {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
            # A proxy from the environment would be handed the token, and would look for its own loopback.
            "trust_env": urlsplit(self._url).hostname not in LOOPBACK,
            # Each waiting call holds a connection. An idle one is dropped here before the server drops it.
            "limits": httpx2.Limits(max_connections=None, keepalive_expiry=2),
        }


def _request(send: Send) -> dict[str, Any]:
    timeout = httpx2.Timeout(TIMEOUT, read=send.hold + TIMEOUT)
    return {
        "method": send.method,
        "url": send.path,
        "content": send.content,
        "headers": send.headers,
        "timeout": timeout,
    }


def _translated(error: BaseException, step: Send | Sleep | Invoke) -> BaseException:
    if isinstance(step, Send) and isinstance(error, httpx2.TransportError):
        return ConnectionError(str(error).rstrip(".") or type(error).__name__)
    return error
