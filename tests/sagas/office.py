"""The stepped Lastcall of `Desk`, with sagas, tasks and a clock that the test moves."""

import uuid

from approvals.models import Action, Run
from core.errors import granted
from lastcall.api import run_shapes
from lastcall.worker import claims
from reconciliation import resolutions
from sagas import answers, opening, overview, undo
from tests.actions.desk import Desk

PAST_THE_LEASE = 600


class Office(Desk):
    def __init__(self, destination, clock):
        super().__init__(destination)
        self.clock = clock

    def tool(self, name, **fields):
        request = {"method": "POST", "path": f"/{name}"}
        tool = {"name": name, "service": "shop", "request": request} | fields
        self._publish(tools=[{field: value for field, value in tool.items() if value is not None}])
        return name

    def agents_own(self):
        """The fields of a tool that the agent runs itself."""
        self._publish(services=[{"name": "own", "kind": "agent"}])
        return {"service": "own", "request": None}

    def bookable(self, name, *, cancel=None, compensation=None, **fields):
        undo = {"tool": self.tool(f"cancel_{name}", **cancel or {})} | (compensation or {})
        return self.tool(name, undo="compensable", compensation=undo, **fields)

    def saga(self, *tools):
        """An open saga in which each of these has been sent."""
        run, _ = opening.open_saga(self.agent, opening.Opening(uuid.uuid4().hex))
        for tool in tools:
            self.add(run, tool)
            self.work()
        return run

    def add(self, run, tool):
        action = self.propose(tool, run=run.pk)
        return self.approve(self.after_work(action) if action.waiting_for == "before" else action)

    def abort(self, run):
        opening.abort(self.agent, run.pk)

    def commit(self, run):
        opening.commit(self.agent, run.pk)

    def wait(self, seconds):
        self.clock.shift(seconds)
        self.work()

    def next_call(self):
        while not (found := claims.claim_round(100)).calls:
            assert found.claimed, "Nothing is about to be sent."
        [call] = found.calls
        return call

    def freeze(self):
        """The next call, held by a worker that is frozen until its lease has lapsed."""
        call = self.next_call()
        self.wait(PAST_THE_LEASE)
        return call

    def resolve(self, action_id, finding, **fields):
        resolution = resolutions.Resolution(action_id, finding, "I looked.", **fields)
        return granted(resolutions.resolve([(self.reviewer, resolution)])[0])

    def answer(self, run, choice):
        answers.answer(run.pk, answers.Answer(choice), note="I looked.", by=self.reviewer)

    def preview(self, run):
        return undo.preview_run(Run.objects.get(pk=run.pk))

    def undo(self, run, preview=None):
        undo.undo_run(run.pk, digest=(preview or self.preview(run)).digest, note="", by=self.reviewer)

    def undo_action(self, action_id):
        preview = undo.preview_action(Action.objects.get(pk=action_id))
        return undo.undo_action(action_id, digest=preview.digest, note="", by=self.reviewer)

    def shown(self, run):
        """The run as its agent reads it, once all that is due has been done."""
        self.work()
        return run_shapes.of_run(overview.read(self.agent, run.pk), seen_by=self.agent, site="")

    @property
    def paths(self):
        return [effect.path.removeprefix("/") for effect in self.destination.effects]
