"""Lastcall in this process, one step at a time. A test chooses what happens between steps, and moves the clock."""

import asyncio
import uuid
from functools import cached_property

from django.test import Client

from approvals.decisions import verdicts, withdrawals
from approvals.execution.calls import record_replies
from approvals.intake import proposals
from approvals.models import Action, Run, Verdict
from catalog.changes import publishing
from catalog.connectors.dialing import Connectors
from core.accounts import agents, people
from core.accounts.models import OPERATOR
from core.errors import granted
from lastcall.api import run_shapes
from lastcall.worker import claims
from reconciliation import resolutions
from sagas import answers, opening, overview, undo

PAST_THE_LEASE = 600


class Desk:
    def __init__(self, destination, clock):
        self.destination, self.clock = destination, clock
        self.agent = agents.add("bot", tools=["*"], by=OPERATOR)
        self.reviewer = self.person("ada")
        self.service()
        self.tool("restore")

    def person(self, name, *groups, email=""):
        return people.add(name, roles=["reviewer"], groups=groups, email=email, by=OPERATOR)

    def service(self, name="shop", **fields):
        self.publish(services=[{"name": name, "url": self.destination.url} | fields])

    def tool(self, name="pay", **fields):
        """`POST /<name>`. If it can be undone, that is by `restore` unless it says otherwise."""
        tool = {"name": name, "service": "shop", "request": {"method": "POST", "path": f"/{name}"}}
        if fields.get("undo") in ("reversible", "compensable"):
            tool["compensation"] = {"tool": "restore"}
        self.publish(tools=[{field: value for field, value in (tool | fields).items() if value is not None}])
        return name

    def propose(self, tool, arguments=None, *, key=None, **fields):
        proposal = proposals.Proposal(key or uuid.uuid4().hex, tool, arguments or {}, **fields)
        return granted(proposals.propose([(self.agent, proposal)])[0]).action

    def approve(self, action, by=None, *, verdict=Verdict.APPROVE, **fields):
        vote = verdicts.Vote(action.pk, verdict, action.digest, **fields)
        return granted(verdicts.decide([(by or self.reviewer, vote)])[0])

    def reject(self, action, by=None):
        return self.approve(action, by, verdict=Verdict.REJECT)

    def cancel(self, action):
        return granted(withdrawals.cancel([(self.agent, action.pk)])[0])

    def claim(self):
        return claims.claim_round(100).calls

    def send(self, calls):
        async def make():
            connectors = Connectors()
            try:
                return [(call, await call.make(connectors)) for call in calls]
            finally:
                await connectors.close()

        record_replies(asyncio.run(make()))

    def work(self):
        """Do all that is due now."""
        while (found := claims.claim_round(100)).claimed:
            self.send(found.calls)

    def after_work(self, action):
        self.work()
        return self.read(action)

    def read(self, action):
        return Action.objects.get(pk=action.pk)

    def alter(self, action, **changes):
        """Change the row behind Lastcall's back, as time or a fault would."""
        Action.objects.filter(pk=action.pk).update(**changes)

    @property
    def sent(self):
        return [request.json for request in self.destination.ledger]

    def publish(self, **document):
        publishing.publish(publishing.plan(document), by=OPERATOR)

    def agents_own(self):
        """The fields of a tool that the agent runs itself."""
        self.publish(services=[{"name": "own", "kind": "agent"}])
        return {"service": "own", "request": None}

    def bookable(self, name, *, cancel=None, compensation=None, **fields):
        undo = {"tool": self.tool(f"cancel_{name}", **cancel or {})} | (compensation or {})
        return self.tool(name, undo="compensable", compensation=undo, **fields)

    def saga(self, *tools):
        """An open saga in which each of these has been sent."""
        run, _ = opening.open_saga(self.agent, opening.Opening(uuid.uuid4().hex))
        for tool in tools:
            self.add(run, tool)
            self.work()
        return run

    def add(self, run, tool):
        action = self.propose(tool, run=run.pk)
        return self.approve(self.after_work(action) if action.waiting_for == "before" else action)

    def abort(self, run):
        opening.abort(self.agent, run.pk)

    def commit(self, run):
        opening.commit(self.agent, run.pk)

    def wait(self, seconds):
        self.clock.shift(seconds)
        self.work()

    def next_call(self):
        while not (found := claims.claim_round(100)).calls:
            assert found.claimed, "Nothing is about to be sent."
        [call] = found.calls
        return call

    def freeze(self):
        """The next call, held by a worker that is frozen until its lease has lapsed."""
        call = self.next_call()
        self.wait(PAST_THE_LEASE)
        return call

    def resolve(self, action_id, finding, **fields):
        resolution = resolutions.Resolution(action_id, finding, "I looked.", **fields)
        return granted(resolutions.resolve([(self.reviewer, resolution)])[0])

    def answer(self, run, choice):
        answers.answer(run.pk, answers.Answer(choice), note="I looked.", by=self.reviewer)

    def preview(self, run):
        return undo.preview_run(Run.objects.get(pk=run.pk))

    def undo(self, run, preview=None):
        undo.undo_run(run.pk, digest=(preview or self.preview(run)).digest, note="", by=self.reviewer)

    def undo_action(self, action_id):
        preview = undo.preview_action(Action.objects.get(pk=action_id))
        return undo.undo_action(action_id, digest=preview.digest, note="", by=self.reviewer)

    def shown(self, run):
        """The run as its agent reads it, once all that is due has been done."""
        self.work()
        return run_shapes.of_run(overview.read(self.agent, run.pk), seen_by=self.agent, site="")

    @property
    def paths(self):
        return [effect.path.removeprefix("/") for effect in self.destination.effects]

    @cached_property
    def pages(self):
        """Django's test client, signed in as the reviewer."""
        client = Client()
        client.force_login(self.reviewer)
        return client
