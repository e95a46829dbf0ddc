"""Carrying wake-ups between processes through Redis. Nothing here may fail a request: SQL is the truth."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import django_rq
import redis.asyncio
from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from core.wakeups import Wakeup

QUEUE = "lastcall"
DUE, CHANGED = "lastcall:due", "lastcall:changed"
JOB = "lastcall.worker.jobs.drain"
TIMEOUT = 0.5

log = logging.getLogger(__name__)
_retry_at = 0.0


@cache
def _redis() -> Redis:
    quick: dict[str, Any] = {"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT}
    return Redis.from_url(settings.REDIS_URL, retry=Retry(NoBackoff(), 1), single_connection_client=True, **quick)


@contextmanager
def _unless_down() -> Iterator[None]:
    global _retry_at
    try:
        yield
    except RedisError as error:
        log.warning("Redis can't be reached, so work is found by polling: %s", error)
        _retry_at = time.monotonic() + 5


def is_up() -> bool:
    return time.monotonic() >= _retry_at


def publish(wakeup: Wakeup) -> None:
    if not is_up():
        return
    with _unless_down():
        # A worker that is still lingering hears this. If none does, it takes a job to wake one.
        if wakeup.work_is_due and not _redis().publish(DUE, ""):
            enqueue()
        if wakeup.changed:
            _redis().publish(CHANGED, " ".join(wakeup.changed))


def enqueue() -> None:
    """Wake one idle worker. The job names no row, so a stale or repeated one does no harm."""
    if not is_up():
        return
    with _unless_down():
        queue = django_rq.get_queue(QUEUE, connection=_redis())
        if not queue.count:
            # With no time limit, RQ never interrupts a call: each is bounded by its tool's time-out.
            queue.enqueue(JOB, job_timeout=-1, result_ttl=0, failure_ttl=3600)


async def listen(channel: str, hear: Callable[[str], None]) -> None:
    """Pass on a channel's messages until cancelled. `hear("")` also marks each time that listening begins."""
    while True:
        with suppress(RedisError, OSError):
            client = redis.asyncio.Redis.from_url(settings.REDIS_URL, socket_timeout=None, socket_keepalive=True)
            async with client, client.pubsub() as subscription:
                await subscription.subscribe(channel)
                async for message in subscription.listen():
                    hear(message["data"].decode() if message["type"] == "message" else "")
        await asyncio.sleep(1)
