"""Claiming a request, the three views, and the mark on requests whose agent is waiting."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import presence
from approvals.models import Claim, Roll
from core.accounts import people
from core.accounts.models import OPERATOR
from core.audit.models import Event
from tests.harness import eventually, hanging_up


def claim(client, subject, do="claim", **fields):
    return client.post(f"/inbox/claim/{subject}/", {"do": do} | fields)


def view(client, name):
    return [row.pk for row in client.get(f"/inbox/?view={name}").context["rows"]]


def test_a_claim_is_shown_to_colleagues_sorts_the_views_and_is_audited(office):
    bo, taken, free = office.person("bo"), office.propose(), office.propose()
    claim(office.dana, taken.pk)

    assert [view(office.dana, name) for name in ("mine", "unclaimed", "")] == [
        [taken.pk],
        [free.pk],
        [taken.pk, free.pk],
    ]
    assert view(bo, "mine") == []
    assert "Claimed by dana" in bo.get("/inbox/").text
    claim(bo, taken.pk, "release")
    assert view(office.dana, "mine") == [taken.pk]
    claim(office.dana, taken.pk, "release")
    assert view(bo, "unclaimed") == [taken.pk, free.pk]
    events = Event.objects.filter(subject=taken.pk, actor_name__in=["dana", "bo"]).order_by("pk")
    assert [(one.kind, one.actor_name) for one in events] == [("action.taken", "dana"), ("action.released", "dana")]


def test_a_claim_is_taken_over_only_on_purpose_and_stops_no_decision(office):
    bo, action = office.person("bo"), office.propose()
    claim(office.dana, action.pk)
    assert "dana has just claimed this" in claim(bo, action.pk).text
    claim(bo, action.pk, "take_over")
    assert (view(bo, "mine"), view(office.dana, "mine")) == ([action.pk], [])
    office.decide(action, "confirm")
    assert (action.state, claim(bo, action.pk).status_code) == ("ready", 409)


@pytest.mark.parametrize("ending", ["lapses", "holder leaves", "holder votes"])
def test_a_claim_ends_by_itself(office, ending):
    bo, action = office.person("bo"), office.propose({"cents": 60_000})
    claim(office.dana, action.pk)
    if ending == "lapses":
        Claim.objects.update(until=timezone.now())
    elif ending == "holder leaves":
        people.deactivate(office.dana.user, by=OPERATOR)
    else:
        office.decide(action, "confirm")
    assert view(bo, "unclaimed") == [action.pk]
    assert claim(bo, action.pk).status_code == 302


def test_claiming_a_card_claims_its_requests_and_returns_only_to_this_site(office):
    run_id = [office.propose(run="chat") for _ in range(2)][-1].run_id
    assert claim(office.dana, run_id, back="//example.test/").url == "/inbox/"
    assert (view(office.dana, "mine"), view(office.dana, "unclaimed")) == ([run_id], [])


def test_waits_at_any_server_are_marked_until_that_server_falls_silent(office):
    here, in_run, _ = office.propose(), office.propose(run="chat"), office.propose()
    presence.note("one", [here.pk])
    presence.note("two", [in_run.run_id])

    def marks():
        return [row.is_awaited for row in office.dana.get("/inbox/").context["rows"]]

    assert marks() == [True, True, False]
    assert "The agent is waiting now" in office.dana.get(f"/actions/{here.pk}/").text
    Roll.objects.filter(server="one").update(until=timezone.now() - timedelta(seconds=1))
    assert marks() == [False, True, False]


def test_an_agent_counts_as_waiting_until_it_is_answered_or_hangs_up(scene):
    tool = scene.tool()
    answered, abandoned, watched = (scene.agent.propose(tool, {"n": n})["id"] for n in range(3))

    def awaited():
        noted = scene.stack.evaluate("from approvals import presence; presence.awaited()")
        return {answered, abandoned, watched}.intersection(noted)

    headers = {"Authorization": f"Bearer {scene.agent.token}", "Prefer": "wait=600"}
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(scene.reviewer.wait, watched, 120), pool.submit(scene.agent.wait, answered, 120)]
        with hanging_up("GET", f"{scene.stack.url}/api/v1/actions/{abandoned}", headers):
            eventually(lambda: awaited() == {answered, abandoned})
        eventually(lambda: awaited() == {answered})
        for action in (answered, watched):
            scene.reviewer.reject(action)
        assert [wait.result()["state"] for wait in waits] == ["rejected", "rejected"]
    eventually(lambda: not awaited())
