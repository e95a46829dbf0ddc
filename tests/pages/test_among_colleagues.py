"""Edits, stale tabs and conflicts of interest, through the pages."""

from html import unescape

import pytest

from approvals.models import Action
from tests.harness import eventually
from tests.pages.office import edited


def test_an_edited_amount_is_sent_and_compensated_and_a_repost_is_told(scene):
    undo = {"tool": scene.tool("take_back"), "arguments": '{"cents": args.cents}'}
    tool = scene.tool("refund", undo="compensable", compensation=undo)
    action = scene.agent.propose(tool, {"cents": 900}, key="k")
    scene.reviewer.approve(action, arguments={"cents": 90})

    again = scene.agent.propose(tool, {"cents": 900}, key="k", wait=30, expect=200)
    assert (again["id"], again["state"], again["arguments"]) == (action["id"], "succeeded", {"cents": 90})
    assert "A person edited" in again["message"]
    path = f"/actions/{action['id']}/undo"
    scene.reviewer.call("POST", path, json={"digest": scene.reviewer.call("GET", path)["digest"]})
    eventually(lambda: scene.agent.get(action)["effect"] == "compensated")
    sent = [(request.path, request.json) for request in scene.destination.ledger]
    assert sent == [("/refund", {"cents": 90}), ("/take_back", {"cents": 90})]


def test_an_edit_runs_the_rules_afresh_and_voids_earlier_approvals(office):
    bo, action = office.person("bo"), office.propose({"cents": 50})
    edited(office.dana, action, 60_000)
    action.refresh_from_db()
    assert action.state == "pending"

    edited(bo, action, 70_000)
    detail = bo.get(f"/actions/{action.pk}/").context["detail"]
    assert (detail.action.state, detail.approvers) == ("pending", [bo.user])
    office.decide(detail.action, "confirm")
    assert (detail.action.state, detail.action.arguments) == ("ready", {"cents": 70_000})


@pytest.mark.parametrize("do", ["confirm", "reject"])
@pytest.mark.parametrize(("meanwhile", "shown"), [("edit", "Refund: 60000"), ("approve", "bo approved it")])
def test_a_stale_tab_is_refused_and_shown_how_things_stand(office, do, meanwhile, shown):
    bo, action = office.person("bo"), office.propose({"cents": 50})
    if meanwhile == "edit":
        edited(bo, action, 60_000)
    else:
        office.decide(Action.objects.get(pk=action.pk), "confirm", by=bo)

    response = office.decide(action, do, at=f"/inbox/{action.pk}/")

    assert response.status_code == 409
    assert shown in response.text
    assert not action.decisions.filter(reviewer=office.dana.user).exists()


@pytest.mark.only("embedded")
def test_the_person_it_is_done_for_gets_one_answer_at_every_door(scene):
    person = scene.reviewer
    action = scene.agent.propose(scene.tool(), {"cents": 5}, on_behalf_of=person.name.upper(), run="chat")
    pk, digest, run = action["id"], action["digest"], scene.agent.call("GET", "/runs/chat")
    forms = [
        (f"/inbox/{pk}/", {"digest": digest}),
        (f"/actions/{pk}/edit/", {"digest": digest}),
        (f"/inbox/runs/{run['id']}/", {"digest": run["digest"]}),
        ("/inbox/bulk/", {"pick": f"{pk}:{digest}"}),
    ]
    code = """
        from django.test import Client
        client = Client(headers={"Host": "localhost"})
        client.force_login(User.objects.get(username=name))
        [client.post(path, form | {"do": "confirm"}).text for path, form in forms]
    """
    said = person.approve(action, expect=403)["detail"]

    assert "on your behalf" in said
    assert [said in unescape(page) for page in scene.stack.evaluate(code, name=person.name, forms=forms)] == [True] * 4
    assert (scene.agent.get(action)["state"], scene.destination.ledger) == ("pending", [])
