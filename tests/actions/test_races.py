"""What happens when servers, workers or people act at the same moment."""

from functools import partial

from approvals.models import Action
from core.errors import Conflict
from tests.races import at_once

ROUNDS = 8


def test_of_three_workers_only_one_claims_a_transfer(racing_desk):
    desk, tool = racing_desk, racing_desk.tool()
    for n in range(ROUNDS):
        desk.approve(desk.propose(tool, {"n": n}))
        desk.send([call for calls in at_once(*[desk.claim] * 3) for call in calls])

    assert desk.sent == [{"n": n} for n in range(ROUNDS)]


def test_servers_that_race_on_a_key_make_one_action(racing_desk):
    desk, tool = racing_desk, racing_desk.tool("look", undo="read_only")
    for n in range(ROUNDS):
        at_once(*[partial(desk.propose, tool, key=str(n))] * 3)

    assert Action.objects.count() == ROUNDS


def test_a_yes_and_a_no_at_once_have_one_winner(racing_desk):
    desk, tool, colleague = racing_desk, racing_desk.tool(), racing_desk.person("bo")
    approved = []
    for n in range(ROUNDS):
        action = desk.propose(tool, {"n": n})
        yes, no = at_once(partial(desk.approve, action), partial(desk.reject, action, colleague))
        assert isinstance(yes, Conflict) != isinstance(no, Conflict)
        approved += [] if isinstance(yes, Conflict) else [{"n": n}]
        desk.work()

    assert desk.sent == approved


def test_two_votes_at_once_make_a_quorum(racing_desk):
    desk, colleague = racing_desk, racing_desk.person("bo")
    tool = desk.tool(approval={"rules": [{"quorum": 2}]})
    for n in range(ROUNDS):
        action = desk.propose(tool, {"n": n})
        at_once(partial(desk.approve, action), partial(desk.approve, action, colleague))
        assert desk.read(action).state == "ready"


def test_what_is_answered_as_cancelled_is_never_sent(racing_desk):
    desk, tool = racing_desk, racing_desk.tool(undo="reversible")
    for n in range(ROUNDS):
        action = desk.propose(tool, {"n": n}, run="chat")
        cancelled, calls = at_once(partial(desk.cancel, action), desk.claim)
        desk.send(calls)
        assert ({"n": n} in desk.sent) == isinstance(cancelled, Conflict)
