"""The sample shop's books. Like a real destination, it knows nothing of Lastcall and does whatever it is asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import PositiveInt, validate_call

from catalog.money import money


class Refused(Exception):
    pass


class Missing(Refused):
    pass


@dataclass
class Order:
    id: str
    customer: str
    items: str
    status: str
    address: str
    paid_cents: int
    refunded_cents: int = 0


@dataclass
class Entry:
    id: str
    kind: str
    order_id: str
    text: str
    cents: int = 0
    reference: str = ""
    product: str = ""
    quantity: int = 0
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    is_reply_lost: bool = False


def dollars(cents: int) -> str:
    return money(cents, "USD")


class Shop:
    def __init__(self) -> None:
        orders = [
            Order("A-1041", "Maya Okafor", "Teapot, two mugs", "delivered", "14 Alder Row, Portland", 8400),
            Order("A-1042", "Tomás Rivera", "Kettle", "delivered", "902 Canal Street, Tucson", 6500),
            Order("A-1043", "Priya Nair", "Four mugs", "packing", "37 Juniper Lane, Madison", 8400),
            Order("A-1044", "Jonas Weber", "Espresso machine", "delivered", "5 Harbor Court, Salem", 64000),
            Order("A-1045", "Hana Sato", "Kettle, teapot, mug", "packing", "218 Mill Road, Boise", 12800),
            Order("A-1046", "Omar Haddad", "Espresso machine", "new", "PO Box 118, Juneau", 0),
        ]
        self.orders = {order.id: order for order in orders}
        self.stock = {"Teapot": 6, "Mug": 40, "Kettle": 9, "Espresso machine": 2}
        self.ledger: list[Entry] = []
        self._losing: set[str] = set()

    @contextmanager
    def losing_reply(self, kind: str) -> Iterator[None]:
        """Carry out the next request that makes this kind of entry, then hang up without answering."""
        self._losing.add(kind)
        try:
            yield
        finally:
            self._losing.discard(kind)

    def entries(self, kind: str) -> list[Entry]:
        return [entry for entry in self.ledger if entry.kind == kind]

    # What the API offers

    @validate_call
    def order(self, order_id: str) -> Order:
        if order_id not in self.orders:
            raise Missing(f"There is no order {order_id}.")
        return self.orders[order_id]

    @validate_call
    def search(self, reference: str) -> dict[str, list[Entry]]:
        return {"entries": [entry for entry in self.ledger if entry.reference == reference]}

    @validate_call
    def refund(self, order_id: str, cents: PositiveInt, note: str, reference: str = "") -> Entry:
        order = self.order(order_id)
        if cents > order.paid_cents - order.refunded_cents:
            raise Refused("That is more than what is left of the payment.")
        order.refunded_cents += cents
        return self._enter("refund", order_id, note, cents=cents, reference=reference)

    @validate_call
    def send_gift_card(self, order_id: str, cents: PositiveInt, note: str) -> Entry:
        return self._enter("gift card", self.order(order_id).id, note, cents=cents)

    @validate_call
    def void_gift_card(self, card_id: str) -> Entry:
        card = self._entry("gift card", card_id)
        return self._undoing(card) or self._enter("void", card.order_id, "", cents=-card.cents, reference=card.id)

    @validate_call
    def reserve(self, order_id: str, product: str, quantity: PositiveInt, reference: str = "") -> Entry:
        order = self.order(order_id)
        if quantity > self.stock.get(product, 0):
            raise Refused(f"There aren't {quantity} of {product} in stock.")
        self.stock[product] -= quantity
        return self._enter("reservation", order.id, "", product=product, quantity=quantity, reference=reference)

    @validate_call
    def release(self, reservation_id: str) -> Entry:
        held = self._entry("reservation", reservation_id)
        if released := self._undoing(held):
            return released
        self.stock[held.product] += held.quantity
        return self._enter(
            "release", held.order_id, "", product=held.product, quantity=held.quantity, reference=held.id
        )

    @validate_call
    def change_address(self, order_id: str, address: str) -> Order:
        order = self.order(order_id)
        if order.address != address:
            order.address = address
            self._enter("new address", order_id, address)
        return order

    @validate_call
    def charge(self, order_id: str, cents: PositiveInt, reference: str = "") -> Entry:
        self.order(order_id).paid_cents += cents
        return self._enter("charge", order_id, "", cents=cents, reference=reference)

    @validate_call
    def refund_charge(self, charge_id: str) -> Entry:
        paid = self._entry("charge", charge_id)
        return self._undoing(paid) or self.refund(paid.order_id, paid.cents, f"Of charge {paid.id}.", paid.id)

    @validate_call
    def send_email(self, order_id: str, subject: str, text: str) -> Entry:
        return self._enter("email", self.order(order_id).id, f"{subject}: {text}")

    @validate_call
    def ship(self, order_id: str, reference: str = "") -> Entry:
        order = self.order(order_id)
        if order.address.startswith("PO Box"):
            raise Refused("The carrier doesn't deliver to PO boxes.")
        order.status = "shipped"
        return self._enter("shipment", order_id, order.address, reference=reference)

    def _entry(self, kind: str, entry_id: str) -> Entry:
        for entry in self.entries(kind):
            if entry.id == entry_id:
                return entry
        raise Missing(f"There is no {kind} {entry_id}.")

    def _undoing(self, original: Entry) -> Entry | None:
        return next(iter(self.search(original.id)["entries"]), None)

    def _enter(self, kind: str, order_id: str, text: str, **details: Any) -> Entry:
        entry = Entry(f"E-{len(self.ledger) + 1}", kind, order_id, text, is_reply_lost=kind in self._losing, **details)
        self._losing.discard(kind)
        self.ledger.append(entry)
        return entry
