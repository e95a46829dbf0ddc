from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from approvals.execution.outcomes import backoff, classify, may_repeat
from catalog.connectors.replies import Delivery, Reply
from catalog.expressions import Scope
from catalog.spec.tools import Retry, ToolSpec

KEYED = {"repeat": "with_key", "key": {"header": "K", "kept_for": "1h"}, "timeout": "10s"}


def tool(**fields):
    return ToolSpec.read({"name": "t", "service": "s"} | fields)


def answer(status, result=None, **fields):
    return Reply(Delivery.ANSWERED, status=status, result=result, is_error=not 200 <= status < 300, **fields)


def branch(spec, reply, **options):
    return classify(spec, reply, Scope(args={}), **options).branch


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ([200, 201, 202, 204], "success"),
        ([408, 425, 429], "retryable"),
        ([400, 401, 402, 403, 404, 409, 422], "refused"),
        ([301, 303, 307, 500, 502, 503, 504], "in_doubt"),
    ],
)
def test_a_status_decides_when_no_rule_does(statuses, expected):
    assert {branch(tool(), answer(status)) for status in statuses} == {expected}


def test_only_a_call_that_never_connected_is_known_not_to_have_arrived():
    assert branch(tool(), Reply(Delivery.UNSENT)) == "retryable"
    assert branch(tool(), Reply(Delivery.UNANSWERED)) == "in_doubt"


def test_a_conflict_means_still_in_flight_only_on_a_keyed_resend():
    assert branch(tool(**KEYED), answer(409), is_resend=True) == "retryable"
    assert branch(tool(**KEYED), answer(409)) == "refused"
    assert branch(tool(repeat="safe"), answer(409), is_resend=True) == "refused"


@pytest.mark.parametrize(
    ("rules", "reply", "expected"),
    [
        ({"success_when": "result.ok"}, answer(200, {"ok": True}), "success"),
        ({"success_when": "result.ok"}, answer(200, {"ok": False}), "in_doubt"),
        ({"success_when": "result.ok"}, answer(200, {}), "in_doubt"),
        ({"success_when": "result.ok"}, answer(200, {"ok": "yes"}), "in_doubt"),
        ({"success_when": "result.ok"}, answer(404, {"ok": False}), "refused"),
        ({"success_when": "status == 303"}, answer(303), "success"),
        ({"success_when": 'result.s == "paid"'}, answer(200, {"s": "paid\x00 not"}), "in_doubt"),
        ({"refused_when": "!result.ok"}, answer(200, {"ok": False}), "refused"),
        ({"refused_when": "result.missing"}, answer(500, {}), "in_doubt"),
        ({"retry_when": "status == 503"}, answer(503), "retryable"),
        ({"retry_when": 'headers["x-retry"] == "1"'}, answer(500, headers={"x-retry": "1"}), "retryable"),
        ({"pending_when": "status == 202", "success_when": "status < 300"}, answer(202), "accepted"),
        ({"success_when": "status == 200", "refused_when": "!result.ok"}, answer(200, {"ok": False}), "in_doubt"),
        ({"refused_when": "!result.ok"}, answer(200, '{"ok": fa', problem="Cut off."), "in_doubt"),
        ({"refused_when": '!text.contains("done")'}, answer(200, text="do", problem="Cut off."), "in_doubt"),
        ({}, answer(200, "half", problem="Cut off."), "success"),
    ],
)
def test_a_tools_own_rules_come_first_and_one_that_errors_does_not_match(rules, reply, expected):
    assert branch(tool(outcomes=rules), reply) == expected


def test_retry_after_is_read_as_seconds_or_as_a_date_and_is_bounded():
    def asked(value):
        return classify(tool(), answer(429, headers={"retry-after": value}), Scope()).retry_after

    assert asked("7") == timedelta(seconds=7)
    assert timedelta(minutes=30) < asked(http_date(timezone.now().timestamp() + 3600)) <= timedelta(hours=1)
    assert asked("9" * 400) == timedelta(days=1)
    assert asked("soon") is None


def test_the_backoff_doubles_up_to_its_cap_with_jitter():
    policy = Retry.read({"first_delay": "1s", "max_delay": "1m"})
    for tries, most in [(1, 1), (2, 2), (4, 8), (7, 60), (100_000, 60)]:
        delays = {backoff(policy, tries).total_seconds() for _ in range(50)}
        assert len(delays) > 1
        assert most / 2 <= min(delays) <= max(delays) <= most


def test_a_keyed_resend_must_be_able_to_land_while_the_key_is_kept():
    sent = datetime(2030, 1, 1, tzinfo=UTC)
    spec = tool(**KEYED, reconcile={"settles_within": "50s"})

    assert may_repeat(spec, sent, sent + timedelta(minutes=59))
    assert not may_repeat(spec, sent, sent + timedelta(minutes=59, seconds=1))
    assert may_repeat(tool(repeat="safe"), sent, sent + timedelta(days=9))
    assert not may_repeat(tool(key=KEYED["key"]), sent, sent)
