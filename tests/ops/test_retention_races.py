"""Something old is put to use again just as a purge comes for it."""

from functools import partial

from approvals.execution import permits
from sagas import memory
from tests.ops.test_retention import DAY, purge
from tests.races import during, overtaken


def test_a_value_that_is_written_during_a_purge_stays_in_memory(racing_desk):
    desk = racing_desk
    desk.publish(contracts=[{"name": "count", "value_schema": {"type": "integer"}}])
    desk.propose(desk.tool(), run="chat")
    write = partial(memory.write, desk.agent, "chat")
    write({"seen": memory.Entry("count", 1)})
    desk.clock.shift(31 * DAY)

    during(partial(write, {"seen": memory.Entry("count", 2)}), purge)

    assert memory.read(desk.agent, "chat") == {"seen": memory.Entry("count@1", 2)}


def test_a_late_report_during_a_purge_keeps_its_result_for_whoever_is_asked_about_it(racing_desk):
    desk = racing_desk
    action = desk.approve(desk.propose(desk.tool(**desk.agents_own())))

    def report(*told):
        permits.report([(desk.agent, permits.Report(action.pk, *told))])

    def rule_out_and_wait():
        desk.resolve(action.pk, "not_applied", task_id=action.tasks.get(closed_at=None).pk)
        desk.clock.shift(31 * DAY)

    permits.claim([(desk.agent, action.pk)])
    desk.wait(DAY)
    rule_out_and_wait()
    purge()
    report("unknown")
    rule_out_and_wait()

    overtaken(purge, partial(report, "succeeded", {"id": 7}), after='SELECT DISTINCT "approvals_action"')

    assert desk.read(action).result == {"id": 7}
    assert "shows that it took effect" in action.tasks.get(closed_at=None).why
