"""Running the ASGI app on uvicorn."""

import socket
from collections.abc import Callable

import uvicorn
from django.conf import settings
from django.core.management import CommandError

from lastcall import home
from lastcall.worker.processes import allow_many_sockets, collect_less_garbage

EVERY_ADDRESS = ("", "0.0.0.0", "::")


def listen(host: str, port: int) -> socket.socket:
    """Take the port, and make links point at it unless LASTCALL_URL says where Lastcall is."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=4096)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Lastcall can't listen on {host}, port {port}: {error}. Try another --port.") from None
    if not settings.LASTCALL_PUBLIC_URL:
        name = "127.0.0.1" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        settings.LASTCALL_URL = f"http://{name}:{listener.getsockname()[1]}"
        settings.ALLOWED_HOSTS.append(name)
        home.remember_address(settings.LASTCALL_HOME, settings.LASTCALL_URL)
    return listener


def serve(listener: socket.socket, *, when_ready: Callable[[], None]) -> None:
    from lastcall.asgi import application

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                collect_less_garbage()
                when_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            application.backend.waiters.close()
            await super().shutdown(sockets)

    allow_many_sockets()
    config = uvicorn.Config(
        application,
        loop="lastcall.worker.processes:new_loop",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=4096,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    try:
        Server(config).run([listener])
    except KeyboardInterrupt:  # uvicorn raises the signal again once it has stopped
        return
