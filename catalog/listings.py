"""What the catalog says right now about a tool's name."""

from collections.abc import Iterable, Mapping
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
    """These tools, and all that they rely on."""
    asked = set(names)
    found = current(asked)
    while more := {name for tool in asked & found.keys() for name in relied_on(found[tool], found)} - found.keys():
        found |= current(more)
        if not more <= found.keys():
            raise LookupError(f"The catalog names tools that it lacks: {more - found.keys()}")
    return found


def relied_on(listing: Listing, known: Mapping[str, Listing]) -> list[str]:
    """A tool's `before`, probe and compensation, and that compensation's own `before` and probe."""
    named = listing.spec.named_tools
    further = known[named["compensation"]].spec.named_tools if named.get("compensation") in known else {}
    return [*named.values(), *(name for key, name in further.items() if key != "compensation")]
