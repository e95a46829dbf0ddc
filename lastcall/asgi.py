"""One ASGI app: the API and the MCP gateway beside Django's pages and, in embedded mode, the worker."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lastcall.settings")
django.setup()

from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from core import wakeups
from lastcall.api import app as api
from lastcall.api.exchange import Backend
from lastcall.api.waiting import Waiters
from lastcall.batching import Batcher
from lastcall.mcp.door import Gateway
from lastcall.ops import endpoints, retention
from lastcall.worker.drain import Drain


class Application:
    backend: Backend
    _gateway: Gateway

    def __init__(self) -> None:
        self._pages: Any = ASGIHandler()
        self._lifespan = Router(lifespan=self._running)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._lifespan(scope, receive, send)
        elif scope["path"].startswith("/api/"):
            await api.serve(scope, receive, send, self.backend)
        elif scope["path"] in ("/mcp", "/mcp/"):
            await self._gateway(scope, receive, send)
        elif scope["path"] in endpoints.PATHS:
            await (await endpoints.answer(scope, self.backend.browsing))(scope, receive, send)
        else:
            await self._page(scope, receive, send)

    async def _page(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Django spools a whole body to disk before it looks at its size, so the limit is kept here."""
        is_import = scope["path"].startswith("/catalog/import/")
        left = settings.LASTCALL_MAX_IMPORT if is_import else settings.LASTCALL_MAX_REQUEST
        refusal = PlainTextResponse(f"The request is larger than {20 if is_import else 1} MB.\n", 413)

        async def within_limit() -> Message:
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left >= 0:
                return message
            await refusal(scope, receive, send)
            return {"type": "http.disconnect"}

        if int(Headers(scope=scope).get("content-length", 0)) > left:
            await refusal(scope, receive, send)
        else:
            await self._pages(scope, within_limit, send)

    @asynccontextmanager
    async def _running(self, _: object) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        backend = self.backend = Backend(Batcher(), Batcher(by_key=False), Waiters())
        drain = Drain(backend.database)

        def hear(wakeup: wakeups.Wakeup) -> None:
            backend.waiters.notify(wakeup.changed)
            if wakeup.work_is_due:
                drain.wake()

        def hear_from_any_thread(wakeup: wakeups.Wakeup) -> None:
            loop.call_soon_threadsafe(hear, wakeup)

        async with AsyncExitStack() as stack:
            stack.push_async_callback(backend.database.close)
            stack.push_async_callback(backend.browsing.close)
            self._gateway = Gateway(backend)
            stack.push_async_callback(self._gateway.close)
            wakeups.listeners.append(hear_from_any_thread)
            stack.callback(wakeups.listeners.remove, hear_from_any_thread)
            stack.callback(loop.create_task(backend.waiters.poll(backend.browsing)).cancel)
            stack.callback(loop.create_task(backend.attendance.keep(backend.browsing)).cancel)
            if settings.REDIS_URL:
                from lastcall import relay

                listening = relay.listen(relay.CHANGED, lambda ids: backend.waiters.notify(ids.split()))
                stack.callback(loop.create_task(listening).cancel)
            else:
                retention.keep_up()
                work = loop.create_task(drain.run())
                stack.push_async_callback(asyncio.wait, [work])
                stack.callback(drain.stop)
            yield


application = Application()
