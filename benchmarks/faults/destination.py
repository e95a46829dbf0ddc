"""The four kinds of destination, with one ledger. It plays each action's fault on that action's first request.

Its promises hold however starved of CPU it is. An effect is entered in the ledger at once, with the time at which it
lands, so no timer can run late; and a request that may have waited too long to be read is turned away.
"""

import asyncio
import math
import socket
import struct
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

from aiohttp import web

from . import terms
from .plan import Case, Door, Fault, Kind, Twist, effect_id
from .ports import Port

PAGE = 3
# More turns of the event loop than it takes to accept a connection, read its request and start its handler.
TURNS_TO_READ = 12


@dataclass(frozen=True, slots=True)
class Effect:
    id: str
    arguments: dict[str, Any]
    reference: str
    lands_at: float  # on the monotonic clock


@dataclass(frozen=True, slots=True)
class Script:
    lands_after: float | None = 0  # None: it never does
    reply: int | Literal["hang", "reset", "hold"] = 200
    retry_after: int = 0


SCRIPTS = {
    Fault.TOO_MANY: [Script(None, 429, retry_after=1)],
    Fault.TIMEOUT_BEFORE: [Script(None, "hang")],
    Fault.TIMEOUT_AFTER: [Script(0, "hang")],
    Fault.RESET_AFTER: [Script(0, "reset")],
    Fault.ERROR_BEFORE: [Script(None, 500)],
    Fault.ERROR_AFTER: [Script(0, 500)],
    Fault.LATE_COMMIT: [Script(terms.COMMITS_WITHIN, "hang")],
    # The reply is lost, and the resend is told to come back when the key will have been forgotten.
    Fault.EXPIRED_KEY: [Script(0, "reset"), Script(None, 429, retry_after=math.ceil(terms.SHORT_KEY_LIFE))],
    Fault.KILL_DURING: [Script(terms.COMMITS_WITHIN, "hang")],
    Fault.KILL_AFTER: [Script(0, "hang")],
    Fault.FREEZE_AFTER: [Script(0, "hold")],
    Fault.REDIS_FLUSH: [Script(0, "hold")],
    Fault.REDIS_RESTART: [Script(0, "hold")],
    Fault.POSTGRES_RESTART: [Script(0, "hold")],
    Twist.ABORTED: [Script(0, "hold")],
}


class Destination:
    """Use it as an asynchronous context manager."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self.ledger: dict[int, list[Effect]] = defaultdict(list)  # by order
        self.requests: Counter[int] = Counter()  # the writes admitted, by order
        self.turned_away = 0
        self._cases = {case.order: case for case in cases}
        self._keys: dict[str, Effect] = {}
        self._released: dict[int, asyncio.Event] = defaultdict(asyncio.Event)
        self._reached: dict[int, asyncio.Event] = defaultdict(asyncio.Event)
        self._turns = deque([time.monotonic()], maxlen=TURNS_TO_READ)

    async def __aenter__(self) -> Self:
        self._pulse = asyncio.create_task(self._beat())
        self._servers = {
            (kind, door): web.Server(partial(self._answer, kind, door), handler_cancellation=True, access_log=None)
            for kind in Kind
            for door in Door
        }
        self._ports = {place: Port(server) for place, server in self._servers.items()}
        for port in self._ports.values():
            await port.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._pulse.cancel()
        for port in self._ports.values():
            port.close()
        await asyncio.gather(*(server.shutdown(0.1) for server in self._servers.values()))

    def url(self, kind: Kind, door: Door) -> str:
        return self._ports[kind, door].url

    def ports(self, door: Door) -> list[Port]:
        return [self._ports[kind, door] for kind in Kind]

    def release(self, cases: Iterable[Case]) -> None:
        """Send the replies that are being held for these actions."""
        for case in cases:
            self._released[case.order].set()

    async def reached_by(self, case: Case) -> None:
        await self._reached[case.order].wait()

    @property
    def lag(self) -> float:
        """The longest that a request can have waited to be read."""
        return time.monotonic() - self._turns[0]

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(0.01)
            self._turns.append(time.monotonic())

    async def _answer(self, kind: Kind, door: Door, request: web.BaseRequest) -> web.Response:
        response = self._look_up(kind, request) if request.method == "GET" else await self._charge(kind, request)
        if door != Door.MAIN:
            response.force_close()  # a kept connection would get past a closed or stalled port
        return response

    def _look_up(self, kind: Kind, request: web.BaseRequest) -> web.Response:
        if not kind.has_lookup:
            return web.json_response({}, status=405)
        order, offset = int(request.query["order"]), int(request.query.get("offset", 0))
        shown_until = time.monotonic() - terms.LAGS.get(kind, 0)
        items = [{"id": f"old-{n}", "reference": ""} for n in range(PAGE + 1) if self._cases[order].has_long_history]
        items += [_shown(effect) for effect in self.ledger[order] if effect.lands_at <= shown_until]
        end = offset + PAGE if kind == Kind.PAGED else len(items)
        return web.json_response({"items": items[offset:end], "has_more": end < len(items), "next": end})

    async def _charge(self, kind: Kind, request: web.BaseRequest) -> web.Response:
        arguments, now = await request.json(), time.monotonic()
        if self.lag > terms.ADMITS_WITHIN:
            self.turned_away += 1
            return web.json_response({}, status=408)
        reference, case = arguments.pop("reference"), self._cases[arguments["order"]]
        scripts, number = SCRIPTS.get(case.fault or case.twist, []), self.requests[case.order]
        script = scripts[number] if number < len(scripts) else Script()
        self.requests[case.order] += 1
        self._reached[case.order].set()
        if case.twist == Twist.DECLINED:
            script = Script(None, 402)

        effect = None
        if script.lands_after is not None:
            key = request.headers.get("Idempotency-Key") if kind == Kind.KEYS else None
            effect = self._remembered(case, key, now)
            if effect and effect.lands_at > now:
                return web.json_response({"error": "A request with this key is in flight."}, status=409)
            effect = effect or self._apply(arguments, reference, key, now + script.lands_after)
        return await self._reply(request, case, script, effect)

    def _remembered(self, case: Case, key: str | None, now: float) -> Effect | None:
        effect = self._keys.get(key) if key else None
        is_forgotten = effect and case.fault == Fault.EXPIRED_KEY and now - effect.lands_at > terms.SHORT_KEY_LIFE
        return None if is_forgotten else effect

    def _apply(self, arguments: dict[str, Any], reference: str, key: str | None, lands_at: float) -> Effect:
        effects = self.ledger[arguments["order"]]
        effects.append(
            effect := Effect(effect_id(arguments["order"], len(effects) + 1), arguments, reference, lands_at)
        )
        if key:
            self._keys[key] = effect
        return effect

    async def _reply(self, request: web.BaseRequest, case: Case, script: Script, effect: Effect | None) -> web.Response:
        if script.reply == "hang":
            await asyncio.Event().wait()  # cancelled when the caller hangs up
        if script.reply == "hold":
            await self._released[case.order].wait()
        if script.reply == "reset" and (transport := request.transport):
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            transport.abort()
        status = script.reply if isinstance(script.reply, int) else 200
        headers = {"Retry-After": str(script.retry_after)} if script.retry_after else {}
        return web.json_response(_shown(effect) if effect and status == 200 else {}, status=status, headers=headers)


def _shown(effect: Effect) -> dict[str, Any]:
    return {"id": effect.id, "reference": effect.reference}
