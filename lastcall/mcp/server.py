"""The SDK's server. It keeps nothing between requests, so any number can stand behind a balancer."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError

from core.errors import Unauthenticated
from lastcall.api import routing
from lastcall.mcp import builtins, calls, replies, tools
from lastcall.mcp.visits import Visit

INSTRUCTIONS = (
    "These tools run through Lastcall, and a person may have to approve a call first. When a reply says that a call is "
    "waiting, it has not finished: call lastcall_wait with its id. Never work round a rejection, and never repeat a "
    "call whose outcome is unknown."
)

Context = ServerRequestContext[Any, Any]


def manager() -> StreamableHTTPSessionManager:
    server: Server[Any] = Server(
        "lastcall",
        version=version("lastcall"),
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        # No header is routed on. Without this, the SDK would list every tool on every call to find one's schema.
        get_tool_input_schema=lambda name: None,
    )
    return StreamableHTTPSessionManager(server, json_response=True, stateless=True)


def _visit(context: Context) -> Visit:
    assert context.request is not None
    visit: Visit = context.request.scope["visit"]
    return visit


async def _list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    visit = _visit(context)
    try:
        visit.exact_result = {"tools": await visit.browse(tools.listed)}
    except Exception as error:
        raise MCPError(types.INTERNAL_ERROR, routing.refusal_for(error).message) from None
    return types.ListToolsResult(tools=[])


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    visit = _visit(context)
    try:
        arguments = visit.message["params"].get("arguments") or {}
        if builtin := builtins.BY_NAME.get(params.name):
            visit.exact_result = await builtin.call(visit, arguments)
        else:
            visit.exact_result = await calls.call(visit, params.name, arguments)
    except Exception as error:
        refusal = routing.refusal_for(error)
        # The action may be under way, so trouble on our side must not read as the tool's failure.
        if refusal.status >= 500 or isinstance(refusal, Unauthenticated):
            raise MCPError(types.INTERNAL_ERROR, refusal.message) from None
        visit.exact_result = replies.of_refusal(refusal)
    return types.CallToolResult(content=[])
