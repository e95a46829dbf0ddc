"""Keeping RQ workers alive, and being their clock: Redis holds no schedule, so this looks in SQL for what is due."""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from core import sql
from core.audit import sealing
from core.due import POLL
from lastcall import relay
from lastcall.ops import health, retention
from lastcall.worker import claims, courier, examiner, jobs

WORKER = [
    *(sys.executable, "-m", "lastcall", "rqworker", relay.QUEUE, "--verbosity", "0", "--skip-checks"),
    *("--worker-class", "lastcall.worker.jobs.Worker", "--serializer", "rq.serializers.JSONSerializer"),
]

log = logging.getLogger(__name__)


def supervise(count: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: jobs.stopping.set())
    _note(health.beat)
    beat_at = time.monotonic()
    retention.keep_up()
    workers = [_start() for _ in range(count)]
    stand_in = threading.Thread()
    try:
        while not jobs.stopping.wait(POLL.total_seconds()):
            if time.monotonic() - beat_at > health.BEAT_EVERY:
                _note(health.beat)
                _note(_free_locks)
                beat_at = time.monotonic()
            if _work_is_due():
                relay.enqueue()
                if not relay.is_up() and not stand_in.is_alive():
                    (stand_in := threading.Thread(target=jobs.drain, name="stand-in")).start()
            for index, worker in enumerate(workers):
                if worker.poll() is not None and relay.is_up():
                    log.warning("Worker %d exited with %d. Starting another.", worker.pid, worker.returncode)
                    workers[index] = _start()
    finally:
        jobs.stopping.set()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.wait()
        _note(health.leave)


def _note(write: Callable[[], None]) -> None:
    with suppress(DatabaseError):  # the look for due work reports an outage, and reconnects
        write()


def _free_locks() -> None:
    if ended := sql.end_stalled_transactions():
        log.warning("Transactions ended because their process had stopped halfway through sending: %d.", ended)


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(WORKER, stdin=subprocess.DEVNULL)


def _work_is_due() -> bool:
    try:
        soon = timezone.now() + POLL
        times = [*claims.next_due().values(), sealing.due_at()]
        return any(at and at <= soon for at in times) or courier.is_due(soon) or examiner.is_due(soon)
    except DatabaseError as outage:
        log.warning("The database can't be reached: %s", outage)
        connection.close()
        return False
