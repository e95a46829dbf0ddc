"""What the catalog says right now about a tool's name."""

from collections.abc import Iterable
from dataclasses import dataclass

from catalog.models import Tool, spec_of
from catalog.spec.services import Kind
from catalog.spec.tools import ToolSpec


@dataclass(frozen=True, slots=True)
class Listing:
    name: str
    version_id: str
    service_id: int
    kind: str
    destination: str
    is_retired: bool

    @property
    def spec(self) -> ToolSpec:
        return spec_of(self.version_id)

    @property
    def is_called(self) -> bool:
        return Kind(self.kind).is_called


def current(names: Iterable[str] | None = None) -> dict[str, Listing]:
    """The published tools with these names, or all of them."""
    tools = Tool.objects.filter(current__isnull=False)
    if names is not None:
        tools = tools.filter(name__in=set(names))
    service = ("current__service_id", "current__service__kind", "current__service__destination")
    return {row[0]: Listing(*row) for row in tools.values_list("name", "current_id", *service, "is_retired")}


def with_named_tools(names: Iterable[str]) -> dict[str, Listing]:
    """These tools, and those that they name as `before`, probe or compensation."""
    found = current(names)
    named = {name for listing in found.values() for name in listing.spec.named_tools.values()} - found.keys()
    return found | current(named) if named else found
