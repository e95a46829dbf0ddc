"""The sample shop over HTTP: an API for Lastcall to call, and a ledger for people to watch."""

import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from django.template import Engine
from pydantic_core import to_json

from lastcall.demo.shop import Entry, Missing, Refused, Shop, dollars

PAGE = Path(__file__).with_name("ledger")
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'", "Cache-Control": "no-store"}


class Shopfront:
    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        # Without one, any page open in the browser could post to a loopback port.
        self.credential = f"Bearer {secrets.token_urlsafe(24)}"
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._templates = Engine(dirs=[str(PAGE)])
        self._by_key: dict[str, object] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        shop, app = self.shop, web.Application()
        operations: dict[str, Callable[..., object]] = {
            "GET /orders/{order_id}": shop.order,
            "GET /entries": shop.search,
            "POST /orders/{order_id}/refunds": shop.refund,
            "POST /orders/{order_id}/gift-cards": shop.send_gift_card,
            "DELETE /gift-cards/{card_id}": shop.void_gift_card,
            "POST /orders/{order_id}/reservations": shop.reserve,
            "DELETE /reservations/{reservation_id}": shop.release,
            "PUT /orders/{order_id}/address": shop.change_address,
            "POST /orders/{order_id}/charges": shop.charge,
            "POST /charges/{charge_id}/refund": shop.refund_charge,
            "POST /orders/{order_id}/emails": shop.send_email,
            "POST /orders/{order_id}/shipments": shop.ship,
        }
        for route, operation in operations.items():
            method, path = route.split()
            app.router.add_route(method, path, partial(self._operate, operation))
        app.router.add_get("/", self._ledger)
        app.router.add_static("/assets", PAGE / "assets")
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener).start()
            yield
        finally:
            await runner.cleanup()

    async def _operate(self, operation: Callable[..., object], request: web.Request) -> web.Response:
        if not secrets.compare_digest(
            request.headers.get("Authorization", "").encode(errors="replace"), self.credential.encode()
        ):
            return _json({"error": "The shop's API needs its credential."}, 401)
        try:
            given = await request.json() if request.can_read_body else dict(request.query)
            # Like many real ones, this shop honours keys on only some of its calls.
            key = "" if operation == self.shop.send_gift_card else request.headers.get("Idempotency-Key", "")
            if key in self._by_key:
                return _json(self._by_key[key])
            result = operation(**given, **request.match_info)
        except (Refused, TypeError, ValueError) as refusal:
            return _json({"error": str(refusal)}, 404 if isinstance(refusal, Missing) else 422)
        if key:
            self._by_key[key] = result
        if isinstance(result, Entry) and result.is_reply_lost and request.transport:
            request.transport.abort()
        return _json(result)

    async def _ledger(self, request: web.Request) -> web.Response:
        shop = self.shop
        if request.query.get("seen") == str(len(shop.ledger)):
            return web.Response(status=204, headers=PAGE_HEADERS)

        def total(*kinds: str) -> str:
            return dollars(sum(entry.cents for entry in shop.ledger if entry.kind in kinds))

        context = {
            "totals": {"Refunded": total("refund"), "In gift cards": total("gift card", "void")},
            "entries": [(entry, shop.orders[entry.order_id], dollars(entry.cents)) for entry in reversed(shop.ledger)],
            "orders": [
                (order, dollars(order.paid_cents), dollars(order.refunded_cents)) for order in shop.orders.values()
            ],
            "stock": shop.stock,
        }
        page = self._templates.render_to_string("page.html", context)
        return web.Response(text=page, content_type="text/html", headers=PAGE_HEADERS)


def _json(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")
