"""A server that is a command. The SDK's own transport would pass on variables, and read a line of any length."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from django.conf import settings
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from catalog.connectors.badges import Badge
from catalog.connectors.mcp import flights
from catalog.connectors.scrubbing import scrubbed
from catalog.credentials import Unavailable

GRACE = 2.0
KEPT_ERRORS = 2000

log = logging.getLogger(__name__)


class OverStdio:
    may_be_forgotten = False

    def __init__(self, command: str, badge: Badge) -> None:
        self._command, self._errors = command, b""
        self.badge = badge
        self.ended = ""  # why it can take no more calls

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        process = await self._start()
        assert process.stdin
        assert process.stdout
        assert process.stderr
        messages, incoming = anyio.create_memory_object_stream[SessionMessage]()
        readers = [
            asyncio.create_task(self._read(process.stdout, messages)),
            asyncio.create_task(self._keep_errors(process.stderr)),
        ]
        try:
            yield incoming, _Outgoing(process.stdin)
        finally:
            readers[0].cancel()
            process.stdin.close()
            await _stop(process)
            await asyncio.wait(readers, timeout=GRACE)
            readers[1].cancel()
            if (process.returncode or 0) > 0:
                said = scrubbed(self._errors.decode(errors="replace"), self.badge.secrets)
                log.warning("The MCP command %s exited with %s: %s", self._command, process.returncode, said)

    async def _start(self) -> asyncio.subprocess.Process:
        if not (words := settings.LASTCALL_MCP_COMMANDS.get(self._command)):
            raise Unavailable(f"The operator hasn't listed a command named {self._command} in LASTCALL_MCP_COMMANDS.")
        pipe = asyncio.subprocess.PIPE
        try:
            return await asyncio.create_subprocess_exec(
                *words,
                env=self.badge.env | {"PATH": os.environ.get("PATH", os.defpath)},
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=flights.MAX_MESSAGE,
                start_new_session=True,  # so that its children can be stopped with it
            )
        except OSError as error:
            raise Unavailable(f"The command {self._command} couldn't be started: {error.strerror}.") from None

    async def _keep_errors(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(65536):
            self._errors = (self._errors + chunk)[-KEPT_ERRORS:]

    async def _read(self, stdout: asyncio.StreamReader, messages: MemoryObjectSendStream[SessionMessage]) -> None:
        with messages, suppress(anyio.BrokenResourceError):
            try:
                async for line in stdout:
                    with suppress(ValueError):  # servers print banners
                        message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                        await messages.send(SessionMessage(message))
                self.ended = f"The command {self._command} stopped. Lastcall's log has what it said."
            except ValueError:
                self.ended = flights.TOO_LARGE


class _Outgoing:
    """The SDK calls `send` in the task that made the request."""

    def __init__(self, stdin: asyncio.StreamWriter) -> None:
        self._stdin = stdin

    async def send(self, item: SessionMessage, /) -> None:
        if self._stdin.is_closing():
            raise anyio.BrokenResourceError
        message = item.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
        line, progress = flights.current.get().outgoing(message)
        progress.leave()
        self._stdin.write(line + b"\n")

    async def aclose(self) -> None:
        self._stdin.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


async def _stop(process: asyncio.subprocess.Process) -> None:
    """Its input has been closed, which is how the protocol asks a server to go."""
    for harder in (signal.SIGTERM, signal.SIGKILL, None):
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), GRACE)
            return
        if harder:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, harder)
