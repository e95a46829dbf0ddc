"""What runs is what was shown."""

import pytest

from core.errors import Conflict
from tests.harness import Destination, reply


def test_a_vote_counts_only_for_the_digest_that_it_names(desk):
    action, other = (desk.propose(desk.tool(), {"cents": cents}) for cents in (1, 900))
    other.digest = action.digest

    with pytest.raises(Conflict, match="changed since you saw it"):
        desk.approve(other)
    assert (desk.after_work(other).state, desk.sent) == ("pending", [])


def test_a_waiting_action_runs_as_shown_after_its_tool_and_the_defaults_change(desk):
    action = desk.propose(desk.tool(), {"cents": 5})
    desk.tool(request={"method": "PUT", "path": "/new"}, fixed={"extra": 1})
    desk.service(defaults={"encoding": "form"})

    desk.approve(action)
    desk.work()

    [request] = desk.destination.ledger
    assert (request.method, request.path, request.body) == ("POST", "/pay", b'{"cents":5}')


@pytest.mark.parametrize("approved_first", [True, False])
def test_a_change_of_address_needs_a_new_approval(desk, approved_first):
    shown = desk.propose(desk.tool(), {"cents": 5})
    with Destination() as elsewhere:
        if approved_first:
            desk.approve(shown)
        desk.service(url=elsewhere.url)
        desk.approve(shown)

        asked_again = desk.after_work(shown)
        assert (asked_again.state, asked_again.address, elsewhere.ledger) == ("pending", elsewhere.url, [])
        with pytest.raises(Conflict):
            desk.approve(shown)

        desk.after_work(desk.approve(asked_again))
        assert (len(elsewhere.ledger), desk.sent) == (1, [])


def test_a_new_credential_asks_nobody_again(desk):
    action = desk.approve(desk.propose(desk.tool()))

    desk.service(headers={"Authorization": "new"})

    assert desk.after_work(action).state == "succeeded"
    assert desk.destination.ledger[0].headers["Authorization"] == "new"


def test_an_unattended_action_is_held_to_a_tool_that_was_tightened_while_it_waited(desk):
    action = desk.propose(desk.tool(undo="reversible"))

    desk.tool(undo="irreversible")

    assert (desk.after_work(action).state, desk.sent) == ("pending", [])


def test_ids_and_amounts_have_the_same_characters_everywhere(scene):
    tool = scene.tool(request={"method": "POST", "path": "/orders/{order}/refund"})
    rest = '"id":9007199254740993,"amount":10.10,"note":"{\\"a\\": 1}"}'
    arguments = '{"order":"#W237/8?x",' + rest
    scene.destination.always(reply(200, '{"id":18446744073709551617,"fee":0.10}'))

    action = scene.outcome(tool, arguments)

    [request] = scene.destination.ledger
    assert (request.path, request.query, request.body.decode()) == ("/orders/%23W237%2F8%3Fx/refund", "", "{" + rest)
    shown = scene.reviewer.request("GET", f"/actions/{action['id']}").text
    assert f'"arguments":{arguments},"result":{{"id":18446744073709551617,"fee":0.10}}' in shown


def test_a_tool_that_takes_nothing_takes_blank_arguments(scene):
    assert scene.outcome(scene.tool(), " ")["state"] == "succeeded"
    assert [request.json for request in scene.destination.ledger] == [{}]


@pytest.mark.parametrize(("header", "state"), [("Xero-Tenant-Id", "pending"), ("X-Account-Token", "succeeded")])
def test_a_change_of_account_needs_a_new_approval_but_a_new_credential_does_not(desk, header, state):
    desk.service(headers={header: "first"})
    action = desk.propose(desk.tool(), {"cents": 5})
    desk.approve(action)
    desk.service(headers={header: "second"})
    desk.work()
    action.refresh_from_db()
    assert (action.state, len(desk.destination.ledger)) == (state, int(state == "succeeded"))
