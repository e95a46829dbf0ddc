"""What a process that holds thousands of sockets needs."""

import asyncio
import gc
import sys
from collections.abc import Callable

MOST_FILES = 65_536


def loop_factory() -> Callable[[], asyncio.AbstractEventLoop] | None:
    if sys.platform == "win32":
        return None
    import uvloop

    return uvloop.new_event_loop


def collect_less_garbage() -> None:
    """Call it once the code is loaded. Each full collection would otherwise walk all of that, while requests wait."""
    gc.freeze()
    gc.set_threshold(20_000)


def allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
