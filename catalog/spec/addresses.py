"""Whether two addresses lead to the same place, however each is spelt."""

import ipaddress
import posixpath
import socket
from contextlib import suppress

from yarl import URL


def reaches(address: str, other: str) -> bool:
    """Whether a call to `address`, with a tool's path added, could arrive at `other`."""
    start, end = _place(address), _place(other)
    return start == end[: len(start)]


def _place(address: str) -> tuple[str | int | None, ...]:
    # The scheme is left out, and the path's case: a server usually answers to both spellings alike.
    url = URL(address)
    path = posixpath.normpath("/" + url.path.replace("\\", "/").casefold())
    return _host(url.raw_host or ""), None if url.port in (80, 443) else url.port, *filter(None, path.split("/"))


def _host(name: str) -> str:
    name = name.lower().rstrip(".")
    with suppress(OSError, ValueError):  # 127.1, 0x7f000001 and the like
        name = socket.inet_ntoa(socket.inet_aton(name))
    try:
        address = ipaddress.ip_address(name.partition("%")[0])
    except ValueError:
        return "localhost" if name.endswith(".localhost") else name
    address = getattr(address, "ipv4_mapped", None) or address
    return "localhost" if address.is_loopback or address.is_unspecified else str(address)
