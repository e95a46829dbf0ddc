"""The calls about runs, sagas and Undo."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from approvals import access
from approvals.invariants import spec
from approvals.models import Run, Verdict
from core.accounts.models import Actor
from core.errors import Invalid
from lastcall.api import channels, run_shapes
from lastcall.api.bodies import AnswerBody, PlanDecisionBody, RunBody, UndoBody
from lastcall.api.exchange import Exchange
from lastcall.api.routing import Created, endpoint
from lastcall.api.run_shapes import CheckShape, PreviewShape, RunShape
from sagas import answers, decisions, memory, opening, overview, plans, undo
from sagas.plans import PlannedStep


class RunOptions(BaseModel, extra="forbid"):
    dry_run: bool = False


@dataclass(frozen=True)
class _Glance:
    pk: str
    step: str
    needs_no_waiting: bool


async def _awaited(exchange: Exchange, reference: str) -> RunShape:
    """Every step wakes the request, so the run is read whole only once, at the end."""

    def glance(actor: Actor) -> _Glance:
        run = access.run(actor, reference)
        return _Glance(run.pk, run.active_at.isoformat(), overview.needs_no_waiting(run))

    def read(actor: Actor) -> RunShape:
        return run_shapes.of_run(overview.read(actor, reference), seen_by=actor, site=exchange.site)

    if exchange.patience:
        fresh = partial(exchange.browse, glance)
        await exchange.wait(await fresh(), until=lambda seen: seen.needs_no_waiting, read=fresh)
    return await exchange.browse(read)


async def _after(exchange: Exchange, change: Callable[[Actor], Run]) -> RunShape:
    return await _awaited(exchange, (await exchange.browse(change)).pk)


@endpoint("POST", "/runs", body=RunBody, query=RunOptions, gives=RunShape | CheckShape, keyed=True, waits=True)
async def open_saga(exchange: Exchange, body: RunBody, options: RunOptions) -> RunShape | CheckShape | Created:
    """Open a saga or, with `steps`, post a whole plan. `dry_run` only checks the plan."""
    steps = [PlannedStep(s.id, s.tool, s.arguments, s.adapter or "", s.reason or "") for s in body.steps or ()]
    invariants = spec.for_a_run(body.invariants)
    values = channels.entries(body.memory)
    if body.dry_run or options.dry_run:
        plan = await exchange.browse(
            lambda actor: plans.examine(access.agent(actor), steps, invariants, memos=memory.checked(values, {}))
        )
        if not steps:
            raise Invalid("A dry run needs steps to check.", field="steps")
        return run_shapes.of_check(plan)
    asked = opening.Opening(
        exchange.idempotency_key,
        steps,
        body.reason or "",
        body.on_behalf_of or "",
        body.idle_after,
        invariants,
        values,
        exchange.trace,
    )
    run, is_new = await exchange.browse(lambda actor: opening.open_saga(actor, asked))
    shape = await _awaited(exchange, run.pk)
    return Created(shape, f"runs/{run.pk}") if is_new else shape


@endpoint("GET", "/runs/{id}", gives=RunShape, waits=True)
async def get_run(exchange: Exchange) -> RunShape:
    """Read a run, by its id or by the name that its agent gave it."""
    return await _awaited(exchange, exchange.id)


@endpoint("POST", "/runs/{id}/commit", gives=RunShape, waits=True)
async def commit_saga(exchange: Exchange) -> RunShape:
    """Take no more actions, and commit once all of them have succeeded."""
    return await _after(exchange, lambda actor: opening.commit(actor, exchange.id))


@endpoint("POST", "/runs/{id}/abort", gives=RunShape, waits=True)
async def abort_saga(exchange: Exchange) -> RunShape:
    """Send nothing more, and compensate for what took effect."""
    return await _after(exchange, lambda actor: opening.abort(actor, exchange.id))


@endpoint("POST", "/runs/{id}/decision", body=PlanDecisionBody, gives=RunShape, waits=True)
async def decide_plan(exchange: Exchange, body: PlanDecisionBody) -> RunShape:
    """Approve or reject, as one, every step that awaits a reviewer. It takes a reviewer's token."""
    decide = partial(decisions.decide, digest=body.digest, note=body.note or "", may_resubmit=body.may_resubmit)
    return await _after(exchange, lambda actor: decide(exchange.id, Verdict(body.verdict), by=actor))


@endpoint("POST", "/runs/{id}/resolution", body=AnswerBody, gives=RunShape, waits=True)
async def answer_saga(exchange: Exchange, body: AnswerBody) -> RunShape:
    """Answer the run's task with one of its `answers`. It takes a reviewer's token."""
    answer = partial(answers.answer, note=body.note, task_id=body.task or "")
    return await _after(exchange, lambda actor: answer(exchange.id, answers.Answer(body.answer), by=actor))


@endpoint("GET", "/runs/{id}/undo", gives=PreviewShape)
async def preview_undo_of_run(exchange: Exchange) -> PreviewShape:
    """The exact calls that undoing a run would make, in order, and what would remain. It takes a person's token."""

    def read(actor: Actor) -> PreviewShape:
        return run_shapes.of_preview(undo.preview_run(access.run(access.person(actor), exchange.id)))

    return await exchange.browse(read)


@endpoint("POST", "/runs/{id}/undo", body=UndoBody, gives=RunShape, waits=True)
async def undo_run(exchange: Exchange, body: UndoBody) -> RunShape:
    """Undo a run as its preview showed. It takes a reviewer's token."""
    confirm = partial(undo.undo_run, digest=body.digest, note=body.note or "")
    return await _after(exchange, lambda actor: confirm(exchange.id, by=actor))


@endpoint("GET", "/actions/{id}/undo", gives=PreviewShape)
async def preview_undo_of_action(exchange: Exchange) -> PreviewShape:
    """The exact call that undoing an action would make, and what would remain. It takes a person's token."""

    def read(actor: Actor) -> PreviewShape:
        action = access.seen_by(actor, access.actions(access.person(actor)).filter(pk=exchange.id).first())
        return run_shapes.of_preview(undo.preview_action(action))

    return await exchange.browse(read)


@endpoint("POST", "/actions/{id}/undo", body=UndoBody, gives=RunShape, waits=True)
async def undo_action(exchange: Exchange, body: UndoBody) -> RunShape:
    """Undo one action as its preview showed, in a run of its own. It takes a reviewer's token."""
    confirm = partial(undo.undo_action, digest=body.digest, note=body.note or "")
    return await _after(exchange, lambda actor: confirm(exchange.id, by=actor))
