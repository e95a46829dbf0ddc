"""What a standing approval lets through, by the destination's ledger."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import drop, eventually, reply

embedded = pytest.mark.only("embedded")
GRANT = """
    from datetime import timedelta
    from django.utils import timezone
    from approvals.standing import granting, terms
    binding = terms.binding_of(granting.as_now([tool])[tool])
    standing = Standing(tool=tool, expires_at=timezone.now() + timedelta(seconds=lasts), **given)
    granting.grant(standing, seen_binding=binding, by=User.objects.get(username=owner)).pk
"""
REVOKE = """
    from approvals.standing import granting
    granting.revoke(pk, by=User.objects.get(username=owner))
"""


def grant(scene, tool, *, by=None, lasts=3600, **given):
    given = {"condition": "args.cents <= 100", "most_actions": 5} | given
    return scene.stack.evaluate(GRANT, tool=tool, owner=(by or scene.reviewer).name, lasts=lasts, given=given)


def is_asked(scene, tool, arguments, **fields):
    return scene.agent.propose(tool, arguments, **fields)["state"] == "pending"


def test_of_twenty_racing_requests_exactly_five_run_unattended(scene):
    tool, agent = scene.tool(), scene.agent
    grant(scene, tool)
    with ThreadPoolExecutor(20) as pool:
        actions = list(pool.map(lambda cents: agent.propose(tool, {"cents": cents}), range(20)))
    covered = [action for action in actions if action["state"] != "pending"]
    assert [agent.wait(action)["state"] for action in covered] == ["succeeded"] * 5
    assert len(scene.destination.effects) == 5


@embedded
def test_only_what_meets_the_terms_is_covered(scene):
    rules = [{"when": "args.cents == 7", "quorum": 2}, {"when": "args.cents == 8 && args.missing"}]
    colleague, _ = scene.stack.person(), scene.reviewer
    tool = scene.tool(approval={"rules": rules})
    grant(scene, tool, most_actions=50)
    assert not is_asked(scene, tool, {"cents": 100})
    assert is_asked(scene, tool, {"cents": 100}), "a twin"
    assert is_asked(scene, tool, {"cents": 101})
    assert is_asked(scene, tool, {"cents": "1"}), "the condition can't be evaluated"
    assert is_asked(scene, tool, {"cents": 7}), "one vote of two"
    assert is_asked(scene, tool, {"cents": 8}), "a rule can't be evaluated"
    assert is_asked(scene, tool, {"cents": 9}, on_behalf_of=scene.reviewer.name)

    grant(scene, tool, by=colleague)
    assert not is_asked(scene, tool, {"cents": 7, "order": 2})


@embedded
def test_amounts_add_up_exactly_and_a_negative_one_makes_no_room(scene):
    tool = scene.tool()
    grant(scene, tool, amount="args.cents", most_amount=300_000)
    amounts = [-5, 0.1, 0.25, 0.2, 0.000001]
    assert [is_asked(scene, tool, {"cents": cents}) for cents in amounts] == [True, False, True, False, True]


@embedded
def test_a_cap_is_given_back_by_a_refusal_but_not_by_an_unknown_outcome(scene):
    tool = scene.tool()
    grant(scene, tool, most_actions=1)
    scene.destination.script(reply(402), drop(applied=False))
    assert scene.agent.propose(tool, {"cents": 1}, wait=30)["state"] == "failed"
    unknown = scene.agent.propose(tool, {"cents": 2}, wait=30)
    assert (unknown["state"], is_asked(scene, tool, {"cents": 3})) == ("unknown", True)
    scene.reviewer.resolve(unknown, "not_applied")
    assert not is_asked(scene, tool, {"cents": 4})


def test_revoking_stops_what_is_covered_but_unsent_and_its_owner_can_still_approve_that(scene):
    tool = scene.tool()
    standing = grant(scene, tool)
    scene.stack.command("pause", "on", "tool", tool)
    action = scene.agent.propose(tool, {"cents": 1})
    eventually(lambda: scene.agent.get(action)["waiting_for"] == "pause")
    scene.stack.evaluate(REVOKE, pk=standing, owner=scene.reviewer.name)
    scene.stack.command("pause", "off", "tool", tool)

    asked = scene.agent.until(action, "pending")
    assert (scene.destination.ledger, is_asked(scene, tool, {"cents": 2})) == ([], True)
    assert scene.agent.wait(scene.reviewer.approve(asked))["state"] == "succeeded"


@embedded
@pytest.mark.parametrize("change", ["version", "address", "owner", "expiry"])
def test_it_ends_when_what_it_rested_on_does(scene, destination, change):
    tool = scene.tool()
    grant(scene, tool, lasts=-1 if change == "expiry" else 3600)
    if change == "version":
        scene.tool(description="Now in euros.")
    elif change == "address":
        scene.service(url=destination.url)
    elif change == "owner":
        scene.stack.command("user", "deactivate", scene.reviewer.name)
    assert is_asked(scene, tool, {"cents": 1})


@embedded
def test_a_condition_on_the_before_read_is_checked_again_just_before_sending(scene):
    order = scene.tool("order", undo="read_only")
    tool = scene.tool(before={"tool": order})
    grant(scene, tool, condition="before.total <= 100")
    scene.destination.script(reply(200, {"total": 100}), reply(200, {"total": 5000}))
    action = scene.agent.propose(tool)
    eventually(lambda: scene.agent.get(action)["waiting_for"] == "reviewer")
    assert [request.path for request in scene.destination.ledger] == ["/order", "/order"]
