"""Changing the catalog: check the whole of what would result, then publish all of it or none."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from catalog import credentials, soundness
from catalog.models import Service, Tool, Version
from catalog.schemas import Problem
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from catalog.spec.values import Spec, problems_in
from core import exactjson, writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict, Invalid
from core.sql import lock_names
from core.wording import suggestion

MAX_TOOLS = 5000
MAX_PROBLEMS_SHOWN = 30

S = TypeVar("S", ServiceSpec, ToolSpec)


class CatalogFile(Spec):
    services: tuple[Any, ...] = ()
    tools: tuple[Any, ...] = ()


class Unsound(Invalid):
    def __init__(self, problems: list[tuple[str, Problem]]) -> None:
        lines = [": ".join(filter(None, (subject, found.field, found.message))) for subject, found in problems]
        if len(lines) > MAX_PROBLEMS_SHOWN:
            lines[MAX_PROBLEMS_SHOWN:] = [f"And {len(lines) - MAX_PROBLEMS_SHOWN:,} more."]
        super().__init__("\n".join(lines))
        self.problems = problems


@dataclass
class ServiceChange:
    service: Service
    old: dict[str, Any] | None


@dataclass
class ToolChange:
    tool: Tool
    source: dict[str, Any]
    complete: dict[str, Any]
    spec: ToolSpec


@dataclass
class Plan:
    """What publishing would change. Making one writes nothing."""

    based_on: str
    services: list[ServiceChange] = field(default_factory=list)
    tools: list[ToolChange] = field(default_factory=list)


def plan(document: Any) -> Plan:
    """Services and tools that the document leaves out stay as they are."""
    problems: list[tuple[str, Problem]] = []
    given = _read_file(document)
    service_specs = _read_all(ServiceSpec, "service", given.services, problems)
    tool_specs = _read_all(ToolSpec, "tool", given.tools, problems)
    if problems:
        raise Unsound(problems)

    result = Plan(based_on=_revision())
    services = {service.name: service for service in Service.objects.all()}
    for spec in service_specs.values():
        try:
            if change := _service_change(spec, services.get(spec.name)):
                result.services.append(change)
                services[spec.name] = change.service
        except credentials.Unavailable as missing:
            raise Unsound([(f"service {spec.name}", Problem("", str(missing)))]) from None

    tools = {tool.name: tool for tool in Tool.objects.select_related("current")}
    changed_services = {change.service.name for change in result.services}
    for name, tool in tools.items():
        # A version holds its service's defaults, so a change to those publishes its tools anew.
        if tool.current and not tool.is_retired and tool.current.source["service"] in changed_services:
            tool_specs.setdefault(name, ToolSpec.read(tool.current.source))
    for name, written in tool_specs.items():
        if written.service not in services:
            message = f"There is no service named {written.service}.{suggestion(written.service, services)}"
            problems.append((f"tool {name}", Problem("service", message)))
        elif revised := _tool_change(written, services[written.service], tools.get(name) or Tool(name=name)):
            result.tools.append(revised)
    if problems := problems or list(_unsound(result, services, tools)):
        raise Unsound(problems)
    return result


def publish(changes: Plan, *, by: Actor, note: str = "") -> None:
    with writes.writing():
        lock_names(["catalog"])
        if changes.based_on != _revision():
            raise Conflict("Someone else changed the catalog just now. Nothing was published; try again.")
        for change in changes.services:
            change.service.save()
            record("service.changed" if change.old else "service.added", change.service.ref, actor=by)
        Tool.objects.bulk_create(change.tool for change in changes.tools if change.tool.pk is None)
        service_ids = dict(Service.objects.values_list("name", "pk"))
        for revised in changes.tools:
            tool = revised.tool
            version = Version(
                tool=tool,
                number=tool.current.number + 1 if tool.current else 1,
                service_id=service_ids[revised.spec.service],
                source=revised.source,
                complete=revised.complete,
                description=revised.spec.description,
                undo=revised.spec.undo.value,
                relies_on=sorted(set(revised.spec.named_tools.values())),
                published_by=by.name,
                note=note,
            )
            writes.update(tool, current=writes.insert(version), is_retired=False)
            record("tool.published", tool.ref, actor=by, version=version.pk, number=version.number)


def export() -> dict[str, Any]:
    """The catalog as a document that `plan` finds nothing to change in. Stored credentials stay behind."""
    tools = Tool.objects.filter(current__isnull=False, is_retired=False).order_by("name")
    return {
        "services": list(Service.objects.order_by("name").values_list("source", flat=True)),
        "tools": list(tools.values_list("current__source", flat=True)),
    }


def _revision() -> str:
    services = Service.objects.order_by("pk").values_list("source", "secrets")
    tools = Tool.objects.filter(current__isnull=False).order_by("pk").values_list("current_id", "is_retired")
    return exactjson.fingerprint(list(services), list(tools))


def _read_file(document: Any) -> CatalogFile:
    if not isinstance(document, dict):
        raise Invalid("A catalog is a map with the lists `services` and `tools`.")
    try:
        exactjson.ensure_storable(document)
        given = CatalogFile.model_validate(document)
    except exactjson.BadJSON as error:
        raise Invalid(str(error)) from None
    except ValidationError as error:
        raise Unsound([("", problem) for problem in problems_in(error)]) from None
    if len(given.tools) > MAX_TOOLS:
        raise Invalid(f"A file can hold at most {MAX_TOOLS:,} tools, and this one has {len(given.tools):,}.")
    return given


def _read_all(model: type[S], noun: str, entries: tuple[Any, ...], problems: list[tuple[str, Problem]]) -> dict[str, S]:
    specs: dict[str, S] = {}
    for number, entry in enumerate(entries, 1):
        subject = f"{noun} {entry.get('name', number) if isinstance(entry, dict) else number}"
        try:
            spec = model.read(entry)
        except ValidationError as error:
            problems.extend((subject, problem) for problem in problems_in(error))
            continue
        if specs.setdefault(spec.name, spec) is not spec:
            problems.append((subject, Problem("name", f"Another {noun} in the file has this name.")))
    return specs


def _service_change(spec: ServiceSpec, earlier: Service | None) -> ServiceChange | None:
    source, secrets = credentials.sealed(spec, earlier)
    if earlier and (earlier.source, earlier.secrets) == (source, secrets):
        return None
    service = Service(
        pk=earlier.pk if earlier else None,
        name=spec.name,
        kind=spec.kind,
        destination=spec.destination,
        source=source,
        secrets=secrets,
    )
    return ServiceChange(service, earlier.source if earlier else None)


def _tool_change(written: ToolSpec, service: Service, tool: Tool) -> ToolChange | None:
    source, complete = written.written(), service.spec.complete(written)
    if tool.current and not tool.is_retired:
        # Compared as JSON, since to Python 1 equals true.
        stored = exactjson.plain([tool.current.source, tool.current.complete])
        if exactjson.fingerprint(*stored) == exactjson.fingerprint(source, complete):
            return None
    return ToolChange(tool, source, complete, ToolSpec.read(complete))


def _unsound(changes: Plan, services: dict[str, Service], tools: dict[str, Tool]) -> Iterator[tuple[str, Problem]]:
    """Every tool is checked, since a change to one can break another that names it."""
    specs = {change.spec.name: change.spec for change in changes.tools}
    for name, tool in tools.items():
        if tool.current and not tool.is_retired and name not in specs:
            specs[name] = ToolSpec.read(tool.current.complete)
    catalog = {name: (spec, services[spec.service].spec.kind) for name, spec in specs.items()}
    for name, spec in specs.items():
        yield from ((f"tool {name}", problem) for problem in soundness.problems(spec, catalog))
