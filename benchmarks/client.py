"""Times a call through lastcall-client against the same request made bare: `python -m benchmarks.client`."""

import secrets
import statistics
import time

from lastcall_client import Client
from tests.harness import Scene, Stack

SIZES = {"small": ({"order_id": "1042"}, 300), "large": ({"lines": [{"sku": "A-1", "cents": 500}] * 10_000}, 15)}


def measure(scene, client, arguments, rounds):
    harmless = {"undo": "read_only"}
    sent = scene.tool("search", request={"method": "POST", "path": "/search"}, **harmless)
    gated = client.gate(
        lambda **arguments: None, name=scene.tool("look", service=scene.service("here", kind="agent"), **harmless)
    )

    def bare():
        headers = {"Idempotency-Key": secrets.token_hex(16), "Prefer": "wait=25"}
        reply = scene.agent.call("POST", "/actions", json={"tool": sent, "arguments": arguments}, headers=headers)
        assert reply["state"] == "succeeded", reply["message"]

    ways = {"bare": bare, "call": lambda: client.call(sent, arguments), "gated": lambda: gated(**arguments)}
    taken = {name: [] for name in ways}
    for _ in range(rounds):  # in turn, so that a busy moment slows all alike
        for name, way in ways.items():
            began = time.perf_counter(), time.thread_time()
            way()
            taken[name].append((time.perf_counter() - began[0], time.thread_time() - began[1]))
    return {
        name: [statistics.median(times) * 1000 for times in zip(*pairs, strict=True)] for name, pairs in taken.items()
    }


def main():
    with Stack("embedded") as stack, Scene(stack) as scene, Client(stack.url, scene.agent.token) as client:
        for size, (arguments, rounds) in SIZES.items():
            for name, (wall, cpu) in measure(scene, client, arguments, rounds).items():
                print(f"{size:6}{name:6}{wall:8.1f} ms, of which the agent's CPU {cpu:.2f} ms")


if __name__ == "__main__":
    main()
