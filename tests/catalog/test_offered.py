"""The list of tools is kept between requests, and must still show each change at once."""

import pytest

from catalog.changes import drafts, history, publishing
from core import exactjson
from core.accounts import agents, people
from core.accounts.models import OPERATOR
from lastcall.mcp import tools

pytestmark = pytest.mark.django_db


def publish(*names, kind="manual", description="As it was."):
    listed = [{"name": name, "service": "desk", "description": description} for name in names]
    publishing.publish(publishing.plan({"services": [{"name": "desk", "kind": kind}], "tools": listed}), by=OPERATOR)


def listed(agent):
    agent.refresh_from_db()
    return {tool["name"]: tool for tool in exactjson.loads(exactjson.encode(tools.listed(agent)))}


def test_each_change_to_the_catalog_or_the_allow_list_shows_in_the_next_list():
    maintainer = people.add("mo", roles=["maintainer"], by=OPERATOR)
    agent, other = agents.add("one", tools=["p*"], by=OPERATOR), agents.add("two", tools=["ship"], by=OPERATOR)

    def offered(to=agent):
        return [name for name in listed(to) if not name.startswith("lastcall_")]

    publish("pay", "ship")
    assert (offered(), offered(other)) == (["pay"], ["ship"])
    publish("pack")
    assert offered() == ["pack", "pay"]
    publish("pay", description="Reworded.")
    assert listed(agent)["pay"]["description"] == "Reworded."
    history.retire("pack", seen_revision=drafts.find("pack").revision, by=maintainer)
    assert offered() == ["pay"]
    publish("pack")
    assert offered() == ["pack", "pay"]
    agents.allow(agent, tools=["ship", "pay"], by=OPERATOR)
    assert offered() == ["pay", "ship"]
    publish(kind="agent")
    assert listed(agent)["pay"]["_meta"]["lastcall/semantics"]["runs_by"] == "agent"
    assert "lastcall_claim" in listed(agent)
    agents.disable(agent, by=OPERATOR)
    assert offered() == []


def test_an_unchanged_catalog_is_not_read_again(django_assert_num_queries):
    agent = agents.add("one", tools=["*"], by=OPERATOR)
    publish("pay")
    first = tools.listed(agent)
    with django_assert_num_queries(3):
        assert tools.listed(agent) is first
