"""G1 to G6 and G9 over random histories. The real rules and database run; time, workers and the wire are played."""

import itertools
import random
from collections import Counter
from datetime import UTC, datetime

import pytest
from django.db import transaction
from django.db.models import Q
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from approvals.decisions.verdicts import Vote, decide
from approvals.decisions.withdrawals import cancel
from approvals.execution.calls import record_replies
from approvals.intake.proposals import Proposal, propose
from approvals.models import Action, Run, Task, Verdict
from catalog.changes import publishing
from core.accounts import agents, people
from core.accounts.models import OPERATOR
from core.audit.models import Event
from core.errors import Refusal
from lastcall.worker.claims import claim_round
from reconciliation.resolutions import Resolution, resolve
from sagas import answers, opening, overview
from sagas.plans import PlannedStep
from tests.clock import steady_clock
from tests.played_shop import ANSWERS, FATES, Shop, tools

TOOL = st.sampled_from(list(ANSWERS))
RACERS = ["add", "claim", "call", "abort"]
SOME = st.integers(0, 1000)
SEEN = Counter()


def pick(rows, index):
    rows = list(rows)
    return rows[index % len(rows)] if rows else None


class World(RuleBasedStateMachine):
    def __init__(self, agent, reviewer, clock):
        super().__init__()
        self.agent, self.reviewer, self.clock = agent, reviewer, clock
        self.savepoint = transaction.savepoint()
        random.seed(0)
        self.numbers = itertools.count()
        self.shop = Shop()
        self.held = []  # calls that a worker has claimed and not yet made
        self.acknowledged = {}  # action id: arguments
        self.approved = {}  # key: arguments
        self.misjudged = {}  # action id: run id, for calls that a person took for lost while a worker still held them
        self.aborted = {}  # run id: the keys of its steps that had been claimed by then

    def teardown(self):
        try:
            self.settle_everything()
        finally:
            transaction.savepoint_rollback(self.savepoint)

    # Agents and people

    @rule()
    def open_a_saga(self):
        opening.open_saga(self.agent, opening.Opening(f"saga-{next(self.numbers)}"))

    @rule(tool=TOOL, saga=st.none() | SOME, at_once=st.booleans())
    def propose(self, tool, saga, at_once):
        run = None if saga is None else pick(Run.objects.order_by("pk"), saga)
        number = next(self.numbers)
        [got] = propose([(self.agent, Proposal(f"key-{number}", tool, {"n": number}, run=run.pk if run else ""))])
        if not isinstance(got, Refusal):
            self.acknowledged[got.action.pk] = {"n": number}
            if at_once:
                self.vote(got.action, Verdict.APPROVE)

    @rule(names=st.lists(TOOL, min_size=2, max_size=3), done=st.integers(1, 3))
    def get_some_way_into_a_saga(self, names, done):
        self.open_a_saga()
        for name in names:
            self.propose(name, -1, at_once=True)
        for _ in range(done):
            self.work(["fine"])

    @rule(index=SOME, verdict=st.sampled_from(Verdict), edit=st.booleans())
    def decide(self, index, verdict, edit):
        if action := pick(Action.objects.filter(state="pending", compensates=None).order_by("pk"), index):
            shown = action.digest
            self.vote(action, verdict, {"n": next(self.numbers)} if edit and verdict == Verdict.APPROVE else None)
            if edit:  # a colleague's stale tab
                decide([(self.reviewer, Vote(action.pk, Verdict.APPROVE, shown))])

    def vote(self, action, verdict, arguments=None):
        [got] = decide([(self.reviewer, Vote(action.pk, verdict, action.digest, arguments=arguments))])
        if verdict == Verdict.APPROVE and not isinstance(got, Refusal):
            self.approved[action.key] = self.acknowledged[action.pk] = arguments or action.arguments

    @rule(index=SOME)
    def cancel(self, index):
        if action := pick(self.acknowledged, index):
            cancel([(self.agent, action)])

    @rule(index=SOME, end=st.sampled_from([opening.abort, opening.abort, opening.commit]))
    def end_a_saga(self, index, end):
        if run := pick(Run.objects.filter(state__in=["open", "running"]).order_by("pk"), index):
            end(self.agent, run.pk)
            if end is opening.abort:
                self.note_the_abort(run)

    def note_the_abort(self, run):
        self.aborted[run.pk] = set(run.actions.filter(attempt_count__gt=0).values_list("key", flat=True))

    @rule(tool=TOOL, order=st.permutations(RACERS), fate=st.sampled_from(list(FATES)))
    def race_an_abort(self, tool, order, fate):
        """With one step done and another approved, these four reach the run's lock in any order."""
        self.get_some_way_into_a_saga([tool], done=1)
        self.propose(tool, -1, at_once=True)
        run = Run.objects.order_by("pk").last()
        for move in order:
            if move == "add":
                self.propose(tool, -1, at_once=True)
            elif move == "claim":
                self.claim()
            elif move == "call" and self.held:
                self.make_a_call(-1, fate, dies=False)
            elif move == "abort":
                opening.abort(self.agent, run.pk)
                self.note_the_abort(run)

    @rule(names=st.lists(TOOL, min_size=2, max_size=4))
    def post_a_plan(self, names):
        steps = [PlannedStep(f"s{at}", name, {"n": next(self.numbers)}) for at, name in enumerate(names)]
        run, _ = opening.open_saga(self.agent, opening.Opening(f"saga-{next(self.numbers)}", steps))
        for action in run.actions.order_by("position"):
            self.vote(action, Verdict.APPROVE)

    @rule(again=st.booleans())
    def answer_tasks_truthfully(self, again):
        busy = {call.action_id for call in self.held}
        for task in (
            Task.objects.filter(closed_at=None, kind__in=["unknown", "contradiction"])
            .exclude(action__in=busy)
            .order_by("pk")
        ):
            action = task.action
            if action.key not in self.shop.landing:
                happened = action.key in self.shop.applied
                again = again and not (happened or action.is_withdrawn or action.is_settled)
                finding = "applied" if happened else "not_applied"
                answer = Resolution(action.pk, finding, "I looked.", send_again=again, task_id=task.pk)
                [got] = resolve([(self.reviewer, answer)])
                assert not isinstance(got, Refusal)
        for task in Task.objects.filter(closed_at=None, kind__in=["stuck", "idle"]).order_by("pk"):
            choice = answers.Answer.RETRY if task.kind == "stuck" else answers.Answer.UNWIND
            answers.answer(task.run_id, choice, note="Try again.", task_id=task.pk, by=self.reviewer)

    @rule(tool=TOOL, is_aborted=st.booleans(), fate=st.sampled_from(list(FATES)), meanwhile=st.integers(0, 2))
    def take_a_frozen_worker_for_dead(self, tool, is_aborted, fate, meanwhile):
        self.get_some_way_into_a_saga([tool, "plain"], done=1)
        if is_aborted:  # so it holds a compensation
            self.end_a_saga(-1, opening.abort)
        self.claim()
        frozen, self.held = self.held, []
        self.wait(40)
        self.work(["fine"])
        for action in Action.objects.filter(pk__in=[call.action_id for call in frozen], state="unknown").order_by("pk"):
            if action.key not in self.shop.applied + self.shop.landing:
                self.misjudged[action.pk] = action.run_id
                answer = Resolution(action.pk, "not_applied", "It isn't there.", attempt=str(action.attempt_count))
                resolve([(self.reviewer, answer)])
        self.work(["fine"] * meanwhile)
        self.held = frozen
        while self.held:
            self.make_a_call(0, fate, dies=False)

    # Workers, the wire and time

    @rule()
    def claim(self):
        while (found := claim_round(100)).claimed:
            self.held += found.calls

    @precondition(lambda self: self.held)
    @rule(index=SOME, fate=st.sampled_from(list(FATES)), dies=st.booleans())
    def make_a_call(self, index, fate, dies):
        call = self.held.pop(index % len(self.held))
        reply = self.shop.receive(call, fate)
        if not dies:
            record_replies([(call, reply)])

    @rule(fates=st.lists(st.sampled_from(list(FATES)), min_size=1, max_size=3))
    def work(self, fates):
        for fate in fates:
            self.claim()
            for _ in range(len(self.held)):
                self.make_a_call(0, fate, dies=False)

    @rule()
    def kill_the_workers(self):
        self.held.clear()

    @rule(seconds=st.sampled_from([2, 10, 19, 40, 100_000]))
    def wait(self, seconds):
        """Workers that hold calls are frozen meanwhile."""
        self.clock.shift(seconds)
        self.shop.catch_up()

    # What must always hold

    @invariant()
    def only_what_was_approved_happens_and_only_once(self):
        assert len(set(self.shop.applied)) == len(self.shop.ledger)
        for body in self.shop.ledger:
            if "undoes" not in body:
                assert body == self.approved[body["key"]] | {"key": body["key"]}

    @invariant()
    def what_is_reported_is_true_and_nothing_is_lost_or_left_without_an_owner(self):
        actions, applied = Action.objects.in_bulk(), self.shop.applied
        asked = list(Task.objects.filter(closed_at=None).values_list("action", "run"))
        assert {pk: actions[pk].arguments for pk in self.acknowledged} == self.acknowledged
        for action in actions.values():
            if action.dispute:
                assert (action.pk, action.run_id) in asked
            elif action.effect == "none":
                assert action.key not in applied + self.shop.landing
            elif action.effect != "unknown":
                assert action.key in applied
            assert action.is_settled or action.due_at or (action.pk, action.run_id) in asked
        for run in Run.objects.exclude(state__in=["committed", "compensated"]):
            assert run.due_at or run.pk in [run_id for _, run_id in asked]

    @invariant()
    def unwinding_compensates_what_took_effect_once_each_and_newest_first(self):
        runs = dict(Action.objects.filter(position__isnull=False).values_list("key", "run"))
        for run in Run.objects.all():
            done = [body["key"] for body in self.shop.ledger if runs.get(body["key"]) == run.pk]
            undone = [body["undoes"] for body in self.shop.ledger if runs.get(body.get("undoes")) == run.pk]
            if run.pk in self.aborted:
                assert set(done) <= self.aborted[run.pk]
                assert not run.actions.filter(compensates=None, state__in=["pending", "ready"]).exists()
            if run.pk in self.misjudged.values():  # order can't be promised, but whatever is amiss is listed
                listed = {
                    (left.action.compensates or left.action).key
                    for left in overview.of(run).residue
                    if left.kind != "trace"
                }
                assert (
                    run.state != "compensated"
                    or {key for key in done + undone if done.count(key) != undone.count(key)} <= listed
                )
                continue
            assert undone == done[::-1][: len(undone)]
            if run.state == "compensated":
                assert len(undone) == len(done)
            elif run.state == "committed":
                assert (len(done), undone) == (run.size, [])

    def settle_everything(self):
        """Left alone with a sound destination and people who answer, all of it comes to an end."""
        for _ in range(40):
            unfinished = Run.objects.exclude(state__in=["committed", "compensated"])
            if not (unfinished.exists() or Action.objects.filter(Q(settled_at=None) | ~Q(dispute="")).exists()):
                break
            self.work(["fine"] * 3)
            self.answer_tasks_truthfully(again=False)
            self.wait(100_000)
        else:
            raise AssertionError("Something never settled.")
        self.only_what_was_approved_happens_and_only_once()
        self.what_is_reported_is_true_and_nothing_is_lost_or_left_without_an_owner()
        self.unwinding_compensates_what_took_effect_once_each_and_newest_first()
        SEEN.update([*Event.objects.values_list("kind", flat=True), *Task.objects.values_list("kind", flat=True)])


