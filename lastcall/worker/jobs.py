"""The drain as an RQ job, and the RQ worker that runs it."""

import asyncio
import threading
from types import FrameType

from rq import SimpleWorker
from rq.exceptions import StopRequested

from core import wakeups
from lastcall import relay
from lastcall.batching import Batcher
from lastcall.worker.drain import Drain
from lastcall.worker.processes import collect_less_garbage, new_loop

LINGER = 5.0

stopping = threading.Event()


def drain() -> None:
    with asyncio.Runner(loop_factory=new_loop) as runner:
        runner.run(_drain())


async def _drain() -> None:
    loop, database = asyncio.get_running_loop(), Batcher()
    work = Drain(database, on_backlog=lambda: database.call(relay.enqueue))

    def hear_own(wakeup: wakeups.Wakeup) -> None:  # these arrive even when Redis is down
        if wakeup.work_is_due:
            loop.call_soon_threadsafe(work.wake)

    async def stop_when_asked() -> None:
        while not stopping.is_set():  # noqa: ASYNC110 - a signal handler sets it
            await asyncio.sleep(0.05)
        work.stop()

    wakeups.listeners.append(hear_own)
    background = [loop.create_task(relay.listen(relay.DUE, lambda _: work.wake())), loop.create_task(stop_when_asked())]
    try:
        await work.run(linger=LINGER)
    finally:
        for task in background:
            task.cancel()
        await database.close()
        wakeups.listeners.remove(hear_own)


class Worker(SimpleWorker):
    """Runs jobs in its own process, and finishes the calls in flight before it stops."""

    max_connection_wait_time = 1.0

    def register_birth(self) -> None:
        super().register_birth()  # type: ignore[no-untyped-call]
        collect_less_garbage()

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        # RQ's own handler writes to Redis, which may be down, and takes a second signal as an order to abandon the job.
        stopping.set()
        self._stop_requested = True
        if self.get_state() != "busy":
            raise StopRequested
