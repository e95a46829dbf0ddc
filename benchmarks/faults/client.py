"""Lastcall as its agent and its reviewers reach it: over HTTP, trying again while it is down."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

import aiohttp

from tests.harness import Stack

from . import terms
from .driver import Progress
from .grader import Report
from .plan import Case, Incident

PATIENCE = 120.0


class Client:
    def __init__(
        self,
        stack: Stack,
        http: aiohttp.ClientSession,
        suffering: Callable[[Incident], AbstractAsyncContextManager[None]],
    ) -> None:
        self.suffering = suffering
        self.reports: dict[int, Report] = defaultdict(Report)
        self.actions: dict[int, dict[str, Any]] = {}  # by order, as first acknowledged
        self._http, self._url = http, f"{stack.url}/api/v1"
        self.agent = stack.agent().token
        self.reviewers = [stack.person().token for _ in range(2)]

    async def propose(self, case: Case) -> None:
        body = {"tool": terms.tool_for(case), "arguments": case.arguments}
        key = {"Idempotency-Key": f"order-{case.order}"}
        self.actions[case.order] = await self.call("POST", "/actions", self.agent, body, key)

    async def decide(self, case: Case) -> None:
        action, report, sent_at = self.actions[case.order], self.reports[case.order], time.monotonic()

        async def give(reviewer: str, verdict: str) -> None:
            body = {"verdict": verdict, "digest": action["digest"], "note": "Decided as planned."}
            with suppress(Conflict):
                await self.call("POST", f"/actions/{action['id']}/decision", reviewer, body)
                if verdict == "approve":
                    report.approved_at = sent_at
                else:
                    report.is_rejected = True
                accepted.append(verdict)

        accepted: list[str] = []
        await asyncio.gather(*map(give, self.reviewers, case.verdicts))
        if case.verdicts and not accepted:
            raise RuntimeError(f"Lastcall accepted no verdict on {action['id']}.")

    async def progress(self, case: Case) -> Progress:
        action = await self.call("GET", f"/actions/{self.actions[case.order]['id']}", self.agent)
        return "sending" if action["state"] == "running" else "tried" if action["error"] else "waiting"

    async def resolve(self, action_id: str, answer: dict[str, Any]) -> None:
        """Tried only once: by the time that Lastcall is back, the answer may be out of date."""
        with suppress(Conflict, Unavailable):
            await self._send("POST", f"/actions/{action_id}/resolution", self.reviewers[0], answer)

    async def collect_reports(self) -> None:
        compensated: set[int] = set()
        async for action in self._every_action():  # newest first
            order = action["arguments"]["order"]
            if action["compensates"] and order not in compensated:
                compensated.add(order)
                self.actions[order] = action
            elif action["compensates"] and action["effect"] == "none":
                continue  # withdrawn or failed, and made again. The ledger shows whether it really had no effect.
            if self.actions.setdefault(order, action)["id"] != action["id"]:
                raise RuntimeError(f"{action['id']} is a second action for order {order}.")
            report = self.reports[order]
            report.state, report.result_id = action["state"], (action["result"] or {}).get("id")

    async def _every_action(self) -> AsyncIterator[dict[str, Any]]:
        path: str | None = "/actions?limit=200"
        while path:
            page = await self.call("GET", path, self.agent)
            for action in page["actions"]:
                yield action
            path = page["next"] and page["next"].partition("/api/v1")[2]

    async def call(self, *request: Any) -> Any:
        give_up_at = time.monotonic() + PATIENCE
        while True:
            try:
                return await self._send(*request)
            except Unavailable:
                if time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(0.2)

    async def _send(
        self, method: str, path: str, token: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> Any:
        headers = {"Authorization": f"Bearer {token}"} | (headers or {})
        try:
            async with self._http.request(method, self._url + path, json=body, headers=headers) as response:
                if response.ok:
                    return await response.json()
                problem = (
                    Unavailable if response.status >= 500 else Conflict if response.status == 409 else RuntimeError
                )
                raise problem(f"{method} {path} answered {response.status}: {await response.text()}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"{method} {path} got no answer.") from error


class Unavailable(Exception):
    pass


class Conflict(Exception):
    """Someone else got there first."""
