"""One read at a time through each of an agent's doors, and then a list of 5,000 tools.

The doors are taken in turn, so that a busy moment slows all alike. Each figure is a median, from request to result.
"""

import argparse
import asyncio
import statistics
import uuid
from collections.abc import Callable

from benchmarks.scale.gauges import milliseconds, show
from lastcall_client import Client
from tests.gateway.wire import Wire
from tests.harness import Scene, Stack

CALLS, LISTS, TOOLS = 200, 9, 5000
ARGUMENTS = {"order_id": "1042"}
FIELDS = {f"field_{n}": {"type": "string", "description": "A field."} for n in range(8)}
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


async def run(options: argparse.Namespace) -> None:
    await asyncio.to_thread(_measure, options.size)


def _measure(size: float) -> None:
    with Stack("production") as stack, Scene(stack) as scene, Client(stack.url, scene.agent.token) as client:
        wire = Wire(stack.url, scene.agent.token, stack.http)
        show("the first request to /mcp, which loads the SDK", milliseconds(wire.tools), "ms")
        _time_reads(scene, client, wire, round(CALLS * size))
        _time_lists(scene, wire, round(TOOLS * size))


def _time_reads(scene: Scene, client: Client, wire: Wire, rounds: int) -> None:
    sent = scene.tool("look", undo="read_only")
    own = scene.tool("glance", service=scene.service("here", kind="agent"), undo="read_only")
    gated = client.gate(lambda order_id: None, name=own)
    modern = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": sent}
    through_a_worker: dict[str, Callable[[], object]] = {
        "a read, by the API": lambda: scene.agent.propose(sent, ARGUMENTS, wait=30),
        "by client.call": lambda: client.call(sent, ARGUMENTS),
        "by MCP": lambda: wire.call(sent, ARGUMENTS, wait=30, meta=ENVELOPE, headers=modern),
        "by MCP before the 2026 revision": lambda: wire.call(sent, ARGUMENTS, wait=30),
    }
    _show_medians(through_a_worker | {"a gated function: propose, claim, report": lambda: gated(**ARGUMENTS)}, rounds)
    if len(scene.destination.ledger) != rounds * len(through_a_worker):
        raise SystemExit("Not every read reached the destination.")


def _time_lists(scene: Scene, wire: Wire, count: int) -> None:
    def publish(more: int) -> None:
        takes = {"type": "object", "properties": FIELDS}
        tool = {"service": scene.name, "request": {"method": "POST", "path": "/"}, "input_schema": takes}
        scene.stack.apply({"tools": [tool | {"name": scene.named(uuid.uuid4().hex)} for _ in range(more)]})

    lists: dict[str, Callable[[], object]] = {
        "GET /tools": lambda: scene.agent.request("GET", "/tools").raise_for_status(),
        "MCP tools/list": lambda: wire.post({"id": 1, "method": "tools/list"}).raise_for_status(),
    }

    def time_lists(when: str, rounds: int) -> None:
        _show_medians({f"{name}, {when}": door for name, door in lists.items()}, rounds)

    publish(count)
    time_lists(f"the first time with {count:,} tools", 1)
    time_lists(f"again ({len(scene.agent.request('GET', '/tools').content) / 1e6:.1f} MB by the API)", LISTS)
    publish(1)
    time_lists("after one more is published", 1)
    if len(wire.tools()) <= count:
        raise SystemExit("The list lacks some of the tools.")


def _show_medians(doors: dict[str, Callable[[], object]], rounds: int) -> None:
    taken = [[milliseconds(door) for door in doors.values()] for _ in range(rounds)]
    for name, times in zip(doors, zip(*taken, strict=True), strict=True):
        show(name, statistics.median(times), "ms")
