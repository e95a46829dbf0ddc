"""What the catalog says right now about a tool's name."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet

from catalog.models import OldMajor, Service, Tool, spec_of
from catalog.spec.services import Kind
from catalog.spec.tools import ToolSpec
from core.prepared import prepared

PINNED = re.compile(r"(.+)@([0-9]{1,9})")


@dataclass(frozen=True, slots=True)
class Listing:
    name: str
    version_id: str
    service_id: int
    kind: str
    destination: str
    is_retired: bool
    newer_id: str | None = None  # the current version, if this is an earlier major

    @property
    def spec(self) -> ToolSpec:
        return spec_of(self.version_id)

    @property
    def is_called(self) -> bool:
        return Kind(self.kind).is_called


def unpinned(reference: str) -> tuple[str, int | None]:
    """`pay@2` as a name and a major version."""
    match = PINNED.fullmatch(reference)
    return (match[1], int(match[2])) if match else (reference, None)


def pinned(references: Collection[str], known: Mapping[str, Listing]) -> dict[str, Listing]:
    """What each of these pins leads to, given the current tools. Only an earlier major costs a query."""
    found, earlier = {}, {}
    for reference in references:
        name, major = unpinned(reference)
        if major is not None and name in known:
            if known[name].spec.version == major:
                found[reference] = known[name]
            else:
                earlier[reference] = name, major
    if earlier:
        rows = OldMajor.objects.filter(version__tool__name__in={name for name, _ in earlier.values()})
        stored = rows.values_list("version__tool__name", "version__major", "version_id", "is_retired")
        old = {(name, major): (pk, is_retired) for name, major, pk, is_retired in stored}
        for reference, key in earlier.items():
            if key in old:
                # One whose service differs has been retired, so the current one's service is its own.
                (version_id, is_retired), now = old[key], known[key[0]]
                is_retired = is_retired or now.is_retired
                found[reference] = replace(now, version_id=version_id, is_retired=is_retired, newer_id=now.version_id)
    return found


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
    """These tools, each under the name or pin that it was asked for by, and all that they rely on."""
    asked = set(names)
    found = current(unpinned(name)[0] for name in asked)
    found |= pinned(asked, found)
    while more := {name for tool in asked & found.keys() for name in relied_on(found[tool], found)} - found.keys():
        found |= current(more)
        if not more <= found.keys():
            raise LookupError(f"The catalog names tools that it lacks: {more - found.keys()}")
    return found


def relied_on(listing: Listing, known: Mapping[str, Listing]) -> list[str]:
    """A tool's `before`, probe and compensation, and that compensation's own `before` and probe."""
    named = listing.spec.named_tools
    undoes = named.get("compensation", listing.name)
    further = known[undoes].spec.named_tools if undoes != listing.name and undoes in known else {}
    return [*named.values(), *(name for key, name in further.items() if key != "compensation")]
