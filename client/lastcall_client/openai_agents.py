"""For the OpenAI Agents SDK."""

import asyncio
import copy
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from agents import FunctionTool, ModelBehaviorError
from agents.tool import set_function_tool_failure_error_function
from agents.tool_context import ToolContext

from lastcall_client import exact
from lastcall_client.answers import answer, sent_by_lastcall
from lastcall_client.client import Client
from lastcall_client.errors import NothingHappened
from lastcall_client.permits import Local

# Not the time limit, which is for running the tool and mustn't count the wait for a reviewer.
KEPT = (
    "strict_json_schema",
    "is_enabled",
    "needs_approval",
    "tool_input_guardrails",
    "tool_output_guardrails",
    "defer_loading",
    "allowed_callers",
)


def gate(tools: Iterable[FunctionTool], client: Client | None = None) -> list[FunctionTool]:
    """The same tools, each behind Lastcall."""
    client = client or Client()
    return [_gated(tool, client) for tool in tools]


def catalog_tools(client: Client | None = None) -> list[FunctionTool]:
    """The tools that Lastcall sends itself."""
    client = client or Client()

    async def invoke(name: str, context: ToolContext[Any], arguments: str) -> Any:
        return (await client.driver.arun(answer(client, name, arguments, None))).output

    return [
        FunctionTool(tool.name, tool.description, tool.input_schema, partial(invoke, tool.name), False)
        for tool in sent_by_lastcall(client)
    ]


def _gated(tool: FunctionTool, client: Client) -> FunctionTool:
    # By default the SDK turns an exception into an ordinary result, which would be reported as a success.
    inner = set_function_tool_failure_error_function(copy.copy(tool), None)

    async def run(context: ToolContext[Any], approved: dict[str, Any]) -> Any:
        try:
            async with asyncio.timeout(tool.timeout_seconds):
                return await inner.on_invoke_tool(context, exact.dumps(approved))
        except ModelBehaviorError as error:
            if re.match(rf"Invalid JSON input for tool {re.escape(tool.name)}(:|$)", error.message):
                raise NothingHappened("The arguments don't fit the tool's parameters.") from error
            raise

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        described = tool.description, tool.params_json_schema
        local = Local(partial(run, context), True, lambda: described, exact.understood)
        return (await client.driver.arun(answer(client, tool.name, arguments, local))).output

    kept = {name: getattr(tool, name) for name in KEPT}
    return FunctionTool(tool.name, tool.description, tool.params_json_schema, invoke, **kept)
