"""One agent can't bury the reviewers."""

import pytest

from approvals.artifacts import uploads
from approvals.intake import limits
from approvals.intake.proposals import Proposal, propose
from approvals.models import Action, Artifact
from core.accounts import agents
from core.accounts.models import OPERATOR
from core.errors import TooMany
from sagas import memory, opening
from sagas.plans import PlannedStep


@pytest.fixture
def desk(desk):
    desk.tool("pay")
    desk.tool("tag", undo="reversible")
    return desk


def test_at_the_pending_limit_only_what_would_ask_a_person_is_refused(desk, settings):
    settings.LASTCALL_AGENT_PENDING = 20
    waiting = [desk.propose("pay", {"n": n}, key=f"k{n}") for n in range(20)]
    assert desk.propose("tag", {"n": 1}).state == "ready"
    for tool, arguments in [("pay", {"n": 20}), ("tag", {"n": 1})]:  # a twin asks a person too
        with pytest.raises(TooMany, match="20 requests waiting"):
            desk.propose(tool, arguments, key="refused", run="new")
    with pytest.raises(TooMany):
        opening.open_saga(desk.agent, opening.Opening("plan", [PlannedStep("a", "pay", {})]))
    assert (Action.objects.count(), desk.agent.runs.count()) == (21, 0)

    assert desk.propose("pay", {"n": 0}, key="k0").pk == waiting[0].pk
    other = agents.add("other", tools=["*"], by=OPERATOR)
    assert propose([(other, Proposal("k", "pay", {}))])[0].is_new
    desk.reject(waiting[0])
    assert desk.propose("pay", {"n": 20}, key="refused").state == "pending"


def test_one_batch_cannot_jump_the_pending_limit(desk, settings):
    settings.LASTCALL_AGENT_PENDING = 5
    answers = propose([(desk.agent, Proposal(f"k{n}", "pay", {"n": n})) for n in range(9)])
    assert [isinstance(answer, TooMany) for answer in answers] == [False] * 5 + [True] * 4


def test_reports_of_lost_calls_are_limited_too(desk, settings):
    settings.LASTCALL_AGENT_PENDING = 1
    desk.propose("pay", already_made=True)
    with pytest.raises(TooMany, match="unknown"):
        desk.propose("pay", already_made=True)


def test_the_rate_refills_and_never_counts_a_replay(desk, settings, monkeypatch):
    settings.LASTCALL_AGENT_RATE, now = 3, 1000
    monkeypatch.setattr(limits, "time", type("Clock", (), {"monotonic": lambda: now}))
    first, *_ = [desk.propose("tag", {"n": n}, key=f"k{n}") for n in range(3)]
    with pytest.raises(TooMany) as refused:
        desk.propose("tag", {"n": 3})
    assert refused.value.details == {"retry_after": 20}
    assert desk.propose("tag", {"n": 0}, key="k0").pk == first.pk
    now += 20
    assert desk.propose("tag", {"n": 3}).state == "ready"


def test_uploads_and_values_in_memory_count_toward_the_rate(desk, settings, monkeypatch):
    settings.LASTCALL_AGENT_RATE = 5
    monkeypatch.setattr(limits, "time", type("Clock", (), {"monotonic": lambda: 1000}))
    desk.publish(contracts=[{"name": "count", "value_schema": {"type": "integer"}}])
    one = memory.Entry("count", 1)
    run, _ = opening.open_saga(desk.agent, opening.Opening("saga", values={"a": one}))
    memory.write(desk.agent, run.pk, {"b": one, "c": one})
    uploads.upload(desk.agent, b"first", "text/plain")

    with pytest.raises(TooMany):
        uploads.upload(desk.agent, b"second", "text/plain")
    with pytest.raises(TooMany):
        memory.write(desk.agent, run.pk, {"d": one})

    assert (Artifact.objects.count(), list(memory.of(run))) == (1, ["a", "b", "c"])


def test_an_agent_far_from_its_limit_is_counted_once_in_a_hundred_actions(desk, django_assert_num_queries):
    with django_assert_num_queries(2):
        for _ in range(200):
            limits.Room([desk.agent])
