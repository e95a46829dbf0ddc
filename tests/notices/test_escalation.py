import pytest
from django.utils import timezone

from approvals.decisions import verdicts, votes
from approvals.models import Action
from core.accounts.models import User
from core.errors import Invalid
from tests.harness import eventually
from tests.notices.post import publish, readers, state

APPROVAL = {
    "remind_after": "1h",
    "escalate": {"after": "4h", "to": "leads"},
    "rules": [{"reviewers": "finance", "quorum": 2}],
}


@pytest.mark.parametrize(
    ("needed", "approvers", "is_enough"),
    [
        ({"finance": 1}, ["leads"], True),
        ({"finance": 1}, ["support"], False),
        ({"finance": 2}, ["leads"], False),
        ({"finance": 2}, ["finance leads"], False),
        ({"finance": 2}, ["finance", "leads"], True),
        ({"finance": 2}, ["finance", "finance"], True),
        ({"finance": 1, "legal": 1}, ["leads"], False),
        ({"finance": 1, "legal": 1}, ["finance leads"], False),
        ({"finance": 1, "legal": 1}, ["leads", "leads"], True),
        ({None: 2}, ["leads"], False),
        ({None: 1}, [], False),
    ],
)
def test_an_escalation_never_lowers_a_quorum(needed, approvers, is_enough):
    requirements = [votes.requirement("", *pair) for pair in (needed | {"leads": votes.STANDS_IN}).items()]
    assert (not votes.unmet(requirements, [User(groups=groups.split()) for groups in approvers])) == is_enough


def test_those_yet_to_vote_are_reminded_and_then_another_group_may_decide(post, office):
    post.add_email()
    fay, _, lee = post.person("fay", "finance"), post.person("fin", "finance"), post.person("lee", "leads")
    action = office.propose(tool=publish("pay", approval=APPROVAL))
    assert readers(post) == ["fay", "fin"]
    office.decide(action, "confirm", by=fay)
    assert office.decide(action, "confirm", by=lee).status_code == 403
    assert readers(post, hours=2) == ["fin"]
    assert readers(post, hours=3) == ["lee"]
    assert state(action) == "pending"
    assert "Escalated to leads" in lee.get(f"/actions/{action.pk}/").text
    office.decide(action, "confirm", by=lee)
    assert action.state == "ready"


def test_an_edit_goes_back_to_the_first_group(post, office):
    post.person("fay", "finance"), post.person("fin", "finance")
    lee, action = post.person("lee", "leads"), office.propose({"cents": 1}, publish("pay", approval=APPROVAL))
    post.deliver(hours=5)
    verdicts.decide([(lee.user, verdicts.Vote(action.pk, "approve", action.digest, arguments={"cents": 99}))])
    assert (state(action), action.arguments) == ("pending", {"cents": 99})
    assert office.decide(action, "confirm", by=lee).status_code == 403
    post.deliver(hours=5)
    assert office.decide(action, "confirm", by=lee).status_code == 302


def test_an_expired_request_is_not_escalated(post, office):
    post.add_email(), post.person("lee", "leads", "finance"), post.person("fay", "finance")
    action = office.propose(tool=publish("pay", approval=APPROVAL))
    Action.objects.update(expires_at=timezone.now())
    assert readers(post, hours=5) == []
    assert Action.objects.get().requirements == action.requirements


def test_an_escalation_that_would_come_after_expiry_is_refused(office):
    with pytest.raises(Invalid, match="shorter than `expires_after`"):
        publish("pay", approval=APPROVAL | {"expires_after": "2h"})


def test_a_worker_escalates_with_no_channel_and_the_action_then_runs_once(scene):
    approval = {"escalate": {"after": "100ms", "to": "leads"}, "rules": [{"reviewers": "finance"}]}
    scene.stack.person(groups=["finance"])
    lead, action = scene.stack.person(groups=["leads"]), scene.agent.propose(scene.tool(approval=approval))
    eventually(lambda: lead.approve(action))
    assert (scene.agent.wait(action)["state"], len(scene.destination.effects)) == ("succeeded", 1)
