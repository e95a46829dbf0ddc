"""What the catalog says right now about a tool's name."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from catalog.models import Service, Tool, spec_of
from catalog.spec.services import Kind
from catalog.spec.tools import ToolSpec
from core.prepared import prepared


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
    return {row[0]: Listing(*row) for row in (_listed() if names is None else _named(set(names)))}


def _listed() -> QuerySet[Tool, tuple[Any, ...]]:
    service = ("current__service_id", "current__service__kind", "current__service__destination")
    return Tool.objects.filter(current__isnull=False).values_list("name", "current_id", *service, "is_retired")


@prepared
def _named(names: Collection[str]) -> QuerySet[Tool, tuple[Any, ...]]:
    return _listed().filter(name__in=names)


@prepared
def services(ids: Collection[int]) -> QuerySet[Service]:
    return Service.objects.filter(pk__in=ids)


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
