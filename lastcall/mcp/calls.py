"""A call of a catalog tool, which becomes an action."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from approvals.intake import proposals, reissues
from approvals.models import Action
from approvals.states import State
from catalog import listings
from core.accounts.models import Actor
from core.errors import Invalid
from lastcall.api import actions
from lastcall.api.bodies import ActionBody
from lastcall.api.exchange import validated
from lastcall.mcp import replies, schemas
from lastcall.mcp.replies import Reply
from lastcall.mcp.visits import Visit


async def call(visit: Visit, tool: str, arguments: dict[str, Any]) -> Reply:
    said: dict[str, Any] = {}
    if any(name.startswith(tuple(schemas.ADDED)) for name in arguments):
        names = await visit.do(_added_names, tool)
        said = {name: arguments.pop(called, None) for name, called in names.items()}
    context = {name: _from_client(visit, name) for name in ("reason", "run", "on_behalf_of")}
    context["reason"] = said.get(schemas.REASON) or context["reason"]
    context["run"] = _run(by_client=context["run"], by_model=said.get(schemas.RUN))
    body = validated(ActionBody, {"tool": tool, "arguments": arguments, **context})
    proposal = actions.proposal_of(body, key="", trace=visit.trace)
    return await answer(visit, (await visit.do(reissues.propose, proposal)).action)


def _added_names(requests: Sequence[tuple[Actor, str]]) -> list[dict[str, str]]:
    listed = listings.with_named_tools(tool for _, tool in requests)  # which follows a pin, too
    own = {name: tool.spec.input_schema for name, tool in listed.items()}
    return [schemas.added_names(schema.document if (schema := own.get(tool)) else {}) for _, tool in requests]


def _from_client(visit: Visit, name: str) -> Any:
    meta = visit.message["params"].get("_meta") or {}
    header = visit.request.headers.get(f"lastcall-{name.replace('_', '-')}", "")
    return meta.get(f"lastcall/{name}") or meta.get(name) or header.encode("latin-1").decode(errors="replace")


def _run(*, by_client: Any, by_model: Any) -> Any:
    """A model may put a call in a saga, but not take it out of one that its client chose."""
    if not by_model:
        return by_client
    # Any other name would make a run that is only a label, which nothing unwinds.
    if not proposals.RUN_ID.fullmatch(str(by_model)):
        raise Invalid(f"{schemas.RUN} must be an id from lastcall_begin_saga, or be left out.", field=schemas.RUN)
    if proposals.RUN_ID.fullmatch(str(by_client)) and by_client != by_model:
        raise Invalid(f"This call already belongs to {by_client}. Leave {schemas.RUN} out.", field=schemas.RUN)
    return by_model


async def answer(visit: Visit, action: Action) -> Reply:
    """Wait as long as the client can, then say how the action stands."""
    was_unknown = action.state == State.UNKNOWN  # which is no news, so a model that waits on it is made to wait

    def is_news(now: Action) -> bool:
        return actions.needs_no_waiting(now) and not (was_unknown and now.state == State.UNKNOWN)

    action = await visit.wait(action, until=is_news, read=partial(visit.do, actions.fetch, action.pk))
    reply = replies.of_action(action, visit)
    if action.is_settled and not action.dispute and not await visit.request.is_disconnected():
        await visit.do(reissues.deliver, reissues.Delivery(action.pk, visit.name_of(visit.message["id"])))
    return reply
