import asyncio
from datetime import timedelta
from types import SimpleNamespace

from lastcall.api import waiting


def test_every_wait_is_polled_in_its_turn_and_no_poll_reads_them_all(monkeypatch):
    polled = []

    def moved(ids):
        polled.append(ids)
        return [(pk, "" if int(pk) % 2 else "reviewer") for pk in ids]

    monkeypatch.setattr(waiting, "CHUNK", 2)
    monkeypatch.setattr(waiting, "POLL", timedelta(0))
    monkeypatch.setattr(waiting, "_steps", moved)

    async def still_parked():
        waiters, rows = waiting.Waiters(), [SimpleNamespace(pk=str(n), step="reviewer") for n in range(20)]
        waits = [asyncio.create_task(waiters.until_changed(row, read_at=0, timeout=600)) for row in rows]
        poll = asyncio.create_task(waiters.poll(SimpleNamespace(call=asyncio.to_thread)))
        await asyncio.wait_for(asyncio.gather(*waits[1::2]), 30)
        poll.cancel()
        return [not wait.done() for wait in waits[::2]]

    assert asyncio.run(still_parked()) == [True] * 10
    assert polled[0] == {"0", "1", "18", "19"}
    assert max(map(len, polled)) == 4
