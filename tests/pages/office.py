"""A small Lastcall in this process, for Django's test client. No worker runs, so an approved action stays `ready`."""

import uuid

from django.test import Client

from approvals import locks
from approvals.execution import attempts
from approvals.execution.outcomes import Outcome
from approvals.execution.settlement import settle
from approvals.intake.proposals import Proposal, propose
from approvals.states import Branch, Wait
from catalog import documents
from catalog.changes import publishing
from core import exactjson
from core.accounts import agents, people
from core.accounts.models import OPERATOR, WORKER
from core.errors import granted
from core.writes import writing

CATALOG = """
services:
  - {name: shop, url: "http://127.0.0.1:9", headers: {Authorization: Bearer never-on-a-page}}
tools:
  - name: refund
    service: shop
    request: {method: POST, path: /refunds}
    input_schema: {type: object, properties: {cents: {type: integer, minimum: 1}}}
    output_schema: {type: object, required: [id], properties: {id: {type: string}, cents: {type: integer}}}
    approval: {rules: [{when: 'has(args.cents) && args.cents > 50000', quorum: 2, message: Large refunds need two.}]}
    reconcile: {instructions: Look under Payments.}
  - {name: list_charges, service: shop, undo: read_only, request: {method: GET, path: /charges}}
  - name: charge
    service: shop
    request: {method: POST, path: /charges}
    undo: compensable
    compensation: {tool: refund, arguments: '{"id": result.id}'}
    point_of_no_return: {after: 90d}
    hold: 10m
    reconcile: {probe: {tool: list_charges}, applied_when: probe.found}
"""


def apply(text):
    publishing.publish(publishing.plan(documents.load(text.encode())), by=OPERATOR)


class Office:
    def __init__(self):
        apply(CATALOG)
        self.agent = agents.add("helper", tools=["*"], by=OPERATOR)
        self.dana = self.person("dana")

    def person(self, name, *roles):
        """A client that is signed in as a new person."""
        client = Client()
        client.user = people.add(name, roles=roles or ["reviewer"], by=OPERATOR)
        client.force_login(client.user)
        return client

    def propose(self, arguments=None, tool="refund", **fields):
        """`arguments` may be JSON text, to be kept exactly."""
        arguments = exactjson.parse(arguments) if isinstance(arguments, str) else arguments
        arguments = {"order": uuid.uuid4().hex} if arguments is None else arguments
        return granted(propose([(self.agent, Proposal(uuid.uuid4().hex, tool, arguments, **fields))])[0]).action

    def decide(self, action, do, *, by=None, at=None, **fields):
        response = (by or self.dana).post(at or f"/actions/{action.pk}/", {"do": do, "digest": action.digest} | fields)
        action.refresh_from_db()
        return response

    def sent(self, branch=Branch.IN_DOUBT, result=None, **proposal):
        """An action whose one attempt has ended this way."""
        action = self.propose(**proposal)
        self.decide(action, "confirm")
        with writing():
            action = locks.actions([action.pk])[action.pk]
            attempts.start(action, actor=WORKER, waiting_for=Wait.REPLY, due_at=action.created_at)
            settle(action, Outcome(branch, "The connection broke.", result), actor=WORKER)
        return action


def edited(client, action, cents):
    """Change the one argument and approve, as the form's two steps do."""
    address, form = f"/actions/{action.pk}/edit/", {"digest": action.digest, "arguments-0": cents}
    review = client.post(address, form).context["review"]
    return client.post(address, form | {"confirm": review["fingerprint"]})
