import uuid
from datetime import timedelta

import pytest
from django.urls import reverse

from approvals.models import Action, Violation
from catalog.changes import publishing
from catalog.changes.plans import Unsound
from core.accounts import agents
from core.accounts.models import OPERATOR
from core.errors import Conflict, Invalid, NotFound
from lastcall.ops import retention
from sagas import memory, opening
from sagas.memory import Entry
from sagas.plans import PlannedStep
from tests.evolution.shapes import INTEGER, STRING, record

ADDRESS = {"name": "address", "value_schema": record(city=STRING, code=STRING | {"secret": True})}
LIMA, OSLO = ({"to": Entry("address", {"city": city, "code": "4711"})} for city in ("Lima", "Oslo"))


def declare(*contracts):
    publishing.publish(publishing.plan({"contracts": list(contracts)}), by=OPERATOR)


def plan(desk, adapter, values):
    steps = [PlannedStep("ship", "ship", {}, adapter)]
    return opening.open_saga(desk.agent, opening.Opening(uuid.uuid4().hex, steps, values=values))[0]


@pytest.fixture
def desk(desk):
    declare(ADDRESS)
    desk.tool("ship", input_schema=record(city=STRING))
    return desk


def test_a_write_is_checked_all_or_none_and_a_name_keeps_its_contract(desk):
    run = desk.saga()
    memory.write(desk.agent, run.pk, LIMA)
    declare(ADDRESS | {"version": 2, "value_schema": INTEGER})

    with pytest.raises(Invalid, match=r"address@1.*from\.code is required"):
        memory.write(desk.agent, run.pk, OSLO | {"from": Entry("address@1", {"city": "Rome"})})
    with pytest.raises(Conflict, match="address@1"):
        memory.write(desk.agent, run.pk, {"to": Entry("address@2", 5)})
    with pytest.raises(NotFound):
        memory.read(agents.add("other", tools=["*"], by=OPERATOR), run.pk)

    assert memory.read(desk.agent, run.pk) == {"to": Entry("address@1", {"city": "Lima", "code": "4711"})}
    assert memory.read(desk.reviewer, run.pk)["to"].value["code"] != "4711"


def test_a_contracts_schema_changes_only_with_its_version_and_all_versions_are_exported(desk):
    with pytest.raises(Unsound, match="Raise `version`"):
        declare(ADDRESS | {"value_schema": INTEGER})
    declare(ADDRESS | {"version": 2, "value_schema": INTEGER})

    assert len(publishing.export()["contracts"]) == 2
    assert publishing.plan(publishing.export()).contracts == []


def test_what_a_reviewer_approved_does_not_change_with_the_memory(desk):
    run = plan(desk, '{"city": memory.to.city}', LIMA)
    desk.work()
    shown = Action.objects.get(run=run)
    memory.write(desk.agent, run.pk, OSLO)
    desk.approve(shown)

    assert desk.shown(run)["state"] == "committed"
    assert desk.sent == [{"city": "Lima"}]
    with pytest.raises(Conflict, match="closed"):
        memory.write(desk.agent, run.pk, LIMA)


@pytest.mark.parametrize(
    ("adapter", "said"), [('{"city": memory.too.city}', "lacks"), ('{"city": memory.to}', "can never be")]
)
def test_a_joint_with_memory_is_checked_before_anything_runs(desk, adapter, said):
    with pytest.raises(Invalid, match=said):
        plan(desk, adapter, LIMA)


def test_the_api_checks_writes_and_reads_memory(scene):
    contract = scene.named("count")
    scene.stack.apply({"contracts": [{"name": contract, "value_schema": INTEGER}]})
    agent, first = scene.agent, {"n": {"contract": contract, "value": 1}}
    run = agent.call("POST", "/runs", json={"memory": first}, headers={"Idempotency-Key": "one"})
    path = f"/runs/{run['id']}/memory"

    agent.call("POST", path, json={"memory": {"n": {"contract": contract, "value": "two"}}}, expect=422)
    agent.call("POST", path, json={"memory": {"n": {"contract": contract, "value": 2}}})

    assert agent.call("GET", path) == {"memory": {"n": {"contract": f"{contract}@1", "value": 2}}}
    assert contract in [one["name"] for one in agent.call("GET", "/contracts")["contracts"]]


def test_a_refused_write_is_a_violation_whose_secrets_are_masked(desk):
    wrong = {"to": Entry("address", {"city": 5, "code": "hunter2"})}
    with pytest.raises(Invalid):
        memory.write(desk.agent, desk.saga().pk, wrong)
    with pytest.raises(Invalid):
        plan(desk, '{"city": memory.to.city}', wrong)

    first, _ = Violation.objects.filter(kind="data_contract", clause="to.city", producer="agent bot")

    assert first.arguments == {"to": wrong["to"].value}
    shown = [desk.pages.get(reverse(name, args=[first.pk])).text for name in ("violation", "violation-input")]
    assert "address@1" in shown[0]
    assert all("city" in text.lower() and "hunter2" not in text for text in shown)
    assert "Nothing matches" in desk.pages.get(reverse("violations"), {"q": "hunter2"}).text


def test_retention_removes_old_memory_but_not_what_an_unfinished_plan_will_read(desk):
    desk.tool("ship", input_schema=record(city=STRING), approval={"expires_after": "90d"})
    label, finished = desk.propose("ship", {"city": "Rome"}, run="chat").run, desk.saga()
    steps = [PlannedStep("a", "ship", {"city": "Bern"}), PlannedStep("b", "ship", {}, '{"city": memory.to.city}')]
    opening.open_saga(desk.agent, opening.Opening("plan", steps, values=LIMA))
    for run in (label, finished):
        memory.write(desk.agent, run.pk, OSLO)
    desk.commit(finished)
    desk.wait(31 * 86400)
    memory.write(desk.agent, label.pk, {"from": LIMA["to"]})

    retention.purge(timedelta(days=30))

    assert [list(memory.read(desk.agent, run.pk)) for run in (label, finished)] == [["from"], []]
    for step in "ab":
        desk.after_work(desk.approve(Action.objects.get(step_name=step)))
    assert desk.sent == [{"city": "Bern"}, {"city": "Lima"}]
