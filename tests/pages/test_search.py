"""Searching and paging the history and the inbox."""

import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals import search
from approvals.decisions import verdicts
from approvals.models import Action
from approvals.pages import lists, queue
from catalog.models import spec_of
from core.accounts import agents
from core.accounts.models import OPERATOR
from tests.pages.office import CATALOG, apply

WITH_A_SECRET = """
  - name: reset
    service: shop
    request: {method: POST, path: /reset}
    input_schema: {properties: {password: {type: string, secret: true}, user: {type: string}}}
"""


def found(office, at="/actions/", **query):
    return [row.pk for row in office.dana.get(at, query).context["rows"]]


def pages(office, address):
    while address:
        yield (response := office.dana.get(address))
        onward = re.search(r'rel="next" href="[^?]*(.*?)"', response.text)
        address = onward and address.partition("?")[0] + html.unescape(onward[1])


def test_each_filter_narrows_the_history_and_they_combine(office):
    bo = office.person("bo")
    refund, charge = office.propose({"n": 1, "to": {"city": "Zürich"}}), office.propose(tool="charge", run="chat")
    office.agent = agents.add("other", tools=["*"], by=OPERATOR)
    others = office.propose({"n": 2, "text": 'say "100%"'}, on_behalf_of="sam@example.com")
    office.decide(refund, "reject", by=bo)
    office.decide(others, "confirm", by=bo)
    today = timezone.now().date()
    cases = [
        ({"tool": "charge"}, [charge]),
        ({"agent": "other"}, [others]),
        ({"person": "bo"}, [others, refund]),
        ({"person": "bo", "state": "rejected", "q": "zürich"}, [refund]),
        ({"tool": "refund", "agent": "helper"}, [refund]),
        ({"q": "ZÜRICH"}, [refund]),
        ({"q": '"100%"'}, [others]),
        ({"q": "%"}, [others]),
        ({"q": "SAM@"}, [others]),
        *(({"q": name}, [charge]) for name in ("chat", charge.pk, charge.run_id)),
        ({"since": today - timedelta(days=1), "until": today}, [others, charge, refund]),
        ({"since": "0001-01-01", "until": "9999-12-31"}, [others, charge, refund]),
        *((query, []) for query in ({"until": "2020-01-01"}, {"since": "2999-01-01"}, {"person": "x"}, {"agent": "x"})),
    ]
    assert [found(office, **query) for query, _ in cases] == [[one.pk for one in wanted] for _, wanted in cases]


@pytest.mark.parametrize("at", ["/actions/", "/inbox/"])
def test_a_secret_is_never_found_but_the_fields_beside_it_are(office, at):
    apply(CATALOG + WITH_A_SECRET)
    action = office.propose({"password": "hunter2", "n": 1, "user": "sam"}, tool="reset", on_behalf_of="x")
    office.propose({"password": "hunter2", "user": 5}, tool="reset")  # denied
    assert (found(office, at, q="hunter"), found(office, at, q="sam")) == ([], [action.pk])

    vote = verdicts.Vote(action.pk, "approve", action.digest, arguments={"password": "hunter3", "n": 1, "user": "kim"})
    verdicts.decide([(office.dana.user, vote)])
    assert [found(office, q=words) for words in ("hunter", "sam", "kim")] == [[], [], [action.pk]]


def test_a_search_that_stops_early_says_so_and_goes_on_without_a_gap(office, monkeypatch):
    monkeypatch.setattr(search, "TEXT_REACH", 3)
    made = [office.propose({"n": n, "kind": "needle" if n in (0, 3, 4) else "hay"}) for n in range(8)]
    seen = list(pages(office, "/actions/?q=needle"))
    assert [list(page.context["rows"]) for page in seen] == [[], [made[4], made[3]], [made[0]]]
    assert ["Searched back to" in page.text for page in seen] == [True, True, False]
    assert "Nothing matches" not in seen[0].text


def test_a_search_makes_as_many_queries_however_far_back_it_reads(office, monkeypatch):
    monkeypatch.setattr(search, "TEXT_REACH", 4)

    def queries_after(count):
        for n in range(count):
            office.propose({"n": n})
        with CaptureQueriesContext(connection) as queries:
            assert search.find(office.dana.user, search.Wanted(words="nowhere"), most=50).ids == []
        return len(queries)

    assert queries_after(1) == queries_after(9)


def test_paging_visits_everything_once_even_as_the_list_shrinks(office, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)
    made = [office.propose().pk for _ in range(5)]
    Action.objects.filter(pk__in=made[1:3]).update(expires_at=timezone.now() + timedelta(days=2))
    Action.objects.filter(pk__in=made[3:]).update(expires_at=None)
    assert [row.pk for page in pages(office, "/actions/") for row in page.context["rows"]] == made[::-1]
    visited = []
    for page in pages(office, "/inbox/"):
        visited += [row.pk for row in page.context["rows"]]
        office.decide(page.context["rows"][0].first, "reject")
    assert visited == made


def test_the_history_never_counts_and_lists_no_tools(office):
    office.propose()
    with CaptureQueriesContext(connection) as queries:
        page = office.dana.get("/actions/?q=x&state=failed").text
    about_history = [
        one["sql"] for one in queries if "approvals_action" in one["sql"] and "'pending'" not in one["sql"]
    ]
    assert about_history
    assert not [sql for sql in about_history if "COUNT(" in sql]
    assert "list_charges" not in page
    assert re.findall('value="(.*?)"', office.dana.get("/actions/tool-names/?tool=CHARG").text) == [
        "charge",
        "list_charges",
    ]


def test_the_inbox_compiles_only_the_tool_that_is_open(office):
    office.propose(), office.propose(tool="charge")
    spec_of.cache_clear()
    office.dana.get("/inbox/")
    assert spec_of.cache_info().currsize == 1


@pytest.mark.parametrize("query", ["since=soon", "before=1", f"q={'x' * 201}"])
def test_a_filter_that_makes_no_sense_is_named(office, query):
    response = office.dana.get(f"/actions/?{query}")
    assert response.status_code == 422
    assert f"The filter {query.partition('=')[0]}" in response.text
