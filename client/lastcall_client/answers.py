"""What a model is told of its call. The adapters and the hook share it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lastcall_client import exact
from lastcall_client.calls import Call
from lastcall_client.client import Client
from lastcall_client.errors import ActionError, ApiError
from lastcall_client.permits import Local, Ran
from lastcall_client.records import Action, Options, Tool
from lastcall_client.steps import Steps


@dataclass(frozen=True)
class Answer:
    text: str
    is_error: bool = False
    action: Action | None = None
    ran: Ran | None = None  # if the tool ran here and succeeded
    is_edited: bool = False

    @property
    def output(self) -> Any:
        """What the tool itself returned, unless there is more to say."""
        return self.ran.output if self.ran and not self.is_edited else self.text


def answer(
    client: Client, tool: str, arguments: Mapping[str, Any] | str, local: Local | None, options: Options | None = None
) -> Steps[Answer]:
    """What the model can act on becomes an answer. What only a developer can mend, or an outage, is raised."""
    try:
        call = Call(client.api, tool, arguments, options or {})
    except ValueError as error:
        return Answer(f"It did not run. {error}", is_error=True)
    try:
        action = yield from call.finish(local)
    except ActionError as error:
        return Answer(account(error.action, is_edited=call.is_edited(error.action)), is_error=True, action=error.action)
    except ApiError as error:
        if not str(error.problem.get("field")).startswith(("arguments", "body")):
            raise
        return Answer(f"It did not run. {error}", is_error=True)
    ran = call.ran if call.ran and not call.ran.error else None
    if call.is_edited(action):
        return Answer(account(action, is_edited=True), action=action, ran=ran, is_edited=True)
    text = action.result if isinstance(action.result, str) else exact.dumps(action.result)
    return Answer(action.message if action.result is None else text, action=action, ran=ran)


def account(action: Action, *, is_edited: bool) -> str:
    told: dict[str, Any] = {"action": action.id, "state": action.state, "message": action.message}
    if is_edited:
        told["arguments"] = action.arguments
    if action.result is not None:
        told["result"] = action.result
    return exact.dumps(told)


def sent_by_lastcall(client: Client) -> list[Tool]:
    """The catalog's tools that need no function here."""
    return [tool for tool in client.tools() if tool.runs_by != "agent"]
