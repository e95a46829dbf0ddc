"""Making a call to whatever kind of service it is for."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from catalog import credentials
from catalog.connectors import requests, supplies
from catalog.connectors.badges import Badge, badge_for
from catalog.connectors.http import Http
from catalog.connectors.oauth import Tokens
from catalog.connectors.progress import Deadline
from catalog.connectors.replies import Delivery, Reply
from catalog.connectors.requests import Outbound
from catalog.models import Service
from catalog.spec.services import Kind
from catalog.spec.tools import Repeat, ToolSpec
from core.errors import Invalid

if TYPE_CHECKING:
    from catalog.connectors.mcp.calls import Mcp


class Connectors:
    """Belongs to one event loop. It never touches the database."""

    def __init__(self) -> None:
        self.http = Http()
        self._tokens = Tokens(self.http)
        self._mcp: Mcp | None = None

    async def close(self) -> None:
        if self._mcp:
            await self._mcp.close()
        await self.http.close()

    async def mcp(self) -> "Mcp":
        if not self._mcp:
            # The SDK takes a second to load. Most installations never need it, and calls in flight can't wait for it.
            calls = await asyncio.to_thread(import_module, "catalog.connectors.mcp.calls")
            self._mcp = self._mcp or calls.Mcp(self.http)
        return self._mcp

    async def badge(self, service: Service, deadline: Deadline) -> Badge:
        return await badge_for(service, self._tokens, deadline)

    async def call(self, service: Service, tool: ToolSpec, request: Outbound) -> Reply:
        deadline, repeatable = Deadline.after(tool.timeout), tool.repeat != Repeat.UNSAFE
        try:
            badge = await self.badge(service, deadline)
            if tool.from_service:
                request = requests.filled(request, tool, supplies.values(tool, service.spec, badge.for_tools))
        except credentials.Unavailable as missing:
            return Reply(Delivery.UNSENT, str(missing))
        except (supplies.Unsupplied, Invalid) as refusal:
            return Reply(Delivery.UNSENT, str(refusal), is_hopeless=True)
        if service.kind == Kind.MCP:
            mcp, name = await self.mcp(), tool.remote_name or tool.name
            trace = request.headers.get("traceparent")
            reply = await mcp.call(
                service, badge, name, request.arguments, deadline, repeatable=repeatable, trace=trace
            )
        elif rival := badge.rival_in(request, tool):
            reply = Reply(Delivery.UNSENT, f"{service.name} sets {rival} itself, so no argument may.", is_hopeless=True)
        else:
            reply = await self.http.send(service.spec.url, badge.on(request), deadline, repeatable=repeatable)
        return badge.received(reply)
