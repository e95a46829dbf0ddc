"""Violations, the queue of samples, and the two panels."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from approvals.models import Sample, Violation
from core.accounts import people
from core.accounts.models import OPERATOR
from tests.harness import reply

SECRET = "hunter2-hunter2"
SCHEMA = {"type": "object", "properties": {"cents": {"type": "integer"}, "token": {"type": "string", "secret": True}}}
SMALL = [{"rule": "args.cents < 10"}]


@pytest.fixture
def visit(desk):
    def signed_in(*roles):
        client = Client()
        client.force_login(people.add("-".join(roles), roles=roles, by=OPERATOR))
        return client

    return signed_in


def listed(page):
    return re.findall(r"/violations/(vio_\w+)/", page.text)


def test_each_kind_of_clause_leaves_its_record(desk):
    contract = {"preconditions": SMALL, "postconditions": [{"rule": "result.ok"}]}
    desk.tool(undo="reversible", input_schema=SCHEMA, output_schema={"required": ["id"]}, **contract)
    desk.destination.always(reply(body={"ok": False}))
    for cents in ("5", 2**63 - 1, 5):
        desk.after_work(desk.propose("pay", {"cents": cents}))
    desk.agent.tools = ["other"]
    desk.propose("pay", key="k"), desk.propose("pay", key="k")

    rows = Violation.objects.order_by("pk")
    assert list(rows.values_list("kind", "clause", "producer", "consumer", "version__number", "arguments")) == [
        ("input_schema", "arguments.cents", "agent bot", "tool pay", 1, {"cents": "5"}),
        ("precondition", "args.cents < 10", "agent bot", "tool pay", 1, {"cents": 2**63 - 1}),
        ("output_schema", "result.id", "tool pay", "agent bot", 1, {"cents": 5}),
        ("postcondition", "result.ok", "tool pay", "agent bot", 1, {"cents": 5}),
        ("invariant", "allowed tools", "agent bot", "tool pay", None, {}),
    ]


def test_secrets_are_neither_shown_nor_found_and_text_stays_text(desk, visit):
    desk.tool(input_schema=SCHEMA, preconditions=SMALL)
    desk.propose("pay", {"cents": 11, "token": SECRET, "note": "<b>ünique</b>"})
    client, violation = visit("reviewer"), Violation.objects.get()
    for path in ("", f"violations/{violation.pk}/", f"violations/{violation.pk}/input/"):
        page = client.get(f"/contracts/{path}")
        assert (page.status_code, SECRET in page.text) == (200, False)
        assert "<b>" not in page.text
    found = {
        words: listed(client.get("/contracts/", {"q": words})) for words in (SECRET, "ünique", violation.action_id)
    }
    assert list(found.values()) == [[], [violation.pk], [violation.pk]]
    assert violation.arguments["token"] == SECRET
    assert client.get("/contracts/", {"before": "\0"}).status_code == 422
    assert Client().get(f"/contracts/violations/{violation.pk}/input/").status_code == 302


def test_the_list_pages_by_key_in_constant_queries_and_points_out_a_tight_rule(desk, visit):
    desk.tool(preconditions=[*SMALL, {"rule": "args.cents != 12"}])
    client, counts = visit("reviewer"), []
    for batch in (range(5, 15), range(15, 70)):
        assert "too tight" not in client.get("/contracts/").text
        for cents in batch:
            desk.propose("pay", {"cents": cents})
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/contracts/")
        counts.append(len(queries))
    older = client.get("/contracts/", {"before": listed(page)[-1]})

    assert counts[0] == counts[1]
    assert listed(page) + listed(older) == list(Violation.objects.order_by("-pk").values_list("pk", flat=True))
    for text in (page.text, client.get("/contracts/health/pay/").text):
        assert (text.count("too tight"), "60 of 65 calls" in text) == (1, True)


def test_the_queue_takes_a_reviewers_verdict_and_each_version_has_its_chart(desk, visit):
    for description in ("One", "Two"):
        sampled = [{"clause": "It is polite", "rate": 1}]
        desk.tool(undo="read_only", description=description, input_schema=SCHEMA, sampled=sampled)
        desk.after_work(desk.propose("pay", {"token": SECRET}))
    client, (first, second) = visit("reviewer"), Sample.objects.order_by("pk")
    page = client.get("/contracts/samples/").text
    assert (second.pk in page, SECRET in page) == (True, False)
    verdict = {"sample": first.pk, "verdict": "fail"}
    assert visit("maintainer").post("/contracts/samples/", verdict).status_code == 403
    client.post("/contracts/samples/", verdict)
    assert "already been judged" in client.post("/contracts/samples/", verdict, follow=True).text

    assert "0 of 1" in client.get("/contracts/health/pay/?version=1").text
    assert "No result has been judged" in client.get("/contracts/health/pay/").text


def test_only_an_admin_sets_invariants_and_a_mistake_loses_nothing(desk, visit):
    desk.tool()
    admin, at = visit("admin"), "/contracts/agents/bot/"
    form = {"revision": admin.get(at).context["revision"], "invariants": "budgets: [{calls: 2, window: 1h}]"}
    assert visit("reviewer", "maintainer").post(at, form).status_code == 403
    page = admin.post(at, form | {"invariants": "budgets: [{cals: 2}]"}).text
    assert ("Did you mean calls?" in page, "budgets: [{cals: 2}]" in page) == (True, True)
    assert "At most 2 calls of any tool in 1 hour" in admin.post(at, form).text
    assert "Someone else has changed" in admin.post(at, form | {"invariants": ""}).text

    desk.agent.refresh_from_db()
    desk.propose("pay")
    assert "1 left" in admin.get(at).text
