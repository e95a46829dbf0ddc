"""Where a standing approval meets secrets, pins, pauses and escalation."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import access, pauses
from approvals.decisions import votes
from approvals.models import Action, Pause, Standing
from approvals.standing import granting, history, terms
from approvals.standing.forms import TermsForm
from core.accounts.models import OPERATOR

WITH_A_PIN = {"properties": {"card": {"properties": {"pin": {"secret": True}}}}}
CARD = {"cents": 5, "card": {"pin": 1234, "kind": "debit"}}


@pytest.fixture
def desk(desk):
    desk.tool(input_schema=WITH_A_PIN)
    return desk


def standing(condition="true", **given):
    until = timezone.now() + timedelta(hours=1)
    return Standing(tool="pay", condition=condition, most_actions=9, expires_at=until, **given)


def grant(desk, *condition, **given):
    binding = terms.binding_of(granting.as_now(["pay"])["pay"])
    granting.grant(standing(*condition, **given), seen_binding=binding, by=desk.reviewer)


@pytest.mark.parametrize(
    ("condition", "covered"),
    [
        ("args.card.pin == 1234", 0),
        ("args.card.pin != 1234", 0),
        ("args.card.exists(name, args.card[name] == 1234)", 0),
        ('[args].exists(all, all.card["pin"] == 1234)', 0),
        ("args.cents > 0 && .args.card.pin == 1234", 0),
        ('args.card.kind == "debit"', 1),
    ],
)
def test_neither_the_preview_nor_what_is_covered_tells_a_secrets_value(desk, condition, covered):
    desk.propose("pay", CARD)
    assert history.of(standing(condition)).covered == covered
    grant(desk, condition)
    assert desk.propose("pay", CARD | {"cents": 6}).state == ("ready" if covered else "pending")


def test_a_secret_is_not_suggested_added_up_or_accepted_as_a_term(desk):
    action = desk.propose("pay", CARD)
    assert TermsForm(action).initial["condition"] == "args.cents <= 5"
    assert terms.share(standing(amount="args.card.pin", most_amount=10**12), action) is None
    typed = {"condition": "args.card.pin > 0", "agent": "any", "most_actions": 1, "lasts": 3600}
    assert "secret field" in TermsForm(action, typed).errors["condition"][0]


def test_the_preview_makes_no_query_for_each_action(desk, django_assert_max_num_queries):
    for cents in range(6):
        desk.propose("pay", {"cents": cents})
    with django_assert_max_num_queries(3):
        assert history.of(standing()).covered == 6


def test_a_pin_does_not_bring_back_a_standing_approval_that_publishing_ended(desk):
    grant(desk)
    desk.tool(input_schema=WITH_A_PIN, version=2)
    assert desk.propose("pay@1", CARD).state == "pending"


def test_what_it_covered_during_a_pause_is_put_to_people_if_the_tool_was_tightened_meanwhile(desk):
    by_hand = desk.approve(desk.propose("pay", {"cents": 1}))
    colleague = desk.person("bo")
    grant(desk)
    pauses.pause(Pause.Scope.TOOL, "pay", by=OPERATOR)
    covered = desk.after_work(desk.propose("pay", {"cents": 2}))
    desk.tool(input_schema=WITH_A_PIN, approval={"rules": [{"quorum": 2}]})
    pauses.resume(Pause.Scope.TOOL, "pay", by=OPERATOR)

    assert (desk.after_work(covered).state, desk.sent) == ("pending", [by_hand.arguments])
    assert desk.approve(desk.read(covered), colleague).state == "pending"
    assert desk.after_work(desk.approve(desk.read(covered))).state == "succeeded"


def test_escalating_to_a_group_that_was_already_wanted_lets_no_outsider_approve_or_edit(desk):
    wanted = [votes.requirement("Any."), *(votes.requirement("", "finance", n) for n in (2, votes.STANDS_IN))]
    assert not access.may_approve(desk.reviewer, Action(requirements=wanted))
