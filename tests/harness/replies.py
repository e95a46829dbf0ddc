"""What a destination can do with one request: pause, apply the effect or not, pause, then answer or not."""

import itertools
import threading
from dataclasses import dataclass, field

from .polling import DEADLINE

CHUNK = b"x" * 65536


class Gate:
    """A pause that lasts until the test ends it."""

    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait_until_reached(self, within=DEADLINE):
        if not self.reached.wait(within):
            raise AssertionError(f"No request reached the gate in {within} s")

    def release(self):
        self.released.set()


@dataclass(frozen=True)
class Reply:
    status: int | None = 200  # None resets the connection instead of answering
    body: object = None
    headers: dict = field(default_factory=dict)
    applied: bool | None = None
    before: float | Gate = 0
    after: float | Gate = 0

    def applies(self, request):
        if self.applied is None:
            return request.is_write and 200 <= self.status < 300
        return self.applied


def reply(status=200, body=None, *, headers=None, applied=None, before=0, after=0):
    """Answer. Unless `applied` says otherwise, a write takes effect when the status is 2xx.

    `body` is bytes, text, a JSON value, or a function of the request that returns one of those or an iterator of bytes.
    `before` and `after` are pauses on either side of the effect, each in seconds or a `Gate`.
    """
    return Reply(status, body, headers or {}, applied, before, after)


def drop(*, applied, before=0, after=0):
    """Reset the connection without answering."""
    return Reply(None, applied=applied, before=before, after=after)


def hang(*, applied):
    """Keep the connection open and never answer."""
    return drop(applied=applied, after=Gate())


def late(pause):
    """Apply the effect only after `pause`, whether or not the caller is still there."""
    return reply(before=pause)


def huge(size, *, status=200):
    """Answer with `size` bytes that aren't JSON."""
    whole, rest = divmod(size, len(CHUNK))
    return reply(status, lambda request: itertools.chain(itertools.repeat(CHUNK, whole), [CHUNK[:rest]]))


def endless(*, status=200, drip=0):
    """Answer with a body that never ends: as fast as it is read, or one byte every `drip` seconds."""

    def chunks(request):
        while True:
            yield b"x" if drip else CHUNK
            threading.Event().wait(drip)

    return reply(status, chunks)
