from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Run, Verdict
from lastcall.worker import claims
from sagas import decisions, opening
from sagas.plans import PlannedStep
from tests.harness import reply


def queries_to_run_and_unwind(desk, size):
    """The last step is refused."""
    steps = [PlannedStep(f"s{at}", "seat", {"plan": size, "at": at}) for at in range(size)]
    with CaptureQueriesContext(connection) as queries:
        run, _ = opening.open_saga(desk.agent, opening.Opening(f"plan-{size}", [*steps, PlannedStep("z", "pay", {})]))
        decisions.decide(run.pk, Verdict.APPROVE, digest=desk.shown(run)["digest"], by=desk.reviewer)
        assert desk.shown(run)["state"] == "compensated"
    return len(queries)


def test_each_further_step_of_a_plan_costs_the_same(channels_read_once, desk):
    desk.bookable("seat")
    desk.tool("pay")
    desk.destination.always(reply(402), path="/pay")

    _, few, more, most = (queries_to_run_and_unwind(desk, size) for size in (1, 3, 8, 13))

    assert desk.paths.count("cancel_seat") == 25
    assert most - more == more - few


def test_a_saga_is_not_claimed_again_while_its_compensation_waits_to_be_sent(desk):
    run = desk.saga(desk.bookable("seat"))
    desk.abort(run)

    claims.claim_round(0)  # with no room for calls

    assert Run.objects.get(pk=run.pk).actions.filter(tool="cancel_seat", state="ready").exists()
    assert claims.claim_round(0).claimed == 0
    assert desk.shown(run)["state"] == "compensated"
