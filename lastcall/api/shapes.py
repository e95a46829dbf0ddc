"""What the API answers with."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict  # pydantic can't describe the built-in one on Python 3.11

from approvals import messages
from approvals.models import Action
from approvals.states import Effect, State, Wait
from catalog import boundary
from core.accounts.models import Actor, Agent
from lastcall.api.offers import Offer
from sagas import residue


class ActionShape(TypedDict):
    id: str
    tool: str
    state: State
    effect: Effect
    is_disputed: bool
    waiting_for: Wait | None
    arguments: dict[str, Any]
    result: Any
    error: dict[str, Any] | None
    message: str
    digest: str | None
    run: str | None
    step: str | None
    compensates: str | None
    residue: str | None
    created_at: datetime
    expires_at: datetime | None
    url: str


class PermitShape(ActionShape):
    key: str
    attempt: int
    report_by: datetime | None


class ActionPage(TypedDict):
    actions: list[ActionShape]
    next: str | None


class ToolShape(TypedDict):
    name: str
    version: int
    meaning: str
    artifacts: dict[str, Any]
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    runs_by: str
    undo: str
    repeat: str
    risk: str
    approval: boundary.Asks
    point_of_no_return: dict[str, Any] | None
    compensation: str | None


class ToolList(TypedDict):
    tools: list[ToolShape]


class ProblemShape(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    code: str
    field: NotRequired[str]


def of_action(action: Action, *, seen_by: Actor, site: str) -> ActionShape:
    is_shown = action.state == State.SUCCEEDED and not (action.is_withheld and isinstance(seen_by, Agent))
    return {
        "id": action.pk,
        "tool": action.tool,
        "state": State(action.state),
        "effect": Effect(action.effect),
        "is_disputed": bool(action.dispute),
        "waiting_for": Wait(action.waiting_for) if action.waiting_for else None,
        "arguments": action.arguments,
        "result": action.result if is_shown else None,
        "error": action.error,
        "message": messages.for_agent(action),
        "digest": action.digest or None,
        "run": action.run_id,
        "step": action.step_name or None,
        "compensates": action.compensates_id,
        "residue": residue.trace_of(action) or None,
        "created_at": action.created_at,
        "expires_at": action.expires_at,
        "url": f"{site}/actions/{action.pk}/",
    }


def of_tool(offer: Offer) -> ToolShape:
    tool = offer.tool
    return {
        "name": tool.name,
        "version": tool.version,
        "meaning": tool.meaning,
        "artifacts": {name: file.written() for name, file in tool.artifacts.items()},
        "description": tool.description,
        "input_schema": offer.input_schema,
        "output_schema": offer.output_schema,
        "runs_by": offer.kind,
        "undo": tool.undo,
        "repeat": tool.repeat,
        "risk": tool.risk,
        "approval": boundary.asks(tool),
        "point_of_no_return": tool.point_of_no_return.written() if tool.point_of_no_return else None,
        "compensation": tool.compensation.tool if tool.compensation else None,
    }
