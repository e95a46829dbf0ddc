"""The tools that a caller is offered. There can be thousands, so each version is described once and kept as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from catalog import listings
from catalog.listings import Listing
from catalog.models import Version
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.accounts.models import Actor, Agent


@dataclass(frozen=True, slots=True)
class Offer:
    tool: ToolSpec  # without its schemas, which would take most of the time to compile
    kind: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None


def to(actor: Actor) -> list[Listing]:
    offered = [listing for _, listing in sorted(listings.current().items()) if not listing.is_retired]
    return [listing for listing in offered if not isinstance(actor, Agent) or actor.may_call(listing.name)]


class Descriptions:
    def __init__(self, describe: Callable[[Offer], Any]) -> None:
        self._describe = describe
        self._latest: dict[str, tuple[Listing, msgspec.Raw]] = {}

    def of(self, offered: list[Listing]) -> list[Any]:
        """For `exactjson.encode` to write."""
        new = {tool.version_id: tool for tool in offered if self._latest.get(tool.name, (None,))[0] != tool}
        for pk, complete in Version.objects.filter(pk__in=list(new)).values_list("pk", "complete").iterator(200):
            tool = ToolSpec.read(complete | {"input_schema": None, "output_schema": None})
            takes = complete.get("input_schema") or {"type": "object"}
            described = self._describe(Offer(tool, new[pk].kind, takes, complete.get("output_schema")))
            self._latest[tool.name] = new[pk], msgspec.Raw(exactjson.encode(described))
        return [self._latest[tool.name][1] for tool in offered]
