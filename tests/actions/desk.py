"""Lastcall in this process, one step at a time, so that a test chooses what happens between steps."""

import asyncio
import uuid

from approvals.decisions import verdicts, withdrawals
from approvals.execution.calls import record_replies
from approvals.intake import proposals
from approvals.models import Action, Verdict
from catalog.changes import publishing
from catalog.connectors.dialing import Connectors
from core.accounts import agents, people
from core.accounts.models import OPERATOR
from core.errors import granted
from lastcall.worker import claims


class Desk:
    def __init__(self, destination):
        self.destination = destination
        self.agent = agents.add("bot", tools=["*"], by=OPERATOR)
        self.reviewer = self.person("ada")
        self.service()
        self.tool("restore")

    def person(self, name, *groups, email=""):
        return people.add(name, roles=["reviewer"], groups=groups, email=email, by=OPERATOR)

    def service(self, name="shop", **fields):
        self._publish(services=[{"name": name, "url": self.destination.url} | fields])

    def tool(self, name="pay", **fields):
        if fields.get("undo") in ("reversible", "compensable"):
            fields["compensation"] = {"tool": "restore"}
        self._publish(tools=[{"name": name, "service": "shop", "request": {"method": "POST", "path": "/x"}} | fields])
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

    def _publish(self, **document):
        publishing.publish(publishing.plan(document), by=OPERATOR)
