from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Run, Verdict
from lastcall.worker import claims
from sagas import decisions, opening
from sagas.plans import PlannedStep
from tests.harness import reply


def queries_to_run_and_unwind(office, size):
    """The last step is refused."""
    steps = [PlannedStep(f"s{at}", "seat", {"plan": size, "at": at}) for at in range(size)]
    with CaptureQueriesContext(connection) as queries:
        run, _ = opening.open_saga(office.agent, opening.Opening(f"plan-{size}", [*steps, PlannedStep("z", "pay", {})]))
        decisions.decide(run.pk, Verdict.APPROVE, digest=office.shown(run)["digest"], by=office.reviewer)
        assert office.shown(run)["state"] == "compensated"
    return len(queries)


def test_each_further_step_of_a_plan_costs_the_same(office):
    office.bookable("seat")
    office.tool("pay")
    office.destination.always(reply(402), path="/pay")

    _, few, more, most = (queries_to_run_and_unwind(office, size) for size in (1, 3, 8, 13))

    assert office.paths.count("cancel_seat") == 25
    assert most - more <= (more - few) * 1.05  # a few reads are cached for a time


def test_a_saga_is_not_claimed_again_while_its_compensation_waits_to_be_sent(office):
    run = office.saga(office.bookable("seat"))
    office.abort(run)

    claims.claim_round(0)  # with no room for calls

    assert Run.objects.get(pk=run.pk).actions.filter(tool="cancel_seat", state="ready").exists()
    assert claims.claim_round(0).claimed == 0
    assert office.shown(run)["state"] == "compensated"
