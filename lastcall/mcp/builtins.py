"""The gateway's own tools. Each is a call of the API."""

import inspect
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import Field

from approvals.decisions import withdrawals
from approvals.execution import permits
from lastcall.api import actions, runs
from lastcall.api.bodies import Body, Label, ReportBody, RunBody
from lastcall.api.exchange import LONGEST_WAIT, validated
from lastcall.api.routing import Created
from lastcall.mcp import calls, replies
from lastcall.mcp.replies import Reply
from lastcall.mcp.visits import Visit

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Reply]])


class Subject(Body):
    id: Label


class Waiting(Subject):
    seconds: Annotated[float, Field(ge=0, le=LONGEST_WAIT)] | None = Field(
        None, description="How long to wait, a few by default. Try 30 for a person: a time-out loses nothing."
    )


class Beginning(Body):
    key: Label | None = Field(None, description="Unique to this piece of work. The same key gives the same saga again.")


class Reporting(ReportBody, Subject):
    pass


@dataclass(frozen=True)
class Builtin:
    handler: Callable[..., Awaitable[Reply]]
    takes: type[Body]
    hints: dict[str, bool]
    is_for_permits: bool

    @cached_property
    def described(self) -> dict[str, Any]:
        return {
            "name": f"lastcall_{self.handler.__name__}",
            "description": " ".join((inspect.getdoc(self.handler) or "").split()),
            "inputSchema": self.takes.model_json_schema(),
            "annotations": {"readOnlyHint": False, "destructiveHint": False, "idempotentHint": True} | self.hints,
        }

    async def call(self, visit: Visit, arguments: dict[str, Any]) -> Reply:
        given = validated(self.takes, arguments)
        visit.id = getattr(given, "id", "")
        return await self.handler(visit, given)


BY_NAME: dict[str, Builtin] = {}


def builtin(takes: type[Body], *, is_for_permits: bool = False, **hints: bool) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        BY_NAME[f"lastcall_{handler.__name__}"] = Builtin(handler, takes, hints, is_for_permits)
        return handler

    return register


@builtin(Waiting, readOnlyHint=True)
async def wait(visit: Visit, given: Waiting) -> Reply:
    """Wait for a call or a saga that has not finished, and get its result. If it is still waiting, wait again."""
    visit.seconds = given.seconds
    if given.id.startswith("run_"):
        return replies.of_run(await runs.get_run(visit))
    return await calls.answer(visit, await visit.do(actions.fetch, given.id))


@builtin(Subject)
async def cancel(visit: Visit, given: Subject) -> Reply:
    """Withdraw a call that is waiting and has not been sent."""
    return await calls.answer(visit, await visit.do(withdrawals.cancel, given.id)) | {"isError": False}


@builtin(Beginning, idempotentHint=False)
async def begin_saga(visit: Visit, given: Beginning) -> Reply:
    """Begin a group of calls that is all or nothing. Give its id as lastcall_run with each, then commit or abort it."""
    visit.idempotency_key = f"mcp-{given.key or secrets.token_hex(16)}"
    opened: Any = await runs.open_saga(visit, RunBody.model_validate({}), runs.RunOptions())
    return replies.of_run(opened.content if isinstance(opened, Created) else opened)


@builtin(Subject)
async def commit_saga(visit: Visit, given: Subject) -> Reply:
    """Say that a saga has all its steps. It commits once every one has succeeded, and is unwound if one fails."""
    return replies.of_run(await runs.commit_saga(visit))


@builtin(Subject, destructiveHint=True)
async def abort_saga(visit: Visit, given: Subject) -> Reply:
    """Give a saga up: nothing more of it is sent, and what took effect is compensated for, newest first."""
    return replies.of_run(await runs.abort_saga(visit))


@builtin(Subject, is_for_permits=True, idempotentHint=False)
async def claim(visit: Visit, given: Subject) -> Reply:
    """Take the one-time permit for a tool that you carry out yourself. It gives the arguments that were approved."""
    permit: Any = await actions.claim_permit(visit)
    facts = {name: permit[name] for name in ("id", "tool", "arguments", "key", "attempt", "report_by")}
    return replies.of_standing("your_turn", "Run it once, with these arguments. Then call lastcall_report.", facts)


@builtin(Reporting, is_for_permits=True)
async def report(visit: Visit, given: Reporting) -> Reply:
    """Say what came of carrying out a tool under its permit."""
    return await calls.answer(visit, await visit.do(permits.report, actions.report_of(given, action_id=given.id)))
