"""Statements that travel together behave as if they had gone one by one."""

import signal
import sys
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from importlib import import_module
from inspect import signature

import pytest
from django.db import DataError, IntegrityError, OperationalError, connection, connections
from django.db.transaction import TransactionManagementError
from django.utils import timezone

from approvals.models import Run
from core import sql, writes
from core.accounts.models import OPERATOR, Agent
from core.audit.models import Event
from core.audit.trail import record
from core.prepared import Prepared, prepared
from lastcall.ops import health
from lastcall.worker import jobs, supervisor
from tests.harness import eventually

pytestmark = pytest.mark.django_db(transaction=True)

PACKAGES = {"approvals", "catalog", "core", "lastcall", "reconciliation", "sagas"}

named = prepared(lambda name: Agent.objects.filter(name=name))


@pytest.fixture
def postgresql():
    if connection.vendor != "postgresql":
        pytest.skip("SQLite runs each statement at once.")


def test_a_read_for_later_sees_the_writes_before_it_and_none_after():
    agent = Agent.objects.create(name="a")
    with writes.writing():
        writes.update(agent, tools=["first"])
        early = named.later("a")
        writes.update(agent, tools=["second"])
        late = named.later("a")
        Agent.objects.update(tools=["third"])

        assert [one.tools for one in (*late, *early, *named("a"))] == [["second"], ["first"], ["third"]]


@pytest.mark.parametrize("fault", ["a lost race", "a duplicate", "a missing parent", "an exception"])
def test_after_a_fault_nothing_is_committed_and_the_next_transaction_works(fault):
    agent = Agent.objects.create(name="a")
    Run.objects.create(agent=agent, name="taken")
    Agent.objects.update(is_active=False)

    def change(fault):
        with writes.writing():
            record("agent.changed", agent.ref, actor=OPERATOR)
            unread = named.later("a")
            writes.update(agent, only_if=("is_active",) if fault == "a lost race" else (), tools=[fault])
            owner = agent.pk + (fault == "a missing parent")
            writes.insert(Run(agent_id=owner, name="taken" if fault == "a duplicate" else "free"))
            if fault == "an exception":
                raise ZeroDivisionError(unread)

    with pytest.raises({"a lost race": sql.LostRace, "an exception": ZeroDivisionError}.get(fault, IntegrityError)):
        change(fault)
    assert (Event.objects.count(), Run.objects.count(), named("a")[0].tools) == (0, 1, [])

    change("none")
    assert (Event.objects.count(), Run.objects.count(), named("a")[0].tools) == (1, 2, ["none"])


def test_more_than_the_sockets_hold_can_go_both_ways_at_once():
    agent, long = Agent.objects.create(name="a"), "x" * 4_000_000
    with writes.writing():
        reads = []
        for number in range(3):
            writes.update(agent, tools=[number, long])
            reads.append(named.later("a"))

        assert [next(read).tools == [number, long] for number, read in enumerate(reads)] == [True] * 3


def test_a_nul_does_not_cut_a_value_short(postgresql):
    Agent.objects.create(name="a")

    with pytest.raises(DataError, match="NUL"):
        named("a\x00b")


def test_a_lost_connection_is_an_outage_and_the_next_one_prepares_afresh(postgresql):
    Agent.objects.create(name="a")
    assert named("a")
    with (other := connections.create_connection("default")).cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
    other.close()

    with pytest.raises(OperationalError):
        named("a")
    assert not connection.is_usable()

    connection.close()
    with writes.writing():
        Agent.objects.update(name="b")
    assert named("b")


def test_a_server_that_stops_just_after_the_last_statement_is_an_outage(postgresql):
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE last (number int)")
        body = "BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5); END"
        cursor.execute(f"CREATE FUNCTION pg_temp.stop() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
        when = "AFTER INSERT ON last INITIALLY DEFERRED FOR EACH ROW"
        cursor.execute(f"CREATE CONSTRAINT TRIGGER stop {when} EXECUTE FUNCTION pg_temp.stop()")

    with closing(connection), pytest.raises(OperationalError):
        next(sql.ask("INSERT INTO last VALUES (1) RETURNING number", []))


@pytest.fixture
def frozen_process(postgresql):
    """It has locked the only agent, and stopped halfway through a pipeline."""
    Agent.objects.create(name="a")
    with closing(connections.create_connection("default")) as frozen:
        frozen.ensure_connection()
        wire = frozen.connection.pgconn
        wire.enter_pipeline_mode()
        wire.send_query_params(f"SELECT FROM {Agent._meta.db_table} FOR UPDATE".encode(), None)
        wire.send_flush_request()
        wire.flush()
        assert wire.get_result().ntuples == 1
        yield


def test_a_process_that_freezes_halfway_through_sending_loses_its_locks(frozen_process):
    with connection.cursor() as cursor:
        assert sql.end_stalled_transactions() == 0

        cursor.execute("SET idle_in_transaction_session_timeout = 1")
        try:
            eventually(sql.end_stalled_transactions)
        finally:
            cursor.execute("RESET idle_in_transaction_session_timeout")
        assert Agent.objects.update(name="b") == 1


def test_a_worker_frees_those_locks_unasked(frozen_process, monkeypatch, caplog):
    monkeypatch.setattr(health, "BEAT_EVERY", 0)
    monkeypatch.setattr(jobs, "stopping", threading.Event())
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers

    def supervise():
        with closing(connection), connection.cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = '500ms'")
            supervisor.supervise(0)

    with ThreadPoolExecutor(1) as pool:
        supervising = pool.submit(supervise)
        try:
            eventually(lambda: "stopped halfway through sending: 1." in caplog.text)
        finally:
            jobs.stopping.set()
        supervising.result()
    assert Agent.objects.update(name="b") == 1


def test_the_database_accepts_every_prepared_read():
    examples = {str: "a", int: 1, datetime: timezone.now(), Collection[str]: ["a"], Collection[int]: [1]}
    import_module("lastcall.asgi")
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in PACKAGES]
    reads = {value for module in modules for value in vars(module).values() if type(value) is Prepared}
    assert len(reads) > 40

    for read in reads:
        given = {name: examples[one.annotation] for name, one in signature(read._build).parameters.items()}
        sliced = {"limit": given.pop("limit")} if "limit" in given else {}
        with writes.writing():
            assert read(*given.values(), **sliced) == []


def test_a_transaction_whose_error_was_swallowed_does_not_pass_for_committed(postgresql):
    def change():
        with writes.writing():
            record("agent.changed", "agent:1", actor=OPERATOR)
            with suppress(DataError), connection.cursor() as cursor:
                cursor.execute("SELECT 'x'::int")

    with pytest.raises(TransactionManagementError, match="its error was ignored"):
        change()
    assert not Event.objects.exists()
