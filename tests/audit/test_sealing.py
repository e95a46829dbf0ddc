"""Sealing beside transactions that are still open, and in a running Lastcall."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from core.audit import sealing, verifying
from core.audit.models import Event
from tests.harness import eventually


def event():
    return Event.objects.create(actor="cli", kind="user.added", subject="user:1").pk


@contextmanager
def uncommitted(*, commits=True):
    """An event whose transaction, on another connection, ends with the block."""
    written, may_end = threading.Event(), threading.Event()

    def write():
        with transaction.atomic():
            event()
            written.set()
            may_end.wait(30)
            transaction.set_rollback(not commits)
        connection.close()

    with ThreadPoolExecutor() as threads:
        writer = threads.submit(write)
        assert written.wait(30)
        try:
            yield
        finally:
            may_end.set()
        writer.result()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("commits", [True, False])
def test_a_seal_never_passes_an_id_that_may_yet_commit(commits):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite commits in the order of its ids.")
    with uncommitted(commits=commits):
        later = event()
        for _ in range(3):
            sealing.seal_all()
        assert sealing.newest() is None
    with uncommitted():  # a busy server always has some transaction open
        event()
        sealing.seal_all()
        assert sealing.newest().through == later
    sealing.seal_all()

    report = verifying.verify()
    assert (report.problems(), report.intact, report.unsealed) == ([], 3 + commits, 0)


@pytest.mark.django_db
def test_an_event_from_a_clock_that_is_ahead_does_not_put_sealing_off():
    Event.objects.create(at=timezone.now() + timedelta(days=365), actor="cli", kind="user.added", subject="user:1")
    assert sealing.due_at() <= timezone.now()


def test_a_running_lastcall_seals_by_itself_even_what_wakes_no_worker(scene):
    action = scene.agent.propose(scene.tool("charge"), {"cents": 500})
    scene.reviewer.approve(action)
    scene.agent.wait(action)
    scene.stack.agent()
    newest = scene.stack.evaluate("Event.objects.latest('pk').pk")

    eventually(lambda: scene.stack.evaluate("Seal.objects.filter(through__gte=id).exists()", id=newest))

    assert "The audit trail verifies" in scene.stack.command("audit", "verify", "--read-only").stdout
