"""An agent's calls on a saga: open one, with or without a plan, then commit or abort it."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals import access, tasks, violations
from approvals.artifacts import keeping
from approvals.intake import admission, limits
from approvals.models import Run, RunState, Task
from core import exactjson, writes
from core.accounts.models import Actor, Agent
from core.audit.trail import record
from core.errors import Conflict, Invalid
from core.sql import lock_names
from sagas import advancing, memory, plans, unwinding
from sagas.models import Step
from sagas.moves import move_run
from sagas.plans import PlannedStep


@dataclass(frozen=True, slots=True)
class Opening:
    key: str
    steps: list[PlannedStep] = field(default_factory=list)
    reason: str = ""
    on_behalf_of: str = ""
    idle_after: timedelta | None = None
    invariants: dict[str, Any] | None = None
    values: dict[str, memory.Entry] = field(default_factory=dict)
    trace: str = ""

    @property
    def hash(self) -> str:
        steps = [[step.id, step.tool, step.arguments, step.adapter] for step in self.steps]
        values = {name: [entry.contract, entry.value] for name, entry in self.values.items()}
        return exactjson.fingerprint(steps, self.on_behalf_of, self.invariants, values)


def open_saga(actor: Actor, opening: Opening) -> tuple[Run, bool]:
    """The saga, and whether it is new."""
    agent = access.agent(actor)
    with violations.outlasting_a_refusal() as on_denial, memory.recording_violations(agent), writes.writing():
        lock_names([f"saga {agent.pk} {opening.key}"])
        if earlier := agent.runs.filter(idempotency_key=opening.key).first():
            admission.ensure_same_request(earlier, opening.hash)
            return earlier, False
        limits.ensure_within_rate(agent, (len(opening.steps) or 1) + len(opening.values))
        limits.Room(agent for _ in opening.steps).take_plan(agent)
        keeping.renew(agent.pk, [[step.arguments, step.adapter] for step in opening.steps])
        memos = memory.checked(opening.values, {})
        plan = (
            plans.examine(agent, opening.steps, opening.invariants, on_denial, memos=memos) if opening.steps else None
        )
        run = Run.saga(
            agent=agent,
            idempotency_key=opening.key,
            request_hash=opening.hash,
            trace=opening.trace,
            invariants=opening.invariants,
        )
        run.idle_after = opening.idle_after or run.idle_after
        writes.insert(run)
        memory.store(run, memos, {})
        if plan:
            move_run(run, RunState.RUNNING, actor=agent, is_closed=True, size=len(plan.steps))
            _lay_out(run, plan, opening)
        else:
            move_run(run, RunState.OPEN, actor=agent, turn=1)
    return run, True


def _lay_out(run: Run, plan: plans.CheckedPlan, opening: Opening) -> None:
    steps = [
        Step(
            run=run,
            position=position,
            name=step.id,
            version_id=plan.catalog[step.tool].version_id,
            arguments=step.arguments,
            adapter=step.adapter,
            reason=step.reason or opening.reason,
            on_behalf_of=opening.on_behalf_of,
        )
        for position, step in enumerate(plan.steps, 1)
    ]
    for step in steps:
        writes.insert(step)
    # What is known now is proposed now, so that reviewers see it all before the first step runs.
    known = [advancing.draft(run, step, step.arguments, plan.catalog) for step in steps if not step.adapter]
    for action, ruling in zip(known, admission.rule_on(known), strict=True):
        admission.admit(action, ruling, actor=run.agent)


def commit(actor: Actor, reference: str) -> Run:
    """Take no more actions, and commit once all of them have succeeded."""
    with writes.writing():
        run = _saga(access.agent(actor), reference)
        if run.unwound_at:
            raise Conflict(f"This saga can't commit: it is {run.state}. {run.why}", state=run.state)
        close_up(run, by=actor)
    return run


def close_up(run: Run, *, by: Actor) -> None:
    for task in run.tasks.filter(kind=Task.Kind.IDLE, closed_at=None):
        tasks.close(task, "commit", by=by)
    if run.state == RunState.OPEN:
        move_run(run, RunState.RUNNING, actor=by, is_closed=True)
        advancing.advance([run])
    elif not run.is_closed:
        writes.update(run, is_closed=True, active_at=timezone.now())
        record("run.closed", run.pk, actor=by)


def abort(actor: Actor, reference: str) -> Run:
    with writes.writing():
        run = _saga(access.agent(actor), reference)
        if run.state == RunState.COMMITTED:
            raise Conflict("This saga has committed. Only a reviewer can undo it now.", state=run.state)
        if not run.unwound_at:
            unwinding.begin(run, "The agent aborted it.", by=actor)
    return run


def _saga(agent: Agent, reference: str) -> Run:
    run = access.run(agent, reference, lock=True)
    if not run.is_saga:
        raise Invalid("This run is only a label. Open a saga with POST /runs to commit or abort as a whole.")
    return run
