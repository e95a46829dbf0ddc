"""The boundary map says what the five answers come to."""

import pytest

from catalog import boundary
from catalog.spec.tools import ToolSpec
from core.accounts import agents
from core.accounts.models import OPERATOR

PROBE = {"probe": {"tool": "find"}, "applied_when": "probe.found"}
BOTH_WAYS = PROBE | {"absent_when": "!probe.found", "settles_within": "1m"}


@pytest.mark.parametrize(
    ("answers", "needs_a_person"),
    [
        ({}, "always"),
        ({"undo": "read_only"}, "never"),
        ({"repeat": "safe"}, "never"),
        ({"repeat": "safe", "retry": {"max_attempts": 1}}, "always"),
        ({"repeat": "with_key", "key": {"header": "Key", "kept_for": "24h"}}, "never"),
        ({"repeat": "with_key", "key": {"header": "Key", "kept_for": "5s"}}, "always"),
        ({"reconcile": PROBE}, "sometimes"),
        ({"reconcile": BOTH_WAYS}, "never"),
        ({"reconcile": BOTH_WAYS | {"manual_when": "args.cents > 100"}}, "sometimes"),
    ],
)
def test_a_tools_answers_decide_whether_a_lost_reply_needs_a_person(answers, needs_a_person):
    tool = ToolSpec.read({"name": "pay", "service": "shop", "request": {"method": "POST", "path": "/pay"}} | answers)
    assert boundary.stance(tool).needs_a_person == needs_a_person


def listed(response):
    return {zone.undo: [tool["name"] for tool in tools] for zone, tools in response.context["sections"]}


def test_the_map_covers_the_catalog_or_one_agent(office):
    agents.add("reader", tools=["list_*"], by=OPERATOR)
    everything = {"irreversible": ["refund"], "compensable": ["charge"], "read_only": ["list_charges"]}
    assert listed(office.dana.get("/catalog/boundary/")) == everything
    assert listed(office.dana.get("/catalog/boundary/?agent=reader")) == {"read_only": ["list_charges"]}
    assert listed(office.dana.get("/catalog/boundary/?show=person")).keys() == {"irreversible", "compensable"}
    assert office.dana.get("/catalog/boundary/?agent=nobody").status_code == 404


def test_only_a_maintainer_gets_past_actions_to_try_expressions_on(office):
    office.propose({"order": "A-17"})
    assert "A-17" in office.person("max", "maintainer").get("/catalog/samples/refund/").text
    assert office.dana.get("/catalog/samples/refund/").status_code == 403
