"""What `benchmarks/scale` times, held here to a number of queries."""

import re
import uuid

from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.decisions.verdicts import Vote, decide
from approvals.execution.calls import record_replies
from approvals.intake.proposals import Proposal, propose
from approvals.models import Action, Verdict
from approvals.states import Branch
from catalog.changes import publishing
from catalog.connectors.replies import Delivery, Reply
from core.accounts.models import OPERATOR
from lastcall.worker import claims


def counted(work, *arguments):
    with CaptureQueriesContext(connection) as queries:
        answer = work(*arguments)
    return answer, sum(not re.match("(RELEASE )?SAVEPOINT", query["sql"]) for query in queries)


def test_a_batch_on_the_hot_path_takes_the_same_few_statements_whatever_its_size(channels_read_once, office):

    def statements(size):
        asked = [(office.agent, Proposal(uuid.uuid4().hex, "refund", {"n": uuid.uuid4().hex})) for _ in range(size)]
        made, proposing = counted(propose, asked)
        votes = [(office.dana.user, Vote(one.action.pk, Verdict.APPROVE, one.action.digest)) for one in made]
        _, deciding = counted(decide, votes)
        found, claiming = counted(claims.claim_round, size)
        reply = Reply(Delivery.ANSWERED, status=200, result={"id": "re_1"})
        _, settling = counted(record_replies, [(call, reply) for call in found.calls])
        return {"propose": proposing, "decide": deciding, "claim": claiming, "settle": settling}

    _, few, many = map(statements, (2, 2, 20))

    assert Action.objects.filter(state="succeeded").count() == 24
    assert few == many
    budget = {"propose": 7, "decide": 5, "claim": 14, "settle": 5}
    assert {step: count for step, count in many.items() if count > budget[step]} == {}


def test_no_page_makes_more_queries_when_there_is_more_of_everything(site, agency):
    office = site.office

    def add(count):
        tool = {"service": "shop", "request": {"method": "POST", "path": "/things"}}
        tools = [tool | {"name": f"tool_{uuid.uuid4().hex}"} for _ in range(count)]
        publishing.publish(publishing.plan({"tools": tools}), by=OPERATOR, note="")
        for tool in tools:
            office.person(uuid.uuid4().hex)
            office.propose(tool=tool["name"], run=tool["name"])
            office.propose({"cents": 0})
            office.decide(office.propose(), "reject")
            office.sent(tool=tool["name"])
            office.sent(Branch.SUCCESS, {"id": "re_1"})
            agency.played("book")

    def queries():
        return {address: counted(site.everything.get, address)[1] for address in site.readable()}

    add(1)
    before = queries()
    add(4)
    # One that is read afresh every few seconds may come or go. One for each row would add four.
    assert {address: (before[address], now) for address, now in queries().items() if now > before[address] + 2} == {}
