"""Times the MCP gateway beside the HTTP API, in embedded mode: `python -m benchmarks.gateway`."""

import statistics
import time
from pathlib import Path

from tests.gateway.wire import Wire
from tests.harness import Scene, Stack

CALLS, LISTS, TOOLS = 200, 9, 5000
TAKES = {
    "type": "object",
    "properties": {f"field_{n}": {"type": "string", "description": "A field."} for n in range(8)},
}
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def timed(ways, times):
    """Each way in turn, so that other load falls on all of them alike."""
    taken = {name: [] for name in ways}
    for n in range(times):
        for name, way in ways.items():
            began = time.perf_counter()
            way(n).raise_for_status()
            taken[name].append((time.perf_counter() - began) * 1000)
    for name, each in taken.items():
        print(f"{name}: first {each[0]:.0f} ms, median {statistics.median(each):.1f} ms")


def memory(stack):
    status = Path(f"/proc/{stack.server.pid}/status").read_text()
    return f"{int(status.partition('VmRSS:')[2].split()[0]) / 1024:.0f} MB"


def main():
    with Stack("embedded") as stack, Scene(stack) as scene:
        look, agent = scene.tool("look", undo="read_only"), scene.agent
        wire = Wire(stack.url, agent.token, stack.http)
        modern = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": look}

        def by_api(n):
            headers = {"Idempotency-Key": str(n), "Prefer": "wait=30"}
            return agent.request("POST", "/actions", json={"tool": look, "arguments": {"n": n}}, headers=headers)

        print("Memory before the SDK is loaded:", memory(stack))
        calls = {
            "A read by the API": by_api,
            "A read by MCP 2026": lambda n: wire.send(look, {"n": n}, wait=30, meta=ENVELOPE, headers=modern),
            "A read by MCP 2025": lambda n: wire.send(look, {"n": n}, wait=30),
        }
        timed(calls, CALLS)
        assert len(scene.destination.ledger) == CALLS * len(calls)
        print("Memory after:", memory(stack))

        tool = {"service": scene.name, "request": {"method": "POST", "path": "/"}, "input_schema": TAKES}
        stack.apply({"tools": [tool | {"name": scene.named(str(n))} for n in range(TOOLS - 1)]})
        lists = {
            f"{TOOLS} tools by the API": lambda _: agent.request("GET", "/tools"),
            f"{TOOLS} tools by MCP": lambda _: wire.post({"id": 1, "method": "tools/list"}),
        }
        timed(lists, LISTS)
        print("Memory with both lists kept:", memory(stack))
        assert len(wire.tools()) > TOOLS


if __name__ == "__main__":
    main()
