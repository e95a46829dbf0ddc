"""Gathered writes behave like ordinary ones in a transaction."""

from datetime import timedelta

import pytest
from django.db import DataError, connection

from approvals.models import Run
from core import wakeups, writes
from core.accounts.models import OPERATOR, Agent
from core.audit.models import Event
from core.audit.trail import record
from core.prepared import prepared
from core.sql import LostRace, ask

pytestmark = pytest.mark.django_db


def test_a_read_sees_what_has_been_gathered():
    agent = Agent.objects.create(name="a")
    with writes.writing():
        writes.update(agent, tools=["x"])
        record("agent.changed", agent.ref, actor=OPERATOR)

        assert Agent.objects.get().tools == ["x"]
        assert Event.objects.count() == 1


def test_a_guarded_update_of_a_changed_row_undoes_the_whole_transaction():
    stale = Agent.objects.create(name="a")
    Agent.objects.update(is_active=False)

    def change():
        with writes.writing():
            record("agent.changed", stale.ref, actor=OPERATOR)
            assert Event.objects.exists()
            writes.update(stale, only_if=("is_active",), tools=["*"])

    with pytest.raises(LostRace):
        change()
    assert Agent.objects.get().tools == []
    assert not Event.objects.exists()


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite divides by zero without an error.")
def test_another_error_in_the_data_is_not_taken_for_a_lost_race():
    with pytest.raises(DataError, match="division by zero"), writes.writing():
        next(ask("SELECT 1 / %s::int", [0]))


def test_an_event_cannot_be_written_outside_a_transaction():
    with pytest.raises(RuntimeError, match="inside writing"):
        record("agent.changed", "agent:1", actor=OPERATOR)


def test_a_wakeup_is_sent_only_after_the_commit(monkeypatch, django_capture_on_commit_callbacks):
    heard = []
    monkeypatch.setattr(wakeups, "listeners", [heard.append])

    with django_capture_on_commit_callbacks(execute=True), writes.writing():
        writes.wakeup().changed.add("act_1")
        assert heard == []

    assert [wakeup.changed for wakeup in heard] == [{"act_1"}]


def test_every_kind_of_value_is_stored_as_given(db):
    awkward = 'a"b\\c\n{d},%s \N{SNOWMAN}'
    agent = Agent.objects.create(name="helper")
    with writes.writing():
        run = writes.insert(Run(agent=agent, name=awkward, idle_after=timedelta(days=3650, microseconds=1)))
    stored = Run.objects.get()
    assert (stored.name, stored.idle_after, stored.active_at) == (awkward, run.idle_after, run.active_at)
    assert prepared(lambda names: Run.objects.filter(name__in=names))([awkward, "NULL"]) == [stored]


def test_two_copies_of_a_row_are_two_changes(db):
    first = Run.objects.create(agent=Agent.objects.create(name="helper"), name="a")
    second = Run.objects.get()
    with writes.writing():
        writes.update(first, name="b")
        writes.update(second, name="c")
    assert Run.objects.get().name == "c"
