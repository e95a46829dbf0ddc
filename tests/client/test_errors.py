import pytest

import lastcall_client as lc
from approvals.models import Action
from approvals.states import Dispute
from lastcall.api import shapes
from lastcall_client.errors import error_for
from lastcall_client.records import Action as Record
from lastcall_client.steps import Api


@pytest.mark.parametrize("state", ["succeeded", "failed"])
def test_an_outcome_that_a_late_reply_has_put_in_question_is_unknown(state):
    action = Action(state=state, dispute=Dispute.OUTCOME, arguments={})
    assert isinstance(error_for(Record.read(shapes.of_action(action, seen_by=None, site=""))), lc.Unknown)


def test_a_limit_that_outlasts_the_retries_is_named():
    steps = Api("http://localhost", retry_for=0).ask("POST", "/actions")
    next(steps)
    with pytest.raises(lc.Unreachable, match="Too many are waiting"):
        steps.send((429, b'{"detail": "Too many are waiting."}'))
