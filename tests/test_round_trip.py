"""The shortest way through Lastcall, from each side that the harness offers."""

import os

import pytest
from django.contrib.auth import get_user_model
from django.db import connection
from playwright.sync_api import expect

from tests.harness import drop, eventually


def test_an_approved_action_reaches_the_destination_once(scene):
    action = scene.agent.propose(scene.tool("charge"), {"cents": 500})
    assert action["state"] == "pending"
    assert scene.destination.ledger == []

    scene.reviewer.approve(action)

    action = scene.agent.wait(action)
    [request] = scene.destination.ledger
    assert (request.method, request.path, request.json, request.applied) == ("POST", "/charge", {"cents": 500}, True)
    assert (action["state"], action["effect"], action["result"]["id"]) == ("succeeded", "applied", request.effect_id)
    assert [row["state"] for row in scene.stack.rows("Action", id=action["id"])] == ["succeeded"]


def test_a_person_settles_an_action_whose_reply_was_lost(scene):
    scene.destination.script(drop(applied=True))
    action = scene.outcome(scene.tool("charge"))
    assert action["state"] == "unknown"

    scene.reviewer.resolve(action, "applied")

    assert scene.agent.get(action)["state"] == "succeeded"
    assert len(scene.destination.ledger) == 1


def test_a_pending_action_outlives_every_process(breakable_stack, breakable_scene):
    action = breakable_scene.agent.propose(breakable_scene.tool("charge"))

    breakable_stack.kill()
    if breakable_stack.mode == "production":
        breakable_stack.postgres.restart()
        breakable_stack.redis.restart()
    breakable_stack.start()
    breakable_scene.reviewer.approve(action)

    breakable_scene.agent.until(action, "succeeded")
    assert len(breakable_scene.destination.ledger) == 1


@pytest.mark.only("production")
def test_a_killed_worker_is_replaced(breakable_stack, breakable_scene):
    [worker] = breakable_stack.rq_workers()

    breakable_stack.signal_rq_worker(worker)

    eventually(lambda: set(breakable_stack.rq_workers()) - {worker})
    assert breakable_scene.outcome(breakable_scene.tool("charge"))["state"] == "succeeded"


def test_a_reviewer_signs_in_and_sees_the_request(scene, browser):
    action = scene.agent.propose(scene.tool("charge"), {"customer": "Ada Lovelace"})
    reviewer = scene.stack.person(password="seven quiet lanterns")

    page = browser.page(scene.stack)
    page.goto(action["url"])
    page.locator("input[name=username]").fill(reviewer.name)
    page.locator("input[name=password]").fill("seven quiet lanterns")
    page.keyboard.press("Enter")

    expect(page.get_by_text("Ada Lovelace").first).to_be_visible()


@pytest.mark.django_db
def test_the_in_process_database_is_empty_and_of_the_kind_asked_for(pytestconfig):
    assert connection.vendor == pytestconfig.getoption("database")
    assert "REDIS_URL" not in os.environ
    assert not get_user_model().objects.exists()
