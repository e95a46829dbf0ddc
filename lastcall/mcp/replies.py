"""What a call answers: the tool's own result when there is one, and otherwise how the call stands."""

from collections.abc import Mapping
from typing import Any

from approvals.models import Action, RunState
from approvals.states import Effect, State, Wait
from core import exactjson
from core.errors import Refusal
from lastcall.api import shapes
from lastcall.api.run_shapes import RunShape
from lastcall.mcp.schemas import STANDING
from lastcall.mcp.visits import Visit

Reply = dict[str, Any]

SAID = ("id", "tool", "state", "effect", "waiting_for", "error", "run", "url")


def of_action(action: Action, visit: Visit) -> Reply:
    shape: Any = shapes.of_action(action, seen_by=visit.actor, site=visit.site)
    message = shape["message"].replace(" under a new key", "")  # MCP has none
    standing = {name: shape[name] for name in SAID}
    is_edited = action.proposed_arguments is not None
    edit = {"arguments": action.arguments} if is_edited else {}
    meta = {"_meta": {"lastcall/action": standing | edit}}
    if _has_result(action):
        note = f"A person edited the arguments. It ran with: {exactjson.dumps(action.arguments)}"
        return _own_result(action, [_text(note)] if is_edited else [], takes_any=visit.is_modern) | meta
    status = _status(action)
    hint = {"waiting": _how_to_wait(action.pk), "unknown": _how_to_wait(action.pk), "your_turn": _how_to_run(action)}
    # Frameworks answer an error by having the model try again, so only what must be reported as a failure is one.
    is_error = status == "done" and (action.state != State.SUCCEEDED or action.effect == Effect.COMPENSATED)
    return of_standing(status, f"{message} {hint.get(status, '')}", standing | edit, is_error=is_error) | meta


def _has_result(action: Action) -> bool:
    stands = action.state == State.SUCCEEDED and action.effect != Effect.COMPENSATED and not action.dispute
    return stands and not action.is_withheld and (action.result is not None or action.content is not None)


def _own_result(action: Action, notes: list[dict[str, str]], *, takes_any: bool) -> Reply:
    result = action.result
    content = action.content
    if content is None:
        content = [_text(result if isinstance(result, str) else exactjson.dumps(result))]
    is_structured = isinstance(result, dict) or (takes_any and not isinstance(result, str | None))
    structured = {"structuredContent": result} if is_structured else {}
    return {"content": [*content, *notes], "isError": False} | structured


def _status(action: Action) -> str:
    if action.state == State.UNKNOWN or action.dispute:
        return "unknown"
    if action.is_settled:
        return "done"
    return "your_turn" if action.waiting_for in (Wait.AGENT, Wait.REPORT) else "waiting"


def _how_to_wait(subject: str) -> str:
    return f'Call lastcall_wait with the id "{subject}".'


def _how_to_run(action: Action) -> str:
    return f'Use lastcall_{"claim" if action.waiting_for == Wait.AGENT else "report"} with the id "{action.pk}".'


def of_run(run: RunShape) -> Reply:
    if any(action["waiting_for"] == Wait.AGENT for action in run["actions"]):
        status, hint = "your_turn", "Use lastcall_claim on each action that is waiting for the agent."
    elif run["state"] == RunState.OPEN:
        status, hint = "open", f'Give "{run["id"]}" as lastcall_run with each call that is one of its steps.'
    elif run["state"] in (RunState.COMMITTED, RunState.COMPENSATED):
        status, hint = "done", ""
    elif run["state"] == RunState.STUCK:
        status, hint = "stuck", ""
    else:
        status, hint = "waiting", _how_to_wait(run["id"])
    steps = [{name: action[name] for name in (*SAID, "message")} for action in run["actions"]]  # type: ignore[literal-required]
    standing = {"id": run["id"], "state": run["state"], "actions": steps, "residue": run["residue"], "url": run["url"]}
    return of_standing(status, f"{run['message']} {hint}", standing)


def of_refusal(refusal: Refusal) -> Reply:
    return of_standing("refused", refusal.message, {"code": refusal.code, **refusal.details}, is_error=True)


def of_standing(status: str, message: str, facts: Mapping[str, Any], *, is_error: bool = False) -> Reply:
    """Some clients show the model only the text, and some only the structured content, so each says it all."""
    standing = {"status": status, **facts}
    return {
        "content": [_text(message.strip()), _text(exactjson.dumps(standing))],
        "structuredContent": {STANDING: standing | {"message": message.strip()}},
        "isError": is_error,
    }


def _text(words: str) -> dict[str, str]:
    return {"type": "text", "text": words}
