"""The demo's agent. A script stands in for the model, and it reaches Lastcall only through the public API."""

import asyncio
import re
import uuid
from decimal import Decimal
from typing import Any

import aiohttp

from lastcall.demo import narration
from lastcall.demo.shop import dollars

Json = dict[str, Any]
UNDER_WAY = ("pending", "ready", "running")
AMOUNT = re.compile(r"\$\s?(\d[\d,]{0,9}(?:\.\d\d?)?)")


class Agent:
    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http

    def say(self, text: str) -> None:
        narration.line("Agent", text)

    async def call(self, method: str, path: str, **options: Any) -> Json:
        async with self._http.request(method, f"/api/v1{path}", **options) as response:
            body: Json = await response.json()
        # A denial has an error's status, but it is still an action, with a message to act on.
        if "state" not in body:
            response.raise_for_status()
        return body

    async def create(self, path: str, **body: Any) -> Json:
        return await self.call("POST", path, json=body, headers={"Idempotency-Key": uuid.uuid4().hex})

    async def propose(self, tool: str, arguments: Json, **fields: str) -> Json:
        return await self.create("/actions", tool=tool, arguments=arguments, **fields)

    async def outcome(self, action: Json) -> Json:
        """Wait until the action is settled or unknown."""
        while action["state"] in UNDER_WAY:
            action = await self.call("GET", f"/actions/{action['id']}", headers={"Prefer": "wait=30"})
        return action

    async def settled(self, action: Json) -> Json:
        """Wait through `unknown` too. The one thing that an agent must not do there is try again."""
        while (action := await self.outcome(action))["state"] == "unknown":
            await asyncio.sleep(0.5)  # `Prefer: wait` doesn't hold a request for an unknown action
            action = await self.call("GET", f"/actions/{action['id']}")
        return action

    async def ask_to_pay(self, tool: str, arguments: Json, **fields: str) -> Json:
        """Propose a payment, and another amount each time that a reviewer sends it back to be fixed."""
        while True:
            action = await self.propose(tool, arguments, **fields)
            if action["state"] == "pending":
                narration.your_turn(f"Approve or reject it: {action['url']}")
            action = await self.outcome(action)
            if action["state"] != "rejected" or not action["error"]["may_resubmit"]:
                return action
            note = action["error"]["message"]
            arguments = arguments | {"cents": revised(arguments["cents"], note)}
            fields["reason"] = (
                f"A reviewer sent my last request back, so I changed it to {dollars(arguments['cents'])}."
            )
            self.say(f"That was sent back to be fixed. I'll ask for {dollars(arguments['cents'])} instead.")

    def report(self, action: Json, success: str, subject: str = "That") -> None:
        if action["state"] == "succeeded":
            self.say(success)
        elif action["state"] == "rejected":
            note = action["error"]["message"]
            self.say(f"{subject} was rejected{f' (“{note}”)' if note else ''}, so I won't ask again.")
        else:
            narration.line("Lastcall", action["message"])


def revised(cents: int, note: str) -> int:
    """The last other amount that the note names, or else half."""
    named = [int(Decimal(amount.replace(",", "")) * 100) for amount in AMOUNT.findall(note)]
    return next((amount for amount in reversed(named) if amount != cents), max(cents // 2, 1))
