"""Both ends of a load test, written straight on the parser: they share their cores with what they measure."""

import asyncio
import json
import time
from collections import defaultdict
from typing import Any

import httptools

REPLY = b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 11\r\n\r\n{"ok":true}'


class Messages(asyncio.Protocol):
    """A connection that hands each whole HTTP message's body to `arrived`."""

    def __init__(self, parser: type) -> None:
        self.parser = parser(self)
        self._body = b""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        body, self._body = self._body, b""
        self.arrived(body)

    def arrived(self, body: bytes) -> None:
        raise NotImplementedError


class Client(Messages):
    """One kept-alive connection to Lastcall's API, used for one call at a time."""

    def __init__(self) -> None:
        super().__init__(httptools.HttpResponseParser)
        self._reply: asyncio.Future[bytes] | None = None

    async def call(self, method: str, path: str, token: str, body: Any = None, header: str = "") -> Any:
        content = b"" if body is None else json.dumps(body).encode()
        lines = [f"{method} /api/v1{path} HTTP/1.1", "Host: 127.0.0.1", f"Authorization: Bearer {token}"]
        lines += filter(None, [header, "Content-Type: application/json", f"Content-Length: {len(content)}"])
        self._reply = asyncio.get_running_loop().create_future()
        self.transport.write("\r\n".join(lines).encode() + b"\r\n\r\n" + content)
        reply = await self._reply
        if (status := self.parser.get_status_code()) >= 300:
            raise RuntimeError(f"{method} {path} answered {status}: {reply.decode()[:500]}")
        return json.loads(reply)

    def arrived(self, body: bytes) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result(body)

    def connection_lost(self, error: Exception | None) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_exception(ConnectionError("Lastcall closed the connection."))


class Tally:
    """A destination that applies whatever it is sent, however often, and notes when each `reference` arrived."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.arrivals: dict[str, list[float]] = defaultdict(list)

    def connection(self) -> asyncio.Protocol:
        return _Inbound(self)


class _Inbound(Messages):
    def __init__(self, tally: Tally) -> None:
        super().__init__(httptools.HttpRequestParser)
        self._tally = tally

    def arrived(self, body: bytes) -> None:
        self._tally.arrivals[json.loads(body)["reference"]].append(time.perf_counter())
        if self._tally.delay:
            asyncio.get_running_loop().call_later(self._tally.delay, self._answer, self.parser.should_keep_alive())
        else:
            self._answer(self.parser.should_keep_alive())

    def _answer(self, keep_alive: bool) -> None:
        if not self.transport.is_closing():
            self.transport.write(REPLY)
            if not keep_alive:
                self.transport.close()
