"""Gathered writes behave like ordinary ones in a transaction."""

import pytest

from core import wakeups, writes
from core.accounts.models import OPERATOR, Agent
from core.audit.models import Event
from core.audit.trail import record
from core.sql import LostRace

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
