"""The calls about actions and tools."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field

from approvals import access, locks, masking
from approvals.decisions import verdicts, withdrawals
from approvals.execution import permits
from approvals.intake import proposals
from approvals.models import Action, Verdict
from approvals.states import Effect, State, Wait
from catalog import offered
from core.accounts.models import Actor, Agent
from core.errors import Conflict, Forbidden, Invalid, Refusal, each
from lastcall.api import offers, shapes
from lastcall.api.bodies import ActionBody, DecisionBody, ReportBody, ResolutionBody
from lastcall.api.exchange import Exchange
from lastcall.api.routing import Created, endpoint
from lastcall.api.shapes import ActionPage, ActionShape, PermitShape, ToolList
from reconciliation import resolutions

LOOKUP_WAIT = 5.0
TOOLS = offers.Descriptions(shapes.of_tool)


class ActionFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: State | None = None
    run: Annotated[str, Field(max_length=200)] | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    before: Annotated[str, Field(max_length=64, description="The id of the last action on the page before.")] = ""


def fetch(requests: Sequence[tuple[Actor, str]]) -> list[Action | Refusal]:
    found = locks.unlocked({action_id for _, action_id in requests})
    return each(lambda request: access.seen_by(request[0], found.get(request[1])), requests)


def needs_no_waiting(action: Action) -> bool:
    return action.is_settled or action.state == State.UNKNOWN or action.waiting_for == Wait.AGENT


async def _shown(exchange: Exchange, action: Action) -> ActionShape:
    """Masking and residue need the action's tool, which may have to be read, and the event loop can't do that."""
    if _is_plain(action, exchange.actor) and action.effect != Effect.COMPENSATED:
        return _shape(action, exchange.actor, exchange.site)
    return await exchange.browse(lambda actor: _shape(action, actor, exchange.site))


def _is_plain(action: Action, actor: Actor) -> bool:
    return isinstance(actor, Agent) or masking.is_known_to_have_no_secrets(action)


def _shape(action: Action, actor: Actor, site: str) -> ActionShape:
    return shapes.of_action(action if _is_plain(action, actor) else masking.masked(action), seen_by=actor, site=site)


async def _awaited(exchange: Exchange, action: Action) -> Action:
    return await exchange.wait(action, until=needs_no_waiting, read=partial(exchange.do, fetch, action.pk))


async def _after_lookup(exchange: Exchange, action: Action) -> Action:
    """A `before` read is usually quick, and the answer is worth more once it is in."""
    return await exchange.wait(
        action,
        until=lambda action: action.waiting_for not in (Wait.BEFORE, Wait.RECHECK),
        read=partial(exchange.do, fetch, action.pk),
        seconds=max(LOOKUP_WAIT, exchange.patience),
    )


def proposal_of(body: ActionBody, *, key: str, trace: str) -> proposals.Proposal:
    return proposals.Proposal(
        key=key,
        tool=body.tool,
        arguments=body.arguments,
        reason=body.reason or "",
        run=body.run or "",
        on_behalf_of=body.on_behalf_of or "",
        expires_in=body.expires_in,
        already_made=body.outcome is not None,
        trace=trace,
    )


def report_of(body: ReportBody, *, action_id: str) -> permits.Report:
    return permits.Report(action_id, body.outcome, body.result, body.error or "", body.attempt)


@endpoint("POST", "/actions", body=ActionBody, gives=ActionShape, keyed=True, waits=True)
async def propose_action(exchange: Exchange, body: ActionBody) -> ActionShape | Created:
    """Propose an action. 201 when it is new, 200 on a replay; 422 for a broken contract and 403 for a denial."""
    proposal = proposal_of(body, key=exchange.idempotency_key, trace=exchange.trace)
    proposed = await exchange.do(proposals.propose, proposal)
    action = await _awaited(exchange, await _after_lookup(exchange, proposed.action))
    shown = await _shown(exchange, action)
    if action.state == State.DENIED:
        refusal = Invalid if action.version_id else Forbidden
        raise refusal(action.error["message"], field=action.error["field"], code=action.error["code"], **shown)
    if not needs_no_waiting(action):
        exchange.remember(action)
    return Created(shown, f"actions/{action.pk}") if proposed.is_new else shown


@endpoint("GET", "/actions/{id}", gives=ActionShape, waits=True)
async def get_action(exchange: Exchange) -> ActionShape:
    """Read an action."""
    told = exchange.recall()
    action = told and await _awaited(exchange, told)
    if action is told:  # there was no wait, so neither the action nor the token has been read yet
        action = await _awaited(exchange, await exchange.do(fetch, exchange.id))
    return await _shown(exchange, action)


@endpoint("POST", "/actions/{id}/decision", body=DecisionBody, gives=ActionShape, waits=True)
async def decide_action(exchange: Exchange, body: DecisionBody) -> ActionShape:
    """Approve or reject an action, with a reviewer's token."""
    if body.verdict == "reject" and body.arguments is not None:
        raise Invalid("Only an approval can carry arguments.", field="arguments")
    note = body.note or ""
    vote = verdicts.Vote(exchange.id, Verdict(body.verdict), body.digest, note, body.may_resubmit, body.arguments)
    return await _shown(exchange, await _awaited(exchange, await exchange.do(verdicts.decide, vote)))


