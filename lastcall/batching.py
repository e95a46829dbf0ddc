"""Group commit: what arrives while one batch is at the database forms the next."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db import Error as DatabaseError
from django.db import connection

from core import sql
from core.errors import Refusal

T = TypeVar("T")
R = TypeVar("R")

MAX_BATCH = 200
WORTH_WAITING_FOR = 8  # a batch this large already shares out most of its fixed cost
LONGEST_WAIT = 0.001

log = logging.getLogger(__name__)


class Batcher:
    """Runs functions over lists on one thread of its own, which keeps one database connection."""

    def __init__(self, *, by_key: bool = True) -> None:
        self._by_key = by_key
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[Callable[..., Any], list[tuple[Any, asyncio.Future[Any]]]] = {}
        self._usual: dict[Callable[..., Any], int] = {}  # the size of recent batches, if more than one
        self._arrival = threading.Condition()
        self._is_closing = False
        self._thread = threading.Thread(target=self._work, name="database", daemon=True)
        self._thread.start()

    def submit(self, function: Callable[[Sequence[T]], Sequence[R | Refusal]], item: T) -> asyncio.Future[R]:
        """The answer for this item, once its batch has committed. A `Refusal` is raised."""
        future: asyncio.Future[R] = self._loop.create_future()
        with self._arrival:
            self._waiting.setdefault(function, []).append((item, future))
            self._arrival.notify()
        return future

    def call(self, function: Callable[[], R]) -> asyncio.Future[R]:
        """For work that has no list form."""
        return self.submit(lambda _: [function()], None)

    async def close(self) -> None:
        with self._arrival:
            self._is_closing = True
            self._arrival.notify()
        await asyncio.to_thread(self._thread.join)

    def _work(self) -> None:
        if self._by_key:
            sql.plan_by_key()
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._waiting or self._is_closing)
                if not self._waiting:
                    break
                batch = self._take(function := next(iter(self._waiting)))
            answers = _answers(function, [item for item, _ in batch])
            self._loop.call_soon_threadsafe(_deliver, [future for _, future in batch], answers)
        connection.close()

    def _take(self, function: Callable[..., Any]) -> list[tuple[Any, asyncio.Future[Any]]]:
        """Callers that were answered together come back together, so with nothing else to do it waits for the rest."""
        batch, usual = self._waiting[function], self._usual.pop(function, 1)
        self._arrival.wait_for(lambda: len(batch) >= usual or len(self._waiting) > 1, LONGEST_WAIT)
        del self._waiting[function]
        if len(batch) > MAX_BATCH:
            batch, self._waiting[function] = batch[:MAX_BATCH], batch[MAX_BATCH:]
        if (usual := min(WORTH_WAITING_FOR, max(len(batch), usual - 1))) > 1:
            self._usual[function] = usual
        return batch


def _answers(function: Callable[..., Any], items: list[Any]) -> list[Any]:
    """If a batch fails its members are run one by one, so a lost race is retried and a bad one fails alone."""
    try:
        return list(function(items))
    except Refusal as refusal:
        return [refusal] * len(items)
    except Exception:
        log.debug("A batch failed.", exc_info=True)
    answers: list[Any] = []
    for item in items:
        try:
            _drop_if_broken()
            connection.ensure_connection()
        except DatabaseError as outage:
            return answers + [outage] * (len(items) - len(answers))
        try:
            answers += function([item])
        except Exception as error:
            answers.append(error)
    return answers


def _drop_if_broken() -> None:
    if connection.connection is not None and not connection.is_usable():
        connection.close()


def _deliver(futures: list[asyncio.Future[Any]], answers: list[Any]) -> None:
    for future, answer in zip(futures, answers, strict=True):
        if future.cancelled():
            continue
        if isinstance(answer, Exception):
            future.set_exception(answer)
        else:
            future.set_result(answer)
