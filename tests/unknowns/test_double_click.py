"""An answer is about the attempt that its page showed."""

from functools import partial

import pytest

from core.errors import Conflict
from tests.harness import drop
from tests.races import overtaken


def still_being_probed(desk):
    probe = {"probe": {"tool": desk.tool("look", undo="read_only")}, "applied_when": "false", "absent_when": "false"}
    action = desk.approve(desk.propose(desk.tool(reconcile=probe)))
    desk.destination.always(drop(applied=True), path="/pay")
    desk.work()
    return action


def test_a_double_click_on_send_again_does_not_rule_out_the_resend_too(racing_desk):
    desk, action = racing_desk, still_being_probed(racing_desk)
    answer = {"answer": "send_again", "note": "I looked.", "attempt": "1"}
    click = partial(desk.pages.post, f"/desk/unknown/{action.pk}/", answer)

    def click_and_send():
        click()
        desk.work()

    overtaken(click, click_and_send, after='FROM "approvals_action"')
    desk.work()

    assert desk.paths.count("pay") == 2


def test_an_answer_that_names_no_attempt_cannot_rule_out_a_resend_that_has_no_task_yet(desk):
    send_again = partial(desk.resolve, still_being_probed(desk).pk, "not_applied", send_again=True)
    send_again()
    desk.work()

    with pytest.raises(Conflict, match="probe is still at work"):
        send_again()

    desk.work()
    assert desk.paths.count("pay") == 2
