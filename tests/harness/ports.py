"""Loopback ports that stay ours while the server on them is down.

Port 0 won't do: the kernel would lend a stopped server's port to any outgoing connection, or to another test, whose
destination would then get this test's retries. So each process claims blocks below the ephemeral range, and never hands
out a port twice.
"""

import contextlib
import random
import socket
import threading

HOST = "127.0.0.1"
BLOCK = 100


def _ports():
    starts = list(range(20_000, 32_000, BLOCK))
    random.SystemRandom().shuffle(starts)
    with contextlib.ExitStack() as claims:
        for start in starts:
            # The block's first UDP port is the lock between processes; the kernel frees it however we exit.
            if _bind(claims.enter_context(socket.socket(type=socket.SOCK_DGRAM)), start):
                yield from filter(_is_free, range(start, start + BLOCK))


def _bind(sock, port):
    try:
        sock.bind((HOST, port))
    except OSError:
        return False
    return True


def _is_free(port):
    with socket.socket() as sock:
        return _bind(sock, port)


_unused = _ports()
_lock = threading.Lock()


def free_port():
    with _lock:
        return next(_unused)
