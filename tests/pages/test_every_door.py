"""Every role tries every page and every API call. The table is tests/pages/doors.py."""

import re
import uuid

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from core.accounts import tokens
from core.accounts.models import OPERATOR, User
from lastcall.api.app import ROUTES
from tests.harness.clients import Caller
from tests.pages.doors import AGENT, ANYONE, CALLS, DEACTIVATED, PAGES, STRANGER, TEAM
from tests.pages.site import MARKUP, REVERSAL, routes

# Sessions and rate limits are kept for anyone.
WRITE = re.compile(r'(?:^|times: )(?:INSERT INTO|UPDATE|DELETE FROM) "?(?!django_session|\w*cache|\w*counter)\w', re.I)


def test_every_page_and_call_says_who_may_use_it():
    served, called = set(routes()), {f"{call.method} {call.path}" for _, call in ROUTES}
    advice = [
        *(f'Add to PAGES: "{route}": Page(get=TEAM, post=REVIEWER),' for route in served - PAGES.keys()),
        *(f'Add to CALLS: "{call}": (REVIEWER, <a well-formed body, or None>),' for call in called - CALLS.keys()),
        *(f'Remove "{gone}".' for gone in (PAGES.keys() - served) | (CALLS.keys() - called)),
    ]
    if advice:
        pytest.fail("\n".join(["In tests/pages/doors.py, with the roles that are right:", *advice]), pytrace=False)


def visitor(office, role):
    if role in (STRANGER, AGENT):
        token = tokens.issue(office.agent, by=OPERATOR)
        return Client(headers={"Authorization": f"Bearer {token}"} if role == AGENT else {})
    client = office.person(role, *(TEAM if role == DEACTIVATED else [role]))
    # Not by `people.deactivate`, so that the session is still there to be refused.
    User.objects.filter(username=DEACTIVATED).update(is_active=False)
    return client


def tried(client, method, address, form):
    """The response, and whether it wrote anything. Nothing of it is kept."""
    cookies = client.cookies.output(header="", sep=";")
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        response = client.post(address, form) if method == "POST" else client.get(address)
        transaction.set_rollback(True)
    client.cookies.clear()
    client.cookies.load(cookies)
    return response, any(WRITE.search(query["sql"]) for query in queries)


def test_each_role_gets_into_the_pages_that_are_meant_for_it_and_no_others(site):
    wrong = []
    for role in sorted(ANYONE):
        client = visitor(site.office, role)
        client.raise_request_exception = False
        for route, page in PAGES.items():
            address = site.addresses(route)[0]
            for method, allowed in (("GET", page.get), ("POST", page.get if page.post is None else page.post)):
                response, wrote = tried(client, method, address, page.form)
                status, is_open = response.status_code, ANYONE in (page.get, page.post)
                if role not in TEAM and not is_open:
                    is_right = response.headers.get("Location", "").startswith("/sign-in/?next=")
                elif role not in allowed:
                    is_right = status == (403 if allowed else 405)
                elif method == "GET" and not is_open:
                    is_right = status in (200, 302) and "/sign-in/" not in response.headers.get("Location", "")
                else:
                    is_right = status < 500 and (is_open or status not in (401, 403, 405))
                may_write = role in allowed and (page.get_writes if method == "GET" else page.post is not None)
                if not is_right or (wrote and not may_write):
                    wrong.append(f"{role}: {method} /{route} answered {status}{', and wrote' if wrote else ''}")
    assert not wrong, "\n".join(wrong)


def test_what_agents_and_destinations_wrote_is_only_text_on_every_page(site):
    responses = {address: site.everything.get(address) for address in site.readable()}
    picks = f"{site.samples['action_id']}:{responses['/inbox/'].context['detail'].action.digest}"
    responses["the review of a selection"] = site.everything.post("/inbox/bulk/", {"do": "review", "pick": picks})
    pages = {address: one.text for address, one in responses.items() if "Content-Disposition" not in one}
    assert sum("&lt;img src=x&gt;" in text for text in pages.values()) > 15
    found = [(address, re.search(f".{{0,80}}({MARKUP}|{REVERSAL})", text)) for address, text in pages.items()]
    assert [(address, ascii(match[0])) for address, match in found if match] == []


@pytest.mark.only("embedded")
def test_each_role_can_make_the_calls_that_are_meant_for_it_and_no_others(scene):
    stack, tool, wrong = scene.stack, scene.tool(), []
    stack.person(roles=["admin"])  # the first admin is given every role
    callers = {role: stack.person(roles=[role]) for role in TEAM} | {AGENT: scene.agent}
    callers |= {STRANGER: Caller(stack.http, "", "lc_user_none"), DEACTIVATED: stack.person(roles=TEAM)}
    stack.evaluate("User.objects.filter(username=name).update(is_active=False)", name=callers[DEACTIVATED].name)
    other = stack.agent(tools=tool)

    for call, (allowed, body) in CALLS.items():
        method, path = call.split()
        run = scene.agent.call("POST", "/runs", json={}, headers={"Idempotency-Key": uuid.uuid4().hex})["id"]
        action = scene.agent.propose(tool, {"n": run}, run=run)["id"]
        address = path.replace("{id}", run if path.startswith("/runs") else action)
        body = body and {name: tool if value == "{tool}" else value for name, value in body.items()}

        def status(caller, method=method, address=address, body=body):
            return caller.request(method, address, json=body, headers={"Idempotency-Key": uuid.uuid4().hex}).status_code

        if "{id}" in path and (answer := status(other)) not in (403, 404):
            wrong.append(f"another agent: {call} answered {answer}")
        for role in sorted(callers, key=lambda role: role in allowed):  # the refused go first, while it is untouched
            answer, refusal = status(callers[role]), 401 if role in (STRANGER, DEACTIVATED) else 403
            if not (answer in (200, 201, 409, 422) if role in allowed else answer == refusal):
                wrong.append(f"{role}: {call} answered {answer}")
    assert not wrong, "\n".join(wrong)
