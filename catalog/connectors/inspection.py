"""Asking a service about itself, for pages and commands. Nothing here sends a write or touches the database."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from catalog import credentials
from catalog.connectors.badges import Badge
from catalog.connectors.dialing import Connectors
from catalog.connectors.progress import Deadline
from catalog.connectors.replies import Reply
from catalog.connectors.requests import Outbound
from catalog.models import Service
from catalog.spec.services import Kind
from core.errors import Invalid
from core.wording import counted, sentence, shortened

PATIENCE = {Kind.HTTP: timedelta(seconds=10), Kind.MCP: timedelta(seconds=60)}

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Finding:
    ok: bool
    message: str


def test_connection(service: Service) -> Finding:
    if not service.spec.kind.is_called:
        return Finding(
            True, f"Lastcall never calls a service of kind {service.spec.kind}, so there is nothing to test."
        )
    try:
        if service.spec.kind == Kind.MCP:
            return Finding(True, f"Connected. The server lists {counted(len(list_mcp_tools(service)), 'tool')}.")
        return _ask(service, _knock)
    except Invalid as failure:
        return Finding(False, failure.message)


def list_mcp_tools(service: Service) -> list[dict[str, Any]]:
    """Every page of `tools/list`, as the server wrote it. Raises `Invalid` with the cause."""
    if service.spec.kind != Kind.MCP:
        raise Invalid(f"{service.name} is not an MCP server, so it can't be asked for its tools.")
    return _ask(service, _list)


def _ask(service: Service, question: Callable[[Connectors, Service, Badge, Deadline], Awaitable[T]]) -> T:
    async def ask() -> T:
        connectors, deadline = Connectors(), Deadline.after(PATIENCE[service.spec.kind])
        try:
            return await question(connectors, service, await connectors.badge(service, deadline), deadline)
        except credentials.Unavailable as missing:
            raise Invalid(str(missing)) from None
        finally:
            await connectors.close()

    return asyncio.run(ask())


async def _list(connectors: Connectors, service: Service, badge: Badge, deadline: Deadline) -> list[dict[str, Any]]:
    reply = badge.received(await (await connectors.mcp()).list_tools(service, badge, deadline))
    if not reply.is_whole or reply.is_error:
        raise Invalid(reply.problem or f"The server wouldn't list its tools: {sentence(shortened(reply.text))}")
    return list(reply.result)


async def _knock(connectors: Connectors, service: Service, badge: Badge, deadline: Deadline) -> Finding:
    reply = await connectors.http.send(service.spec.url, badge.on(Outbound({}, "HEAD")), deadline, repeatable=True)
    return _judge(badge.received(reply))


def _judge(reply: Reply) -> Finding:
    if reply.status is None:
        return Finding(False, reply.problem)
    said = f"The address answered {reply.status}"
    if reply.status in (401, 403):
        return Finding(False, f"{said}. Check the credentials, unless it refuses everyone who names no path.")
    if reply.status >= 500 and reply.status != 501:
        return Finding(False, f"{said}, so something is wrong at that end.")
    if 300 <= reply.status < 400:
        return Finding(False, f"{said}, a redirect, which Lastcall never follows. Check that it is the final address.")
    unproven = " That is usual without a path, but it doesn't show that the credentials work." if reply.is_error else ""
    return Finding(True, f"Connected. {said}.{unproven}")
