"""What a scrape says. test_running.py has the endpoint."""

from datetime import timedelta

from prometheus_client.parser import text_string_to_metric_families

from core.audit import sealing
from lastcall.ops import restoring
from lastcall.ops.metrics import Metrics


def scraped(metrics):
    sealing.seal_all()
    samples = [one for family in text_string_to_metric_families(metrics.scrape().decode()) for one in family.samples]
    return {" ".join([one.name.removeprefix("lastcall_"), *one.labels.values()]): one.value for one in samples}


def test_unsettled_actions_are_counted_as_they_stand_and_each_ending_once(desk):
    pay, metrics = desk.tool("pay"), Metrics()
    desk.after_work(desk.approve(desk.propose(pay, {"n": "before the first scrape"})))
    assert scraped(metrics)["actions_settled_total succeeded"] == 0

    desk.propose(pay, {"n": "old"})
    desk.wait(600)
    desk.propose(pay, {"n": "new"})
    for number in range(3):
        desk.after_work(desk.approve(desk.propose(pay, {"n": number})))

    for found in (scraped(metrics), scraped(metrics)):
        assert (found["actions pending"], found["actions unknown"]) == (2, 0)
        assert found["oldest_action_seconds pending"] >= 600
        assert (found["actions_settled_total succeeded"], found["actions_settled_total failed"]) == (3, 0)


def test_sagas_are_counted_whether_open_stuck_or_finished_and_mere_labels_are_not(desk):
    metrics, flight = Metrics(), desk.bookable("flight")
    scraped(metrics)
    desk.propose(flight, {"n": "alone"}, run="chat")
    desk.commit(desk.saga())
    desk.saga()
    found = scraped(metrics)
    assert (found["runs open"], found["runs stuck"], found["runs_finished_total committed"]) == (1, 0, 1)

    restoring.restored(watch=timedelta(hours=1))
    found = scraped(metrics)
    assert (found["runs open"], found["runs stuck"], found["open_tasks restored"]) == (0, 1, 1)
