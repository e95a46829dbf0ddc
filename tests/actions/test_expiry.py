"""What isn't decided and sent in time never runs."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.errors import Conflict


def test_an_unanswered_action_expires_and_its_waiting_agent_is_told(scene):
    action = scene.agent.propose(scene.tool(), expires_in=0.1, wait=30)

    assert (action["state"], action["effect"], scene.destination.ledger) == ("expired", "none", [])
    assert "did not run" in action["message"]


def test_approving_just_after_expiry_and_before_any_sweep_runs_nothing(desk):
    action = desk.propose(desk.tool())
    desk.alter(action, expires_at=(then := timezone.now()))

    with pytest.raises(Conflict, match=f"expired at {then:%Y-%m-%d %H:%M:%S}"):
        desk.approve(action)

    assert (desk.after_work(action).state, desk.sent) == ("expired", [])


def test_an_approval_that_expires_before_sending_sends_nothing(desk):
    action = desk.approve(desk.propose(desk.tool()))

    desk.alter(action, expires_at=timezone.now())

    assert (desk.after_work(action).state, desk.sent) == ("expired", [])


@pytest.mark.parametrize(("asked", "given"), [(None, 3600), (60, 60), (9999, 3600), (1e-9, 0)])
def test_an_agent_can_shorten_the_time_allowed_but_not_lengthen_it(desk, asked, given):
    tool = desk.tool(approval={"expires_after": "1h"})

    action = desk.propose(tool, expires_in=asked and timedelta(seconds=asked))

    assert action.expires_at - action.created_at == timedelta(seconds=given)
