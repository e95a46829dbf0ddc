"""The HTTP door that each peer is served through, and its call to the destination."""

import asyncio
import os
import sys
from functools import cache
from typing import Any, Protocol

import aiohttp
from aiohttp import web

DATABASE_URL, DESTINATION = os.environ["PEER_DATABASE_URL"], os.environ["PEER_DESTINATION"]
PORT, NUMBER = int(sys.argv[1]), sys.argv[2]


class Engine(Protocol):
    """Each step returns once it is durable."""

    async def propose(self, name: str, is_gated: bool, arguments: dict[str, Any]) -> None: ...
    async def approve(self, name: str) -> None: ...
    async def finish(self, name: str) -> Any: ...


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


async def send(arguments: dict[str, Any]) -> Any:
    async with _session().post(f"{DESTINATION}/effects", json=arguments) as reply:
        return await reply.json()


async def serve(engine: Engine) -> None:
    async def propose(request: web.Request) -> web.Response:
        asked = await request.json()
        name, is_gated = asked["arguments"]["reference"], asked["tool"] == "gated"
        await engine.propose(name, is_gated, asked["arguments"])
        return web.json_response({"id": name, "state": "pending" if is_gated else "ready", "digest": ""})

    async def approve(request: web.Request) -> web.Response:
        await engine.approve(request.match_info["name"])
        return web.json_response({})

    async def finish(request: web.Request) -> web.Response:
        return web.json_response({"state": "succeeded", "result": await engine.finish(request.match_info["name"])})

    app = web.Application()
    app.router.add_post("/api/v1/actions", propose)
    app.router.add_post("/api/v1/actions/{name}/decision", approve)
    app.router.add_get("/api/v1/actions/{name}", finish)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    # The processes share the port. An agent keeps its connection, so its three calls reach the same one.
    await web.TCPSite(runner, "127.0.0.1", PORT, reuse_port=True, backlog=4096).start()
    print("Listening.", flush=True)
    await asyncio.Event().wait()
