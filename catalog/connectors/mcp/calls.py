"""Calling a tool, once, and listing a server's tools."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import mcp_types as types
from mcp import ClientSession, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import TypeAdapter

from catalog.connectors.badges import Badge
from catalog.connectors.http import Http
from catalog.connectors.mcp import flights
from catalog.connectors.mcp.flights import Flight
from catalog.connectors.mcp.sessions import NotOpened, Sessions
from catalog.connectors.progress import Deadline
from catalog.connectors.replies import CUT_SHORT, MAX_REPLY, Delivery, Reply
from catalog.models import Service
from core import exactjson

AS_SENT: TypeAdapter[Any] = TypeAdapter(dict[str, Any])
MOST_PAGES = MOST_TOOLS = 5000
# These come from in front of the tool. Any other 4xx may be the protocol's wrapping for the tool's own error.
TURNED_AWAY = (401, 403, 408, 425, 429)


class Mcp:
    def __init__(self, http: Http) -> None:
        self._sessions = Sessions(http)

    async def close(self) -> None:
        await self._sessions.close()

    async def call(
        self,
        service: Service,
        badge: Badge,
        name: str,
        arguments: dict[str, Any],
        deadline: Deadline,
        *,
        repeatable: bool,
        trace: str | None = None,
    ) -> Reply:
        async def call(client: ClientSession) -> Reply:
            # Not `call_tool`, which sends again on a header mismatch or a request for input.
            meta: Any = trace and {"traceparent": trace}
            params = types.CallToolRequestParams(name=name, arguments=exactjson.plain(arguments), _meta=meta)
            return _reply(await client.send_request(types.CallToolRequest(params=params), AS_SENT))

        return await self._ask(service, badge, Flight(arguments, repeatable), deadline, call)

    async def list_tools(self, service: Service, badge: Badge, deadline: Deadline) -> Reply:
        flight = Flight()

        async def every_page(client: ClientSession) -> Reply:
            flight.progress.leave()
            tools, cursor, size = [], None, 0
            for _ in range(MOST_PAGES):
                request = types.ListToolsRequest(params=types.PaginatedRequestParams(cursor=cursor))
                page = await client.send_request(request, AS_SENT)
                tools += page["tools"]
                size += len(exactjson.encode(page))
                if len(tools) > MOST_TOOLS or size > flights.MAX_MESSAGE:
                    break
                if not (cursor := page.get("nextCursor")):
                    return Reply(Delivery.ANSWERED, result=tools)
            return Reply(Delivery.UNANSWERED, f"The server's list goes on past {MOST_TOOLS:,} tools or 20 MB.")

        return await self._ask(service, badge, flight, deadline, every_page)

    async def _ask(
        self,
        service: Service,
        badge: Badge,
        flight: Flight,
        deadline: Deadline,
        question: Callable[[ClientSession], Awaitable[Reply]],
    ) -> Reply:
        session = None
        try:
            async with (
                asyncio.timeout_at(deadline.to_prepare.at) as limit,
                self._sessions.borrowed(service, badge) as (session, client),
            ):
                limit.reschedule(None)
                flights.current.set(flight)
                return await _within(deadline, question(client))
        except NotOpened as failure:
            return failure.reply
        except TimeoutError:
            problem = deadline.missed("reply") if session else deadline.to_prepare.missed("MCP session")
        except MCPError as error:
            if flight.progress.is_sent and _is_an_answer(error, flight):
                if session and flight.refusal:
                    session.retire()
                return _error(error, flight.refusal)
            problem = flight.problem or (session and session.transport.ended) or "The session gave no readable reply."
        except Exception as error:  # whatever the SDK makes of a strange reply, the attempt must be recorded
            problem = f"The server's reply isn't one that MCP allows ({type(error).__name__})."
        if session:
            session.retire()
        return flight.progress.failure(problem)


async def _within(deadline: Deadline, answer: Awaitable[Reply]) -> Reply:
    """Unlike `asyncio.timeout`, this doesn't wait while the SDK tells a silent server that we have given up."""
    task = asyncio.ensure_future(answer)
    try:
        await asyncio.wait([task], timeout=deadline.at - asyncio.get_running_loop().time())
        if not task.done():
            raise TimeoutError
        return task.result()
    finally:
        task.cancel()


def _is_an_answer(error: MCPError, flight: Flight) -> bool:
    """The SDK makes errors up for replies that never came or made no sense. A probe must not take those as evidence."""
    if flight.problem or isinstance(error, ConnectionClosedError | SessionNotFoundError):
        return False
    return bool(flight.refusal) or error.code not in (types.PARSE_ERROR, types.INVALID_REQUEST)


def _error(error: MCPError, refusal: Reply | None) -> Reply:
    if refusal and refusal.status and (refusal.status in TURNED_AWAY or not 400 <= refusal.status < 500):
        return refusal
    if refusal:
        return replace(refusal, status=None)
    said = exactjson.parse_reply(error.error.model_dump_json(exclude_none=True))
    return _bounded(Reply(Delivery.ANSWERED, text=error.error.message, result=said, is_error=True))


def _reply(answer: dict[str, Any]) -> Reply:
    if answer.get("resultType", "complete") != "complete":
        return Reply(Delivery.ANSWERED, text="It asked for more input, which Lastcall can't give.", is_error=True)
    # Read again by Lastcall's own rules, so that whatever it holds can be stored.
    content, structured = (
        exactjson.parse_reply(exactjson.dumps(answer.get(key))) for key in ("content", "structuredContent")
    )
    text = "\n".join(block["text"] for block in answer.get("content", ()) if block.get("type") == "text")
    result = exactjson.parse_reply(text) if text else None
    # Servers send the same JSON as text too, and there its numbers still have all their digits.
    if structured is not None and result != structured:
        result = structured
    reply = Reply(
        Delivery.ANSWERED,
        text=text,
        result=result,
        is_error=bool(answer.get("isError")),
        content=content if isinstance(content, list) else None,
    )
    return _bounded(reply)


def _bounded(reply: Reply) -> Reply:
    if all(len(exactjson.encode(part)) <= MAX_REPLY for part in (reply.result, reply.content)):
        return reply
    start = reply.text.encode()[:MAX_REPLY].decode(errors="ignore")
    return Reply(Delivery.ANSWERED, CUT_SHORT, text=start, result=start, is_error=reply.is_error)
