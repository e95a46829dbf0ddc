"""What stands in front of the SDK: tokens, limits, and loading it, which takes a second, on first use."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from importlib import import_module
from typing import Any

from django.conf import settings
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from approvals import access
from approvals.intake import reissues
from core import exactjson
from core.accounts.models import Actor, Agent
from core.errors import Forbidden, Invalid, Refusal, each
from lastcall.api import routing
from lastcall.api.exchange import LONGEST_WAIT, Backend
from lastcall.mcp.visits import SESSION, Visit

PARSE_ERROR, REFUSED = -32700, -32000


class Gateway:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._sdk: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            response = Response(status_code=400)
        except Exception as error:
            refusal = routing.refusal_for(error)
            said = {"jsonrpc": "2.0", "id": None, "error": {"code": REFUSED, "message": refusal.message}}
            response = Response(
                exactjson.encode(said), refusal.status, routing.headers_for(refusal), "application/json"
            )
        await response(scope, receive, send)

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _answer(self, request: Request) -> Response:
        if request.headers.get("origin", settings.LASTCALL_URL) != settings.LASTCALL_URL:
            raise Forbidden("A page on another site can't call this.")
        visit = Visit(request, self._backend)
        await visit.do(_agents, None)
        visit.content = await visit.raw_body()
        if b"notifications/cancelled" in visit.content:
            await _note_cancellation(visit)
        self._running = self._running or asyncio.create_task(self._run())
        status, headers, body = await _ask(await asyncio.shield(self._sdk), visit)
        if body and headers.get("content-type", "").startswith("application/json"):
            reply = exactjson.loads(body)
            body = exactjson.encode(_amended(reply, visit))
            if "protocolVersion" in reply.get("result", ()):
                # Nothing is kept under it. It only tells this client's request ids from another's when it cancels one.
                headers[SESSION] = secrets.token_hex(16)
        return Response(body, status, headers | routing.HEADERS)

    async def _run(self) -> None:
        try:
            # The worker loads the SDK by this name. Two threads that entered it by different names could deadlock.
            await asyncio.to_thread(import_module, "catalog.connectors.mcp.calls")
            manager = (await asyncio.to_thread(import_module, "lastcall.mcp.server")).manager()
        except Exception as error:
            self._sdk.set_exception(error)
            return
        async with manager.run():
            self._sdk.set_result(manager.handle_request)
            await asyncio.Future()


def _agents(requests: Sequence[tuple[Actor, None]]) -> list[Agent | Refusal]:
    return each(lambda request: access.agent(request[0]), requests)


async def _note_cancellation(visit: Visit) -> None:
    """Before the 2026 revision, a client that times out says so in a new request, which may reach another server."""
    with suppress(Invalid):
        match visit.message:
            case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                if request := visit.name_of(request_id):
                    kept_for = timedelta(seconds=2 * LONGEST_WAIT)
                    await visit.backend.database.call(partial(reissues.abandon, request, kept_for=kept_for))


async def _ask(sdk: ASGIApp, visit: Visit) -> tuple[int, dict[str, str], bytes]:
    unread: list[Message] = [{"type": "http.request", "body": visit.content}]
    sent: list[Message] = []

    async def receive() -> Message:
        return unread.pop() if unread else await visit.request.receive()

    async def send(message: Message) -> None:
        sent.append(message)

    await sdk({**visit.request.scope, "visit": visit}, receive, send)
    headers = {name: value for name, value in Headers(raw=sent[0]["headers"]).items() if name != "content-length"}
    return sent[0]["status"], headers, b"".join(message.get("body", b"") for message in sent)


def _amended(reply: dict[str, Any], visit: Visit) -> dict[str, Any]:
    if "result" in reply:
        reply["result"] |= visit.exact_result or {}
    elif reply["error"]["code"] == PARSE_ERROR:
        try:
            _ = visit.message
        except Refusal as refusal:  # which names the cause
            reply["error"]["message"] = refusal.message
    return reply