@endpoint("GET", "/actions", query=ActionFilter, gives=ActionPage)
async def list_actions(exchange: Exchange, wanted: ActionFilter) -> ActionPage:
    """List actions, newest first: an agent's own, or all of them for a person."""

    def read(actor: Actor) -> list[ActionShape]:
        rows = access.actions(actor).order_by("-pk")
        if wanted.state:
            rows = rows.filter(state=wanted.state)
        if wanted.run:
            rows = rows.filter(run__in=[wanted.run, *access.runs_named(actor, wanted.run)])
        rows = rows.filter(pk__lt=wanted.before) if wanted.before else rows
        return [_shape(action, actor, exchange.site) for action in rows[: wanted.limit + 1]]

    found = await exchange.browse(read)
    page, following = found[: wanted.limit], None
    if len(found) > wanted.limit:
        query = wanted.model_dump(mode="json", exclude_unset=True) | {"before": page[-1]["id"]}
        following = f"{exchange.site}/api/v1/actions?{urlencode(query)}"
    return {"actions": page, "next": following}


@endpoint("POST", "/actions/{id}/cancel", gives=ActionShape)
async def cancel_action(exchange: Exchange) -> ActionShape:
    """Withdraw an action that has not been sent."""
    return await _shown(exchange, await exchange.do(withdrawals.cancel, exchange.id))


@endpoint("POST", "/actions/{id}/claim", gives=PermitShape)
async def claim_permit(exchange: Exchange) -> PermitShape:
    """Take the one-time permit for a tool that the agent runs itself. Run it with the `arguments` given here."""
    permit = await exchange.do(permits.claim, exchange.id)
    while permit.arguments is None and (await _after_lookup(exchange, permit.action)).waiting_for != Wait.RECHECK:
        permit = await exchange.do(permits.claim, exchange.id)
    action = permit.action
    if permit.arguments is None:
        raise Conflict(
            "Lastcall is taking a last look at what this would change. Wait, then claim again.", id=action.pk
        )
    granted = {"arguments": permit.arguments, "key": action.key, "attempt": action.attempt_count}
    return {**(await _shown(exchange, action)), **granted, "report_by": action.due_at}  # type: ignore[typeddict-item]


@endpoint("POST", "/actions/{id}/report", body=ReportBody, gives=ActionShape, waits=True)
async def report_outcome(exchange: Exchange, body: ReportBody) -> ActionShape:
    """Say what came of running a tool under its permit."""
    report = report_of(body, action_id=exchange.id)
    return await _shown(exchange, await _awaited(exchange, await exchange.do(permits.report, report)))


@endpoint("POST", "/actions/{id}/resolution", body=ResolutionBody, gives=ActionShape, waits=True)
async def resolve_action(exchange: Exchange, body: ResolutionBody) -> ActionShape:
    """Say what really happened, with a reviewer's token."""
    given = (body.finding, body.note, body.result, body.send_again, body.task or "")
    resolution = resolutions.Resolution(exchange.id, *given)
    return await _shown(exchange, await _awaited(exchange, await exchange.do(resolutions.resolve, resolution)))


@endpoint("GET", "/tools", gives=ToolList)
async def list_tools(exchange: Exchange) -> ToolList:
    """List the tools that this agent may call, with what each does to the world."""
    return {"tools": await exchange.browse(lambda actor: TOOLS.of(offered.to(actor)))}
