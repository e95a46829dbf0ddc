"""Streamable HTTP: the SDK's transport, with each of its requests going out through Lastcall's one HTTP door."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import httpx2
from mcp.client.streamable_http import LAST_EVENT_ID, MCP_SESSION_ID, streamable_http_client

from catalog.connectors import http
from catalog.connectors.badges import Badge
from catalog.connectors.mcp import flights
from catalog.connectors.progress import Progress
from catalog.connectors.replies import MAX_REPLY
from catalog.connectors.requests import Outbound
from core import exactjson

LEFT_TO_THE_DOOR = ("host", "content-length", "connection", "accept-encoding", "user-agent", "cookie")


class OverHttp(httpx2.AsyncBaseTransport):
    ended = ""

    def __init__(self, door: http.Http, url: str, badge: Badge) -> None:
        self._door, self._url = door, url
        self.badge = badge
        self.may_be_forgotten = False  # the server keeps a session for us, and may drop it without a word

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        async with (
            httpx2.AsyncClient(transport=self, trust_env=False, timeout=None) as client,
            streamable_http_client(
                self._url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and LAST_EVENT_ID not in request.headers:
            return httpx2.Response(405)  # the stream of what a server says unasked, which Lastcall has no use for
        flight = flights.current.get()
        body, progress = flight.outgoing(exactjson.loads(request.content)) if request.content else (None, Progress())
        headers = {name: text for name, text in request.headers.items() if name not in LEFT_TO_THE_DOOR}
        outbound = self.badge.on(Outbound({}, request.method, "", headers, body))
        flight.refusal = None
        try:
            response = await self._door.open(self._url, outbound, progress, repeatable=flight.repeatable)
        except http.FAILURES as error:
            flight.problem = http.describe(error, progress)
            raise httpx2.NetworkError(flight.problem) from None
        self.may_be_forgotten |= MCP_SESSION_ID in response.headers
        # Without Location the SDK can't follow a redirect, which it would do by sending the call again.
        passed_on = {
            name: response.headers[name] for name in ("content-type", MCP_SESSION_ID) if name in response.headers
        }
        stream = _Body(response, flight)
        if response.status < 300:
            return httpx2.Response(response.status, headers=passed_on, stream=stream)
        whole = b"".join([chunk async for chunk in stream])[:MAX_REPLY]
        flight.refusal = http.answer(response, whole, "")
        return httpx2.Response(max(response.status, 400), headers=passed_on, content=whole)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, flight: flights.Flight) -> None:
        self._response, self._flight = response, flight

    async def __aiter__(self) -> AsyncIterator[bytes]:
        flight = self._flight
        try:
            async with self._response:
                async for chunk in self._response.content.iter_any():
                    flight.received += len(chunk)
                    if flight.received > flights.MAX_MESSAGE:
                        flight.problem = flights.TOO_LARGE
                        raise httpx2.ReadError(flight.problem)
                    yield chunk
        except http.FAILURES as error:
            flight.problem = http.describe(error, Progress(is_sent=True))
            raise httpx2.ReadError(flight.problem) from None

    async def aclose(self) -> None:
        self._response.release()
