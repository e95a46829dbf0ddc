"""A secret that one action hands to another, whose tool doesn't mark it."""

import uuid

import pytest

from approvals.models import Action
from catalog.masking import MASK
from core.errors import Invalid
from sagas import opening
from sagas.plans import PlannedStep
from tests.harness import reply

TOKEN = "tok_returned"
RETURNS_ONE = {"properties": {"token": {"type": "string", "secret": True}}}


def pages_of(desk, action):
    own = f"/actions/{action.pk}/"
    pages = [desk.pages.get(page) for page in (own, f"{own}edit/", f"/runs/{action.run_id}/", "/actions/")]
    assert {page.status_code for page in pages} == {200}
    return "".join(page.text for page in pages)


def second_step(desk, given):
    desk.destination.always(reply(body={"token": TOKEN}))
    desk.tool("mint", undo="read_only", output_schema=RETURNS_ONE)
    adapter = '{"auth": "Bearer " + steps.a.result.token}'
    steps = [PlannedStep("a", "mint", given), PlannedStep("b", desk.tool("use"), {"cents": 1}, adapter)]
    opening.open_saga(desk.agent, opening.Opening(uuid.uuid4().hex, steps))
    desk.work()
    return Action.objects.get(step_name="b")


def test_a_later_step_masks_it_and_still_sends_it(desk):
    step = second_step(desk, {})
    assert TOKEN not in pages_of(desk, step)

    with pytest.raises(Invalid):
        desk.approve(step, arguments={"cents": 1, "auth": f"Basic {MASK}"})
    desk.after_work(desk.approve(step, arguments={"cents": 2, "auth": f"Bearer {MASK}"}))
    assert desk.sent[-1] == {"cents": 2, "auth": f"Bearer {TOKEN}"}


def test_an_agent_cannot_hide_a_field_by_having_it_echoed_as_a_secret(desk):
    assert f"Bearer {TOKEN}" in pages_of(desk, second_step(desk, {"echo": TOKEN}))


def test_the_form_that_edits_a_compensation_does_not_show_it(desk):
    desk.destination.always(reply(body={"token": TOKEN}))
    undo = {"arguments": '{"id": result.token}', "review": True}
    desk.abort(desk.saga(desk.bookable("mint", output_schema=RETURNS_ONE, compensation=undo)))
    desk.work()
    assert TOKEN not in pages_of(desk, Action.objects.get(tool="cancel_mint"))
