"""An answer is about the attempt that its page showed."""

from functools import partial

from tests.harness import drop
from tests.races import overtaken


def test_a_double_click_on_send_again_does_not_rule_out_the_resend_too(racing_desk):
    desk = racing_desk
    probe = {"probe": {"tool": desk.tool("look", undo="read_only")}, "applied_when": "false", "absent_when": "false"}
    action = desk.approve(desk.propose(desk.tool(reconcile=probe)))
    desk.destination.always(drop(applied=True), path="/pay")
    desk.work()
    answer = {"answer": "send_again", "note": "I looked.", "attempt": "1"}
    click = partial(desk.pages.post, f"/desk/unknown/{action.pk}/", answer)

    def click_and_send():
        click()
        desk.work()

    overtaken(click, click_and_send, after='FROM "approvals_action"')
    desk.work()

    assert desk.paths.count("pay") == 2
