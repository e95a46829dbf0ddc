"""The official clients behind one face."""

import json
import subprocess
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.harness import binaries
from tests.harness.environment import clean_environment


@contextmanager
def python(mode, url, headers):
    """Gives the protocol's revision, the tools' names, and a function that calls one."""

    @asynccontextmanager
    async def connected():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            yield client

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connected()) as client:

        def call(name, arguments, timeout=60):
            try:
                return portal.call(client.call_tool, name, arguments, timeout).model_dump(
                    by_alias=True, exclude_none=True
                )
            except MCPError as error:
                return {"raised": str(error)}

        yield client.protocol_version, [tool.name for tool in portal.call(client.list_tools).tools], call


@contextmanager
def typescript(flavour, url, headers):
    argv = [binaries.node(), binaries.NODE_MODULES.with_name("mcp_client.mjs"), flavour, url]
    env = clean_environment() | {"LASTCALL_TOKEN": headers["Authorization"].removeprefix("Bearer ")}
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as node:

        def call(name, arguments, timeout=60):
            print(json.dumps({"name": name, "arguments": arguments, "timeout": timeout}), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        try:
            opening = json.loads(node.stdout.readline())
            yield opening["version"], opening["tools"], call
        finally:
            node.kill()
