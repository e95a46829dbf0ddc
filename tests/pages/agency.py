"""Sagas in the office. `work` stands in for the worker, with the outcomes that a test chooses."""

import uuid

from approvals import locks
from approvals.execution import attempts
from approvals.execution.outcomes import Outcome
from approvals.execution.settlement import settle
from approvals.models import Run
from approvals.states import Branch, Wait
from core.accounts.models import WORKER
from core.writes import writing
from lastcall.worker.claims import HANDLERS
from sagas import opening, overview
from sagas.plans import PlannedStep
from tests.pages.office import CATALOG, apply

TOOLS = """
  - {name: cancel, service: shop, request: {method: POST, path: /cancel}}
  - {name: ship, service: shop, request: {method: POST, path: /ship}}
  - name: book
    service: shop
    request: {method: POST, path: /book}
    undo: compensable
    compensation: {tool: cancel, arguments: '{"booking": result.id}'}
    point_of_no_return: {after: 2h}
"""


class Agency:
    def __init__(self, office):
        self.office = office
        apply(CATALOG + TOOLS)

    def plan(self, *tools, **fields):
        steps = [PlannedStep(f"s{n}", tool, {"order": uuid.uuid4().hex}) for n, tool in enumerate(tools, 1)]
        return opening.open_saga(self.office.agent, opening.Opening(uuid.uuid4().hex, steps, **fields))[0]

    def decide(self, run, do="confirm", *, by=None, **fields):
        given = {"do": do, "digest": overview.of(run).digest} | fields
        return (by or self.office.dana).post(f"/inbox/runs/{run.pk}/", given)

    def played(self, *tools, refusing=()):
        run = self.plan(*tools)
        self.decide(run)
        return self.work(run, refusing)

    def work(self, run, refusing=()):
        """Until nothing more can be sent. Each call of a tool in `refusing` is refused, and any other succeeds."""
        while self._step(run.pk, refusing):
            pass
        return Run.objects.get(pk=run.pk)

    def _step(self, run_id, refusing):
        with writing():
            run = Run.objects.get(pk=run_id)
            was = run.state
            if run.is_steered:
                HANDLERS[Run, run.state]([run])
            ready = locks.actions(run.actions.filter(waiting_for=Wait.WORKER).values_list("pk", flat=True))
            for action in ready.values():
                attempts.start(action, actor=WORKER, waiting_for=Wait.REPLY, due_at=action.created_at)
                refused = Outcome(Branch.REFUSED, "Sold out.", None)
                done = Outcome(Branch.SUCCESS, "", {"id": f"id-{action.position}"})
                settle(action, refused if action.tool in refusing else done, actor=WORKER)
        return ready or run.state != was

    def page(self, run, by=None):
        return (by or self.office.dana).get(f"/runs/{run.pk}/")

    def answer(self, run, answer, **fields):
        question = self.page(run).context["question"]
        digest = question.unwinding.preview.digest if question.unwinding else ""
        given = {"answer": answer, "task": question.task.pk, "digest": digest, "note": "I looked."} | fields
        return self.office.dana.post(f"/runs/{run.pk}/", given)