@pytest.fixture
def new_world(db, caplog):
    service = {"name": "s", "url": "http://127.0.0.1:9"}  # never called
    catalog = {"services": [service], "tools": [tool | {"service": "s"} for tool in tools()]}
    publishing.publish(publishing.plan(catalog), by=OPERATOR)
    agent, reviewer = agents.add("a", tools=["*"], by=OPERATOR), people.add("r", roles=["reviewer"], by=OPERATOR)
    with steady_clock(datetime(2030, 1, 1, tzinfo=UTC)) as clock:
        yield lambda: World(agent, reviewer, clock)
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


def test_the_guarantees_hold_whatever_the_order_of_events(new_world):

    run_state_machine_as_test(
        new_world, settings=settings(max_examples=15, stateful_step_count=25, phases=[Phase.generate])
    )

    assert {"action.unknown", "action.compensated", "action.failed", "run.compensated", "contradiction"} <= SEEN.keys()


def test_they_hold_for_every_order_in_which_an_abort_can_meet_an_add_a_claim_and_a_reply(new_world):
    for order in itertools.permutations(RACERS):
        world = new_world()
        world.race_an_abort("probed", order, "late commit")
        world.unwinding_compensates_what_took_effect_once_each_and_newest_first()
        world.teardown()  # which settles everything, and checks it again
