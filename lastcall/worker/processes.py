"""What a process that holds thousands of sockets needs."""

import asyncio
import gc
import socket
import sys
from typing import Any

MOST_FILES = 65_536


def new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    class Loop(uvloop.Loop):
        async def getaddrinfo(self, *address: Any, type: int = 0, **options: Any) -> Any:
            # With no type, as in every `sock_connect`, uvloop goes to another thread to look up even a bare address.
            return await super().getaddrinfo(*address, type=type or socket.SOCK_STREAM, **options)

    return Loop()


def collect_less_garbage() -> None:
    """Call it once the code is loaded. Each full collection would otherwise walk all of that, while requests wait."""
    gc.freeze()


def allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
