"""Describing the tools on offer. There can be thousands, so each version is described once and kept as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from catalog.listings import Listing
from catalog.models import Version, spec_without_schemas
from catalog.offered import Selection
from catalog.spec.tools import ToolSpec
from core import exactjson


@dataclass(frozen=True, slots=True)
class Offer:
    tool: ToolSpec  # without its schemas, which would take most of the time to compile
    kind: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None


class Descriptions:
    def __init__(self, describe: Callable[[Offer], Any]) -> None:
        self._describe = describe
        self._latest: dict[str, tuple[Listing, msgspec.Raw]] = {}
        self._lists: WeakKeyDictionary[Selection, list[Any]] = WeakKeyDictionary()

    def of(self, offered: Selection) -> list[Any]:
        """For `exactjson.encode` to write. Callers share the list, and must not change it."""
        if offered not in self._lists:
            self._catch_up(offered.tools)
            self._lists[offered] = [self._latest[tool.name][1] for tool in offered.tools]
        return self._lists[offered]

    def _catch_up(self, tools: list[Listing]) -> None:
        new = {tool.version_id: tool for tool in tools if self._latest.get(tool.name, (None,))[0] != tool}
        for pk, complete in Version.objects.filter(pk__in=list(new)).values_list("pk", "complete").iterator(200):
            tool = spec_without_schemas(complete)
            takes = complete.get("input_schema") or {"type": "object"}
            described = self._describe(Offer(tool, new[pk].kind, takes, complete.get("output_schema")))
            self._latest[tool.name] = new[pk], msgspec.Raw(exactjson.encode(described))
