"""Every change of state commits together with its event, which names the actor."""

import pytest

from approvals.models import Action, Decision
from core import bulk
from core.audit.models import Event


def test_each_state_has_its_event_and_actor_and_none_holds_the_arguments(desk):
    action = desk.after_work(
        desk.approve(desk.propose(desk.tool(), {"to": "private"}, reason="private"), note="private")
    )

    assert list(Event.objects.filter(subject=action.pk).order_by("pk").values_list("kind", "actor")) == [
        ("action.pending", desk.agent.ref),
        ("action.ready", desk.reviewer.ref),
        ("action.running", "worker"),
        ("action.succeeded", "worker"),
    ]
    assert "private" not in str(list(Event.objects.values()))


def test_a_change_whose_event_cannot_be_written_does_not_happen(racing_desk, monkeypatch):
    desk, insert = racing_desk, bulk.insert
    action = desk.propose(desk.tool())

    def all_but_events(model, rows):
        if model is Event:
            raise OSError("The disk is full.")
        return insert(model, rows)

    monkeypatch.setattr(bulk, "insert", all_but_events)
    for change in (desk.approve, desk.reject, desk.cancel, lambda _: desk.propose("pay")):
        with pytest.raises(OSError, match="disk is full"):
            change(action)

    assert list(Action.objects.values_list("state", flat=True)) == ["pending"]
    assert not Decision.objects.exists()
