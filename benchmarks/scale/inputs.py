"""Each door on an input, and on one ten times as large."""

import argparse
import asyncio
import json
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from benchmarks.scale.gauges import show
from benchmarks.scale.rig import session
from lastcall_client import Client
from tests.gateway.wire import Wire
from tests.harness import Scene, Stack, reply

LINE = {"sku": "A-1042", "what": "A kettle, in blue", "cents": 4200}
LINES = 16_000  # just under 1 MB
STEPS, IMPORT_BYTES = 200, 19_900_000
PATIENCE = 300


class Doors:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.stack, self.agent = scene, scene.stack, scene.agent
        self.person = self.stack.person(roles=["reviewer", "maintainer"])
        self._browser = session(self.stack, self.person.name)
        line = {"type": "object", "properties": {"sku": {"type": "string"}, "cents": {"type": "integer"}}}
        schema = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
        self._write = scene.tool("order", input_schema=schema, preconditions=[{"rule": "size(args.lines) > 0"}])
        self._read = scene.tool(
            "quote", input_schema=schema, undo="read_only", request={"method": "POST", "path": "/q"}
        )
        self._book = scene.tool("book", undo="compensable", compensation={"tool": scene.tool("cancel")})
        self._pay = scene.tool("pay")
        scene.destination.always(reply(402), path="/pay")
        self.seconds: dict[str, dict[float, float]] = defaultdict(dict)
        self._share = 0.0

    def try_all(self, share: float, *inputs: Callable[[float], None]) -> None:
        self._share = share
        for one in inputs:
            one(share)

    def argument(self, share: float) -> None:
        arguments = {"reference": uuid.uuid4().hex, "lines": [LINE] * round(LINES * share)}
        action = self._timed("argument, API: propose", self.agent.propose, self._write, arguments)
        for page in ("/inbox/{}/", "/inbox/{}/edit/", "/actions/{}/whole/arguments/"):
            self._timed(f"argument, page {page.format('<id>')}", self._page, page.format(action["id"]))
        ended = self._timed("argument, API: approve and run", lambda: self.agent.wait(self.person.approve(action)))
        _expect(ended["state"], "succeeded")
        with Client(self.stack.url, self.agent.token) as client:
            self._timed("argument, client: call", client.call, self._read, arguments)
        wire = Wire(self.stack.url, self.agent.token, self.stack.http)
        result = self._timed("argument, MCP: call", lambda: wire.call(self._read, arguments, wait=30))
        _expect(result["_meta"]["lastcall/action"]["state"], "succeeded")

    def plan(self, share: float) -> None:
        """Its last step is refused, so every other is sent and then compensated."""
        tools = [self._book] * (round(STEPS * share) - 1) + [self._pay]
        steps = [{"id": f"s{n}", "tool": tool, "arguments": {"n": uuid.uuid4().hex}} for n, tool in enumerate(tools)]
        options = {"json": {"steps": steps}, "headers": {"Idempotency-Key": uuid.uuid4().hex}}
        run = self._timed("plan, API: post", lambda: self.agent.call("POST", "/runs", **options))
        path, decision = f"/runs/{run['id']}", {"verdict": "approve", "digest": run["digest"]}
        self._timed("plan, page /inbox/runs/<id>/", self._page, f"/inbox{path}/")
        self._timed("plan, API: approve", lambda: self.person.call("POST", f"{path}/decision", json=decision))
        waiting = {"headers": {"Prefer": f"wait={PATIENCE}"}, "timeout": 2 * PATIENCE}
        ended = self._timed("plan, API: run and unwind", lambda: self.agent.call("GET", path, **waiting))
        _expect(ended["state"], "compensated")
        self._timed("plan, page /runs/<id>/", self._page, f"{path}/")

    def description(self, share: float) -> None:
        name, file = f"api{uuid.uuid4().hex[:8]}", self.stack.directory / "openapi.json"
        file.write_text(_openapi(name, self.scene.destination.url, IMPORT_BYTES * share))
        form = {"data": {"service": name}, "files": {"file": (file.name, file.read_bytes())}}
        self._timed("import, page: preview", lambda: self._page("/catalog/import/", "POST", **form))
        self._timed("import, CLI: draft", self.stack.command, "catalog", "import", file, "--service", name)
        path = f"/catalog/publish/?service={name}"
        review = self._timed("import, page: review every draft", self._page, path)
        signed = {"digest": re.findall(r'name="digest" value="(\w+)"', review)[0], "note": "Imported."}
        self._timed("import, page: publish them", lambda: self._page(path, "POST", status=302, data=signed))

    def _page(self, path: str, method: str = "GET", status: int = 200, **form: Any) -> str:
        response = self.stack.http.request(method, path, headers=self._browser, timeout=PATIENCE, **form)
        _expect(response.status_code, status)
        return str(response.text)

    def _timed(self, what: str, door: Callable[..., Any], *arguments: Any) -> Any:
        began = time.perf_counter()
        answer = door(*arguments)
        took = time.perf_counter() - began
        self.seconds[what][self._share] = min(took, self.seconds[what].get(self._share, took))
        return answer


def _expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise RuntimeError(f"Expected {wanted}, not {found}.")


def _openapi(name: str, url: str, size: float) -> str:
    def operation(number: int) -> dict[str, Any]:
        fields = {f"field_{number}_{n}": {"type": "string", "description": "What it is for. " * 10} for n in range(40)}
        body = {"content": {"application/json": {"schema": {"type": "object", "properties": fields}}}}
        return {"post": {"operationId": f"{name}_create_{number}", "requestBody": body, "responses": {}}}

    paths = {f"/things{n}": operation(n) for n in range(int(size / (len(json.dumps(operation(1000))) + 20)))}
    return json.dumps({"openapi": "3.1.0", "info": {"title": name}, "servers": [{"url": url}], "paths": paths})


def _measure(size: float) -> dict[str, dict[float, float]]:
    with Stack("production") as stack, Scene(stack) as scene:
        doors = Doors(scene)
        for share in (size / 10, size / 10, size):
            doors.try_all(share, doors.argument, doors.argument, doors.plan)
        for share in (size / 100, size / 10, size):
            doors.try_all(share, doors.description)
        return doors.seconds


async def run(options: argparse.Namespace) -> None:
    size = max(options.size, 0.1)
    for what, seconds in (await asyncio.to_thread(_measure, size)).items():
        small, large = seconds[size / 10], seconds[size]
        show(f"{what}: {1000 * small:,.0f} ms, then {1000 * large:,.0f}", large / small, "x", at_most=12)
