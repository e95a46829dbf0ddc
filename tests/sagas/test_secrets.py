"""A secret that one action hands to another, whose tool doesn't mark it."""

import uuid

import pytest
from django.test import Client

from approvals.models import Action
from catalog.masking import MASK
from core.errors import Invalid
from sagas import opening
from sagas.plans import PlannedStep
from tests.harness import reply

TOKEN = "tok_returned"
RETURNS_ONE = {"properties": {"token": {"type": "string", "secret": True}}}


def pages_of(office, action):
    client = Client()
    client.force_login(office.reviewer)
    own = f"/actions/{action.pk}/"
    pages = [client.get(page) for page in (own, f"{own}edit/", f"/runs/{action.run_id}/", "/actions/")]
    assert {page.status_code for page in pages} == {200}
    return "".join(page.text for page in pages)


def second_step(office, given):
    office.destination.always(reply(body={"token": TOKEN}))
    office.tool("mint", undo="read_only", output_schema=RETURNS_ONE)
    adapter = '{"auth": "Bearer " + steps.a.result.token}'
    steps = [PlannedStep("a", "mint", given), PlannedStep("b", office.tool("use"), {"cents": 1}, adapter)]
    opening.open_saga(office.agent, opening.Opening(uuid.uuid4().hex, steps))
    office.work()
    return Action.objects.get(step_name="b")


def test_a_later_step_masks_it_and_still_sends_it(office):
    step = second_step(office, {})
    assert TOKEN not in pages_of(office, step)

    with pytest.raises(Invalid):
        office.approve(step, arguments={"cents": 1, "auth": f"Basic {MASK}"})
    office.after_work(office.approve(step, arguments={"cents": 2, "auth": f"Bearer {MASK}"}))
    assert office.sent[-1] == {"cents": 2, "auth": f"Bearer {TOKEN}"}


def test_an_agent_cannot_hide_a_field_by_having_it_echoed_as_a_secret(office):
    assert f"Bearer {TOKEN}" in pages_of(office, second_step(office, {"echo": TOKEN}))


def test_the_form_that_edits_a_compensation_does_not_show_it(office):
    office.destination.always(reply(body={"token": TOKEN}))
    undo = {"arguments": '{"id": result.token}', "review": True}
    office.abort(office.saga(office.bookable("mint", output_schema=RETURNS_ONE, compensation=undo)))
    office.work()
    assert TOKEN not in pages_of(office, Action.objects.get(tool="cancel_mint"))
