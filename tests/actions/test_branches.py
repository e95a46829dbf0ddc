"""The four ways in which a call ends. A write is sent again only if it never landed, or that is safe."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Task
from tests.harness import drop, endless, hang, huge, reply

KEYED = {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": "1h"}}


def after_retries(desk, action):
    while (action := desk.after_work(action)).state == "ready":
        desk.alter(action, not_before=None, due_at=timezone.now())
    return action


@pytest.mark.parametrize(
    ("fields", "replies", "state", "effect", "requests"),
    [
        pytest.param({}, [reply(201)], "succeeded", "applied", 1, id="success"),
        pytest.param({}, [reply(402)], "failed", "none", 1, id="refused"),
        pytest.param({}, [reply(429), reply(408)], "succeeded", "applied", 3, id="retryable"),
        pytest.param({}, [reply(429)] * 3, "failed", "none", 3, id="out of attempts"),
        pytest.param({}, [reply(500)], "unknown", "unknown", 1, id="500"),
        pytest.param({}, [reply(302)], "unknown", "unknown", 1, id="302"),
        pytest.param({}, [reply(429), drop(applied=False)], "unknown", "unknown", 2, id="retry then drop"),
        pytest.param({"repeat": "safe"}, [drop(applied=True)], "succeeded", "applied", 2, id="safe"),
        pytest.param({"repeat": "safe"}, [reply(500), reply(404)], "unknown", "unknown", 2, id="doubt sticks"),
        pytest.param(KEYED, [drop(applied=True)], "succeeded", "applied", 2, id="keyed"),
    ],
)
def test_a_call_ends_in_its_branch(desk, fields, replies, state, effect, requests):
    desk.destination.script(*replies)
    tool = desk.tool(retry={"max_attempts": 3}, **fields)

    action = after_retries(desk, desk.approve(desk.propose(tool, {"cents": 5})))

    assert (action.state, action.effect, desk.sent) == (state, effect, [{"cents": 5}] * requests)
    assert len({request.key for request in desk.destination.ledger}) == 1
    assert Task.objects.filter(action=action, closed_at=None).exists() == (state == "unknown")


def test_a_destination_that_was_never_reached_is_tried_again(desk):
    desk.destination.go_down()
    action = desk.after_work(desk.approve(desk.propose(desk.tool(retry={"first_delay": "5m"}))))
    assert (action.state, action.effect) == ("ready", "none")

    desk.destination.come_back()

    assert (after_retries(desk, action).state, desk.sent) == ("succeeded", [{}])


def test_a_call_that_outlasts_its_time_is_unknown(desk):
    desk.destination.script(hang(applied=True))

    action = desk.after_work(desk.approve(desk.propose(desk.tool(timeout="500ms", retry={"max_attempts": 1}))))

    # On a stalled machine the time can run out before there is a connection, and then nothing was sent.
    assert action.state == ("unknown" if "no reply" in action.error["message"] else "failed")
    assert "within 0.5 seconds" in action.error["message"]


def test_a_keyed_write_is_not_sent_again_once_its_key_may_be_forgotten(desk):
    desk.destination.script(drop(applied=True))
    action = desk.after_work(desk.approve(desk.propose(desk.tool(retry={"first_delay": "5m"}, **KEYED))))

    desk.alter(action, sent_at=timezone.now() - timedelta(hours=1))

    assert (after_retries(desk, action).state, desk.sent) == ("unknown", [{}])


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
@pytest.mark.parametrize("repeat", ["unsafe", "safe"])
def test_a_dropped_write_is_never_sent_again_by_the_http_library(desk, method, repeat):
    desk.destination.script(drop(applied=True))
    tool = desk.tool(request={"method": method, "path": "/x"}, repeat=repeat, retry={"max_attempts": 1})

    action = desk.after_work(desk.approve(desk.propose(tool)))

    assert (action.state, len(desk.destination.ledger)) == ("unknown", 1)


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(reply(200, b'{"id": "a\\u0000\\ud800"}'), id="escaped NUL"),
        pytest.param(reply(200, b"paid\x00\xff"), id="not text"),
        pytest.param(reply(200, b'{"n": -' + b"9" * 4300 + b', "m": 1e99999999999999999999}'), id="long numbers"),
        pytest.param(reply(200, b"[" * 100_000), id="deep"),
        pytest.param(reply(200, b"ok", headers={"Content-Type": "text/plain; charset=nonsense"}), id="charset"),
        pytest.param(reply(200, b"not gzip", headers={"Content-Encoding": "gzip"}), id="encoding"),
        pytest.param(huge(50 * 1024 * 1024), id="50 MB"),
        pytest.param(endless(), id="endless"),
    ],
)
def test_a_payment_is_recorded_as_applied_whatever_its_reply_holds(desk, answer):
    desk.destination.script(answer)

    action = desk.after_work(desk.approve(desk.propose(desk.tool())))

    assert (action.state, action.effect, len(desk.destination.effects)) == ("succeeded", "applied", 1)


def test_a_worker_retries_by_itself_and_the_agent_hears_why_it_was_refused(scene):
    scene.destination.script(reply(429), reply(402, {"error": "card declined"}))

    action = scene.outcome(scene.tool(retry={"first_delay": "10ms"}))

    assert (action["state"], action["effect"], len(scene.destination.ledger)) == ("failed", "none", 2)
    assert "card declined" in action["message"]
