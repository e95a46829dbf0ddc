"""A fault in one row, or one step, doesn't stop or spoil the rest of the work."""

import asyncio

from django.db import connection

from approvals.models import Action
from lastcall.batching import Batcher
from lastcall.worker import claims
from lastcall.worker.drain import Drain


def test_a_row_that_cannot_be_read_does_not_cost_another_service_its_call(desk):
    desk.service("other")
    sound = desk.approve(desk.propose(desk.tool()))
    damaged = desk.approve(desk.propose(desk.tool("ship", service="other")))
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {Action._meta.db_table} SET arguments = '{{' WHERE id = %s", [damaged.pk])

    desk.send(desk.claim())

    assert (desk.read(sound).state, desk.sent) == ("succeeded", [{}])


def test_a_sweep_that_fails_does_not_end_the_worker(racing_desk, monkeypatch):
    desk = racing_desk
    action = desk.approve(desk.propose(desk.tool()))

    async def work():
        loop, database = asyncio.get_running_loop(), Batcher()
        drain = Drain(database)

        def fail():
            loop.call_soon_threadsafe(drain.stop)
            raise ValueError("A row can't be read.")

        monkeypatch.setattr(claims, "expire_held_back", fail)
        try:
            await drain.run()
        finally:
            await database.close()

    asyncio.run(work())

    assert desk.read(action).state == "succeeded"
