"""Sessions, kept between calls for as long as nothing goes wrong in them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import Context

from mcp import Client, ClientSession, MCPError
from mcp_types import METHOD_NOT_FOUND, Implementation, PaginatedRequestParams
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from catalog.connectors.badges import Badge
from catalog.connectors.http import Http
from catalog.connectors.mcp import flights
from catalog.connectors.mcp.over_http import OverHttp
from catalog.connectors.mcp.over_stdio import OverStdio
from catalog.connectors.replies import Delivery, Reply
from catalog.credentials import Unavailable
from catalog.models import Service
from core.wording import sentence, shortened

TO_OPEN, IDLE, TO_CLOSE = 60.0, 300.0, 2.0
LASTCALL = Implementation(name="lastcall", version="1")


class NotOpened(Exception):
    def __init__(self, problem: str, flight: flights.Flight) -> None:
        super().__init__(problem)
        self.reply = Reply(Delivery.UNSENT, problem, status=flight.refusal.status if flight.refusal else None)


class Session:
    """It lives in a task of its own, since the SDK must be left by the task that entered it."""

    def __init__(self, service: Service, transport: OverHttp | OverStdio) -> None:
        self.settings, self.transport = (service.source, service.secrets), transport
        self.users, self.is_retired = 0, False
        self._client: ClientSession | None = None
        self._failure = "The session was closed."
        self._flight = flights.Flight(repeatable=False)
        self._settled, self._changed = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._live(), context=Context())

    @property
    def is_open(self) -> bool:
        return self._client is not None

    async def client(self) -> ClientSession:
        await self._settled.wait()
        if self._client is None:
            raise NotOpened(self._failure, self._flight)
        return self._client

    async def answers(self, client: ClientSession) -> bool:
        """Whether the server still knows this session. If not, it is retired."""
        flights.current.set(flight := flights.Flight())
        is_known = False
        try:
            await client.send_ping()
            is_known = True
        except MCPError as error:
            is_known = error.code == METHOD_NOT_FOUND and not flight.refusal
        finally:
            if not is_known:
                self.retire()
        return is_known

    def leave(self) -> None:
        self.users -= 1
        self._changed.set()

    def retire(self) -> None:
        """Take no new calls, and close once those in flight have ended."""
        self.is_retired = True
        self._changed.set()

    def abandon(self) -> None:
        self.retire()
        if not self._settled.is_set():
            self.task.cancel()

    async def _live(self) -> None:
        flights.current.set(self._flight)
        try:
            async with (
                asyncio.timeout(TO_OPEN) as limit,
                Client(self.transport.streams(), client_info=LASTCALL, cache=None) as client,
            ):
                if isinstance(self.transport, OverHttp) and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    await _learn_headers(client.session)
                limit.reschedule(None)
                self._client = client.session
                self._settled.set()
                await self._until_unwanted()
                if isinstance(self.transport, OverHttp):  # saying goodbye is a courtesy
                    limit.reschedule(asyncio.get_running_loop().time() + TO_CLOSE)
        except Exception as error:
            self._failure = self._explain(error)
        finally:
            self._client, self.is_retired = None, True
            self._settled.set()

    async def _until_unwanted(self) -> None:
        while self.users or not self.is_retired:
            self._changed.clear()
            try:
                await asyncio.wait_for(self._changed.wait(), IDLE)
            except TimeoutError:
                self.is_retired |= not self.users

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Unavailable):
            return str(error)
        if refusal := self._flight.refusal:
            return f"The MCP server wouldn't open a session: it answered {refusal.status}."
        said = shortened(error.error.message) if isinstance(error, MCPError) else type(error).__name__
        return self._flight.problem or self.transport.ended or f"No MCP session could be opened: {sentence(said)}"


async def _learn_headers(client: ClientSession) -> None:
    """A tool can ask for some arguments to be repeated in headers. The SDK does that for the tools that it has seen."""
    with suppress(MCPError, ValueError):
        page = await client.list_tools()
        while page.next_cursor:
            page = await client.list_tools(params=PaginatedRequestParams(cursor=page.next_cursor))


class Sessions:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._current: dict[str, Session] = {}
        self._all: set[Session] = set()

    async def close(self) -> None:
        for session in self._all:
            session.abandon()
        await asyncio.gather(*(session.task for session in self._all), return_exceptions=True)

    @asynccontextmanager
    async def borrowed(self, service: Service, badge: Badge) -> AsyncIterator[tuple[Session, ClientSession]]:
        """Raises `NotOpened`."""
        for is_last_try in (False, True):
            session = self._for(service, badge)
            session.users += 1
            try:
                # Finding out by the call itself that the server has forgotten us would leave a write in doubt.
                must_ask = session.is_open and session.transport.may_be_forgotten and not is_last_try
                client = await session.client()
                if not must_ask or await session.answers(client):
                    yield session, client
                    return
            finally:
                session.leave()

    def _for(self, service: Service, badge: Badge) -> Session:
        session, spec = self._current.get(service.name), service.spec
        if session and (session.transport.ended or session.settings != (service.source, service.secrets)):
            session.retire()
        if not session or session.is_retired:
            transport = OverStdio(spec.command, badge) if spec.command else OverHttp(self._http, spec.url, badge)
            session = self._current[service.name] = opened = Session(service, transport)
            self._all.add(opened)
            opened.task.add_done_callback(lambda _: self._all.discard(opened))
        session.transport.badge = badge  # its token may be newer
        return session
