"""The one outbound HTTP door. It sends a request at most once, and says whether it may have arrived."""

import asyncio
import ipaddress
import socket
from contextvars import ContextVar
from typing import Any

import aiohttp
from yarl import URL

from catalog.connectors.progress import Deadline, Progress
from catalog.connectors.replies import CUT_SHORT, MAX_REPLY, Delivery, Reply
from catalog.connectors.requests import Outbound
from core import exactjson

# Where clouds serve instance credentials, apart from the link-local ranges.
METADATA_ADDRESSES = {
    ipaddress.ip_address(text)
    for text in (
        "100.100.100.200",  # Alibaba
        "168.63.129.16",  # Azure
        "fd00:ec2::254",  # AWS
        "fd00:ec2::23",  # AWS, for a pod in EKS
        "fd20:ce::254",  # Google
        "fd00:c1::a9fe:a9fe",  # Oracle
        "192.0.0.192",  # Oracle's earlier cloud
    )
}
CARRY_IPV4 = [ipaddress.ip_network(text) for text in ("::ffff:0:0/96", "64:ff9b::/96")]  # mapped, and NAT64


_progress: ContextVar[Progress] = ContextVar("progress")


class _Dropped(Exception):
    """A lost connection, under a name that aiohttp doesn't take as a reason to send again."""


FAILURES = (_Dropped, aiohttp.ClientError, OSError, ValueError)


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
        try:
            _progress.get().leave()
        except ConnectionAbortedError:
            connection.close()
            raise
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

    async def open(
        self, address: str, request: Outbound, progress: Progress, *, repeatable: bool
    ) -> aiohttp.ClientResponse:
        """Send, and return once the reply's headers are in. Raises one of `FAILURES`."""
        # A kept connection that the other end has just closed looks like a lost reply.
        session = self._pooled if repeatable else self._fresh
        _progress.set(progress)
        url = URL(address + request.target, encoded=True)
        return await session.request(
            request.method, url, headers=request.headers, data=request.body, allow_redirects=False
        )

    async def send(self, address: str, request: Outbound, deadline: Deadline, *, repeatable: bool) -> Reply:
        progress, response, body, problem = Progress(), None, bytearray(), ""
        try:
            async with (
                asyncio.timeout_at(deadline.at),
                await self.open(address, request, progress, repeatable=repeatable) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY:
                        problem = CUT_SHORT
                        break
        except TimeoutError:
            problem = deadline.missed("complete reply" if response else "reply" if progress.is_sent else "connection")
        except FAILURES as error:
            problem = describe(error, progress)
        if response is None:
            return progress.failure(problem)
        return answer(response, bytes(body[:MAX_REPLY]), problem)


def describe(error: BaseException | None, progress: Progress) -> str:
    # aiohttp's own messages can quote the request's headers, and so the credentials.
    if isinstance(error, _Dropped):
        error = error.__cause__
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"Lastcall couldn't connect: {error.os_error}."
    if not progress.is_sent:
        return f"The request couldn't be started ({type(error).__name__})."
    return "The connection broke before the whole reply had arrived."


def answer(response: aiohttp.ClientResponse, body: bytes, problem: str) -> Reply:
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
