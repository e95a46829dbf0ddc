"""A loopback port that can answer, refuse connections, or leave them half made."""

import asyncio
import socket
from contextlib import ExitStack

from aiohttp import web

from tests.harness.ports import HOST, free_port


class Port:
    def __init__(self, server: web.Server) -> None:
        self._server, self._address = server, (HOST, free_port())
        self._sockets = ExitStack()
        self._is_open = False
        self.url = "http://{}:{}".format(*self._address)

    async def open(self) -> None:
        if not self._is_open:
            self.close()
            listener = await asyncio.get_running_loop().create_server(self._server, *self._address, backlog=1024)
            self._sockets.callback(listener.close)
            self._is_open = True

    def close(self) -> None:
        self._sockets.close()
        self._is_open = False

    def stall(self) -> None:
        """Fill the accept queue, so that a caller waits in connect() with not a byte sent."""
        self.close()
        self._sockets.enter_context(socket.create_server(self._address, backlog=1))
        for _ in range(3):
            filler = self._sockets.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(self._address)
