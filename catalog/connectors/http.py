"""The one outbound HTTP door. It sends a request at most once, and says whether it may have arrived."""

import asyncio
import ipaddress
import socket
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from catalog.connectors.replies import MAX_REPLY, Delivery, Reply
from catalog.connectors.requests import Outbound
from core import exactjson
from core.wording import span

# Where clouds serve instance credentials, apart from the link-local ranges.
METADATA_ADDRESSES = {ipaddress.ip_address(text) for text in ("100.100.100.200", "168.63.129.16", "fd00:ec2::254")}
CARRY_IPV4 = [ipaddress.ip_network(text) for text in ("::ffff:0:0/96", "64:ff9b::/96")]  # mapped, and NAT64


@dataclass
class _Progress:
    connected: bool = False


_progress: ContextVar[_Progress] = ContextVar("progress")


class _Dropped(Exception):
    """A lost connection, under a name that aiohttp doesn't take as a reason to send again."""


async def _never_resend(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _Dropped from error


def is_forbidden(host: str) -> bool:
    address = ipaddress.ip_address(host.partition("%")[0])
    if any(address in network for network in CARRY_IPV4):
        address = ipaddress.ip_address(address.packed[-4:])
    return address.is_link_local or address in METADATA_ADDRESSES


def _guarded_socket(candidate: Any) -> socket.socket:
    # Checked here, after the name is resolved, so that DNS can't change the answer in between.
    family, kind, protocol, _, address = candidate
    if is_forbidden(address[0]):
        raise PermissionError(13, "Lastcall never calls link-local or metadata addresses")
    return socket.socket(family, kind, protocol)


class _Connector(aiohttp.TCPConnector):
    async def connect(self, *args: Any, **kwargs: Any) -> Any:
        connection = await super().connect(*args, **kwargs)
        _progress.get().connected = True
        return connection


def _session(*, fresh: bool) -> aiohttp.ClientSession:
    reuse: dict[str, Any] = {"force_close": True} if fresh else {"keepalive_timeout": 2}
    return aiohttp.ClientSession(
        connector=_Connector(limit=0, socket_factory=_guarded_socket, **reuse),
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=[_never_resend],
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": "Lastcall", "Accept": "application/json, */*;q=0.5"},
    )


class Http:
    def __init__(self) -> None:
        self._pooled, self._fresh = _session(fresh=False), _session(fresh=True)

    async def close(self) -> None:
        await self._pooled.close()
        await self._fresh.close()

    async def send(
        self, address: str, credentials: dict[str, str], request: Outbound, *, timeout: timedelta, repeatable: bool
    ) -> Reply:
        # A kept connection that the other end has just closed looks like a lost reply.
        session = self._pooled if repeatable else self._fresh
        headers = CIMultiDict(request.headers)
        headers.update(credentials)
        _progress.set(progress := _Progress())
        response, body, problem = None, bytearray(), ""
        try:
            async with (
                asyncio.timeout(timeout.total_seconds()),
                session.request(
                    request.method,
                    URL(address + request.target, encoded=True),
                    headers=headers,
                    data=request.body,
                    allow_redirects=False,
                ) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY:
                        problem = "The reply was larger than 1 MB, so only its start was kept."
                        break
        except TimeoutError:
            awaited = "complete reply" if response else "reply" if progress.connected else "connection"
            problem = f"There was no {awaited} within {span(timeout)}."
        except (_Dropped, aiohttp.ClientError, OSError, ValueError) as error:
            problem = _describe(error.__cause__ if isinstance(error, _Dropped) else error, progress.connected)
        if response is None:
            return Reply(Delivery.UNANSWERED if progress.connected else Delivery.UNSENT, problem)
        return _answer(response, bytes(body[:MAX_REPLY]), problem)


def _describe(error: BaseException | None, connected: bool) -> str:
    # aiohttp's own messages can quote the request's headers, and so the credentials.
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"Lastcall couldn't connect: {error.os_error}."
    if not connected:
        return f"The request couldn't be started ({type(error).__name__})."
    return "The connection broke before the whole reply had arrived."


def _answer(response: aiohttp.ClientResponse, body: bytes, problem: str) -> Reply:
    try:
        text = body.decode(response.charset or "utf-8", "replace").removeprefix("\ufeff")
    except (LookupError, ValueError):  # a charset that doesn't exist must not stop the effect being recorded
        text = body.decode("utf-8", "replace")
    text = exactjson.SURROGATE.sub("\ufffd", text)
    return Reply(
        Delivery.ANSWERED,
        problem,
        status=response.status,
        headers={name.lower(): exactjson.storable(value) for name, value in response.headers.items()},
        text=text,
        result=text if problem else exactjson.parse_reply(text) if text else None,
        is_error=not 200 <= response.status < 300,
    )
