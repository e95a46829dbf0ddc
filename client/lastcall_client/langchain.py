"""For LangChain's `create_agent`, and LangGraph's `ToolNode`."""

import asyncio
import hashlib
import inspect
import json
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ValidationError

from lastcall_client import exact
from lastcall_client.answers import Answer, answer, sent_by_lastcall
from lastcall_client.calls import UNDER_WAY
from lastcall_client.client import Client
from lastcall_client.errors import LastcallError, NothingHappened
from lastcall_client.permits import Local
from lastcall_client.records import Options
from lastcall_client.steps import Steps

Output = ToolMessage | Command[Any]

# The calls of one ToolNode share a counter of interrupts, which is read and used in two steps.
_interrupting = threading.Lock()


class Gate(AgentMiddleware[Any, Any, Any]):
    """Gates every tool but those in `skip`. With `suspend`, a call that waits for a reviewer interrupts the graph."""

    def __init__(self, client: Client | None = None, *, skip: Collection[str] = (), suspend: bool = False) -> None:
        self._client, self._skip, self._suspend = client or Client(), frozenset(skip), suspend
        self._of_node: dict[object, set[asyncio.Future[None]]] = {}

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Output]) -> Output:
        if request.tool_call["name"] in self._skip:
            return handler(request)

        def run(approved: dict[str, Any]) -> Output:
            return _succeeded(handler(_with(request, approved)))

        return self._client.driver.run(self._steps(request, run))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Output]]
    ) -> Output:
        if request.tool_call["name"] in self._skip:
            return await handler(request)

        async def run(approved: dict[str, Any]) -> Output:
            return _succeeded(await handler(_with(request, approved)))

        async with self._suspending_last(request):
            return await self._client.driver.arun(self._steps(request, run))

    @asynccontextmanager
    async def _suspending_last(self, request: ToolCallRequest) -> AsyncIterator[None]:
        """An async node ends at its first interrupt, and the program may too, while its other calls hold permits."""
        loop, execution = asyncio.get_running_loop(), getattr(request.runtime, "execution_info", None)
        node, own = (loop, execution and execution.task_id), loop.create_future()
        calls = self._of_node.setdefault(node, set())
        calls.add(own)
        try:
            yield
        except GraphInterrupt:
            own.cancel()
            await asyncio.wait(calls)
            raise
        finally:
            own.cancel()
            calls.remove(own)
            if not calls:
                del self._of_node[node]

    def _steps(self, request: ToolCallRequest, run: Callable[[dict[str, Any]], Any]) -> Steps[Output]:
        name, arguments, tool = request.tool_call["name"], request.tool_call["args"], request.tool
        if tool is None:  # a name that the model made up is not worth a draft
            return _message(request, Answer(f"There is no tool named {name}.", is_error=True))
        local = Local(run, inspect.iscoroutinefunction(run), lambda: _describe(tool), _result_of)
        options = _key_for(request)
        if self._suspend and not options:
            raise LastcallError("`suspend` works only inside a graph.")
        while self._suspend:
            told = yield from answer(self._client, name, arguments, local, options | {"wait": 0})
            if not told.action or (told.action.state not in UNDER_WAY and told.action.waiting_for != "probe"):
                return _message(request, told)
            if told.action.state != "pending":
                break
            with _interrupting:  # the value that resumes the graph decides nothing: Lastcall is asked again
                interrupt({"action": told.action.id, "tool": name, "url": told.action.url})
        return _message(request, (yield from answer(self._client, name, arguments, local, options)))


def catalog_tools(client: Client | None = None) -> list[BaseTool]:
    """The tools that Lastcall sends itself. They need a `Gate`, as the agent's own do."""

    def ungated(**arguments: Any) -> None:
        raise LastcallError("A tool from the catalog can be called only through a Gate.")

    return [
        StructuredTool(name=tool.name, description=tool.description, args_schema=tool.input_schema, func=ungated)
        for tool in sent_by_lastcall(client or Client())
    ]


def _key_for(request: ToolCallRequest) -> Options:
    """A node that runs again keeps its task's id, and no other step has it. Providers reuse a call's own id."""
    if not (execution := getattr(request.runtime, "execution_info", None)):
        return {}
    call = request.tool_call
    parts = [execution.thread_id, execution.task_id, call["id"], call["name"], call["args"]]
    return {"key": hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()}


def _with(request: ToolCallRequest, approved: dict[str, Any]) -> ToolCallRequest:
    schema = request.tool and request.tool.tool_call_schema
    try:
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            schema.model_validate(approved)
    except ValidationError as error:
        raise NothingHappened(str(error)) from error
    return request.override(tool_call={**request.tool_call, "args": approved})


def _succeeded(output: Output) -> Output:
    if isinstance(output, ToolMessage) and output.status == "error":  # an exception that LangChain has caught
        raise RuntimeError(output.text)
    return output


def _describe(tool: BaseTool) -> tuple[str, dict[str, Any]]:
    return tool.description, convert_to_openai_function(tool)["parameters"]


def _result_of(output: Output) -> Any:
    return exact.understood(output.content) if isinstance(output, ToolMessage) else None


def _message(request: ToolCallRequest, told: Answer) -> Output:
    call = request.tool_call
    if told.ran is None:
        status = "error" if told.is_error else "success"
        return ToolMessage(told.text, name=call["name"], tool_call_id=call["id"], status=status)
    output: Output = told.ran.output
    if told.is_edited:
        update = output.update if isinstance(output, Command) else {"messages": [output]}
        for message in update.get("messages", ()) if isinstance(update, dict) else ():
            if isinstance(message, ToolMessage) and message.tool_call_id == call["id"]:
                message.content = told.text if message is output else f"{told.text}\n{message.text}"
    return output
