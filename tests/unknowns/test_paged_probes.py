"""A probe of a lookup that comes a page at a time."""

from datetime import UTC, datetime, timedelta

import pytest

from approvals.execution.lookups import Reading
from approvals.execution.outcomes import classify
from approvals.models import Attempt, Lookup
from approvals.states import Branch
from catalog.connectors.replies import Delivery, Reply
from catalog.expressions import Scope
from catalog.spec.tools import ToolSpec
from reconciliation import findings
from tests.harness import drop, reply
from tests.unknowns.tools import MINE, probed, probes_of, tasks_of

SENT = datetime(2030, 1, 1, tzinfo=UTC)
PAGES = {"more_when": "probe.has_more", "next_page": '{"offset": probe.next}'}


@pytest.mark.parametrize("is_applied", [True, False])
def test_a_probe_reads_every_page_and_asks_nobody(scene, is_applied):
    rules = {"probe": {"tool": scene.lookup_tool(), **PAGES}, "absent_when": f"!probe.items.exists(c, {MINE})"}
    tool = probed(scene, reconcile=rules | {"settles_within": "0s"})
    # More pages than the probes that it takes to ask a person. The real listing then serves as the last.
    pages = [reply(200, {"items": [{"reference": "another"}], "has_more": True, "next": n}) for n in (4, 3, 2, 1, 0)]
    scene.destination.script(*pages, path="/effects")
    scene.destination.script(drop(applied=is_applied))

    action = scene.agent.until(scene.approved(tool, {"cents": 500}), "succeeded")

    probes = probes_of(scene, action)
    assert [probe["arguments"].get("offset") for probe in probes] == [None, 4, 3, 2, 1, 0]
    assert probes[-1]["finding"] == ("applied" if is_applied else "absent")
    assert len(scene.destination.effects) == 1
    assert tasks_of(scene, action) == []


def spec(probe=PAGES, absent_when="status == 404 || size(probe.items) == 0"):
    rules = {"applied_when": "'paid' in probe.items", "absent_when": absent_when, "settles_within": "60s"}
    reconcile = {"probe": {"tool": "list", **probe}, **{key: rule for key, rule in rules.items() if rule}}
    return ToolSpec.model_validate({"name": "charge", "service": "shop", "reconcile": reconcile})


def weighed(body, *, status=200, number=1, first_page_after=61):
    tool = spec()
    answer = Reply(Delivery.ANSWERED, status=status, result=body, is_error=status != 200)
    since = (SENT + timedelta(seconds=first_page_after)).isoformat()
    page = {"number": number, "arguments": {}, "since": since} if number > 1 else None
    lookup = Lookup(arguments={"order": 7, "offset": 1}, started_at=SENT + timedelta(seconds=62))
    reading = Reading(lookup, tool, answer, classify(tool, answer, Scope()), page=page)
    attempts = [Attempt(started_at=SENT, ended_at=SENT, branch=Branch.IN_DOUBT)]
    return findings.weigh(tool, reading, Scope(), attempts, has_twin=False, is_for_a_person=False, has_moved=False)


LAST, MORE = {"items": [], "has_more": False}, {"items": [], "has_more": True, "next": 5}


@pytest.mark.parametrize(
    ("body", "options", "proves"),
    [
        (LAST, {"number": 3}, "absent"),
        ({}, {"status": 404}, "absent"),
        (MORE | {"items": ["paid"]}, {"number": 2}, "applied"),
        (LAST, {"number": 3, "first_page_after": 59}, None),  # it could have landed on a page that was already read
        (MORE | {"items": ["pending"]}, {}, None),  # neither applied nor absent, so later pages can't help
        ({}, {"status": 404, "number": 2}, None),
        ({"items": []}, {}, None),
        ({"items": [], "has_more": True}, {}, None),
        (MORE, {"number": findings.MOST_PAGES}, None),
    ],
)
def test_absence_is_proved_only_by_every_page(body, options, proves):
    finding = weighed(body, **options)

    assert (finding.seen if finding.is_proof else None) == proves
    assert finding.next_page is None


def test_the_next_page_keeps_the_other_arguments_and_the_time_of_the_first():
    finding = weighed(MORE, number=2, first_page_after=10)

    assert not finding.is_proof
    assert finding.next_page == {
        "number": 3,
        "arguments": {"order": 7, "offset": 5},
        "since": "2030-01-01T00:00:10+00:00",
    }


@pytest.mark.parametrize(
    ("fields", "why"), [({"probe": {"next_page": "{}"}}, "give both"), ({"absent_when": None}, "needs that rule")]
)
def test_paging_that_could_not_work_is_refused(fields, why):
    with pytest.raises(ValueError, match=why):
        spec(**fields)
