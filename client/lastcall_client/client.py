"""The client that an agent holds."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, Self, TypeVar, Unpack, cast, overload

from lastcall_client import channels
from lastcall_client.calls import Call, ambient, with_ambient
from lastcall_client.drivers import Driver
from lastcall_client.errors import LastcallError
from lastcall_client.functions import Function
from lastcall_client.permits import Local
from lastcall_client.records import Action, Options, Tool
from lastcall_client.sagas import Saga
from lastcall_client.steps import Api, Steps

F = TypeVar("F", bound=Callable[..., Any])


class Client:
    """One serves a whole program: any number of threads and tasks.

    `url` and `token` default to LASTCALL_URL and LASTCALL_TOKEN. `retry_for` is the longest outage, in seconds, that a
    call rides out.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, retry_for: float = 120) -> None:
        url = (url or os.environ.get("LASTCALL_URL", "")).strip().rstrip("/").removesuffix("/api/v1")
        token = (token or os.environ.get("LASTCALL_TOKEN", "")).strip()
        if not re.fullmatch(r"https?://[^\s/]\S*", url):
            raise LastcallError("Set LASTCALL_URL to the server's address, starting with http:// or https://.")
        if not re.fullmatch(r"[!-~]+", token):
            raise LastcallError("Set LASTCALL_TOKEN to the token that `lastcall agent add` printed.")
        self.api, self.driver = Api(url, retry_for), Driver(url, token)
        self._functions: dict[str, Local] = {}

    def call(self, tool: str, arguments: Mapping[str, Any] | str = "", /, **options: Unpack[Options]) -> Action:
        """Propose an action, and return it once it has succeeded. Any other end is an `ActionError`."""
        return self.driver.run(Call(self.api, tool, arguments, options).finish(self._functions.get(tool)))

    async def acall(self, tool: str, arguments: Mapping[str, Any] | str = "", /, **options: Unpack[Options]) -> Action:
        return await self.driver.arun(Call(self.api, tool, arguments, options).finish(self._functions.get(tool)))

    def tools(self) -> list[Tool]:
        """Those that this agent may call."""
        return self.driver.run(self._tools())

    async def atools(self) -> list[Tool]:
        return await self.driver.arun(self._tools())

    def upload(self, content: bytes, media_type: str) -> str:
        """Store a file, and return the reference to give a tool as its argument."""
        return self.driver.run(channels.upload(self.api, content, media_type))

    async def aupload(self, content: bytes, media_type: str) -> str:
        return await self.driver.arun(channels.upload(self.api, content, media_type))

    def read_memory(self, run: str) -> dict[str, Any]:
        """The values that the run with this id shares, by name."""
        return self.driver.run(channels.read_memory(self.api, run))

    async def aread_memory(self, run: str) -> dict[str, Any]:
        return await self.driver.arun(channels.read_memory(self.api, run))

    def write_memory(self, run: str, name: str, value: Any, *, contract: str) -> None:
        """A value that breaks its data contract is an `ApiError`, and isn't stored."""
        self.driver.run(channels.write_memory(self.api, run, name, value, contract))

    async def awrite_memory(self, run: str, name: str, value: Any, *, contract: str) -> None:
        await self.driver.arun(channels.write_memory(self.api, run, name, value, contract))

    @overload
    def gate(self, function: F, /, *, name: str = "", ignore: Collection[str] = ()) -> F: ...

    @overload
    def gate(self, /, *, name: str = "", ignore: Collection[str] = ()) -> Callable[[F], F]: ...

    def gate(self, function: F | None = None, /, *, name: str = "", ignore: Collection[str] = ()) -> Any:
        """Make a function run only under a permit, with the approved arguments.

        `name` is the tool's, if it isn't the function's. Parameters in `ignore`, such as a connection, stay here.
        """
        if function is None:
            return partial(self.gate, name=name, ignore=ignore)
        tool, gated = name or function.__name__, Function(function, ignore=ignore)
        if gated.stands_alone:
            self._functions[tool] = gated.local({})

        def steps(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Steps[Any]:
            given = gated.given(args, kwargs)
            call = Call(self.api, tool, gated.shown(given), {})
            action = yield from call.finish(gated.local(given))
            return call.ran.output if call.ran and not call.ran.error else gated.returned(action.result)

        def run(*args: Any, **kwargs: Any) -> Any:
            return self.driver.run(steps(args, kwargs))

        async def arun(*args: Any, **kwargs: Any) -> Any:
            return await self.driver.arun(steps(args, kwargs))

        return cast(F, wraps(function)(arun if gated.is_async else run))

    def saga(self, *, key: str | None = None) -> Saga:
        """Calls in the block join one saga, which commits at its end or unwinds on an exception."""
        return Saga(self.api, self.driver, self._functions, key)

    @contextmanager
    def options(self, **options: Unpack[Options]) -> Iterator[None]:
        """Give these to every call in the block, those of gated functions and adapters included."""
        token = ambient.set(with_ambient(options))
        try:
            yield
        finally:
            ambient.reset(token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.driver.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.driver.aclose()

    def _tools(self) -> Steps[list[Tool]]:
        return [Tool.read(tool) for tool in (yield from self.api.ask("GET", "/tools"))["tools"]]
